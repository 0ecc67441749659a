"""What a labeling study adds to an export."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from django.db.models import F, QuerySet, Sum

from labeling_study.labeling.design.displays import Predictions
from labeling_study.labeling.models import Answer, Decision, Trial
from labeling_study.labeling.results.quality import LabelingSummary
from labeling_study.studies.export.tables import Column, Table
from labeling_study.studies.models import Participant, Study
from spreadsheets import name_text, typed_text
from stimuli_pipeline.bundle import Candidate
from wordnet_tree import LabelTree


@dataclass(frozen=True)
class Response:
    """A finished, scored trial. `shown` is empty where there were no predictions."""

    trial: Trial
    answer: Answer
    first: Answer | None
    stimulus: Candidate
    shown: list[int]
    tree: LabelTree
    away_ms: int

    @property
    def path_length(self) -> int | None:
        flat = self.tree.is_flat
        return None if flat else self.tree.distance(self.answer.label, self.trial.true_label)

    def name_of(self, label: int) -> str:
        return name_text(self.tree.leaf(label).name)

    def was_shown(self, label: int) -> bool | None:
        return label in self.shown if self.shown else None


def _responses(study: Study, participants: QuerySet[Participant]) -> Iterator[Response]:
    design, bundle = study.materials.design, study.materials.bundle
    for participant in participants.iterator():
        absences = participant.events.filter(kind="away").values_list("trial")
        away = dict(absences.annotate(Sum("duration_ms")))
        finished = participant.trials.filter(kind=Trial.Kind.SCORED, step__gt=F("steps"))
        for trial in finished.prefetch_related("answers").order_by("position"):
            answers = {answer.step: answer for answer in trial.answers.all()}
            stimulus = bundle.candidates[trial.candidate]
            yield Response(
                trial,
                answers[trial.steps],
                answers[1] if trial.steps > 1 else None,
                stimulus,
                design.condition(trial.condition).labels(bundle, stimulus),
                bundle.tree,
                int(away.get(trial.number) or 0),
            )


# fmt: off
RESPONSE_COLUMNS: list[Column[Response]] = [
    Column("participant", "As in participants.csv.", lambda r: r.trial.participant.code),
    Column("cohort", "real, simulated or preview.", lambda r: r.trial.participant.cohort),
    Column("condition", "This trial's condition.", lambda r: r.trial.condition),
    Column("block", "The condition's place in the participant's order, from 1.",
           lambda r: r.trial.block),
    Column("trial", "From 1, without practice and attention checks.", lambda r: r.trial.number),
    Column("stimulus", "As in stimuli.csv.", lambda r: r.stimulus.id),
    Column("source", "The photo's file name.", lambda r: name_text(r.stimulus.source)),
    Column("corruption", "none, or the corruption's name.",
           lambda r: r.stimulus.factors["corruption"]),
    Column("shift", "in (clean) or out (corrupted).", lambda r: r.stimulus.factors["shift"]),
    Column("difficulty", "easy or hard.", lambda r: r.stimulus.factors["difficulty"]),
    Column("size", "small or large.", lambda r: r.stimulus.factors["size"]),
    Column("set_size", "The size of the stimulus's set at stimuli.alpha, in every condition.",
           lambda r: r.stimulus.set_size),
    Column("display_size", "How many labels were shown.", lambda r: len(r.shown)),
    Column("true_label", "The photo's class index.", lambda r: r.trial.true_label),
    Column("true_name", "That label's name.", lambda r: r.name_of(r.trial.true_label)),
    Column("chosen_label", "The final answer's class index.", lambda r: r.answer.label),
    Column("chosen_name", "That label's name.", lambda r: r.name_of(r.answer.label)),
    Column("correct", "1 or 0.", lambda r: r.answer.label == r.trial.true_label),
    Column("path_length",
           "Edges in the label tree from the answer to the truth; 0 when correct. Empty if the "
           "labels have no tree.",
           lambda r: r.path_length),
    Column("display_had_truth", "1 if the true label was shown. Empty with no predictions.",
           lambda r: r.was_shown(r.trial.true_label)),
    Column("chosen_from_display",
           "1 if the answer was among the labels shown, however it was found. Empty with no "
           "predictions.", lambda r: r.was_shown(r.answer.label)),
    Column("found_by",
           "dropdown, keyword (the tree, opened by a search), bottom_up (the tree, opened from a "
           "prediction), or kept (the first answer).", lambda r: r.answer.found_by),
    Column("confidence", "1 (guessing) to 5 (certain), if asked.", lambda r: r.answer.confidence),
    Column("response_ms", "From the first painting of the picture to Submit, across reloads.",
           lambda r: r.answer.response_ms),
    Column("away_ms", "The part of response_ms with the window unfocused, hidden or closed.",
           lambda r: min(r.away_ms, r.answer.response_ms)),
    Column("first_label", "The answer before the predictions appeared, if one was asked for.",
           lambda r: r.first and r.first.label),
    Column("first_correct", "1 or 0, for that answer.",
           lambda r: r.first and r.first.label == r.trial.true_label),
    Column("first_found_by", "As found_by, for that answer.",
           lambda r: r.first and r.first.found_by),
    Column("first_confidence", "As confidence, for that answer.",
           lambda r: r.first and r.first.confidence),
    Column("first_response_ms", "As response_ms, for that answer.",
           lambda r: r.first and r.first.response_ms),
    Column("drawn_width", "The picture's width on screen, in CSS pixels.",
           lambda r: r.answer.drawn_width),
    Column("drawn_height", "Its height, likewise.", lambda r: r.answer.drawn_height),
    Column("pixel_ratio", "Device pixels per CSS pixel, with the browser's zoom.",
           lambda r: r.answer.pixel_ratio),
    Column("answered_at", "When the server saved the answer, in UTC.", lambda r: r.answer.saved_at),
]
# fmt: on


def responses_table(study: Study) -> Table[Response]:
    return Table("responses.csv", RESPONSE_COLUMNS, partial(_responses, study))


def review_table(study: Study) -> Table[Decision]:
    def photo(decision: Decision) -> str:
        candidate = study.materials.bundle.candidates.get(decision.subject)
        return name_text(candidate.source) if candidate else ""

    reasons = ", ".join(Decision.Reason.values)
    columns: list[Column[Decision]] = [
        Column("subject", "A candidate's id, or a label picture's file.", lambda d: d.subject),
        Column("source", "The candidate's photo.", photo),
        Column(
            "verdict", "keep, reject, undo, or swap (in). The last counts.", lambda d: d.verdict
        ),
        Column("reason", f"For a rejection: {reasons}.", lambda d: d.reason),
        Column("reviewer", "The console account.", lambda d: name_text(d.reviewer)),
        Column("at", "When, in UTC.", lambda d: d.at),
    ]
    return Table("review.csv", columns, lambda _: study.decisions.order_by("pk"))


def _willingness_to_pay(summary: LabelingSummary, condition: str | None = None) -> str | None:
    amounts = summary.survey.willingness_to_pay
    if condition is None and len(amounts) == 1:
        (condition,) = amounts
    return amounts.get(condition)


def participant_columns(study: Study) -> list[Column[LabelingSummary]]:
    design = study.materials.design
    by_condition: list[Column[LabelingSummary]] = [
        Column(
            f"willingness_to_pay_{condition.name}",
            f"The most they would pay for the display of {condition.name}.",
            partial(_willingness_to_pay, condition=condition.name),
        )
        for condition in design.conditions
        if design.study.design == "within" and isinstance(condition, Predictions)
    ]
    return [
        Column("n_answered", "Scored trials answered.", lambda s: len(s.response_ms)),
        Column("n_correct", "Of those, the correct ones.", lambda s: s.n_correct),
        Column("attention_checks", "Attention checks answered.", lambda s: len(s.attention)),
        Column("attention_passed", "Of those, the passed ones.", lambda s: sum(s.attention)),
        Column(
            "willingness_to_pay",
            "The most they would pay for their display. Empty if they had none. If they had "
            "several, each has a column willingness_to_pay_CONDITION.",
            _willingness_to_pay,
        ),
        *by_condition,
        Column(
            "strategy",
            "Their own words. An apostrophe is put before text that a spreadsheet would take for a "
            "formula, number or date: at the start, or after a semicolon, tab or line break.",
            lambda s: typed_text(s.survey.strategy),
        ),
    ]
