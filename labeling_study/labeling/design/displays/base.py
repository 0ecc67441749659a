"""What every display of advice shares."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from random import Random
from typing import Annotated, Any, ClassVar, Literal

from babel.numbers import get_decimal_symbol
from django.utils.translation import gettext as _
from pydantic import AfterValidator, Field

from labeling_study.errors import DesignError
from labeling_study.studies.design.marks import Options
from labeling_study.studies.design.settings import (
    AnyCase,
    ConditionName,
    Markdown,
    Question,
    Section,
)
from labeling_study.studies.language.active import active_language, format_number, naming
from labeling_study.studies.language.catalogs import Language
from stimuli_pipeline.bundle import NOTE, Block, Bundle, Candidate
from user_errors import phrase

BUILD_AGAIN = phrase(
    "Then run build_stimuli again.", page="The Stimuli page says how to get others."
)
Json = dict[str, Any]
Name = Annotated[str, AnyCase, Field(pattern=r"^[a-z][a-z0-9_]{0,29}$")]
Words = Annotated[str, Field(min_length=1, max_length=60)]
Scores = Annotated[bool, Field(title="Show the confidence in each label")]
_REVEAL = Options({"automatic": "At once", "request": "When the person asks for it"})
_ORDER = Options({"confidence": "Likeliest first", "name": "Alphabetical", "class": "By class"})


def as_key(name: str) -> str:
    """Spell an explanation's name as a key of study.toml, which is where it is declared."""
    return name.strip().lower().replace("-", "_")


def quiz(text: str, options: Sequence[str], right: str) -> Question:
    """Return a built-in comprehension question."""
    return Question(text=text, options=[*options], answer=right)


class Condition(Section, frozen=True):
    """No predictions."""

    name: ConditionName
    display: Annotated[str, AnyCase] = Field(title="What people are shown")
    adviser: str | None = Field(None, examples=["weak"], title="Model or adviser")
    """Left empty, it is the main one."""
    explanations: list[Annotated[str, AfterValidator(as_key)]] = Field(
        [], max_length=8, examples=[["saliency"]], title="Explanations to show"
    )
    adviser_name: Words | None = Field(None, examples=["Alex"], title="What pages call the adviser")
    """It stands in place of "the AI", such as "Alex" or "the expert"."""
    instructions: Markdown = Field("", examples=["map.md"], title="Extra page of instructions")
    """For this condition alone, in Markdown, which may have pictures."""
    reveal: Annotated[Literal["automatic", "request"], AnyCase, _REVEAL] = Field(
        "automatic", examples=["request"], title="When the advice appears"
    )
    delay_seconds: float | None = Field(
        None, gt=0, le=600, examples=[30], title="Delay the advice (seconds)"
    )
    """Nobody can answer until it appears."""
    factors: dict[Name, Words] = Field(
        {}, max_length=8, examples=[{"model": "weak"}], title="Levels in a factorial design"
    )
    """Each factor becomes a column of the export."""

    shows_labels: ClassVar[bool] = False
    needs_sets: ClassVar[bool] = False
    has_rounds: ClassVar[bool] = False

    @property
    def has_advice(self) -> bool:
        return self.shows_labels or bool(self.explanations)

    @property
    def is_held(self) -> bool:
        """Whether the advice waits for a request or a delay."""
        return self.reveal == "request" or bool(self.delay_seconds)

    @property
    def explanation_names(self) -> list[str]:
        return self.explanations

    @property
    def title(self) -> str:
        """The heading of the display, which also names it in questions."""
        return ""

    @property
    def steps(self) -> int:
        """How many answers a trial takes. The last is scored."""
        return 1

    @property
    def length(self) -> float:
        """How long a trial takes, as a multiple of a plain one."""
        return 1

    @property
    def is_strict(self) -> bool:
        """Whether the final answer must be a label that is shown."""
        return False

    @property
    def has_other_button(self) -> bool:
        return False

    def introduction(self, bundle: Bundle, is_shifted: bool) -> Iterator[str]:
        """Yield the sentences that tell the participant what the labels are.

        `is_shifted` says that some pictures are unlike those that the model was measured on.
        """
        yield from ()

    def told(self, bundle: Bundle, is_shifted: bool) -> list[str]:
        """Return the introduction, with what it says of scores, explanations and timing."""
        with naming(self.adviser_name):
            sentences = [*self.introduction(bundle, is_shifted)]
            if self.shows_scores(bundle):
                sentences.append(_("A percentage shows how confident the AI is in a label."))
            if self.explanations:
                sentences.append(_("With each [item] you may see an explanation from the AI."))
            if self.reveal == "request":
                sentences.append(_("The AI’s view appears only if you ask for it."))
            if self.delay_seconds:
                delay = _("The AI’s view appears after %(seconds)s s. You can’t submit until then.")
                sentences.append(delay % {"seconds": format_number(self.delay_seconds)})
        return sentences

    def appearance(self, bundle: Bundle, candidates: Sequence[Candidate]) -> Iterator[object]:
        """Yield all that a participant sees of the condition, starting with the quickest to get."""
        yield self.instructions, self.steps, self.told(bundle, False)
        yield self.draw_alpha(bundle, Random(0))
        for candidate in candidates:
            yield self.show(bundle, candidate), [*self.explained_by(candidate).values()]

    def misstated_accuracy(self, bundle: Bundle) -> float | None:
        """Return the true accuracy, if participants are told another."""
        return None

    def question(self) -> Question | None:
        """Return a comprehension question to ask in place of the one on how to answer."""
        return None

    def shows_scores(self, bundle: Bundle) -> bool:
        return False

    def without_advice(self) -> "Condition":
        """Return the condition as it is in a phase in which people answer alone."""
        kept = {k: v for k, v in self if k in ("name", "adviser", "adviser_name", "factors")}
        return Condition.model_construct(display="none", **kept)

    def check(self, bundle: Bundle) -> None:
        """Raise `ValueError` if the bundle lacks what this display needs."""
        if self.adviser and self.adviser not in (advisers := bundle.manifest.advisers):
            problem = '{adviser} is "{asked}", but the advisers are {held}'
            raise DesignError(problem, asked=self.adviser, held=", ".join(advisers))
        held = bundle.manifest.explanation_names(self.adviser) if self.explanations else []
        for name in (name for name in self.explanations if name not in map(as_key, held)):
            problem = '{explanations} names "{asked}", but this adviser has {held}'
            raise DesignError(problem, asked=name, held=", ".join(held) or "none")
        if self.reveal == "request" and self.delay_seconds:
            raise DesignError('{reveal} is "request", so leave {delay_seconds} out')
        if self.is_held and not self.has_advice:
            raise DesignError("{reveal} and {delay_seconds} need advice to hold back")

    def draw_alpha(self, bundle: Bundle, rng: Random) -> float | None:
        """Return an α for one trial, if the condition has none of its own."""
        return None

    def shown_alpha(self, bundle: Bundle) -> float | None:
        return None

    def labels(self, bundle: Bundle, candidate: Candidate) -> list[int]:
        """Return the labels that are shown, best first, if they depend on the item alone."""
        return []

    def show(self, bundle: Bundle, candidate: Candidate, reply: Sequence[int] = ()) -> Json | None:
        """Return the block with the labels, which has no hidden score and no hidden order.

        In a dialogue, the labels are those of the AI's `reply`.
        """
        return None

    def explained_by(self, candidate: Candidate) -> dict[str, Block]:
        """Return the explanations that are shown with the advice, by name."""
        held = {as_key(name): one for name, one in candidate.explanations_of(self.adviser).items()}
        return {name: held[name] for name in self.explanation_names if name in held}


class Advice(Condition, frozen=True):
    """What all displays of the AI's labels share."""

    shows_labels: ClassVar[bool] = True
    needs_scores: ClassVar[bool] = True

    scores: Scores
    order: Annotated[Literal["confidence", "name", "class"], AnyCase, _ORDER] = Field(
        "confidence", title="Order of the labels"
    )
    note: bool = Field(False, title="Show the item's note")

    @property
    def layout(self) -> Literal["single", "table", "grid"]:
        return "grid"

    @property
    def explanation_names(self) -> list[str]:
        return [NOTE] * self.note + self.explanations

    def shows_scores(self, bundle: Bundle) -> bool:
        return self.scores

    def check(self, bundle: Bundle) -> None:
        super().check(bundle)
        has_scores = bundle.manifest.adviser(self.adviser).has_scores
        if has_scores and not self.needs_scores:
            raise DesignError('the adviser has scores, so set {display} to "top_k" or "set"')
        if self.needs_scores and not has_scores:
            raise DesignError('the adviser has labels and no scores, so set {display} to "given"')
        if self.note and not any(candidate.note for candidate in bundle.candidates.values()):
            problem = "{note} is on, but no item has a note"
            raise DesignError(problem, "Give the items a column named note.", BUILD_AGAIN)

    def show(self, bundle: Bundle, candidate: Candidate, reply: Sequence[int] = ()) -> Json:
        labels = self.labels(bundle, candidate) or [*reply]
        if self.order == "name":
            labels.sort(key=lambda label: bundle.tree.leaf(label).name.casefold())
        elif self.order == "class":
            labels.sort()
        return {
            "kind": "labels",
            "layout": self.layout,
            "title": self.title,
            "order": self.order,
            "limited": self.is_strict or self.has_other_button,
            "other_button": self.has_other_button,
            "labels": labels,
            "scores": self.percents(bundle, candidate, labels) if self.scores else None,
        }

    def percents(self, bundle: Bundle, candidate: Candidate, labels: list[int]) -> list[str]:
        prediction = bundle.prediction(candidate, self.adviser)
        return [percent(prediction.scores[prediction.ranking.index(label)]) for label in labels]


@lru_cache
def _decimal_point(language: Language) -> str:
    return get_decimal_symbol(language.locale)


def percent(score: float) -> str:
    english = "<0.1%" if score < 0.0005 else ">99.9%" if score >= 0.9995 else f"{score:.1%}"
    return english.replace(".", _decimal_point(active_language()))
