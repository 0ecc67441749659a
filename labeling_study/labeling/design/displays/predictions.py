"""Displays whose labels depend on the item alone: a model's top k, and labels as given."""

from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Annotated, ClassVar, Literal

from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from pydantic import Field

from labeling_study.errors import DesignError
from labeling_study.labeling.design.dealt_bundle import DealtBundle
from labeling_study.labeling.design.displays.base import Advice, Json, Scores, percent
from labeling_study.studies.language.active import format_number
from stimuli_pipeline.bundle import Bundle, Candidate

# A measured accuracy is told in whole percent.
ROUNDING = 0.00501
TellAccuracy = Annotated[bool, Field(title="Tell people how often the advice is right")]


class Predictions(Advice, frozen=True):
    """A display whose labels depend on the item alone."""

    limit_answers: bool = Field(False, title="Accept only a label that is shown")
    other_button: bool = Field(False, title="Add an “Other” button")
    """It opens the rest of the labels, where only those that are shown have buttons."""
    tell_accuracy: TellAccuracy
    stated_accuracy: float | None = Field(
        None, gt=0, le=1, examples=[0.8], title="Accuracy to claim instead"
    )
    """If it is not the true one, the study needs a debriefing."""
    first_answer: bool = Field(False, title="Ask for a first answer before the advice")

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
            raise DesignError("{other_button} needs {limit_answers}. Set both, or neither")
        super().check(bundle)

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


class TopK(Predictions, frozen=True):
    """The labels that the model finds most likely."""

    scores: Scores = True
    tell_accuracy: TellAccuracy = False
    k: int = Field(ge=1, title="Number of labels shown")

    @property
    def layout(self) -> Literal["single", "table"]:
        return "single" if self.k == 1 else "table"

    @property
    def title(self) -> str:
        title = ngettext("The AI’s top prediction", "The AI’s top %(k)s predictions", self.k)
        return title % {"k": self.k}

    def introduction(self, bundle: Bundle, is_shifted: bool) -> Iterator[str]:
        yield ngettext(
            "Beside each [item] you will see the label that an AI model finds most likely.",
            "Beside each [item] you will see the %(k)s labels that an AI model finds most likely.",
            self.k,
        ) % {"k": self.k}
        if self.tell_accuracy or self.stated_accuracy:
            yield self.accuracy(bundle, self.k, is_shifted)

    def true_accuracy(self, bundle: Bundle) -> float:
        measured = bundle.manifest.adviser(self.adviser).top_k_accuracy
        return measured[self.k - 1] if self.k <= len(measured) else super().true_accuracy(bundle)

    def labels(self, bundle: Bundle, candidate: Candidate) -> list[int]:
        return bundle.ranking(candidate, self.adviser)[: self.k]

    def check(self, bundle: Bundle) -> None:
        super().check(bundle)
        manifest = bundle.manifest
        fewest = min(len(item.options) or len(bundle.tree) for item in manifest.candidates)
        if self.k > fewest:
            raise DesignError(f"k is {self.k}, but there are only {fewest} labels")
        if self.tell_accuracy and self.k > len(manifest.adviser(self.adviser).top_k_accuracy):
            problem = "the top-{k} accuracy was not measured, so turn {tell_accuracy} off"
            raise DesignError(problem, k=self.k)


class Given(Predictions, frozen=True):
    """The labels of an adviser that has no scores. It may abstain."""

    needs_scores: ClassVar[bool] = False

    scores: Scores = True
    tell_accuracy: TellAccuracy = False

    @property
    def layout(self) -> Literal["single"]:
        return "single"

    @property
    def title(self) -> str:
        return _("The AI’s advice")

    def introduction(self, bundle: Bundle, is_shifted: bool) -> Iterator[str]:
        adviser = bundle.manifest.adviser(self.adviser)
        yield _("Beside each [item] you will see what the AI advises.")
        if self.tell_accuracy or self.stated_accuracy:
            yield self.accuracy(bundle, len(adviser.top_k_accuracy), is_shifted)
        if adviser.answered < 1:
            yield _("Sometimes the AI gives no advice.")
            if self.limit_answers:
                yield _("You then choose among all labels.")

    def shows_scores(self, bundle: Bundle) -> bool:
        advice = (candidate.advice_of(self.adviser) for candidate in bundle.candidates.values())
        return self.scores and any(one.confidence is not None for one in advice)

    def true_accuracy(self, bundle: Bundle) -> float:
        return bundle.manifest.adviser(self.adviser).top_k_accuracy[-1]

    def labels(self, bundle: Bundle, candidate: Candidate) -> list[int]:
        return [*bundle.ranking(candidate, self.adviser)]

    def percents(self, bundle: Bundle, candidate: Candidate, labels: list[int]) -> list[str]:
        confidence = candidate.advice_of(self.adviser).confidence
        return [] if confidence is None else [percent(confidence)]

    def show(self, bundle: Bundle, candidate: Candidate, reply: Sequence[int] = ()) -> Json:
        block = super().show(bundle, candidate)
        if not block["labels"]:
            return block | {"abstained": True, "limited": False, "other_button": False}
        # The confidence in several labels is in all of them together, and not in the first.
        several = {"layout": "grid", "scores": None, "confidence": "".join(block["scores"] or ())}
        return block | several if len(block["labels"]) > 1 else block
