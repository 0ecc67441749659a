"""The steps that may follow a trial's final answer. To add one, add it to `CLOSING_STEPS`."""

from abc import abstractmethod
from typing import Any

from labeling_study.labeling.models import Trial
from labeling_study.labeling.trials.screen import Screen
from labeling_study.studies.flow.steps import Json, StepKind


class ClosingStep(StepKind[Trial]):
    @abstractmethod
    def follows(self, trial: Trial) -> bool:
        """Tell whether this trial has this step."""

    def is_due(self, trial: Trial) -> bool:
        return CLOSING_STEPS.get(trial.closing) is self

    def state(self, trial: Trial) -> Json:
        return Screen.of(trial).for_page()

    def save(self, trial: Trial, sent: Any) -> None:
        trial.closing = next_closing(trial)
        trial.save(update_fields=["closing"])


class Feedback(ClosingStep):
    def follows(self, trial: Trial) -> bool:
        return trial.participant.study.materials.design.trials.feedback and bool(trial.candidate)

    def state(self, trial: Trial) -> Json:
        final = trial.answers.values("label", "value", "correct").get(step=trial.steps)
        return super().state(trial) | {"feedback": {**final, "true_label": trial.true_label}}


# In the order in which they come.
CLOSING_STEPS: dict[str, ClosingStep] = {"feedback": Feedback()}


def next_closing(trial: Trial) -> str:
    """Return the name of the trial's next closing step, or "" if it has no more."""
    names = ["", *CLOSING_STEPS]
    later = names[names.index(trial.closing) + 1 :]
    return next((name for name in later if CLOSING_STEPS[name].follows(trial)), "")
