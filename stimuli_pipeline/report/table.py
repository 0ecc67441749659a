"""A table of the report, and the ways in which its cells are written."""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from stimuli_pipeline.conformal.arrays import Mask

# Each cell, by its column's heading.
Row = dict[str, Any]


class Table(NamedTuple):
    """A table, which is left out if it has no rows. The first `keys` columns name a row."""

    title: str
    caption: str
    rows: Sequence[Row]
    keys: int = 1
    bold: Sequence[object] = ()


def mean(values: Any, digits: int = 3) -> str:
    return f"{np.mean(values):.{digits}f}"


def with_interval(hits: Mask) -> str:
    """Return the share of hits, with its 95% Clopper–Pearson interval."""
    n, k = len(hits), int(hits.sum())
    return f"{k / n:.3f} [{_lower_limit(k, n):.3f}, {1 - _lower_limit(n - k, n):.3f}]"


@cache
def _lower_limit(k: int, n: int) -> float:
    """Return the rate at which k or more hits in n have a probability of 2.5%, by bisection."""
    hits, low, high = np.arange(1, n + 1), 0.0, k / n
    log_choices = np.cumsum(np.log((n - hits + 1) / hits))[k - 1 :]
    while high - low > 1e-6:
        rate = (low + high) / 2
        log_chances = hits[k - 1 :] * np.log(rate) + (n - hits[k - 1 :]) * np.log1p(-rate)
        is_too_low = np.exp(log_choices + log_chances).sum() < 0.025
        low, high = (rate, high) if is_too_low else (low, rate)
    return low
