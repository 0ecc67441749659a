"""What every display of advice shares."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from random import Random
from statistics import fmean
from typing import Annotated, Any, ClassVar, Literal

from babel.numbers import get_decimal_symbol
from django.utils.translation import gettext as _
from pydantic import AfterValidator, Field

from labeling_study.labeling.design.dealt_bundle import DealtBundle
from labeling_study.studies.design.settings import AnyCase, Markdown, Question, Section
from labeling_study.studies.language.active import active_language, format_number, naming
from labeling_study.studies.language.catalogs import Language
from stimuli_pipeline.bundle import NOTE, Block, Bundle, Candidate
from user_errors import SettingError, phrase

BUILD_AGAIN = phrase("Then run build_stimuli again.", page="Other stimuli need a new study.")
# A measured accuracy is told in whole percent.
ROUNDING = 0.00501
Name = Annotated[str, AnyCase, Field(pattern=r"^[a-z][a-z0-9_]{0,29}$")]
Words = Annotated[str, Field(min_length=1, max_length=60)]


def as_key(name: str) -> str:
    """Return an explanation's name as study.toml's keys are read, by which they are declared."""
    return name.strip().lower().replace("-", "_")


class Condition(Section, frozen=True):
    """No predictions."""

    name: Name = Field(description="The condition's name in exports.")
    display: Annotated[str, AnyCase] = Field(description="How predictions are shown.")
    adviser: str | None = Field(
        None, examples=["weak"], description="Whose advice it is. Without it, the main adviser's."
    )
    explanations: list[Annotated[str, AfterValidator(as_key)]] = Field(
        [], max_length=8, examples=[["saliency"]], description="Shown with the advice, in order."
    )
    adviser_name: Words | None = Field(
        None,
        examples=["Alex"],
        description='What pages say in place of "the AI", such as "Alex" or "the expert".',
    )
    instructions: Markdown = Field(
        "",
        examples=["map.md"],
        description="A page for this condition alone, in Markdown, which may have pictures.",
    )
    reveal: Annotated[Literal["automatic", "request"], AnyCase] = Field(
        "automatic", examples=["request"], description='"request" puts the advice behind a button.'
    )
    delay_seconds: float | None = Field(
        None,
        gt=0,
        le=600,
        examples=[30],
        description="Show the advice after this long. Nobody can answer until then.",
    )
    factors: dict[Name, Words] = Field(
        {},
        max_length=8,
        examples=[{"model": "weak", "explanation": "map"}],
        description="The condition's level of each factor. Each is a column of the export.",
    )

    shows_labels: ClassVar[bool] = False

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

    @property
    def always_shows_a_label(self) -> bool:
        return self.shows_labels and self.reveal != "request"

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
        """Yield all that a participant can tell of the condition, the cheapest first."""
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
        manifest = bundle.manifest
        if self.adviser and self.adviser not in manifest.advisers:
            problem = '{adviser} is "{asked}", but the advisers are {held}'
            raise SettingError(
                phrase(problem, asked=self.adviser, held=", ".join(manifest.advisers))
            )
        held = manifest.explanation_names(self.adviser) if self.explanations else []
        for name in (name for name in self.explanations if name not in map(as_key, held)):
            problem = '{explanations} names "{asked}", but this adviser has {held}'
            raise SettingError(phrase(problem, asked=name, held=", ".join(held) or "none"))
        if self.reveal == "request" and self.delay_seconds:
            raise SettingError(phrase('{reveal} is "request", so leave {delay_seconds} out'))
        if self.is_held and not self.has_advice:
            raise SettingError(phrase("{reveal} and {delay_seconds} need advice to hold back"))

    def draw_alpha(self, bundle: Bundle, rng: Random) -> float | None:
        """Return an α for one trial, if the condition has none of its own."""
        return None

    def shown_alpha(self, bundle: Bundle) -> float | None:
        return None

    def labels(self, bundle: Bundle, candidate: Candidate) -> list[int]:
        """Return the labels that are shown, best first, if they depend on the item alone."""
        return []

    def show(
        self, bundle: Bundle, candidate: Candidate, reply: Sequence[int] = ()
    ) -> dict[str, Any] | None:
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

    scores: bool = Field(description="Show each label's softmax score.")
    order: Annotated[Literal["confidence", "name", "class"], AnyCase] = Field(
        "confidence",
        description='Order the labels by "confidence", by "name", or as the "class" list has them.',
    )
    note: bool = Field(False, description="Show the item's note, such as an explanation.")

    @property
    def layout(self) -> Literal["single", "table", "grid"]:
        raise NotImplementedError

    @property
    def explanation_names(self) -> list[str]:
        return [NOTE] * self.note + self.explanations

    def shows_scores(self, bundle: Bundle) -> bool:
        return self.scores

    def check(self, bundle: Bundle) -> None:
        super().check(bundle)
        if (has_scores := bundle.manifest.adviser(self.adviser).has_scores) != self.needs_scores:
            raise SettingError(
                phrase('the adviser has scores, so set {display} to "top_k" or "set"')
                if has_scores
                else phrase('the adviser has labels and no scores, so set {display} to "given"')
            )
        if self.note and not any(candidate.note for candidate in bundle.candidates.values()):
            raise SettingError(
                phrase("{note} is on, but no item in the bundle has a note"),
                "Give the items a column named note.",
                BUILD_AGAIN,
            )

    def show(
        self, bundle: Bundle, candidate: Candidate, reply: Sequence[int] = ()
    ) -> dict[str, Any]:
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
            "limited": False,
            "other_button": False,
            "labels": labels,
            "scores": self.percents(bundle, candidate, labels) if self.scores else None,
        }

    def percents(self, bundle: Bundle, candidate: Candidate, labels: list[int]) -> list[str]:
        prediction = bundle.prediction(candidate, self.adviser)
        return [percent(prediction.scores[prediction.ranking.index(label)]) for label in labels]


class Predictions(Advice, frozen=True):
    """A display whose labels depend on the item alone."""

    limit_answers: bool = Field(False, description="Accept only a label that is shown.")
    other_button: bool = Field(
        False,
        description=phrase('With {limit_answers} and buttons, add "Other", which opens the rest.'),
    )
    tell_accuracy: bool = Field(description="Say how often the labels shown hold the true one.")
    stated_accuracy: float | None = Field(
        None,
        gt=0,
        le=1,
        examples=[0.8],
        description="An accuracy to tell in place of the measured one. If it is not the true one, "
        "the study needs a debriefing.",
    )
    first_answer: bool = Field(
        False, description="Ask for an answer before the predictions appear, and again after."
    )

    @property
    def steps(self) -> int:
        return 1 + self.first_answer

    @property
    def is_strict(self) -> bool:
        return self.limit_answers and not self.other_button

    @property
    def has_other_button(self) -> bool:
        return self.other_button

    def check(self, bundle: Bundle) -> None:
        if self.other_button and not self.limit_answers:
            raise SettingError(phrase("{other_button} needs {limit_answers}. Set both, or neither"))
        super().check(bundle)

    def show(
        self, bundle: Bundle, candidate: Candidate, reply: Sequence[int] = ()
    ) -> dict[str, Any]:
        limits = {"limited": self.limit_answers, "other_button": self.other_button}
        return super().show(bundle, candidate) | limits

    def true_accuracy(self, bundle: Bundle) -> float:
        """Return how often the labels that are shown hold the true one."""
        if isinstance(bundle, DealtBundle):
            return bundle.coverage(lambda candidate: self.labels(bundle, candidate))
        shown = ((c.true_label, self.labels(bundle, c)) for c in bundle.stimuli)
        return fmean(truth in labels for truth, labels in shown if labels)

    def misstated_accuracy(self, bundle: Bundle) -> float | None:
        if not self.stated_accuracy:
            return None
        true = self.true_accuracy(bundle)
        return true if abs(self.stated_accuracy - true) > ROUNDING else None

    def accuracy(self, bundle: Bundle, k: int, is_shifted: bool, share: float = 0) -> str:
        """Return the sentence that tells the stated accuracy, a `share`, or else the top-k one."""
        sentence = (
            _("In a test on ordinary, clear photos, what the AI showed held the correct label "
              "%(percent)s%% of the time.")
            if is_shifted and not isinstance(bundle, DealtBundle)
            else _("In a test, what the AI showed held the correct label %(percent)s%% of the "
                   "time.")
        )  # fmt: skip
        if self.stated_accuracy:
            return sentence % {"percent": format_number(round(100 * self.stated_accuracy, 2))}
        share = share or bundle.manifest.adviser(self.adviser).top_k_accuracy[k - 1]
        # A model that is sometimes wrong is never said to be right 100% of the time.
        return sentence % {"percent": min(round(100 * share), 99 + (share == 1))}


@lru_cache
def _decimal_point(language: Language) -> str:
    return get_decimal_symbol(language.locale)


def percent(score: float) -> str:
    english = "<0.1%" if score < 0.0005 else ">99.9%" if score >= 0.9995 else f"{score:.1%}"
    return english.replace(".", _decimal_point(active_language()))
