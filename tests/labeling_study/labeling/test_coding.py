import pytest
from django.contrib.auth.models import User
from django.test import Client

from labeling_study.studies.design.lifecycle import copy_study
from labeling_study.studies.privacy.erasure import withdraw
from tests.labeling_study.visitor import Visitor

STRATEGIES = ["<script>alert(1)</script>", "", "I trusted it", "Searched"]


@pytest.fixture
def coded(make_study, researcher):
    study = make_study("[trials]\nclean = 1\ncorrupted = 0")
    for strategy in STRATEGIES:
        Visitor(study).consent().go_to("survey").send(strategy=strategy, pay_1=1)
    (second := Client()).force_login(User.objects.create(username="second"))
    base = f"/console/s/{study}/strategies/"
    for number, ours, theirs in [(1, [1], [1]), (3, [7], [7, 8]), (4, [], None)]:
        researcher.post(f"{base}real/{number}/", {"code": ours})
        if theirs:
            second.post(f"{base}real/{number}/", {"code": theirs})
    return study, base, second


def test_coders_work_blind_and_then_see_their_agreement(coded, researcher):
    _, base, second = coded
    page = second.get(f"{base}real/1/").text
    assert "&lt;script&gt;alert(1)" in page
    assert page.count('name="code"') == 18
    assert "researcher" not in page
    assert second.post(f"{base}real/1/", {"code": [1]}).url == f"{base}real/4/"
    overview = researcher.get(base).text
    assert '1. Uninformative</th><td class="n">1</td><td class="n">1.00<' in overview
    assert 'confidence</th><td class="n">1</td><td class="n">0.00<' in overview
    assert "researcher: 7<br>second: 7, 8" in overview
    second.post(f"{base}real/3/", {"code": [7]})
    settled = researcher.get(base).text
    assert "second: 7" not in settled
    assert 'confidence</th><td class="n">0</td><td class="n">0.00<' in settled


def test_codes_can_be_edited_but_not_deleted_while_in_use(coded, researcher):
    study, base, _ = coded
    assert "Code all that you have not" not in researcher.get(base).text
    researcher.post(f"{base}codes/", {"name": "=Guessing", "description": "At random"})
    assert "Code all that you have not" in researcher.get(base).text
    researcher.post(f"{base}codes/", {"number": 7, "name": "Trust"})
    researcher.post(f"{base}codes/", {"number": 2, "delete": ""})
    assert (
        "in use" in researcher.post(f"{base}codes/", {"number": 7, "delete": ""}, follow=True).text
    )
    assert "Nothing was saved" in researcher.post(f"{base}real/1/", {"code": [2]}, follow=True).text
    names = dict(copy_study(study, "copy").strategy_codes.values_list("number", "name"))
    assert (len(names), names[7], names[19]) == (18, "Trust", "=Guessing")


def test_codings_are_exported_and_erased_with_the_participant(coded, export):
    study, _, _ = coded
    withdraw(study.participants.get(number=1))
    assert [tuple(row.values())[:3] for row in export(study)["codings"]] == [
        ("P0003", "researcher", "7"),
        ("P0003", "second", "7"),
        ("P0003", "second", "8"),
        ("P0004", "researcher", ""),
    ]


def test_a_stale_tab_overwrites_neither_a_code_nor_a_coding(coded, researcher):
    study, base, _ = coded
    stale = {"number": 3, "version": researcher.get(f"{base}codes/").context["codes"][2][1]}
    for _ in range(2):
        saved = researcher.post(f"{base}codes/", stale | {"name": "First"}, follow=True)
        assert "The codes are saved" in saved.text
    for change in ({"name": "Second"}, {"delete": ""}):
        assert "another tab" in researcher.post(f"{base}codes/", stale | change, follow=True).text
    assert study.strategy_codes.get(number=3).name == "First"

    stale = {"version": researcher.get(page := f"{base}real/4/").context["version"]}
    researcher.post(page, stale | {"code": [5]})
    refused = researcher.post(page, stale | {"code": [6]}, follow=True)
    assert ("another tab" in refused.text, refused.context["given"]) == (True, [5])


def test_strategies_are_offered_in_the_order_of_people_s_keys_and_not_of_their_arrival(
    coded, researcher
):
    study, base, _ = coded
    for number, key in {1: "b", 3: "c", 4: "a"}.items():
        study.participants.filter(number=number).update(key=key)
    researcher.post(f"{base}codes/", {"name": "Guessing", "description": "At random"})
    assert researcher.get(base).context["next"].participant.number == 4
    following = [researcher.post(f"{base}real/{n}/", {"code": [19]}).url for n in (1, 3)]
    assert following == [f"{base}real/3/", f"{base}real/4/"]
