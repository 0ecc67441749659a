"""Hold advice back until it is asked for or its delay is over, and answers until their minimum."""

from datetime import timedelta

from django.utils import timezone
from pydantic import Field

from labeling_study.labeling.models import Trial
from labeling_study.labeling.trials.timing import MILLISECOND, awaits_look
from labeling_study.studies.flow.api import MAX_MS
from labeling_study.studies.flow.steps import Json, Place, StepKind
from labeling_study.studies.models import Cohort

# A page's clock may run a little ahead of the server's.
TOLERANCE_MS = 200


class AdviceRequest(Place):
    """A request for advice that is held back. `response_ms` counts from the trial's start."""

    response_ms: int = Field(ge=0, le=MAX_MS)


class Reveal(StepKind[Trial]):
    """Hands the advice over in the middle of the final answer's step, which goes on."""

    action, reply = "advice", AdviceRequest

    def is_due(self, trial: Trial) -> bool:
        return trial.step == trial.steps and is_held(trial) and not awaits_look(trial)

    def save(self, trial: Trial, sent: AdviceRequest) -> None:
        if waits(trial)["delay_ms"] <= TOLERANCE_MS:
            Trial.objects.filter(pk=trial.pk).update(advice_ms=sent.response_ms)

    def simulate(self, trial: Trial, state: Json) -> Json:
        first = trial.answers.values_list("response_ms", flat=True).first() or 0
        return {"response_ms": first + round(1000 * (trial.condition_settings.delay_seconds or 0))}


def is_held(trial: Trial) -> bool:
    return trial.advice_ms is None and bool(trial.candidate) and trial.condition_settings.is_held


def waits(trial: Trial) -> dict[str, int]:
    """Return what is left of the delay, and of the time in which no answer is taken.

    Both count from when the server handed the step over. A simulated participant never waits.
    """
    participant, is_final = trial.participant, trial.step == trial.steps
    delay = (is_final and trial.condition_settings.delay_seconds) or 0
    least = max(delay, participant.study.materials.design.trials.minimum_seconds or 0)
    if not (least and trial.candidate) or participant.cohort == Cohort.SIMULATED:
        return {"delay_ms": 0, "wait_ms": 0}
    start = trial.answers.get(step=trial.step - 1).saved_at if trial.step > 1 else trial.served_at
    passed = timezone.now() - start if start else timedelta(0)
    return {
        name: max(0, (timedelta(seconds=seconds) - passed) // MILLISECOND)
        for name, seconds in (("delay_ms", delay), ("wait_ms", least))
    }


def holding_state(trial: Trial) -> Json:
    """Return the waits, and whether the advice is `held` for a "request" or a "delay"."""
    held = trial.step == trial.steps and is_held(trial)
    reason = "delay" if trial.condition_settings.delay_seconds else "request"
    return {"held": reason if held else None, **waits(trial)}
