"""The step in which a participant answers: what may be sent, and what an answer does.

Every trial runs the statements here. They are written in SQL because that takes less CPU time.
"""

import json
from datetime import timedelta
from decimal import ROUND_HALF_UP, Decimal
from typing import Literal

from django.db import connection
from django.db.models import F, Sum
from django.utils import timezone
from pydantic import Field, JsonValue, NonNegativeInt

from labeling_study.labeling.design.answering import AnswerError, Judged
from labeling_study.labeling.design.displays.dialogue import MAX_PROPOSED
from labeling_study.labeling.models import Answer, Trial
from labeling_study.labeling.trials import dialogues, timing
from labeling_study.labeling.trials.closing import next_closing
from labeling_study.labeling.trials.screen import Screen
from labeling_study.labeling.trials.simulated import simulated_answer
from labeling_study.studies.flow.api import MAX_MS, Exposure
from labeling_study.studies.flow.steps import Json, Place, StepKind
from labeling_study.studies.models import Participant
from labeling_study.studies.sql import execute

_NEXT_STEP = (
    "UPDATE labeling_trial SET step = step + 1, step_shown_at = NULL, closing = %s WHERE id = %s"
)
_SET_BONUS = "UPDATE studies_participant SET bonus = %s WHERE id = %s"
_TIMED_OUT = {"label": None, "value": None, "found_by": "timeout", "confidence": None}
_NO_ANSWER = Judged(None, False, Decimal(0))
FoundBy = Literal[
    "dropdown", "keyword", "bottom_up", "kept", "button", "prediction", "other", "slider", "timeout"
]
# These fields of an answer are saved as they were sent.
_AS_SENT = {"step", "found_by", "confidence", "response_ms", "sent_by_limit"}
_AS_SENT |= {"drawn_width", "drawn_height", "pixel_ratio"}
CENT, MILLIONTH = Decimal("0.01"), Decimal("0.000001")


class SentAnswer(Place):
    """The answer to one step of the trial at `position`.

    `value` is whatever its kind of answer holds besides a `label`. It has neither if the time ran
    out. After a timed look it has an `exposure`, unless the look was lost.
    A dialogue's proposal has its best guess in `label`, and the rest in `other_labels`. With
    `ends_early`, it is the final answer instead, and the rounds that are left are skipped.
    `response_ms` counts from the trial's start. Under a time limit, `step_ms` is what this step's
    countdown has counted, and `sent_by_limit` is true for a label chosen but not submitted in time.
    """

    step: int = Field(ge=1, le=100)
    label: int | None = Field(ge=0)
    value: JsonValue = None
    other_labels: tuple[NonNegativeInt, ...] = Field((), max_length=MAX_PROPOSED)
    ends_early: bool = False
    found_by: FoundBy
    confidence: int | None = Field(None, ge=1, le=5)
    response_ms: int = Field(ge=0, le=MAX_MS)
    step_ms: int = Field(0, ge=0, le=MAX_MS)
    sent_by_limit: bool = False
    drawn_width: float = Field(ge=0, le=10**5)
    drawn_height: float = Field(ge=0, le=10**5)
    pixel_ratio: float = Field(ge=0, le=100)
    exposure: Exposure | None = None

    @property
    def labels(self) -> list[int]:
        return [] if self.label is None else [self.label, *self.other_labels]


class AnswerStep(StepKind[Trial]):
    """A first answer, a round of a dialogue, or the final answer."""

    action, reply = "answers", SentAnswer

    def is_due(self, trial: Trial) -> bool:
        return trial.step <= trial.steps

    def state(self, trial: Trial) -> Json:
        timing.mark_served(trial)
        condition, dialogue = trial.condition_settings, dialogues.dialogue_state(trial)
        first = None if dialogue else trial.previous_answer
        is_held = trial.step == trial.steps and timing.is_held(trial)
        return {
            **timing.clock_state(trial),
            **timing.waits(trial),
            "held": ("delay" if condition.delay_seconds else "request") if is_held else None,
            "first_label": first and first.label,
            "first_value": first and first.value,
            "dialogue": dialogue,
            "asks_confidence": _asks_confidence(trial),
            "practise": trial.lessons,
        }

    def save(self, trial: Trial, sent: SentAnswer) -> None:
        if sent.ends_early:
            dialogues.end_early(trial)
        limit, screen, overdue = timing.time_limit(trial), Screen(trial), None
        judged = _judge(screen, sent, has_limit=limit is not None)
        arrived_late = bool(limit and timing.is_late(trial, limit))
        if limit and arrived_late and _was_chosen_late(sent, limit):
            overdue = sent.model_dump(include={*_TIMED_OUT, "other_labels"})
            sent, judged = sent.model_copy(update=_TIMED_OUT), _NO_ANSWER
        judged = judged._replace(score=judged.score.quantize(MILLIONTH))
        as_json = {"value": judged.value, "shown": screen.for_record(), "overdue": overdue}
        row = {
            **sent.model_dump(mode="json", include=_AS_SENT),
            **judged._asdict(),
            **_look(trial, sent),
            **{name: None if one is None else json.dumps(one) for name, one in as_json.items()},
            "trial_id": trial.pk,
            "arrived_late": arrived_late,
            "saved_at": connection.ops.adapt_datetimefield_value(timezone.now()),
        }
        columns, marks = ", ".join(row), ", ".join(["%s"] * len(row))
        execute(f"INSERT INTO labeling_answer ({columns}) VALUES ({marks})", [*row.values()])
        is_final = trial.step == trial.steps
        execute(_NEXT_STEP, [next_closing(trial) if is_final else "", trial.pk])
        dialogues.follow_answer(trial, sent.labels)
        if is_final and trial.kind == Trial.Kind.SCORED and judged.score:
            _pay(trial, judged.score)

    def is_out_of_date(self, participant: Participant, sent: SentAnswer, due: Trial | None) -> bool:
        """Tell whether another answer was saved. If this one was, only its receipt was lost."""
        own = Answer.objects.filter(trial__participant=participant, trial__position=sent.position)
        if not (saved := own.filter(step=sent.step, response_ms=sent.response_ms).first()):
            return True
        is_same = saved.label == sent.label if sent.value is None else saved.value == sent.value
        is_same &= (saved.found_by, saved.confidence) == (sent.found_by, sent.confidence)
        return not (is_same or saved.found_by == "timeout")

    def simulate(self, trial: Trial, state: Json) -> Json:
        return simulated_answer(Screen(trial), dialogues.dialogue_display(trial), state)


def _asks_confidence(trial: Trial) -> bool:
    is_asked = trial.design.trials.confidence and bool(trial.candidate)
    return is_asked and not dialogues.label_limit(trial)


def _pay(trial: Trial, score: Decimal) -> None:
    """Add what a saved final answer earns. A person's bonus is rounded once, not trial by trial."""
    participant = trial.participant

    def worth(phase: str, score: Decimal) -> Decimal:
        return (trial.design.phase(phase).bonus_per_correct or 0) * score.quantize(MILLIONTH)

    total = earned = worth(trial.phase, score)
    if earned % CENT:
        paid = Answer.objects.filter(trial__participant=participant, trial__kind=trial.kind)
        by_phase = paid.filter(step=F("trial__steps")).values_list("trial__phase")
        total = sum((worth(*row) for row in by_phase.annotate(Sum("score"))), Decimal(0))
    now, before = (part.quantize(CENT, ROUND_HALF_UP) for part in (total, total - earned))
    participant.bonus = max(participant.bonus + now - before, Decimal(0))
    execute(_SET_BONUS, [participant.bonus, participant.pk])


def _was_chosen_late(answer: SentAnswer, limit: timedelta) -> bool:
    """Tell whether an answer missed the limit by the page's clock, which no network delays."""
    # A label that the limit sent was chosen in time, even if a sleeping tab sent it much later.
    if answer.found_by == "timeout" or answer.sent_by_limit:
        return False
    taken_ms = answer.step_ms or (answer.response_ms if answer.step == 1 else 0)
    return timedelta(milliseconds=taken_ms) > limit + timing.GRACE


def _look(trial: Trial, answer: SentAnswer) -> Json:
    """Return what became of the trial's timed look, and how long it lasted."""
    if previous := trial.previous_answer:
        return {"look": previous.look, "exposure_ms": previous.exposure_ms}
    if timing.look_ms(trial) and answer.exposure:
        return {"look": answer.exposure.look, "exposure_ms": answer.exposure.ms}
    return {"look": "lost" if timing.look_ms(trial) else "", "exposure_ms": None}


def _judge(screen: Screen, answer: SentAnswer, has_limit: bool) -> Judged:
    trial, labels, is_timeout = screen.trial, answer.labels, answer.found_by == "timeout"
    if is_timeout and (labels or answer.value is not None or not has_limit):
        raise AnswerError("A timeout needs a time limit, and has no answer.")
    if answer.sent_by_limit and (is_timeout or not has_limit):
        raise AnswerError("Only a label under a time limit can be sent by that limit.")
    # When the time runs out, a label is sent even if it has no confidence yet.
    is_lacking = answer.confidence is None and not has_limit
    if is_lacking if _asks_confidence(trial) else answer.confidence:
        raise AnswerError("A confidence is needed where it is asked for, and only there.")
    if is_timeout:
        return _NO_ANSWER
    if timing.waits(trial)["wait_ms"] > timing.TOLERANCE_MS:
        raise AnswerError("No answer is taken before the delay and the minimum time are over.")
    if not len(set(labels)) == len(labels) <= (dialogues.label_limit(trial) or 1):
        raise AnswerError("There are more labels than this step takes, or one comes twice.")
    if not all(label in trial.options for label in labels):
        raise AnswerError("There is no such label.")
    return trial.design.answer_kind.judge(screen, answer.label, answer.value)
