"""The steps of a study, as a participant meets them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from django import forms

from labeling_study.studies.browser import Browser
from labeling_study.studies.models import Event, Participant
from labeling_study.studies.study_settings import Question


@dataclass
class Page:
    """A page to read and go on from. `stage` names the part of the study in the progress line."""

    name: str
    stage: str
    template: str
    context: dict[str, Any] = field(default_factory=dict)

    def form(self, participant: Participant, data: Any = None) -> forms.Form | None:
        """What must be valid to go on. `None` means that only the task's API ends this page."""
        return forms.Form(data)

    def save(self, participant: Participant, form: forms.Form) -> None:
        """Called with every submitted form, valid or not, while the participant is locked."""

    def simulate(self, participant: Participant, browser: Browser) -> None:
        """Get a simulated participant past this page."""
        browser.submit()


@dataclass
class ComprehensionPage(Page):
    questions: list[Question] = field(default_factory=list)

    def form(self, participant: Participant, data: Any = None) -> forms.Form:
        form = forms.Form(data, label_suffix="")
        for number, question in enumerate(self.questions, start=1):
            form.fields[f"question{number}"] = _QuestionField(question)
        return form

    def save(self, participant: Participant, form: forms.Form) -> None:
        participant.comprehension_attempts += 1
        participant.save(update_fields=["comprehension_attempts"])
        if not form.is_valid() and participant.comprehension_attempts <= 100:
            detail = {"questions": " ".join(form.errors)}
            Event.objects.create(
                participant=participant, kind="comprehension_failed", page=self.name, detail=detail
            )

    def simulate(self, participant: Participant, browser: Browser) -> None:
        answers = [question.options.index(question.answer) for question in self.questions]
        browser.submit({f"question{n}": answer for n, answer in enumerate(answers, start=1)})


class _QuestionField(forms.ChoiceField):
    def __init__(self, question: Question) -> None:
        super().__init__(
            label=question.text,
            choices=list(enumerate(question.options)),
            widget=forms.RadioSelect,
            error_messages={"required": "Choose an answer."},
        )
        self._answer = str(question.options.index(question.answer))

    def validate(self, value: str) -> None:
        super().validate(value)
        if value != self._answer:
            raise forms.ValidationError("That is not right. Read the reminder, and try again.")


@dataclass
class ScriptedPage(Page):
    """Only the task's API ends it. `script` plays it for a simulated participant."""

    script: Callable[[Participant, Browser], None] = field(kw_only=True)

    def form(self, participant: Participant, data: Any = None) -> None:
        return None

    def simulate(self, participant: Participant, browser: Browser) -> None:
        self.script(participant, browser)


class LastPage(Page):
    def form(self, participant: Participant, data: Any = None) -> None:
        return None


COMPLETION = LastPage("complete", "Done", "studies/complete.html")
WITHDRAWN = LastPage("withdrawn", "", "studies/withdrawn.html")
