"""Summarise each participant's trials for participants.csv, and raise their quality flags."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from statistics import median

from django.db.models import Count, Exists, F, OuterRef, QuerySet, Sum

from labeling_study.labeling.design.answering import Judged
from labeling_study.labeling.design.survey import PRICE, STRATEGY
from labeling_study.labeling.models import Answer, Trial
from labeling_study.studies.export.tables import Column, in_groups, public
from labeling_study.studies.models import Event, Participant, Study
from labeling_study.studies.questionnaires.answers import answers_by_question
from labeling_study.studies.tasks import Summary
from spreadsheets import typed_text

MIN_TRIALS_TO_FLAG = 4
_ABOUT_PRICE = "The most they would pay for their display. Empty if they had none, or several."
_ABOUT_STRATEGY = (
    "Their own words. An apostrophe is put before text that a spreadsheet would take for a "
    "formula, number or date: at the start, or after a semicolon, tab or line break."
)


@dataclass(frozen=True)
class LabelingSummary(Summary):
    attention: list[bool]
    questions: Mapping[str, str]

    @property
    def only_price(self) -> str | None:
        prices = [amount for name, amount in self.questions.items() if name.startswith(PRICE)]
        return prices[0] if len(prices) == 1 else None


def flag_rules(study: Study) -> dict[str, str]:
    quality, after = study.materials.design.quality, f"after {MIN_TRIALS_TO_FLAG} or more trials"
    return {
        "too_fast": f"A median time under {quality.least_median_seconds:g} s, {after}.",
        "same_answer": f"One answer in over {quality.most_same_answer:.0%} of answers, {after}.",
        "away": f"Away from the window for over {quality.most_away:.0%} of the time, {after}.",
        "outside_help": "Copied a picture or pasted an answer in a scored trial.",
        "attention": "Failed an attention check.",
        "comprehension": f"Over {quality.most_comprehension_attempts} tries at the questions.",
    }


def summaries(study: Study, participants: QuerySet[Participant]) -> Iterator[LabelingSummary]:
    limits, sameness = study.materials.design.quality, study.materials.design.answer_kind.sameness
    for people in in_groups(participants):
        answers: dict[tuple[int, str], list[Judged]] = defaultdict(list)
        times: dict[tuple[int, str], list[int]] = defaultdict(list)
        final = Answer.objects.filter(trial__participant__in=people, step=F("trial__steps"))
        for owner, kind, response_ms, *judged in final.order_by("trial__position").values_list(
            "trial__participant", "trial__kind", "response_ms", *Judged._fields
        ):
            answers[owner, kind].append(Judged(*judged))
            times[owner, kind].append(response_ms)
        unscored = Trial.objects.filter(
            participant=OuterRef("participant"), number=OuterRef("trial"), kind=Trial.Kind.UNSCORED
        )
        events = Event.objects.filter(participant__in=people, trial__isnull=False)
        by_person = events.filter(~Exists(unscored)).values_list("participant")
        away = dict(by_person.filter(kind="away").annotate(Sum("duration_ms")))
        helped = dict(by_person.filter(kind__in=["paste", "picture_copy"]).annotate(Count("pk")))
        questions = answers_by_question(people.values())
        for person in people.values():
            scored, ms = answers[person.pk, Trial.Kind.SCORED], times[person.pk, Trial.Kind.SCORED]
            checks = [a.correct for a in answers[person.pk, Trial.Kind.ATTENTION]]
            is_enough = len(scored) >= MIN_TRIALS_TO_FLAG
            raised = {
                "too_fast": is_enough and median(ms) < 1000 * limits.least_median_seconds,
                "same_answer": is_enough and sameness(scored) > limits.most_same_answer,
                "away": is_enough and (away.get(person.pk) or 0) > limits.most_away * sum(ms),
                "outside_help": person.pk in helped,
                "attention": not all(checks),
                "comprehension": person.comprehension_attempts > limits.most_comprehension_attempts,
            }
            flags, right = [flag for flag in raised if raised[flag]], sum(a.correct for a in scored)
            yield LabelingSummary(person, ms, flags, right, checks, questions[person.pk])


def participant_columns(study: Study) -> list[Column[LabelingSummary]]:
    def price_for(name: str) -> Column[LabelingSummary]:
        meaning = f"The most they would pay for the display of {name}."
        return Column(f"{PRICE}_{name}", meaning, lambda s: s.questions.get(f"{PRICE}_{name}"))

    design = study.materials.design
    each_has = design.conditions if design.study.design != "between" else []
    columns: list[Column[LabelingSummary]] = [
        Column("n_answered", "Scored trials answered.", lambda s: len(s.response_ms)),
        Column("n_correct", "Of those, the correct ones.", lambda s: s.n_correct),
        Column("attention_checks", "Attention checks answered.", lambda s: len(s.attention)),
        Column("attention_passed", "Of those, the passed ones.", lambda s: sum(s.attention)),
        Column(PRICE, _ABOUT_PRICE, lambda s: s.only_price),
        *(price_for(condition.name) for condition in each_has if condition.shows_labels),
        Column(STRATEGY, _ABOUT_STRATEGY, lambda s: typed_text(s.questions.get(STRATEGY, ""))),
    ]
    return public(columns, but=[STRATEGY])
