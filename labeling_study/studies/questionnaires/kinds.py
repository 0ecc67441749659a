"""The kinds of question. To add one, add it to `KINDS`."""

import math
from collections.abc import Iterator, Sequence
from decimal import Decimal
from random import Random
from typing import Annotated, Any, ClassVar, NamedTuple, Self

from django import forms
from django.utils.translation import gettext as _
from pydantic import Field, StringConstraints, model_validator

from labeling_study.studies.design.settings import AnyCase, Section
from labeling_study.studies.flow.pages import OptionsField
from labeling_study.studies.language.active import format_number
from labeling_study.studies.models import Participant, Study
from labeling_study.studies.questionnaires.fields import NumberField, TextField
from spreadsheets import name_text, typed_text

NAME = r"^[A-Za-z][A-Za-z0-9_]{0,29}$"
Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=2000)]
# A number that is typed as an option's label, as in options = [1, 2, 3], is taken as its text.
Labels = list[Annotated[Words, Field(coerce_numbers_to_str=True)]]
Limit = Annotated[Decimal, Field(ge=-(10**11), le=10**11, decimal_places=6)]


class Asked(NamedTuple):
    """A field on the page. `name` is that of its answer, and `input` its name in the form."""

    name: str
    input: str
    field: forms.Field


class Question(Section, frozen=True):
    """What all kinds of question share."""

    is_installed: ClassVar[bool] = True
    # Whether an answer holds no words of a person's own, and so may be published.
    is_closed: ClassVar[bool] = False

    name: str = Field(pattern=NAME, title="Name in the data")
    kind: Annotated[str, AnyCase] = Field(title="Kind of question")
    text: Words = Field(title="Question")
    required: bool = Field(True, title="An answer is required")
    personal: bool = Field(True, title="It is about the person, as age is")
    """Such answers could tell who someone is. Packages leave them out, and destroying the ids
    unties them from people. A scale, the paper's two questions, and questions after each trial are
    never personal."""

    def asked(self, participant: Participant) -> Iterator[Asked]:
        """Yield the fields that this participant fills in. Most kinds have one, for everyone."""
        yield Asked(self.name, f"answer_{self.name}", self.field(**self.labelled(self.text)))

    def answer_names(self, study: Study, conditions: Sequence[str]) -> list[str]:
        """Return the names under which the answers of someone in these conditions are stored."""
        return [self.name]

    def labelled(self, text: str) -> dict[str, Any]:
        label = text if self.required else _("%(question)s (optional)") % {"question": text}
        return {"label": label, "required": self.required}

    def field(self, **labelled: Any) -> forms.Field:
        raise NotImplementedError

    def stored(self, cleaned: str) -> str:
        """Return the answer to store for a field's valid value, which is not empty."""
        return cleaned

    def cell(self, answer: str) -> object:
        """Return a stored answer, which is not empty, as an export has it."""
        return Decimal(answer)

    def meaning(self) -> str:
        """Describe the question and its answers, for the codebook."""
        return self.text

    def simulated(self, participant: Participant, rng: Random) -> str:
        """Return what a simulated participant sends."""
        raise NotImplementedError


class Scale(Question, frozen=True):
    """A rating. The answer is a number from 1 to its number of points."""

    is_closed = True
    personal: ClassVar[bool] = False  # type: ignore[misc]
    points: int = Field(5, ge=2, le=11, title="Points on the scale")
    labels: Labels = Field([], title="Labels of the scale")
    """Two labels, for the low and the high end, or one for each point. Without any, the ends are
    “Strongly disagree” and “Strongly agree”."""
    reversed: bool = Field(False, title="Reverse-scored")
    """A high answer means little of what the questionnaire measures. It is exported as given."""

    @model_validator(mode="after")
    def _labels_fit(self) -> Self:
        if len(self.labels) not in (0, 2, self.points):
            raise ValueError(f"give 2 labels or {self.points}, not {len(self.labels)}")
        return self

    def field(self, **labelled: Any) -> forms.Field:
        if len(self.labels) == self.points:
            return OptionsField(self.labels, **labelled)
        ends = self.labels or [_("Strongly disagree"), _("Strongly agree")]
        return OptionsField([str(n) for n in range(1, self.points + 1)], ends, **labelled)

    def meaning(self) -> str:
        labels = self.labels or ["Strongly disagree", "Strongly agree"]
        note = " A reversed item, exported as it was given." * self.reversed
        return f"{self.text} From 1 ({labels[0]}) to {self.points} ({labels[-1]}).{note}"

    def simulated(self, participant: Participant, rng: Random) -> str:
        # One person's items go together, so that a scale's reliability can be tried out.
        attitude = participant.rng_for("simulated attitude").uniform(0.2, 0.8)
        share = rng.gauss(1 - attitude if self.reversed else attitude, 0.15)
        return str(min(max(1, math.ceil(share * self.points)), self.points))


class Choice(Question, frozen=True):
    """One of several options. The answer is the option's text."""

    is_closed = True
    options: Labels = Field(min_length=2, max_length=300, title="Answers to choose from")

    @model_validator(mode="after")
    def _options_differ(self) -> Self:
        if len(set(self.options)) < len(self.options):
            raise ValueError(f'two options are "{max(self.options, key=self.options.count)}"')
        return self

    def field(self, **labelled: Any) -> forms.Field:
        return OptionsField(self.options, **labelled)

    def stored(self, cleaned: str) -> str:
        return self.options[int(cleaned) - 1]

    def cell(self, answer: str) -> object:
        return name_text(answer)

    def meaning(self) -> str:
        return f"{self.text} One of: {' | '.join(self.options)}."

    def simulated(self, participant: Participant, rng: Random) -> str:
        return str(rng.randint(1, len(self.options)))


class Number(Question, frozen=True):
    """A number, typed with a decimal point or a decimal comma, and exported with a point."""

    is_closed = True
    min: Limit | None = Field(None, title="Lowest answer")
    max: Limit | None = Field(None, title="Highest answer")
    whole: bool = Field(False, title="Accept only whole numbers")

    @model_validator(mode="after")
    def _has_an_answer(self) -> Self:
        low, high = self._span()
        if low > high:
            raise ValueError(f"no {'whole ' * self.whole}number lies between min and max")
        return self

    def _span(self) -> tuple[Decimal, Decimal]:
        """Return two answers that are accepted, if any is: the limits, or stand-ins for them."""
        low = self.min if self.min is not None else Decimal(min(0, (self.max or 0) - 1))
        high = self.max if self.max is not None else low + 100
        return (Decimal(math.ceil(low)), Decimal(math.floor(high))) if self.whole else (low, high)

    def _remedy(self) -> str:
        """Say which numbers are accepted."""
        limits = {"min": self.min, "max": self.max}
        given = {end: format_number(n, False) for end, n in limits.items() if n is not None}
        for_any = {
            "": _("Enter a number."),
            "min": _("Enter a number of at least %(min)s."),
            "max": _("Enter a number of at most %(max)s."),
            "min max": _("Enter a number from %(min)s to %(max)s."),
        }
        for_whole = {
            "": _("Enter a whole number."),
            "min": _("Enter a whole number of at least %(min)s."),
            "max": _("Enter a whole number of at most %(max)s."),
            "min max": _("Enter a whole number from %(min)s to %(max)s."),
        }
        return (for_whole if self.whole else for_any)[" ".join(given)] % given

    def field(self, **labelled: Any) -> forms.Field:
        places, remedy = 0 if self.whole else 6, self._remedy()
        return NumberField(self.min, self.max, places, remedy, help_text=remedy, **labelled)

    def meaning(self) -> str:
        return f"{self.text} {self._remedy()}"

    def simulated(self, participant: Participant, rng: Random) -> str:
        low, high = self._span()
        return f"{round(low + (high - low) * rng.randint(0, 100) / 100, 0 if self.whole else 6):f}"


class Text(Question, frozen=True):
    """Free text."""

    required: bool = Field(False, title="An answer is required")
    max_length: int = Field(5000, ge=1, le=5000, title="Longest answer (characters)")
    """Up to 100, the field has one line."""

    def field(self, **labelled: Any) -> forms.Field:
        return TextField(self.max_length, **labelled)

    def cell(self, answer: str) -> object:
        return typed_text(answer)

    def simulated(self, participant: Participant, rng: Random) -> str:
        return "Simulated participant."[: self.max_length]


class MissingQuestion(Question, frozen=True, extra="allow"):
    """A stored question whose plug-in is not installed. Its answers can still be exported."""

    is_installed: ClassVar[bool] = False

    def asked(self, participant: Participant) -> Iterator[Asked]:
        yield from ()

    def cell(self, answer: str) -> object:
        return typed_text(answer)


KINDS: dict[str, type[Question]] = {
    "scale": Scale,
    "choice": Choice,
    "number": Number,
    "text": Text,
}
