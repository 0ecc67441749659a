"""Temperature scaling (Guo et al., 2017)."""

import numpy as np

from stimuli_pipeline.conformal.arrays import Floats, Ints, Mask, chunks

COLDEST, HOTTEST = 0.05, 20.0
# So far below the top logit that its probability is 0 even at the hottest temperature.
_FLOOR = -1e6
# After a Newton step this small, the error is about its square.
_LAST_STEP = 1e-4
# A logit that many scores share, this far below all others, stands for a probability of 0.
_GAP_ABOVE_ZERO = 7


def fit_temperature(logits: Floats, labels: Ints) -> float:
    """Return the temperature of least negative log-likelihood, from `COLDEST` to `HOTTEST`."""
    margins = logits - logits.max(axis=1, keepdims=True)
    true_margins = margins[np.arange(len(labels)), labels]
    # A true label of probability 0 has infinite loss at every temperature, so it tells nothing.
    possible = np.isfinite(true_margins) & ~_is_rounded_to_zero(logits, labels)
    margins = margins if possible.all() else margins[possible]
    np.maximum(margins, _FLOOR, out=margins)
    true_total = true_margins[possible].sum(dtype=np.float64)

    def slope(log_temperature: float) -> tuple[float, float]:
        """Return the loss's derivative by 1/temperature, and how fast that falls here."""
        inverse, expected, variance = float(np.exp(-log_temperature)), 0.0, 0.0
        for rows in chunks(*margins.shape):
            weights = margins[rows] * inverse
            totals = np.exp(weights, out=weights).sum(axis=1)
            means = np.vecdot(weights, margins[rows]) / totals
            weights *= margins[rows]
            expected += means.sum(dtype=np.float64)
            variance += float((np.vecdot(weights, margins[rows]) / totals - means**2).sum())
        return float(expected - true_total), inverse * variance

    low, high = np.log([COLDEST, HOTTEST]).tolist()
    # A sample's temperature is a start that saves most of the steps.
    start = fit_temperature(logits[::16], labels[::16]) if len(labels) > 4000 else 1
    value, fall = slope(at := float(np.log(start)))
    if value >= 0 and slope(high)[0] >= 0:
        return HOTTEST
    if value <= 0 and slope(low)[0] <= 0:
        return COLDEST
    # Newton's method. A step that would leave the bracket halves the bracket.
    while high - low > _LAST_STEP**2:
        low, high = (at, high) if value > 0 else (low, at)
        step = value / fall if fall > 0 else np.inf
        if abs(step) < _LAST_STEP:
            return float(np.exp(at + step))
        value, fall = slope(at := at + step if low < at + step < high else (low + high) / 2)
    return float(np.exp(at))


def _is_rounded_to_zero(logits: Floats, labels: Ints) -> Mask:
    """Tell which true labels have a probability that was saved as 0, and so has no real logit."""
    lowest = logits.min(where=logits > -np.inf, initial=np.inf)
    if not (is_zero := logits[np.arange(len(labels)), labels] == lowest).any():
        return is_zero
    is_lowest = logits == lowest
    gap = logits.min(where=logits > lowest, initial=np.inf) - lowest if is_lowest.sum() > 1 else 0
    return is_zero & (gap > _GAP_ABOVE_ZERO)
