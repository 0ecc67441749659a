"""The set methods. To add one, subclass `SetMethod` and name it in `set_methods.SET_METHODS`."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from stimuli_pipeline.conformal.arrays import Floats, Ints, true_ranks
from stimuli_pipeline.conformal.split import Goal, Ranked, SetMethod, conformal_threshold

PENALTIES: dict[Goal, tuple[float, ...]] = {
    "adaptiveness": (0, 1e-5, 1e-4, 8e-4, 9e-4, 1e-3, 1.5e-3, 2e-3),
    "size": (0.001, 0.01, 0.1, 0.2, 0.5),
}
TUNING_BAND_TOPS = (1, 3, 6, 10, 100)


@dataclass(frozen=True, kw_only=True)
class Lac(SetMethod):
    """Least ambiguous sets (Sadinle et al., 2019): the label at rank r scores 1 − p_r."""

    def scores(self, ranked: Ranked, ranks: Ints) -> Floats:
        return 1 - ranked.probability(ranks)


@dataclass(frozen=True, kw_only=True)
class Aps(SetMethod):
    """Adaptive prediction sets (Romano et al., 2020): p₁ + … + p_{r−1} + u·p_r."""

    def scores(self, ranked: Ranked, ranks: Ints) -> Floats:
        return ranked.mass_above(ranks) + ranked.u * ranked.probability(ranks)


@dataclass(frozen=True, kw_only=True)
class Raps(Aps):
    """Regularized APS (Angelopoulos et al., 2021), which adds penalty·max(0, r − k_reg)."""

    k_reg: int = 0
    penalty: float = 0.0

    def scores(self, ranked: Ranked, ranks: Ints) -> Floats:
        return super().scores(ranked, ranks) + self.penalty * np.maximum(0, ranks - self.k_reg)

    def tuned(self, logits: Floats, labels: Ints, u: Floats, goal: Goal) -> Self:
        ranked, ranks = Ranked(logits, self.temperature, u), true_ranks(logits, labels)
        k_reg = int(np.quantile(ranks, 1 - self.alpha, method="higher"))

        def cost(method: Self) -> float:
            scores = method.scores(ranked, ranks)
            threshold = min(conformal_threshold(scores, self.alpha), float(scores.max()))
            sizes = replace(method, threshold=threshold).sizes(ranked)
            if goal == "size":
                return float(sizes.mean())
            bands, covered = np.searchsorted(TUNING_BAND_TOPS, sizes), scores <= threshold
            return max(abs(covered[bands == b].mean() - (1 - self.alpha)) for b in np.unique(bands))

        options = [replace(self, k_reg=k_reg, penalty=float(p)) for p in PENALTIES[goal]]
        return min(options, key=cost)
