"""responses.csv and practice.csv: one row for each trial that was answered."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from itertools import groupby
from operator import attrgetter
from typing import Any

from django.db.models import F, Q, QuerySet, Sum, TextField
from django.db.models.functions import Cast

from labeling_study.labeling.design.answering import ANSWERS
from labeling_study.labeling.design.displays import Condition
from labeling_study.labeling.design.phases import MAIN, PRACTICE
from labeling_study.labeling.models import Answer, Trial
from labeling_study.labeling.trials.timing import GRACE
from labeling_study.studies.export.tables import Column, Table, in_groups, public
from labeling_study.studies.models import Event, Participant, Study
from spreadsheets import name_text, plain_heading
from stimuli_pipeline.bundle import Bundle, Candidate, stimulus_columns
from wordnet_tree import LabelTree

# A row has these fields of an answer's trial beside its own. Making models would be much slower.
_OF_TRIAL = ("number", "kind", "block", "phase", "condition", "candidate", "true_label")
_OF_ANSWER = [field.name for field in Answer._meta.fields if field.name != "shown"]
# Someone's times add up to the recruiter's "Time taken", so only the analysed one is public.
_PRIVATE = "answered_at", "away_ms", "first_response_ms", "exposure_ms", "advice_ms"
_OF_DEVICE = "drawn_width", "drawn_height", "pixel_ratio"


@dataclass(frozen=True)
class Shown:
    """The advice that was saved with an answer. In a dialogue, `labels` is the AI's last set."""

    labels: list[int] | None = None
    alpha: float | None = None
    explanations: Sequence[str] = ()
    ms: int | None = None

    @cached_property
    def labels_json(self) -> str:
        return json.dumps(self.labels or [])

    def has(self, label: int | None) -> bool | None:
        return None if self.labels is None else label in self.labels


@dataclass(slots=True)
class Response:
    """A trial's final `answer`, and the `first` one if there were more. Each is a named row."""

    participant: Participant
    answer: Any
    first: Any
    stimulus: Candidate
    shown: Shown
    condition: Condition
    top1: tuple[int | None, float | None]
    away_ms: int | None

    @property
    def has_advice(self) -> bool:
        is_shown = self.shown.labels is not None or bool(self.shown.explanations)
        return is_shown and self.top1[0] is not None

    @property
    def advice_ms(self) -> int | None:
        if self.shown.ms is not None or not self.has_advice:
            return self.shown.ms
        return self.first.response_ms if self.first else 0


def responses_tables(study: Study) -> list[Table[Response]]:
    bundle = study.materials.bundle
    design, manifest = study.materials.design, bundle.manifest
    factors = {n: stimulus_columns(bundle)[n][0] for n in manifest.factors | manifest.recorded}
    factors |= {n: "A factor of the conditions." for c in design.conditions for n in c.factors}
    columns = _columns(bundle.tree, factors, design.answer_kind.columns())
    untimed = [replace(c, is_public=False) if c.name == "response_ms" else c for c in columns]
    return [
        Table("responses.csv", columns, partial(_responses, study, Q(trial__number__isnull=False))),
        Table("practice.csv", untimed, partial(_responses, study, Q(trial__phase=PRACTICE))),
    ]


def _responses(study: Study, wanted: Q, participants: QuerySet[Participant]) -> Iterator[Response]:
    bundle, design = study.materials.bundle, study.materials.design
    # Many answers were shown the same, so that is read as text, and parsed once.
    shown = lru_cache(10_000)(lambda text: Shown(**json.loads(text)))
    top1 = lru_cache(10_000)(partial(_top1, bundle))
    conditions = {condition.name: condition for condition in design.conditions}
    added = {name: F(f"trial__{name}") for name in ("participant", *_OF_TRIAL)}
    answers = Answer.objects.filter(wanted, trial__step__gt=F("trial__steps"))
    answers = answers.annotate(**added, shown_text=Cast("shown", TextField()))
    answers = answers.order_by("trial__participant_id", "trial__position", "step")
    for people in in_groups(participants):
        absences = Event.objects.filter(participant__in=people, kind="away")
        totals = absences.values_list("participant", "trial").annotate(Sum("duration_ms"))
        away = {(person, trial): int(total or 0) for person, trial, total in totals}
        own = answers.filter(trial__participant__in=people)
        rows = own.values_list(*_OF_ANSWER, *added, "shown_text", named=True)
        for _, steps in groupby(rows, attrgetter("trial")):
            *earlier, last = steps
            condition = conditions[last.condition]
            away_ms = min(away.get((last.participant, last.number), 0), last.response_ms)
            yield Response(
                participant=people[last.participant],
                answer=last,
                first=earlier[0] if earlier else None,
                stimulus=bundle.candidates[last.candidate],
                shown=shown(last.shown_text),
                condition=condition,
                top1=top1(last.candidate, condition.adviser),
                away_ms=away_ms if last.number else None,
            )


def _top1(bundle: Bundle, name: str, adviser: str | None) -> tuple[int | None, float | None]:
    candidate = bundle.candidates[name]
    if not (advice := candidate.advice_of(adviser)).prediction_file:
        return (advice.labels[0], advice.confidence) if advice.labels else (None, None)
    prediction = bundle.prediction(candidate, adviser)
    return prediction.ranking[0], prediction.scores[0]


def column_names() -> list[str]:
    """Return the columns that every responses.csv has, which no factor may be named after."""
    of_answers = [column for kind in ANSWERS.values() for column in kind.columns()]
    return [column.name for column in _columns(LabelTree.flat(["a", "b"]), {}, of_answers)]


def _saved(name: str, meaning: str, field: str = "") -> Column[Response]:
    """Return a column with a `field` of the final answer, by default the one of the same name."""
    return Column(name, meaning, attrgetter(f"answer.{field or name}"))


def _of_first(field: str) -> Column[Response]:
    """Return a column with a field of the first answer."""
    value, meaning = attrgetter(field), f"As {field}, for the first answer."
    return Column(f"first_{field}", meaning, lambda r: r.first and value(r.first))


def _columns(
    tree: LabelTree, factors: dict[str, str], of_answer: Sequence[Column[Response]]
) -> list[Column[Response]]:
    """Return the columns, with one for each of `factors`, which maps a name to its meaning."""

    @lru_cache
    def name_of(label: int | None) -> str | None:
        return None if label is None else name_text(tree.leaf(label).name)

    @lru_cache(10_000)
    def distance(label: int | None, true_label: int) -> int | None:
        return None if label is None or tree.is_flat else tree.distance(label, true_label)

    guarded = lru_cache(10_000)(name_text)

    def factor(name: str) -> Column[Response]:
        def level(r: Response) -> str:
            own = r.stimulus.factors.get(name) or r.stimulus.recorded.get(name)
            return guarded(own or r.condition.factors.get(name, ""))

        return Column(name, factors[name], level)

    def beside_factors(column: Column[Response]) -> Column[Response]:
        # A stored study's factor keeps its name, even if one of our columns has since taken it.
        is_taken = plain_heading(column.name) in map(plain_heading, factors)
        return replace(column, name=f"trial_{column.name}") if is_taken else column

    # fmt: off
    before: list[Column[Response]] = [
        Column("participant", "As in participants.csv.", lambda r: r.participant.code),
        Column("cohort", "real, simulated or preview.", lambda r: r.participant.cohort),
        _saved("condition", "This trial's condition."),
        _saved("block", "The condition's place in the participant's order. 1 if interleaved."),
        _saved("trial", "From 1, without attention checks. Empty in practice.", "number"),
        _saved("stimulus", "As in stimuli.csv.", "candidate"),
        Column("source", "The photo's file name, or the text's id.",
               lambda r: guarded(r.stimulus.source)),
    ]
    after: list[Column[Response]] = [
        _saved("phase", f"The phase's name: {MAIN} if the study names none, or {PRACTICE}."),
        Column("scored", "0 in a phase that is neither paid nor analysed, and otherwise 1.",
               lambda r: r.answer.kind == Trial.Kind.SCORED),
        Column("set_size", "The size of the stimulus's main set, in every condition. Empty without "
               "sets.", lambda r: r.stimulus.set_size),
        Column("display_size", "How many labels were shown.", lambda r: len(r.shown.labels or ())),
        _saved("true_label", "The item's class index."),
        Column("true_name", "That label's name.", lambda r: name_of(r.answer.true_label)),
        _saved("chosen_label", "The final answer's class index. Empty on a timeout.", "label"),
        Column("chosen_name", "That label's name.", lambda r: name_of(r.answer.label)),
        _saved("correct", "1 or 0."),
        Column("path_length",
               "Edges in the label tree from the answer to the truth; 0 when correct. Empty if "
               "the labels have no tree.", lambda r: distance(r.answer.label, r.answer.true_label)),
        Column("display_had_truth", "1 if the true label was shown. Empty with no predictions.",
               lambda r: r.shown.has(r.answer.true_label)),
        Column("chosen_from_display",
               "1 if the answer was among the labels shown, however it was found. Empty with no "
               "predictions.", lambda r: r.shown.has(r.answer.label)),
        _saved("found_by", "With search: dropdown, keyword (the tree, opened by a search) or "
               "bottom_up (the tree, opened from a prediction). With buttons: button, prediction "
               "or other. With probabilities: slider. With any: kept (the first answer, or a label "
               "of their proposal) or timeout. For a dialogue it is hidden in a package, and once "
               "the ids are destroyed."),
        _saved("confidence", "1 (guessing) to 5 (certain), if asked."),
        _saved("response_ms", "From the first painting of the item, or the end of a timed look, to "
               "Submit, across reloads."),
        Column("away_ms", "The part of response_ms with the window unfocused, hidden or closed.",
               lambda r: r.away_ms),
        Column("first_label", "The answer before the predictions appeared, if one was asked for. "
               "In a dialogue, the best guess of the first proposal.",
               lambda r: r.first and r.first.label),
        *map(_of_first, ("correct", "found_by", "confidence", "response_ms")),
        _saved("drawn_width", "The item's width on screen, in CSS pixels."),
        _saved("drawn_height", "The item's height on screen."),
        _saved("pixel_ratio", "Device pixels per CSS pixel, with the browser's zoom."),
        _saved("answered_at", "When the server saved the answer, in UTC.", "saved_at"),
        Column("shown_labels", "The class indices that were shown, in their order, as a JSON list. "
               "In a dialogue, the AI's last set.",
               lambda r: r.shown.labels_json),
        Column("alpha", "The α of the set that was shown. Empty for other displays.",
               lambda r: r.shown.alpha),
        Column("top1_label", "The adviser's first label, shown or not. Empty if it abstained.",
               lambda r: r.top1[0]),
        Column("top1_score", "Its softmax score, or a given confidence.", lambda r: r.top1[1]),
        Column("timed_out", "1 if no label was chosen within the time limit.",
               lambda r: r.answer.found_by == "timeout"),
        _saved("look", "For a timed look: whole, hidden (cut short by another tab), or lost (to a "
               "reload or on its way). Only whole ones are analysed."),
        _saved("exposure_ms", "How long a timed look lasted, by the browser's frames."),
        _saved("arrived_late", f"1 if the answer reached the server over {GRACE.seconds} seconds "
               "after the limit. It still counts if it was given in time. Empty if saved by "
               "release 0.2.0 or older."),
        _saved("sent_by_limit", "1 if the label was chosen but not submitted, so that the time "
               "limit sent it. Empty if saved by release 0.2.0 or older."),
        Column("late_label", "A label that was chosen after the time limit, and so does not count.",
               lambda r: r.answer.overdue and r.answer.overdue["label"]),
        Column("adviser", "The condition's adviser, whether its advice was shown or not.",
               lambda r: r.condition.adviser or next(iter(r.stimulus.advice))),
        Column("advice_shown",
               "1 if the adviser's labels or explanations were in view for the final answer. 0 if "
               "it abstained, or if advice on request was not asked for.",
               lambda r: r.has_advice),
        Column("advice_ms",
               "When the advice appeared, counted as response_ms is. On request, when it was asked "
               "for, even if the adviser then abstained.", lambda r: r.advice_ms),
        Column("abstained", "1 if the adviser has no label for this item.",
               lambda r: r.top1[0] is None),
    ]
    # fmt: on
    after = [*public(after, but=_PRIVATE + _OF_DEVICE), *of_answer]
    return [*public([*before, *map(factor, factors)]), *map(beside_factors, after)]
