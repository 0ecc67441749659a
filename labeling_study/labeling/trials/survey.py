"""The last questions: willingness to pay for each display, and the participant's strategy."""

from typing import Any

from django import forms

from labeling_study.labeling.design.displays import Predictions
from labeling_study.labeling.models import Survey
from labeling_study.studies.flow.pages import Page
from labeling_study.studies.models import Participant
from labeling_study.studies.payments.money import MoneyField, format_money

MAX_STRATEGY_CHARACTERS = 5000


class _StrategyField(forms.CharField):
    def to_python(self, value: Any) -> str:
        # A browser counts a line break as one character, and then sends two.
        return (super().to_python(value) or "").replace("\r\n", "\n")


def priced_displays(participant: Participant) -> dict[str, Predictions]:
    """Return the displays that the participant puts a price on, by the name of their field."""
    design = participant.study.materials.design
    return {
        f"pay_{block}": condition
        for block, name in enumerate(participant.conditions, start=1)
        if isinstance(condition := design.condition(name), Predictions)
    }


class SurveyPage(Page):
    def form(self, participant: Participant, data: Any = None) -> forms.Form:
        design = participant.study.materials.design
        max_amount, currency = design.trials.most_willing_to_pay, design.study.currency
        form = forms.Form(data, label_suffix="")
        for name, condition in priced_displays(participant).items():
            what = condition.title[0].lower() + condition.title[1:]
            if len(participant.conditions) > 1:
                what += f", as in part {name.removeprefix('pay_')}"
            form.fields[name] = MoneyField(
                max_amount,
                participant.study,
                label=f"Suppose that you were invited to label {design.trial_count} new pictures "
                f"like these, for the same pay and bonus. What is the most you would pay to see "
                f"{what}?",
                help_text=f"From {currency}0 to {format_money(max_amount, participant.study)}. "
                "Your answer does not change what you earn today.",
            )
        form.fields["strategy"] = _StrategyField(
            label="How did you go about finding the correct label? (optional)",
            required=False,
            max_length=MAX_STRATEGY_CHARACTERS,
            widget=forms.Textarea({"rows": 5}),
        )
        return form

    def save(self, participant: Participant, form: forms.Form) -> None:
        if form.is_valid():
            amounts = {
                c.name: str(form.cleaned_data[f]) for f, c in priced_displays(participant).items()
            }
            Survey.objects.create(
                participant=participant,
                willingness_to_pay=amounts,
                strategy=form.cleaned_data["strategy"],
            )
