"""Temperature scaling (Guo et al., 2017)."""

from functools import cache

import numpy as np
from scipy.optimize import brentq

from stimuli_pipeline.conformal.arrays import Floats, Ints, chunks

COLDEST, HOTTEST = 0.05, 20.0
# So far below the top logit that its probability is 0 even at the hottest temperature.
_FLOOR = -1e6


def fit_temperature(logits: Floats, labels: Ints) -> float:
    """Return the temperature of least negative log-likelihood, from `COLDEST` to `HOTTEST`."""
    margins = logits - logits.max(axis=1, keepdims=True)
    true_margins = margins[np.arange(len(labels)), labels]
    # A true label of probability 0 has infinite loss at every temperature, so it tells nothing.
    possible = np.isfinite(true_margins)
    margins = np.maximum(margins[possible], _FLOOR)
    true_total = true_margins[possible].sum(dtype=np.float64)

    @cache
    def slope(log_temperature: float) -> float:
        """Return the loss's derivative by 1/temperature, in which it is convex."""
        expected = 0.0
        for rows in chunks(*margins.shape):
            weights = np.exp(margins[rows] * float(np.exp(-log_temperature)))
            means = np.vecdot(weights, margins[rows]) / weights.sum(axis=1)
            expected += means.sum(dtype=np.float64)
        return float(expected - true_total)

    low, high = np.log([COLDEST, HOTTEST])
    if slope(high) >= 0:
        return HOTTEST
    if slope(low) <= 0:
        return COLDEST
    return float(np.exp(brentq(slope, low, high, xtol=1e-6)))
