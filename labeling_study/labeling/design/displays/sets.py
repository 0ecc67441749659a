"""The display of a conformal prediction set."""

import math
from collections.abc import Iterator
from functools import partial
from random import Random
from statistics import fmean
from typing import Literal

from django.utils.translation import gettext as _
from pydantic import Field

from labeling_study.labeling.design.dealt_bundle import DealtBundle
from labeling_study.labeling.design.displays.base import BUILD_AGAIN, Predictions
from labeling_study.studies.language.active import format_number
from stimuli_pipeline.bundle import Bundle, Candidate, SetKind
from stimuli_pipeline.settings import MethodName
from user_errors import SettingError, named, phrase


def _at_least(share: float) -> str:
    """Return a lower bound in percent, rounded down to one decimal, and never as 100."""
    return format_number(min(math.floor(round(1000 * share, 6)), 999) / 10)


def _one_of(main: str, others: str) -> str:
    page = "One that the stimuli were built with. Leave it empty for the main one."
    template = "One of stimuli.{main}, which is the default, and stimuli.{others}."
    return phrase(template, page, main=main, others=others)


class PredictionSet(Predictions, frozen=True):
    """A conformal prediction set."""

    scores: bool = Field(False, description="Show each label's softmax score.")
    tell_accuracy: bool = Field(True, description="Say what coverage the sets are built to have.")
    alpha: float | None = Field(
        None,
        gt=0,
        lt=1,
        examples=[0.05],
        description=_one_of("alpha", "other_alphas"),
    )
    random_alpha: bool = Field(
        False, description="In place of alpha, draw one of the bundle's α for each trial."
    )
    coverage_for: str | None = Field(
        None,
        examples=["all"],
        description=_one_of("coverage_for", "other_coverage_for"),
    )
    method: MethodName | None = Field(
        None,
        examples=["raps"],
        description=_one_of("method", "other_methods"),
    )

    @property
    def layout(self) -> Literal["grid"]:
        return "grid"

    @property
    def title(self) -> str:
        return _("The AI’s prediction set")

    def introduction(self, bundle: Bundle, is_shifted: bool) -> Iterator[str]:
        yield _("Beside each [item] you will see a set of labels from an AI model.")
        if self.stated_accuracy:
            yield self.accuracy(bundle, 1, is_shifted)
        elif self.tell_accuracy:
            yield from self._promise(bundle, is_shifted)
        if not self.random_alpha:
            yield _("The less sure the AI is, the larger the set.")

    def _promise(self, bundle: Bundle, is_shifted: bool) -> Iterator[str]:
        kind, alphas = self._kind(bundle), self.alphas(bundle)
        matched_k = bundle.manifest.settings.match_top_k
        is_matched = kind.alpha == alphas[0] and not self.random_alpha
        if isinstance(bundle, DealtBundle) and bundle.is_uneven:
            # Calibration promises nothing for another mix of items.
            drawn = alphas if self.random_alpha else [kind.alpha]
            sets = [self.model_copy(update={"alpha": alpha}) for alpha in drawn]
            met = fmean(bundle.coverage(partial(one.labels, bundle)) for one in sets)
            if (matched_k and is_matched) or met < 1 - min(drawn):
                yield self.accuracy(bundle, 1, is_shifted, met)
                return
        if matched_k and is_matched:
            # A figure or wording of their own would make matched sets seem better or worse.
            yield self.accuracy(bundle, matched_k, is_shifted)
            return
        low, high = (
            (1 - max(alphas), 1 - min(alphas)) if self.random_alpha else [1 - kind.alpha] * 2
        )
        # A set as shown always holds the top label, so it covers at least as often as that does.
        measured = bundle.manifest.adviser(self.adviser).top_k_accuracy
        top_1 = next(iter(measured), 0) if self.random_alpha else 0
        least, most = (_at_least(max(share, top_1)) for share in (low, high))
        if least != most:
            yield _(
                "Every set is built to hold the correct label at least %(low)s%% of the time, and "
                "some at least %(high)s%% of the time."
            ) % {"low": least, "high": most}
            if is_shifted:
                yield _("These figures are for ordinary, clear photos.")
        elif is_shifted:
            yield _(
                "For ordinary, clear photos, the set is built to hold the correct label at least "
                "%(percent)s%% of the time."
            ) % {"percent": least}
        else:
            yield _(
                "The set is built to hold the correct label at least %(percent)s%% of the time."
            ) % {"percent": least}
        if top_1 > low:
            return  # The top label's accuracy is an average, which a class or a group may miss.
        if kind.coverage_for == "class":
            yield _("This is so whichever label is the correct one.")
        elif kind.coverage_for != "all":
            yield _("This is so for each group of cases, and not only on average.")

    def labels(self, bundle: Bundle, candidate: Candidate) -> list[int]:
        return bundle.set_labels(candidate, self._kind(bundle), self.adviser)

    def check(self, bundle: Bundle) -> None:
        super().check(bundle)
        if not (kinds := bundle.manifest.adviser(self.adviser).set_kinds):
            raise SettingError(
                "the bundle holds no sets",
                phrase("Set {stimuli.calibration_share} above 0."),
                BUILD_AGAIN,
            )
        others = {"alpha": "alphas", "method": "methods", "coverage_for": "coverage_for"}
        for name, plural in others.items():
            held = dict.fromkeys(getattr(kind, name) for kind in kinds)
            if (asked := getattr(self, name)) is not None and asked not in held:
                raise SettingError(
                    f"{name} is {asked}, but the bundle holds sets for {', '.join(map(str, held))}",
                    phrase("Add it to {others}.", others=named(f"stimuli.other_{plural}")),
                    BUILD_AGAIN,
                )
        if self.random_alpha and self.alpha:
            raise SettingError(phrase("{alpha} and {random_alpha} are both set. Leave one out"))
        if len(self.alphas(bundle)) == 1 and self.random_alpha:
            raise SettingError(
                phrase("{random_alpha} is on, but the bundle holds these sets at one α"),
                phrase("Set {stimuli.other_alphas} or {stimuli.alpha_grid}."),
                BUILD_AGAIN,
            )

    def draw_alpha(self, bundle: Bundle, rng: Random) -> float | None:
        return rng.choice(self.alphas(bundle)) if self.random_alpha else None

    def shown_alpha(self, bundle: Bundle) -> float:
        return self._kind(bundle).alpha

    def alphas(self, bundle: Bundle) -> list[float]:
        """Return each α at which the bundle holds this condition's sets."""
        main = self._kind(bundle)
        return [
            kind.alpha
            for kind in bundle.manifest.adviser(self.adviser).set_kinds
            if (kind.method, kind.coverage_for) == (main.method, main.coverage_for)
        ]

    def _kind(self, bundle: Bundle) -> SetKind:
        asked = self.method, self.alpha, self.coverage_for, self.adviser
        if not (kind := bundle.manifest.set_kind(*asked)):
            raise ValueError("the bundle holds no such sets at this alpha. Leave alpha out")
        return kind
