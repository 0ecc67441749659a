"""The display of an adviser's labels as the researcher gave them."""

from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, Literal

from django.utils.translation import gettext as _
from pydantic import Field

from labeling_study.labeling.design.displays.base import Predictions, percent
from stimuli_pipeline.bundle import Bundle, Candidate


class Given(Predictions, frozen=True):
    """The labels of an adviser that has no scores. It may abstain."""

    needs_scores: ClassVar[bool] = False

    scores: bool = Field(True, description="Show the adviser's confidence, where it has one.")
    tell_accuracy: bool = Field(False, description="Say how often the advice holds the true label.")

    @property
    def layout(self) -> Literal["single"]:
        return "single"

    @property
    def title(self) -> str:
        return _("The AI’s advice")

    @property
    def always_shows_a_label(self) -> bool:
        return False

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

    def show(
        self, bundle: Bundle, candidate: Candidate, reply: Sequence[int] = ()
    ) -> dict[str, Any]:
        block = super().show(bundle, candidate)
        if not block["labels"]:
            return block | {"abstained": True, "limited": False, "other_button": False}
        if len(block["labels"]) == 1:
            return block
        # The confidence is in the advice as a whole, and not in its first label.
        confidence = "".join(block["scores"] or ())
        return block | {"layout": "grid", "scores": None, "confidence": confidence}
