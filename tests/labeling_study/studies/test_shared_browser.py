"""People who use one browser, one after another."""

import re

import pytest
from django.db import OperationalError
from django.test import Client

from labeling_study.studies.privacy import erasure, views
from tests.labeling_study.studies.test_entrance import page_of
from tests.labeling_study.studies.test_recruiters import CREDIT, SONA, arrive
from tests.labeling_study.visitor import Visitor, from_prolific, preview


def in_browser_of(earlier, visitor):
    visitor.client = earlier.client
    return visitor


@pytest.mark.parametrize("place", ["instructions", "complete"])
def test_an_earlier_address_shows_and_changes_nothing_once_another_has_started(short_study, place):
    first = from_prolific(short_study, "first").go_to(place)
    second = in_browser_of(first, arrive(short_study, "PROLIFIC_PID=second")).consent()
    for end in ("", "withdraw/", "hand-over/"):
        for send in (first.client.get, first.client.post):
            reply = send(first.url + end, {"page": place})
            assert (reply.status_code, page_of(reply)) == (403, "handed_over")
            assert not re.search(f"{first.record.key}|P0001|Withdraw", reply.text)
    assert (first.record.page, first.record.withdrawn_at) == (place, None)
    assert page_of(first.client.get(second.url)) == "instructions"
    assert page_of(Client().get(first.url)) == place
    assert page_of(first.client.get(first.link, follow=True)) == place
    assert page_of(first.client.get(second.url)) == "handed_over"


def test_an_answer_on_its_way_is_saved_after_another_has_started(short_study):
    first = Visitor(short_study).consent().go_to("trials-1")
    in_browser_of(first, arrive(short_study, "PROLIFIC_PID=second")).consent()
    assert first.answer(0).json()["saved"]


def test_the_researcher_s_address_lets_someone_into_a_browser_that_was_handed_over(
    short_study, researcher
):
    visitor = Visitor(short_study).consent().go_to("complete")
    assert page_of(visitor.client.post(f"{visitor.url}hand-over/", follow=True)) == "handed_over"
    assert page_of(visitor.client.get(visitor.link)) == "consent"
    page = researcher.post(f"/console/s/{short_study}/monitor/real/1/", {"address": ""}).text
    address = re.search(r"http://testserver(/s/[^<]+)<", page)[1]
    assert page_of(visitor.client.get(address, follow=True)) == "complete"


def test_a_preview_opens_in_a_participant_s_browser_and_cannot_hand_it_over(short_study):
    visitor, trial_run = Visitor(short_study).consent(), preview(short_study, "raps")
    reply = visitor.client.post(f"{trial_run.url}hand-over/", follow=True)
    assert page_of(reply) == page_of(visitor.client.get(visitor.url)) == "instructions"


def test_a_sona_finisher_s_link_leads_to_their_last_page_only_in_their_browser(make_study, client):
    study = make_study(SONA)
    first = arrive(study, "survey_code=1234").consent().go_to("complete")
    credit = CREDIT.replace("&", "&amp;") + "1234"
    for _ in range(2):
        assert credit in first.client.get(first.link, follow=True).text
    in_browser_of(first, arrive(study, "survey_code=99")).consent()
    assert credit in first.client.get(first.link, follow=True).text
    client.cookies["participants"] = "[1]"
    assert page_of(client.get(first.link)) == "id_in_use"


def test_the_cookie_of_an_earlier_release_still_resumes_and_hides(short_study):
    first, second = (Visitor(short_study).consent() for _ in range(2))
    del second.client.cookies["participants"]
    assert page_of(second.client.get(first.url)) == "handed_over"
    assert second.client.post(second.link, {"continue": ""}).url == second.url


@pytest.mark.parametrize("is_erased", [True, False])
def test_with_a_full_disk_the_page_says_whether_the_withdrawal_happened(
    short_study, monkeypatch, is_erased
):
    def withdraw_until_the_disk_is_full(participant):
        if not is_erased:
            raise OperationalError("database or disk is full")
        erasure.withdraw(participant)
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(views, "withdraw", withdraw_until_the_disk_is_full)
    visitor = Visitor(short_study).consent()
    page = visitor.client.post(f"{visitor.url}withdraw/", follow=True).text
    assert ("Your answers have been erased" in page) == is_erased
    assert ("nothing has been erased yet" in page) != is_erased
