"""The rules of an answer: which trial is due, what may be answered, and what an answer does.

Every trial runs these statements, and they are written in SQL because that takes less CPU time.
"""

import json
from datetime import timedelta
from typing import Any

from django.db import connection
from django.db.models import Q
from django.utils import timezone
from pydantic import BaseModel, Field, NonNegativeInt

from labeling_study.labeling.design.displays import MAX_PROPOSED, Advice
from labeling_study.labeling.models import Answer, Trial
from labeling_study.labeling.trials.dialogues import (
    conclude,
    dialogue_display,
    label_limit,
    reply_to,
)
from labeling_study.labeling.trials.timing import GRACE, awaits_look, is_late, look_ms, time_limit
from labeling_study.studies.flow.api import MAX_MS, Exposure
from labeling_study.studies.flow.sequence import advance
from labeling_study.studies.models import Participant
from labeling_study.studies.sql import execute, instances
from stimuli_pipeline.bundle import Candidate

_DUE = (
    "SELECT * FROM labeling_trial WHERE participant_id = %s AND (step <= steps OR in_feedback) "
    "ORDER BY position LIMIT 1"
)
_NEXT_STEP = (
    "UPDATE labeling_trial SET step = step + 1, step_shown_at = NULL, in_feedback = %s "
    "WHERE id = %s"
)
_SAVE_ANSWER = (
    "INSERT INTO labeling_answer (trial_id, saved_at, step, label, found_by, confidence, "
    "response_ms, drawn_width, drawn_height, pixel_ratio, look, exposure_ms, arrived_late, "
    "sent_by_limit, overdue) VALUES (%s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s)"
)
_SET_BONUS = "UPDATE studies_participant SET bonus = %s WHERE id = %s"
_TIMED_OUT = {"label": None, "found_by": Answer.FoundBy.TIMEOUT, "confidence": None}


class SentAnswer(BaseModel):
    """The answer to one step of the trial at `position`.

    It has no `label` if the time ran out. After a timed look it has an `exposure`, unless the look
    was lost. A dialogue's proposal has its best guess in `label`, and the rest in `other_labels`.
    `response_ms` counts from the trial's start. Under a time limit, `step_ms` counts from this
    step's, and `sent_by_limit` is true for a label that was chosen but not submitted in time.
    """

    position: int = Field(ge=1)
    step: int = Field(ge=1)
    label: int | None = Field(ge=0)
    other_labels: tuple[NonNegativeInt, ...] = Field((), max_length=MAX_PROPOSED)
    found_by: Answer.FoundBy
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


class AnswerError(ValueError):
    """An answer that the page would not have sent."""


def due_trial(participant: Participant) -> Trial | None:
    """Return the first unfinished trial, if it belongs to the page that the participant is on."""
    for trial in instances(Trial, _DUE, [participant.pk]):
        if trial.page == participant.page:
            trial.participant = participant
            return trial
    return None


def move_on(participant: Participant) -> Trial | None:
    """Return the trial that is due now. With none left on this page, go to the next page."""
    if (following := due_trial(participant)) is None:
        advance(participant)
    return following


def candidate_of(trial: Trial) -> Candidate | None:
    return trial.participant.study.materials.bundle.candidates.get(trial.candidate)


def display_of(trial: Trial) -> dict[str, Any] | None:
    """Return the AI's labels, if the trial has any and no first answer must come before them."""
    condition, candidate = trial.condition_settings, candidate_of(trial)
    if not (candidate and isinstance(condition, Advice)) or trial.step == 1 < trial.steps:
        return None
    reply = trial.dialogue.ai_sets[-1] if dialogue_display(trial) else ()
    return condition.show(trial.participant.study.materials.bundle, candidate, reply)


def asks_confidence(trial: Trial) -> bool:
    is_asked = trial.participant.study.materials.design.trials.confidence
    return is_asked and bool(trial.candidate) and not label_limit(trial)


def previous_answer(trial: Trial) -> Answer | None:
    return trial.answers.get(step=trial.step - 1) if trial.step > 1 else None


def record_answer(participant: Participant, answer: SentAnswer) -> tuple[bool, Trial | None]:
    """Save the answer if its step is the one that is due. The participant must be locked.

    Returns whether it was saved, and the trial that is due now.
    """
    trial = due_trial(participant)
    is_open = trial and not (trial.in_feedback or awaits_look(trial))
    if not (trial and is_open and (trial.position, trial.step) == (answer.position, answer.step)):
        return False, trial
    settings, previous = participant.study.materials.design.trials, previous_answer(trial)
    limit = time_limit(trial)
    _check(trial, answer, has_limit=limit is not None)
    arrived_late, overdue = bool(limit and is_late(trial, previous, limit)), None
    if limit and arrived_late and _was_chosen_late(answer, limit):
        overdue = json.dumps(answer.model_dump(include={*_TIMED_OUT, "other_labels"}))
        answer = answer.model_copy(update=_TIMED_OUT)
    now = connection.ops.adapt_datetimefield_value(timezone.now())
    what = answer.step, answer.label, answer.found_by.value, answer.confidence
    how = answer.response_ms, answer.drawn_width, answer.drawn_height, answer.pixel_ratio
    timing = *_look(trial, answer, previous), arrived_late, answer.sent_by_limit, overdue
    execute(_SAVE_ANSWER, [trial.pk, now, *what, *how, *timing])
    is_final = trial.step == trial.steps
    execute(_NEXT_STEP, [is_final and settings.feedback and bool(trial.candidate), trial.pk])
    if dialogue_display(trial):
        if is_final:
            conclude(trial)
        else:
            reply_to(trial, answer.labels)
    if is_final and trial.number and answer.label == trial.true_label:
        participant.bonus += settings.bonus_per_correct
        execute(_SET_BONUS, [participant.bonus, participant.pk])
    return True, move_on(participant)


def is_recorded(participant: Participant, answer: SentAnswer) -> bool:
    """Return whether this very answer was saved before, as when its reply was lost."""
    own = Answer.objects.filter(trial__participant=participant, trial__position=answer.position)
    as_sent_or_late = Q(**answer.model_dump(include=set(_TIMED_OUT))) | Q(**_TIMED_OUT)
    return own.filter(as_sent_or_late, step=answer.step, response_ms=answer.response_ms).exists()


def _was_chosen_late(answer: SentAnswer, limit: timedelta) -> bool:
    """Return whether a label missed the limit by the page's clock, which no network delays."""
    taken = timedelta(milliseconds=answer.response_ms if answer.step == 1 else answer.step_ms)
    # A sleeping tab's timer can fire long after the label was chosen.
    return answer.label is not None and not answer.sent_by_limit and taken > limit + GRACE


def _look(trial: Trial, answer: SentAnswer, previous: Answer | None) -> tuple[str, float | None]:
    """Return what became of the trial's timed look, and how long it lasted."""
    if previous:
        return previous.look, previous.exposure_ms
    if not look_ms(trial):
        return "", None
    return (answer.exposure.look, answer.exposure.ms) if answer.exposure else ("lost", None)


def _check(trial: Trial, answer: SentAnswer, has_limit: bool) -> None:
    is_timeout = answer.found_by == Answer.FoundBy.TIMEOUT
    if is_timeout != (answer.label is None) or (is_timeout and not has_limit):
        raise AnswerError("An answer needs a label, unless its time limit has run out.")
    if answer.sent_by_limit and (is_timeout or not has_limit):
        raise AnswerError("Only a label under a time limit can be sent by that limit.")
    # When the time runs out, a label is sent even if it has no confidence yet.
    is_lacking = answer.confidence is None and not has_limit
    if is_lacking if asks_confidence(trial) else answer.confidence:
        raise AnswerError("A confidence is needed where it is asked for, and only there.")
    if answer.label is None:
        return
    labels = answer.labels
    if answer.other_labels and not len(set(labels)) == len(labels) <= (label_limit(trial) or 1):
        raise AnswerError("There are more labels than this step takes, or one comes twice.")
    if max(labels) >= len(trial.participant.study.materials.bundle.tree):
        raise AnswerError("There is no such label.")
    is_strict = trial.condition_settings.is_strict
    if is_strict and (display := display_of(trial)) and answer.label not in display["labels"]:
        raise AnswerError("The answer must be one of the predictions.")
