"""The set methods. To add one, subclass `SetMethod` and name it in `set_methods.SET_METHODS`."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from stimuli_pipeline.conformal.arrays import Floats, true_ranks
from stimuli_pipeline.conformal.fitter import Fitter, Method
from stimuli_pipeline.conformal.rows import Rows, conformal_threshold
from stimuli_pipeline.conformal.softmax import Labels, Ranked, Unranked
from stimuli_pipeline.conformal.split import Goal, SplitConformal

PENALTIES: dict[Goal, tuple[float, ...]] = {
    "adaptiveness": (0, 1e-5, 1e-4, 8e-4, 9e-4, 1e-3, 1.5e-3, 2e-3),
    "size": (0.001, 0.01, 0.1, 0.2, 0.5),
}
WEIGHTS = (0.02, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35)
TUNING_BAND_TOPS = (1, 3, 6, 10, 100)


class SetMethod(SplitConformal):
    """A kind of set that can be fitted in one call."""

    @classmethod
    def fit(
        cls,
        logits: Any,
        labels: Any,
        alpha: float = 0.05,
        seed: int = 0,
        *,
        allow_empty: bool = False,
        tune_for: Goal = "adaptiveness",
        coverage_for: str = "all",
        groups: Any = None,
    ) -> Self:
        """Tune on 30% of the rows, and set the thresholds on the other 70%.

        `logits` is (items, classes) and `labels` is (items,), as arrays or tensors. There is a
        threshold for each class with `coverage_for="class"`, and for each group with `groups`,
        (items,). Without `allow_empty` the top label is in every set, which lifts coverage.
        """
        fitter = Fitter(cls, logits, labels, seed, tune_for, coverage_for, groups)
        return replace(fitter.at([alpha])[0], allow_empty=allow_empty)


@dataclass(frozen=True, kw_only=True)
class Lac(SetMethod):
    """Least ambiguous sets (Sadinle et al., 2019): the label at rank r scores 1 − p_r."""

    softmax = Unranked

    def scores(self, labels: Labels) -> Floats:
        return 1 - labels.probability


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

    def tuned(self, rows: Rows, goal: Goal) -> Self:
        ranks = true_ranks(rows.logits, rows.labels)
        k_reg = int(np.quantile(ranks, 1 - self.alpha, method="higher"))
        options = [replace(self, k_reg=k_reg, penalty=float(p)) for p in PENALTIES[goal]]
        return _best(options, rows, goal)


@dataclass(frozen=True, kw_only=True)
class Saps(SetMethod):
    """Sorted APS (Huang et al., 2024): u·p₁ at rank 1, and p₁ + (r − 2 + u)·weight after it."""

    needs_tuning = True
    weight: float = 0.2

    def scores(self, labels: Labels) -> Floats:
        top, rank, u = labels.top_probability, labels.rank, labels.u
        return np.where(rank == 1, u * top, top + (rank - 2 + u) * self.weight)

    def tuned(self, rows: Rows, goal: Goal) -> Self:
        return _best([replace(self, weight=weight) for weight in WEIGHTS], rows, goal)


def _best(options: list[Method], rows: Rows, goal: Goal) -> Method:
    """Return the option with the smallest sets, or with the most even coverage over set sizes."""
    ranked = Ranked(rows.logits, options[0].temperature, rows.u)
    truths = ranked.at(true_ranks(rows.logits, rows.labels)[:, None])

    def cost(method: Method) -> float:
        scores = method.scores(truths)[:, 0]
        threshold = min(conformal_threshold(scores, method.alpha), float(scores.max()))
        sizes = ranked.sizes(method.scores, threshold)[:, 0]
        if goal == "size":
            return float(sizes.mean())
        bands, covered = np.searchsorted(TUNING_BAND_TOPS, sizes), scores <= threshold
        return max(abs(covered[bands == b].mean() - (1 - method.alpha)) for b in np.unique(bands))

    return min(options, key=cost)
