"""The rules of a trial: what is due, what the page may know, and what an answer does."""

from datetime import timedelta
from typing import Any

from django.db.models import F
from django.utils import timezone

from labeling_study.labeling.displays import Predictions
from labeling_study.labeling.models import Answer, Trial
from labeling_study.studies.models import Participant
from labeling_study.studies.money import format_money
from labeling_study.studies.sequence import advance, locked
from stimuli_pipeline.bundle import Candidate


class AnswerError(ValueError):
    """An answer that the page would not have sent."""


def due_trial(participant: Participant) -> Trial | None:
    """The first unanswered trial, if it belongs to the page that the participant is on."""
    unanswered = participant.trials.filter(step__lte=F("steps")).select_related("stimulus")
    trial = unanswered.order_by("position").first()
    return trial if trial and trial.page == participant.page else None


def candidate_of(trial: Trial) -> Candidate | None:
    candidates = trial.participant.study.materials.bundle.candidates
    return candidates[trial.stimulus.candidate] if trial.stimulus else None


def _display(trial: Trial) -> dict[str, Any] | None:
    materials, candidate = trial.participant.study.materials, candidate_of(trial)
    condition = materials.design.condition(trial.condition)
    if candidate and isinstance(condition, Predictions) and trial.step == trial.steps:
        return condition.show(materials.bundle, candidate)
    return None


def _asks_confidence(trial: Trial) -> bool:
    return bool(trial.stimulus) and trial.participant.study.materials.design.trials.confidence


def _searches_to_practise(trial: Trial) -> list[str]:
    """Each search is taught once: in the first practice that has it."""
    if trial.kind != Trial.Kind.PRACTICE:
        return []
    design = trial.participant.study.materials.design
    searches = ["dropdown", "keyword"] if trial.block == trial.step == 1 else []
    earlier = trial.participant.conditions[: trial.block - 1]
    if _display(trial) and not any(isinstance(design.condition(c), Predictions) for c in earlier):
        searches.append("bottom_up")
    return searches


def page_state(participant: Participant) -> dict[str, Any]:
    """All that the trial page is told. With no trial, it loads the next page."""
    trial = due_trial(participant)
    if trial is None:
        return {"page": participant.page, "trial": None}
    design = participant.study.materials.design
    elapsed = timezone.now() - trial.shown_at if trial.shown_at else None
    running = design.trials.earnings == "running"
    return {
        "page": participant.page,
        "earnings": format_money(participant.earnings, design.study.currency) if running else None,
        "trial": {
            "position": trial.position,
            "kind": trial.kind,
            "number": trial.number,
            "total": design.trials.count,
            "step": trial.step,
            "steps": trial.steps,
            "picture": f"pictures/{trial.position}/" if trial.stimulus else None,
            "requested_label": None if trial.stimulus else trial.true_label,
            "elapsed_ms": None if elapsed is None else elapsed // timedelta(milliseconds=1),
            "display": _display(trial),
            "first_label": trial.answers.get(step=1).label if trial.step > 1 else None,
            "asks_confidence": _asks_confidence(trial),
            "practise": _searches_to_practise(trial),
        },
    }


def start_clock(participant: Participant, position: int, ago_ms: int) -> None:
    """Note when a trial's picture was first painted. A reload does not move that moment."""
    with locked(participant):
        participant.trials.filter(position=position, shown_at=None).update(
            shown_at=timezone.now() - timedelta(milliseconds=ago_ms)
        )


def record_answer(participant: Participant, position: int, step: int, **answer: Any) -> bool:
    """Save the answer to the step that is due. For any other step, do nothing and return False."""
    with locked(participant):
        trial = due_trial(participant)
        if trial is None or (trial.position, trial.step) != (position, step):
            return False
        _check(trial, answer["label"], answer["confidence"])
        Answer.objects.create(trial=trial, step=step, **answer)
        trial.step += 1
        trial.save(update_fields=["step"])
        if step == trial.steps and trial.number and answer["label"] == trial.true_label:
            participant.bonus += participant.study.materials.design.trials.bonus_per_correct
            participant.save(update_fields=["bonus"])
        if due_trial(participant) is None:
            advance(participant)
        return True


def _check(trial: Trial, label: int, confidence: int | None) -> None:
    if label >= len(trial.participant.study.materials.bundle.tree):
        raise AnswerError("There is no such label.")
    if (display := _display(trial)) and display["limited"] and label not in display["labels"]:
        raise AnswerError("The answer must be one of the predictions.")
    if (confidence is not None) != _asks_confidence(trial):
        raise AnswerError("A confidence is needed where it is asked for, and only there.")
