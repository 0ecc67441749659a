"""The kinds of page that a participant goes through."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from django import forms
from django.core.validators import RegexValidator
from django.utils.functional import Promise
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from labeling_study.studies.design.settings import Question
from labeling_study.studies.models import Event, Participant

MAX_LOGGED_ATTEMPTS = 100


@dataclass
class Page:
    """A page to read and go on from. `stage` names the part of the study in the progress line.

    A page of trials has no form, because the task's API ends it. Nor has the last page.
    """

    name: str
    stage: str | Promise
    template: str
    context: dict[str, Any] = field(default_factory=dict)
    has_form: bool = field(default=True, kw_only=True)

    def form(self, participant: Participant, data: Any = None) -> forms.Form | None:
        """Return the form that must be valid before the participant goes on."""
        return forms.Form(data) if self.has_form else None

    def save(self, participant: Participant, form: forms.Form) -> None:
        """Store a submitted form, valid or not. The participant is locked."""


@dataclass
class ComprehensionPage(Page):
    questions: list[Question] = field(default_factory=list)

    def form(self, participant: Participant, data: Any = None) -> forms.Form:
        form = forms.Form(data, label_suffix="")
        for number, question in enumerate(self.questions, start=1):
            wrong = _("That is not right. Read the reminder, and try again.")
            right = RegexValidator(f"^{question.options.index(question.answer)}$", wrong)
            field = OptionsField(question.options, start=0, label=question.text, validators=[right])
            form.fields[f"question{number}"] = field
        return form

    def save(self, participant: Participant, form: forms.Form) -> None:
        # A wrong answer whose reply was lost is sent again, and must not count twice.
        sent_after = form.data.get("attempts", str(participant.comprehension_attempts))
        if not form.is_valid() and sent_after != str(participant.comprehension_attempts):
            return
        participant.comprehension_attempts += 1
        participant.save(update_fields=["comprehension_attempts"])
        if not form.is_valid() and participant.comprehension_attempts <= MAX_LOGGED_ATTEMPTS:
            detail = {"questions": " ".join(form.errors)}
            Event.objects.create(
                participant=participant, kind="comprehension_failed", page=self.name, detail=detail
            )


class OptionsField(forms.ChoiceField):
    """Radio buttons, numbered from `start`. With `ends`, they form a row between two labels."""

    def __init__(
        self, options: Sequence[str], ends: Sequence[str] = (), start: int = 1, **kwargs: Any
    ) -> None:
        super().__init__(choices=[*enumerate(options, start)], widget=forms.RadioSelect, **kwargs)
        self.error_messages |= dict.fromkeys(("required", "invalid_choice"), _("Choose an answer."))
        self.ends = ends


COMPLETION = Page("complete", gettext_lazy("Done"), "studies/complete.html", has_form=False)
WITHDRAWN = Page("withdrawn", "", "studies/withdrawn.html", has_form=False)
