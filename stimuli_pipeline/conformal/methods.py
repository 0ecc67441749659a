"""The set methods. To add one, subclass `SetMethod` and name it in `set_methods.SET_METHODS`."""

from dataclasses import dataclass, replace
from typing import Self, TypeVar

import numpy as np

from stimuli_pipeline.conformal.arrays import Floats, Ints, Mask, true_ranks
from stimuli_pipeline.conformal.set_method import Goal, SetMethod
from stimuli_pipeline.conformal.softmax import Labels, Ranked
from stimuli_pipeline.conformal.thresholds import conformal_threshold

Method = TypeVar("Method", bound=SetMethod)
PENALTIES: dict[Goal, tuple[float, ...]] = {
    "adaptiveness": (0, 1e-5, 1e-4, 8e-4, 9e-4, 1e-3, 1.5e-3, 2e-3),
    "size": (0.001, 0.01, 0.1, 0.2, 0.5),
}
WEIGHTS = (0.02, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35)
TUNING_BAND_TOPS = (1, 3, 6, 10, 100)


@dataclass(frozen=True, kw_only=True)
class Lac(SetMethod):
    """Least ambiguous sets (Sadinle et al., 2019): the label at rank r scores 1 − p_r.

    This needs no ranking, so `true_scores` and `within` skip the sorting.
    """

    is_randomised = False

    def scores(self, labels: Labels) -> Floats:
        return 1 - labels.probability

    def true_scores(self, logits: Floats, labels: Ints, u: Floats) -> Floats:
        return 1 - self._softmax(logits)[np.arange(len(labels)), labels].astype(np.float64)

    def within(self, logits: Floats, u: Floats, thresholds: Floats) -> Mask:
        # A label that scores just the threshold is within it, however 1 − p was rounded.
        return self._softmax(logits) >= (1 - thresholds - 1e-15).astype(logits.dtype)

    def _softmax(self, logits: Floats) -> Floats:
        weights = np.subtract(logits, logits.max(axis=1, keepdims=True), order="C")
        weights *= 1 / self.temperature
        np.exp(weights, out=weights)
        return np.multiply(weights, 1 / weights.sum(axis=1, keepdims=True), out=weights)


@dataclass(frozen=True, kw_only=True)
class Aps(SetMethod):
    """Adaptive prediction sets (Romano et al., 2020): p₁ + … + p_{r−1} + u·p_r."""

    def scores(self, labels: Labels) -> Floats:
        return labels.mass_above + labels.u * labels.probability


@dataclass(frozen=True, kw_only=True)
class Raps(Aps):
    """Regularized APS (Angelopoulos et al., 2021), which adds penalty·max(0, r − k_reg)."""

    needs_tuning = True
    k_reg: int = 0
    penalty: float = 0.0

    def scores(self, labels: Labels) -> Floats:
        return super().scores(labels) + self.penalty * np.maximum(0, labels.rank - self.k_reg)

    def tuned(self, logits: Floats, labels: Ints, u: Floats, goal: Goal) -> Self:
        k_reg = int(np.quantile(true_ranks(logits, labels), 1 - self.alpha, method="higher"))
        options = [replace(self, k_reg=k_reg, penalty=float(p)) for p in PENALTIES[goal]]
        return _best(options, logits, labels, u, goal)


@dataclass(frozen=True, kw_only=True)
class Saps(SetMethod):
    """Sorted APS (Huang et al., 2024): u·p₁ at rank 1, and p₁ + (r − 2 + u)·weight after it."""

    needs_tuning = True
    weight: float = 0.2

    def scores(self, labels: Labels) -> Floats:
        top, rank, u = labels.top_probability, labels.rank, labels.u
        return np.where(rank == 1, u * top, top + (rank - 2 + u) * self.weight)

    def tuned(self, logits: Floats, labels: Ints, u: Floats, goal: Goal) -> Self:
        return _best([replace(self, weight=weight) for weight in WEIGHTS], logits, labels, u, goal)


def _best(options: list[Method], logits: Floats, labels: Ints, u: Floats, goal: Goal) -> Method:
    """Return the option with the smallest sets, or with the most even coverage over set sizes."""
    ranked = Ranked(logits, options[0].temperature, u)
    truths = ranked.at(true_ranks(logits, labels)[:, None])

    def cost(method: Method) -> float:
        scores = method.scores(truths)[:, 0]
        threshold = min(conformal_threshold(scores, method.alpha), float(scores.max()))
        sizes = ranked.sizes(method.scores, threshold)[:, 0]
        if goal == "size":
            return float(sizes.mean())
        bands, covered = np.searchsorted(TUNING_BAND_TOPS, sizes), scores <= threshold
        return max(abs(covered[bands == b].mean() - (1 - method.alpha)) for b in np.unique(bands))

    return min(options, key=cost)
