"""The display of a conformal prediction set."""

import math
from collections.abc import Iterator
from functools import partial
from random import Random
from statistics import fmean
from typing import ClassVar

from django.utils.translation import gettext as _
from pydantic import Field

from labeling_study.errors import DesignError
from labeling_study.labeling.design.dealt_bundle import DealtBundle
from labeling_study.labeling.design.displays.base import BUILD_AGAIN, Scores
from labeling_study.labeling.design.displays.predictions import Predictions, TellAccuracy
from labeling_study.studies.language.active import format_number
from stimuli_pipeline.bundle import Bundle, Candidate, SetKind
from stimuli_pipeline.settings import MethodName
from user_errors import named, phrase


def _at_least(share: float) -> str:
    """Return a lower bound in percent, rounded down to one decimal, and never as 100."""
    return format_number(min(math.floor(round(1000 * share, 6)), 999) / 10)


class PredictionSet(Predictions, frozen=True):
    """A conformal prediction set."""

    needs_sets: ClassVar[bool] = True

    scores: Scores = False
    tell_accuracy: TellAccuracy = True
    alpha: float | None = Field(None, gt=0, lt=1, examples=[0.05], title="Error rate (α)")
    """One that the stimuli were built with. Left empty, it is the main one."""
    random_alpha: bool = Field(False, title="Draw an error rate for each trial")
    """It is drawn from those that the stimuli were built with."""
    coverage_for: str | None = Field(None, examples=["all"], title="The error rate holds for")
    """A choice that the stimuli were built with. Left empty, it is the main one."""
    method: MethodName | None = Field(None, examples=["raps"], title="Set method")
    """One that the stimuli were built with. Left empty, it is the main one."""

    @property
    def title(self) -> str:
        return _("The AI’s prediction set")

    def introduction(self, bundle: Bundle, is_shifted: bool) -> Iterator[str]:
        yield _("Beside each [item] you will see a set of labels from an AI model.")
        if self.stated_accuracy or self.tell_accuracy:
            yield from self._promise(bundle, is_shifted)
        if not self.random_alpha:
            yield _("The less sure the AI is, the larger the set.")

    def _promise(self, bundle: Bundle, is_shifted: bool) -> Iterator[str]:
        """Yield the sentences on how often the sets hold the true label."""
        kind, k = self._kind(bundle), bundle.manifest.settings.match_top_k
        alphas = self._alphas(bundle) if self.random_alpha else [kind.alpha]
        # Only the sets at the main α, which is the first, are matched to a top-k accuracy.
        matched_k = k if alphas == self._alphas(bundle)[:1] else None
        met, falls_short = 0.0, False
        if isinstance(bundle, DealtBundle) and bundle.is_uneven:
            # Calibration promises nothing for another mix of items, so the coverage is measured.
            sets = [self.model_copy(update={"alpha": alpha}) for alpha in alphas]
            met = fmean(bundle.coverage(partial(one.labels, bundle)) for one in sets)
            falls_short = met < 1 - min(alphas)
        # A figure or wording of their own would make matched sets seem better or worse than top-k.
        if self.stated_accuracy or matched_k or falls_short:
            yield self.accuracy(bundle, matched_k or 1, is_shifted, met)
            return
        low, high = 1 - max(alphas), 1 - min(alphas)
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
            remedy = phrase("Set {stimuli.calibration_share} above 0.")
            raise DesignError("the stimuli hold no sets", remedy, BUILD_AGAIN)
        others = {"alpha": "alphas", "method": "methods", "coverage_for": "coverage_for"}
        for name, plural in others.items():
            held = dict.fromkeys(str(getattr(kind, name)) for kind in kinds)
            if (asked := getattr(self, name)) is not None and str(asked) not in held:
                problem = name + " is {asked}, but the stimuli hold sets for {held}"
                remedy = phrase("Add it to {others}.", others=named(f"stimuli.other_{plural}"))
                raise DesignError(problem, remedy, BUILD_AGAIN, asked=asked, held=", ".join(held))
        if self.random_alpha and self.alpha:
            raise DesignError("{alpha} and {random_alpha} are both set. Leave one out")
        if len(self._alphas(bundle)) == 1 and self.random_alpha:
            problem = "{random_alpha} is on, but the stimuli hold these sets at one α"
            remedy = phrase("Set {stimuli.other_alphas} or {stimuli.alpha_grid}.")
            raise DesignError(problem, remedy, BUILD_AGAIN)

    def draw_alpha(self, bundle: Bundle, rng: Random) -> float | None:
        return rng.choice(self._alphas(bundle)) if self.random_alpha else None

    def shown_alpha(self, bundle: Bundle) -> float:
        return self._kind(bundle).alpha

    def _alphas(self, bundle: Bundle) -> list[float]:
        """Return each α at which the bundle holds this condition's sets."""
        main, held = self._kind(bundle), bundle.manifest.adviser(self.adviser).set_kinds
        return [kind.alpha for kind in held if kind._replace(alpha=main.alpha) == main]

    def _kind(self, bundle: Bundle) -> SetKind:
        asked = self.method, self.alpha, self.coverage_for, self.adviser
        if not (kind := bundle.manifest.set_kind(*asked)):
            raise ValueError("the stimuli hold no such sets at this alpha. Leave alpha out")
        return kind
