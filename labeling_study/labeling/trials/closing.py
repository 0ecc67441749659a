"""The steps that may follow a trial's final answer. To add one, add it to `CLOSING_STEPS`."""

from abc import abstractmethod
from typing import Any

from django.forms import Form
from django.template.loader import render_to_string

from labeling_study.labeling.models import Trial
from labeling_study.studies.flow.steps import Json, Place, StepKind
from labeling_study.studies.questionnaires.page import QuestionnairePage, after_trial


class ClosingStep(StepKind[Trial]):
    @abstractmethod
    def follows(self, trial: Trial) -> bool:
        """Tell whether this trial has this step."""

    def is_due(self, trial: Trial) -> bool:
        return CLOSING_STEPS.get(trial.closing) is self

    def save(self, trial: Trial, sent: Any) -> Json | None:
        trial.closing = next_closing(trial)
        trial.save(update_fields=["closing"])
        return None


class SentQuestions(Place):
    """The answers to the questions after the trial at `position`, by the names of their fields."""

    answers: dict[str, str]


class Questions(ClosingStep):
    """The questionnaires that follow each trial of a phase. They come before the right answer."""

    action, reply = "questions", SentQuestions

    def follows(self, trial: Trial) -> bool:
        return bool(self._pages(trial))

    def state(self, trial: Trial) -> Json:
        return self._fields([(page, page.form(trial.participant)) for page in self._pages(trial)])

    def save(self, trial: Trial, sent: SentQuestions) -> Json | None:
        forms = [(page, page.form(trial.participant, sent.answers)) for page in self._pages(trial)]
        if not all(form.is_valid() for _, form in forms):
            return self._fields(forms)
        for page, form in forms:
            page.save(trial.participant, form)
        return super().save(trial, sent)

    def simulate(self, trial: Trial, state: Json) -> Json:
        given = (page.simulated(trial.participant) for page in self._pages(trial))
        return {"answers": {name: value for fields in given for name, value in fields.items()}}

    def _pages(self, trial: Trial) -> list[QuestionnairePage]:
        return [
            after_trial(trial.participant, one, trial.number)
            for one in trial.design.questionnaires
            if one.when == "trial" and trial.number and one.is_for(trial.condition)
            if not one.phases or trial.phase in one.phases
        ]

    def _fields(self, forms: list[tuple[QuestionnairePage, Form]]) -> Json:
        return {"fields": render_to_string("studies/trial_questions.html", {"forms": forms})}


class Feedback(ClosingStep):
    def follows(self, trial: Trial) -> bool:
        return bool(trial.design.phase(trial.phase).feedback and trial.candidate)

    def state(self, trial: Trial) -> Json:
        final = trial.answers.values("label", "value", "correct").get(step=trial.steps)
        return {"feedback": {**final, "true_label": trial.true_label}}


# In the order in which they come.
CLOSING_STEPS: dict[str, ClosingStep] = {"questions": Questions(), "feedback": Feedback()}


def next_closing(trial: Trial) -> str:
    """Return the name of the trial's next closing step, or "" if it has no more."""
    names = ["", *CLOSING_STEPS]
    later = names[names.index(trial.closing) + 1 :]
    return next((name for name in later if CLOSING_STEPS[name].follows(trial)), "")
