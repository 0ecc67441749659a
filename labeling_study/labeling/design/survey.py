"""The labeling task's own kinds of question, which make up its default questionnaire."""

import re
from collections import ChainMap
from collections.abc import Iterator, Sequence
from decimal import Decimal
from random import Random
from typing import Annotated, Any, ClassVar

from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from pydantic import BeforeValidator, Field, SerializeAsAny

from labeling_study.labeling.design.displays import Condition
from labeling_study.studies.design.marks import ByKind
from labeling_study.studies.design.settings import AnyCase
from labeling_study.studies.language.active import active_language, naming
from labeling_study.studies.models import Participant, Study
from labeling_study.studies.payments.money import format_money
from labeling_study.studies.questionnaires import kinds
from labeling_study.studies.questionnaires import settings as shared
from labeling_study.studies.questionnaires.fields import NumberField
from labeling_study.studies.questionnaires.kinds import Asked, Question

# The answers with these names also have columns in participants.csv, and strategies are coded.
PRICE, STRATEGY = "willingness_to_pay", "strategy"
OwnWording = Annotated[str, Field(max_length=2000, title="Your own wording")]


class MoneyField(NumberField):
    """An amount from 0 to `limit`, typed as 1.50, 1,50, $1.50 or 1.5."""

    def __init__(self, limit: Decimal, study: Study, **kwargs: Any) -> None:
        self._currency = study.general.currency
        nothing = re.sub(r"0\D00", "0", format_money(Decimal(0), study))
        span = {"min": nothing, "max": format_money(limit, study)}
        remedy = _("Enter an amount from %(min)s to %(max)s.") % span
        hint = _("From %(min)s to %(max)s. Your answer does not change what you earn today.") % span
        super().__init__(Decimal(0), limit, 2, remedy, help_text=hint, **kwargs)

    def to_python(self, value: Any) -> str:
        text = (value or "").strip().removeprefix(self._currency).removesuffix(self._currency)
        return (amount := super().to_python(text)) and f"{Decimal(amount):.2f}"


class WillingnessToPay(Question, frozen=True):
    """The most that they would pay for each display that they had. An unpaid study asks this
    only if the question has a text of its own."""

    personal: ClassVar[bool] = False  # type: ignore[misc]
    name: str = Field(PRICE, pattern=f"^{PRICE}$", title="Name in the data")
    text: OwnWording = ""

    def answer_names(self, study: Study, conditions: Sequence[str]) -> list[str]:
        if study.general.design == "between":
            return [PRICE]
        return [f"{PRICE}_{condition}" for condition in conditions]

    def asked(self, participant: Participant) -> Iterator[Asked]:
        study, conditions = participant.study, participant.conditions
        design = study.materials.design
        for part, name in enumerate(self.answer_names(study, conditions), start=1):
            condition = design.condition(conditions[part - 1])
            if condition.shows_labels and (study.pays or self.text):
                text = self._wording(study, condition, part if len(conditions) > 1 else None)
                field = MoneyField(design.trials.most_willing_to_pay, study, **self.labelled(text))
                yield Asked(name, f"pay_{part}", field)

    def _wording(self, study: Study, condition: Condition, part: int | None) -> str:
        with naming(condition.adviser_name):
            count, title = study.materials.design.trial_count, condition.title
        is_proper_name = condition.adviser_name and not condition.adviser_name[0].islower()
        if active_language().locale.language == "en" and not is_proper_name:
            title = title[0].lower() + title[1:]
        values = {"count": count, "display": title, "part": part, "question": self.text}
        if self.text:
            return _("Part %(part)s: %(question)s") % values if part else self.text
        offer = ngettext(
            "Suppose that you were invited to label %(count)s new [item] like these, for the same "
            "pay and bonus.",
            "Suppose that you were invited to label %(count)s new [item]s like these, for the same "
            "pay and bonus.",
            count,
        )
        question = _("What is the most you would pay to see %(display)s?")
        if part:
            question = _("What is the most you would pay to see %(display)s, as in part %(part)s?")
        return f"{offer % values} {question % values}"

    def meaning(self) -> str:
        return self.text or "The most they would pay for the display, in the study's currency."

    def simulated(self, participant: Participant, rng: Random) -> str:
        limit = float(participant.study.materials.design.trials.most_willing_to_pay)
        return f"{limit * rng.betavariate(1, 3):.2f}"


class Strategy(kinds.Text, frozen=True):
    """How they found the labels, as free text for the console's Strategies tab."""

    personal: ClassVar[bool] = False  # type: ignore[misc]
    name: str = Field(STRATEGY, pattern=f"^{STRATEGY}$", title="Name in the data")
    text: OwnWording = ""

    def asked(self, participant: Participant) -> Iterator[Asked]:
        text = self.text or _("How did you go about finding the correct label?")
        yield Asked(STRATEGY, STRATEGY, self.field(**self.labelled(text)))

    def meaning(self) -> str:
        return self.text or "How they went about finding the correct label."


KINDS = ChainMap[str, type[Question]]({PRICE: WillingnessToPay, STRATEGY: Strategy}, kinds.KINDS)
_ABOUT_KINDS = f"Each has a name, a text and a kind: {', '.join(KINDS)}."
AnyQuestion = Annotated[
    SerializeAsAny[Question], BeforeValidator(ByKind("kind", KINDS, kinds.MissingQuestion))
]


class Questionnaire(shared.Questionnaire, frozen=True):
    """A page of questions."""

    when: Annotated[str, AnyCase] = Field("after", title="When it is asked")
    """Either "before" the instructions, "after" the trials, "trial" for after each trial's answer,
    or a phase's name for after that phase."""
    phases: list[Annotated[str, AnyCase]] = Field([], title="Only in these phases")
    """For questions after each trial. With none listed, they are asked in all phases."""
    questions: list[AnyQuestion] = Field(
        min_length=1, max_length=shared.MAX_QUESTIONS, title="Questions", description=_ABOUT_KINDS
    )


PAPER_SURVEY = Questionnaire(
    name="survey", questions=[WillingnessToPay(kind=PRICE), Strategy(kind=STRATEGY)]
)


def check_own_questions(questionnaires: Sequence[Questionnaire], phases: list[str]) -> None:
    """Raise `ValueError` for a wrong list of phases, or a misplaced price or strategy."""
    asked = [(one, question) for one in questionnaires for question in one.questions]
    shared.refuse_repeats("questions", (q.name for _one, q in asked if q.name in (PRICE, STRATEGY)))
    for one, question in asked:
        if one.phases and (one.when != "trial" or not set(one.phases) <= set(phases)):
            raise ValueError(
                f'the questionnaire "{one.name}" can list phases only if it follows each trial, '
                f"and only the study's: {', '.join(phases) or 'it has none'}"
            )
        if one.when == "trial" and question.name in (PRICE, STRATEGY):
            raise ValueError(f'"{question.name}" is asked only once, so not after each trial')
        if question.name.startswith(PRICE) and not isinstance(question, WillingnessToPay):
            raise ValueError(f'rename the question "{question.name}", or give it kind = "{PRICE}"')
        if question.name == STRATEGY and not isinstance(question, kinds.Text):
            raise ValueError(f'rename the question "{STRATEGY}", or give it kind = "text"')
