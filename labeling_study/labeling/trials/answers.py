"""The rules of a trial: what is due, what the page may know, and what an answer does.

Every trial runs these statements, and they are written in SQL because that takes less CPU time.
"""

from datetime import datetime, timedelta
from typing import Any

from django.db import connection
from django.utils import timezone
from pydantic import BaseModel, Field

from labeling_study.labeling.design.displays import Predictions
from labeling_study.labeling.models import Answer, Trial
from labeling_study.studies.flow.api import MAX_MS
from labeling_study.studies.flow.sequence import advance
from labeling_study.studies.models import Participant
from labeling_study.studies.payments.money import format_money
from labeling_study.studies.sql import execute, instances
from stimuli_pipeline.bundle import Candidate

_DUE = (
    "SELECT * FROM labeling_trial WHERE participant_id = %s AND step <= steps "
    "ORDER BY position LIMIT 1"
)
_START_CLOCK = (
    "UPDATE labeling_trial SET shown_at = %s "
    "WHERE participant_id = %s AND position = %s AND shown_at IS NULL"
)
_NEXT_STEP = "UPDATE labeling_trial SET step = step + 1 WHERE id = %s"
_SAVE_ANSWER = (
    "INSERT INTO labeling_answer (trial_id, saved_at, step, label, found_by, confidence, "
    "response_ms, drawn_width, drawn_height, pixel_ratio, look) "
    "VALUES (%s, %s, %s, %s, %s, %s, %s, %s, %s, %s, '')"
)
_SET_BONUS = "UPDATE studies_participant SET bonus = %s WHERE id = %s"


class SentAnswer(BaseModel):
    """The answer to one step of the trial at `position`."""

    position: int = Field(ge=1)
    step: int = Field(ge=1)
    label: int = Field(ge=0)
    found_by: Answer.FoundBy
    confidence: int | None = Field(None, ge=1, le=5)
    response_ms: int = Field(ge=0, le=MAX_MS)
    drawn_width: float = Field(ge=0, le=10**5)
    drawn_height: float = Field(ge=0, le=10**5)
    pixel_ratio: float = Field(ge=0, le=100)


class AnswerError(ValueError):
    """An answer that the page would not have sent."""


def due_trial(participant: Participant) -> Trial | None:
    """Return the first unanswered trial, if it belongs to the page that the participant is on."""
    for trial in instances(Trial, _DUE, [participant.pk]):
        if trial.page == participant.page:
            trial.participant = participant
            return trial
    return None


def candidate_of(trial: Trial) -> Candidate | None:
    return trial.participant.study.materials.bundle.candidates.get(trial.candidate)


def _display(trial: Trial) -> dict[str, Any] | None:
    materials, candidate = trial.participant.study.materials, candidate_of(trial)
    condition = materials.design.condition(trial.condition)
    if candidate and isinstance(condition, Predictions) and trial.step == trial.steps:
        return condition.show(materials.bundle, candidate)
    return None


def _asks_confidence(trial: Trial) -> bool:
    return bool(trial.candidate) and trial.participant.study.materials.design.trials.confidence


def _searches_to_practise(trial: Trial) -> list[str]:
    """Return the searches that this trial teaches. Each is taught in its first practice only."""
    if trial.kind != Trial.Kind.PRACTICE:
        return []
    design = trial.participant.study.materials.design
    searches = ["dropdown", "keyword"] if trial.block == trial.step == 1 else []
    earlier = trial.participant.conditions[: trial.block - 1]
    if _display(trial) and not any(isinstance(design.condition(c), Predictions) for c in earlier):
        searches.append("bottom_up")
    return searches


def page_state(participant: Participant, trial: Trial | None) -> dict[str, Any]:
    """Return all that the page may know about the trial that is due, if there is one."""
    if trial is None:
        return {"page": participant.page, "trial": None}
    design = participant.study.materials.design
    elapsed = timezone.now() - trial.shown_at if trial.shown_at else None
    running = design.trials.earnings == "running"
    first = trial.answers.first() if trial.step > 1 else None
    return {
        "page": participant.page,
        "earnings": format_money(participant.earnings, participant.study) if running else None,
        "trial": {
            "position": trial.position,
            "kind": trial.kind,
            "number": trial.number,
            "total": design.trial_count,
            "step": trial.step,
            "steps": trial.steps,
            "picture": f"pictures/{trial.position}/" if trial.candidate else None,
            "requested_label": None if trial.candidate else trial.true_label,
            "elapsed_ms": None if elapsed is None else elapsed // timedelta(milliseconds=1),
            "display": _display(trial),
            "first_label": first and first.label,
            "asks_confidence": _asks_confidence(trial),
            "practise": _searches_to_practise(trial),
        },
    }


def start_clock(participant: Participant, position: int, at: datetime) -> None:
    """Note when a trial's picture was first painted. A reload does not move that moment."""
    execute(_START_CLOCK, [connection.ops.adapt_datetimefield_value(at), participant.pk, position])


def record_answer(participant: Participant, answer: SentAnswer) -> tuple[bool, Trial | None]:
    """Save the answer if its step is the one that is due. The participant must be locked.

    Returns whether it was saved, and the trial that is due now.
    """
    trial = due_trial(participant)
    if trial is None or (trial.position, trial.step) != (answer.position, answer.step):
        return False, trial
    _check(trial, answer)
    now = connection.ops.adapt_datetimefield_value(timezone.now())
    what = answer.step, answer.label, answer.found_by.value, answer.confidence
    how = answer.response_ms, answer.drawn_width, answer.drawn_height, answer.pixel_ratio
    execute(_SAVE_ANSWER, [trial.pk, now, *what, *how])
    execute(_NEXT_STEP, [trial.pk])
    if trial.step == trial.steps and trial.number and answer.label == trial.true_label:
        participant.bonus += participant.study.materials.design.trials.bonus_per_correct
        execute(_SET_BONUS, [participant.bonus, participant.pk])
    if (following := due_trial(participant)) is None:
        advance(participant)
    return True, following


def is_recorded(participant: Participant, answer: SentAnswer) -> bool:
    """Return whether this very answer was saved before, as when its reply was lost."""
    same = answer.model_dump(include={"step", "label", "found_by", "confidence", "response_ms"})
    own = Answer.objects.filter(trial__participant=participant, trial__position=answer.position)
    return own.filter(**same).exists()


def _check(trial: Trial, answer: SentAnswer) -> None:
    materials = trial.participant.study.materials
    if answer.label >= len(materials.bundle.tree):
        raise AnswerError("There is no such label.")
    condition = materials.design.condition(trial.condition)
    is_limited = isinstance(condition, Predictions) and condition.limit_answers
    if is_limited and (display := _display(trial)) and answer.label not in display["labels"]:
        raise AnswerError("The answer must be one of the predictions.")
    if (answer.confidence is not None) != _asks_confidence(trial):
        raise AnswerError("A confidence is needed where it is asked for, and only there.")
