"""The display of a model's most likely labels."""

from collections.abc import Iterator
from typing import Literal

from django.utils.translation import ngettext
from pydantic import Field

from labeling_study.labeling.design.displays.base import Predictions
from stimuli_pipeline.bundle import Bundle, Candidate
from user_errors import SettingError, phrase


class TopK(Predictions, frozen=True):
    """The model's k most likely labels."""

    scores: bool = Field(True, description="Show each label's softmax score.")
    tell_accuracy: bool = Field(False, description="Say how often the top k hold the true label.")
    k: int = Field(ge=1, title="Labels (k)", description="How many labels to show.")

    @property
    def layout(self) -> Literal["single", "table"]:
        return "single" if self.k == 1 else "table"

    @property
    def title(self) -> str:
        title = ngettext("The AI’s top prediction", "The AI’s top %(k)s predictions", self.k)
        return title % {"k": self.k}

    def introduction(self, bundle: Bundle, is_shifted: bool) -> Iterator[str]:
        opening = ngettext(
            "Beside each [item] you will see the label that an AI model finds most likely.",
            "Beside each [item] you will see the %(k)s labels that an AI model finds most likely.",
            self.k,
        )
        yield opening % {"k": self.k}
        if self.tell_accuracy or self.stated_accuracy:
            yield self.accuracy(bundle, self.k, is_shifted)

    def true_accuracy(self, bundle: Bundle) -> float:
        measured = bundle.manifest.adviser(self.adviser).top_k_accuracy
        return measured[self.k - 1] if self.k <= len(measured) else super().true_accuracy(bundle)

    def labels(self, bundle: Bundle, candidate: Candidate) -> list[int]:
        return bundle.ranking(candidate, self.adviser)[: self.k]

    def check(self, bundle: Bundle) -> None:
        super().check(bundle)
        fewest = min(len(item.options) or len(bundle.tree) for item in bundle.manifest.candidates)
        if self.k > fewest:
            raise ValueError(f"k is {self.k}, but there are only {fewest} labels")
        measured = bundle.manifest.adviser(self.adviser).top_k_accuracy
        if self.tell_accuracy and self.k > len(measured):
            raise SettingError(
                phrase(
                    "the bundle does not record the top-{k} accuracy, so turn {tell_accuracy} off",
                    k=self.k,
                )
            )
