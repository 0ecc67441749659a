"""Kinds that are added from outside, and what happens without them."""

import re
from decimal import Decimal

import pytest
from django import forms

from labeling_study.labeling.design.answering import ANSWERS, Buttons, Judged
from labeling_study.labeling.design.displays import DISPLAYS, Predictions
from labeling_study.studies.models import Study
from labeling_study.studies.questionnaires.kinds import KINDS, Question
from labeling_study.studies.simulation.participants import simulate
from stimuli_pipeline.bundle import BLOCKS
from tests.host import CHECKOUT
from tests.labeling_study.visitor import preview

CONFIG = """
questionnaires = [{ name = "end", questions = [{ name = "mail", text = "?", kind = "address" }] }]
[trials]
answer = "graded"
count = 4
bonus_per_correct = 0.01
[[conditions]]
name = "a"
display = "worst"
"""


class Graded(Buttons):
    def judge(self, screen, label, value):
        return Judged(label, True, Decimal(value or 0), value)


class Worst(Predictions, frozen=True):
    scores: bool = False
    tell_accuracy: bool = False

    @property
    def layout(self):
        return "single"

    def labels(self, bundle, candidate):
        return bundle.ranking(candidate)[-1:]


class Address(Question, frozen=True):
    def field(self, **labelled):
        return forms.EmailField(**labelled)

    def cell(self, answer):
        return answer

    def simulated(self, participant, rng):
        return "simulated@example.org"


@pytest.fixture
def study(load_design, few_bundle, monkeypatch, settings, tmp_path):
    monkeypatch.setitem(ANSWERS, "graded", Graded())
    monkeypatch.setitem(DISPLAYS, "worst", Worst)
    monkeypatch.setitem(KINDS, "address", Address)
    (folder := tmp_path / "labeling" / "answers").mkdir(parents=True)
    (folder / "graded.html").write_text('{% extends "labeling/answers/buttons.html" %}')
    (folder / "graded_help.html").write_text("")
    (engine,) = settings.TEMPLATES
    settings.TEMPLATES = [engine | {"DIRS": [*engine["DIRS"], tmp_path]}]
    return load_design(few_bundle, CONFIG)


@pytest.mark.parametrize(
    ("scores", "bonuses"),
    [
        (["0.4"] * 4, ["0", "0.01", "0.01", "0.02"]),
        (["1", "-1", "-1", "1"], ["0.01", 0, 0, "0.01"]),
    ],
)
def test_a_bonus_is_rounded_once_and_never_falls_below_zero(study, scores, bonuses):
    visitor = preview(study, "a").go_to("trials-1")
    for score, bonus in zip(scores, bonuses, strict=True):
        answer = visitor.answer_for(0) | {"value": score}
        assert [visitor.api("answers", answer).json()["out_of_date"] for _ in "12"] == [False] * 2
        assert visitor.record.bonus == Decimal(bonus)


def test_a_study_without_its_plug_in_says_so_takes_no_answer_and_exports_the_same(
    study, export, monkeypatch, researcher
):
    list(simulate(study, 1))
    visitor = preview(study, "a").go_to("trials-1")
    answer, before = visitor.answer_for(0), export(study)
    for kinds, name in ((ANSWERS, "graded"), (DISPLAYS, "worst"), (KINDS, "address")):
        monkeypatch.delitem(kinds, name)
    Study.at.cache_clear()

    after = export(Study.objects.get(pk=study.pk))
    assert after["questionnaires"] == before["questionnaires"] != []
    for was, now in zip(before["responses"], after["responses"], strict=True):
        assert now.items() > was.items()
    replies = visitor.api("answers", answer), *map(visitor.client.get, (visitor.link, visitor.url))
    assert [reply.status_code for reply in replies] == [503] * 3
    tabs = [
        researcher.get(f"/console/s/{study.slug}/{tab}") for tab in ("", "settings/", "monitor/")
    ]
    assert [tab.status_code for tab in tabs] == [200] * 3
    assert all(f"&quot;{kind}&quot;" in tabs[0].text for kind in ("graded", "worst", "address"))


def test_no_code_outside_a_kind_s_own_files_asks_which_kind_it_has():
    classes = {*DISPLAYS.values(), *BLOCKS.values(), *map(type, ANSWERS.values())}
    names = "|".join({"Advice", "Predictions", *(kind.__name__ for kind in classes)})
    kinds = "|".join([*DISPLAYS, *BLOCKS, *ANSWERS])
    asks = re.compile(
        rf"isinstance\(\w+, \(?({names})\b|is_?text\b"
        rf"|(noun|kind|display|answer)\W* [!=]==? .({kinds})\b",
        re.IGNORECASE,
    )
    own = re.compile(r"/(migrations|displays|blocks)/|/trials/dialogues\.py")
    found = [
        f"{path}: {asked[0]}"
        for folder in ("labeling_study", "templates", "static")
        for path in (CHECKOUT / folder).rglob("*.*")
        if path.suffix in (".py", ".js", ".html") and not own.search(path.as_posix())
        for asked in asks.finditer(path.read_text("utf-8"))
    ]
    assert found == []
