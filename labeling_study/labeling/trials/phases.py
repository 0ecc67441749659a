"""The phases of a trial, and what the page may know in each.

To add a phase, add it to `PHASES`, here and in trial.js. The paper's trials have only the answer.
"""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.utils import timezone

from labeling_study.labeling.models import Trial
from labeling_study.labeling.trials.answers import (
    asks_confidence,
    display_of,
    due_trial,
    move_on,
    previous_answer,
)
from labeling_study.labeling.trials.dialogues import dialogue_state
from labeling_study.labeling.trials.practice import lessons, practice_number
from labeling_study.labeling.trials.timing import awaits_look, look_ms, time_left, time_limit
from labeling_study.studies.models import Participant
from labeling_study.studies.payments.money import format_money

MILLISECOND = timedelta(milliseconds=1)
# What a phase does not tell.
_UNTOLD: dict[str, Any] = {
    **dict.fromkeys(("picture", "text", "requested_label", "display", "first_label")),
    **dict.fromkeys(("elapsed_ms", "limit_ms", "left_ms", "dialogue", "feedback")),
    "asks_confidence": False,
    "practise": [],
}


@dataclass(frozen=True)
class Phase:
    is_due: Callable[[Trial], bool]
    state: Callable[[Trial], dict[str, Any]]


def _item(trial: Trial) -> dict[str, Any]:
    if not trial.candidate:
        return {"requested_label": trial.true_label}
    if look_ms(trial):
        return {}
    kind = trial.participant.study.materials.bundle.manifest.noun
    return {kind: f"{kind}s/{trial.position}/"}


def _answer_state(trial: Trial) -> dict[str, Any]:
    previous, dialogue = previous_answer(trial), dialogue_state(trial)
    limit, left = time_limit(trial), time_left(trial)
    return {
        **_item(trial),
        "elapsed_ms": trial.shown_at and (timezone.now() - trial.shown_at) // MILLISECOND,
        "limit_ms": limit and limit // MILLISECOND,
        "left_ms": None if left is None else left // MILLISECOND,
        "display": display_of(trial),
        "first_label": previous.label if previous and not dialogue else None,
        "dialogue": dialogue,
        "asks_confidence": asks_confidence(trial),
        "practise": lessons(trial),
    }


def _feedback_state(trial: Trial) -> dict[str, Any]:
    final = trial.answers.get(step=trial.steps)
    feedback = {"label": final.label, "true_label": trial.true_label}
    return {**_item(trial), "display": display_of(trial), "feedback": feedback}


# The first that is due is the one that the participant is in.
PHASES = {
    "look": Phase(awaits_look, lambda trial: {}),
    "answer": Phase(lambda trial: trial.step <= trial.steps, _answer_state),
    "feedback": Phase(lambda trial: trial.in_feedback, _feedback_state),
}


def page_state(participant: Participant, trial: Trial | None) -> dict[str, Any]:
    """Return all that the page may know about the trial that is due, if there is one."""
    if trial is None:
        return {"page": participant.page, "trial": None}
    study, design = participant.study, participant.study.materials.design
    is_running = study.pays and design.trials.earnings == "running"
    name = next(name for name, phase in PHASES.items() if phase.is_due(trial))
    return {
        "page": participant.page,
        "earnings": format_money(participant.earnings, study) if is_running else None,
        "trial": {
            "phase": name,
            "position": trial.position,
            "kind": trial.kind,
            "number": trial.number,
            "total": design.trial_count,
            "practice_number": practice_number(trial),
            "practice_total": design.trials.practice,
            "step": min(trial.step, trial.steps),
            "steps": trial.steps,
            "look_ms": look_ms(trial),
            **_UNTOLD,
            **PHASES[name].state(trial),
        },
    }


def leave_feedback(participant: Participant, position: int) -> Trial | None:
    """End a trial's feedback, and return the trial that is due. The participant must be locked."""
    trial = due_trial(participant)
    if not (trial and trial.in_feedback and trial.position == position):
        return trial
    trial.in_feedback = False
    trial.save(update_fields=["in_feedback"])
    return move_on(participant)
