"""Sort pictures by difficulty and set size, and find each stratum's representative pool."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from stimuli_pipeline.bundle import CLEAN, Stratum
from stimuli_pipeline.conformal.arrays import Floats, Ints, Mask
from stimuli_pipeline.conformal.outcomes import Outcomes
from stimuli_pipeline.errors import PipelineError
from user_errors import phrase

PAPER_BAND = (45, 55)
OTHER_SAMPLERS = phrase(
    'To do without the paper\'s strata, set {stimuli.sampling} = "random" or "by_class".'
)


@dataclass(frozen=True)
class Thresholds:
    """The highest `loss` that is easy, and the largest small set, by corruption and difficulty."""

    loss: float
    sizes: dict[str, dict[str, float]]

    def holds(self, stratum: Stratum, outcomes: Outcomes) -> Mask:
        """Tell which of one shift's pictures belong to the stratum."""
        easy = outcomes.loss <= self.loss
        small = outcomes.set_size <= self.sizes[stratum.corruption][stratum.difficulty]
        return (easy == (stratum.difficulty == "easy")) & (small == (stratum.size == "small"))


def find_thresholds(by_corruption: Mapping[str, Outcomes]) -> Thresholds:
    """Find the median loss and set sizes, without sets of size 1, which say no more than Top-1."""
    clean = by_corruption[CLEAN]
    if not (clean.set_size > 1).any():
        raise PipelineError(
            f"All {len(clean.loss)} clean held-out items have a set of one label, so easy can't "
            "be told from hard.",
            OTHER_SAMPLERS,
            phrase("Or use more items, or a smaller {stimuli.alpha}."),
        )
    # Of an odd number of losses the median is one picture's own. Rounding up keeps that picture
    # easy when it is scored again in another batch, where the last digits differ.
    loss = math.ceil(np.median(clean.loss[clean.set_size > 1]) * 10_000 + 0.5) / 10_000

    def median_sizes(outcomes: Outcomes) -> dict[str, float]:
        is_easy, sizes = outcomes.loss <= loss, outcomes.set_size
        groups = {"easy": sizes[is_easy & (sizes > 1)], "hard": sizes[~is_easy & (sizes > 1)]}
        return {name: float(np.median(own)) if len(own) else 1.0 for name, own in groups.items()}

    return Thresholds(loss, {name: median_sizes(own) for name, own in by_corruption.items()})


@dataclass(frozen=True)
class Band:
    """A stratum's typical pictures, as its `rows`. `span` is their percentiles of set size.

    The stratum has `singles` sets of size 1 and `others`, of which `others_kept` are in the pool.
    """

    rows: Ints
    span: tuple[int, int]
    singles: int
    others: int
    others_kept: int


def find_pool(set_sizes: Ints, uniforms: Floats, wanted: int) -> Band:
    """Pick the pictures near the median set size, and those of size 1 in their proportion.

    `uniforms` holds a uniform number per picture, and picks among those of size 1. The band widens
    until the pool has `wanted` pictures or is the whole stratum.
    """
    singles = np.flatnonzero(set_sizes == 1)
    singles = singles[np.argsort(uniforms[singles], kind="stable")]
    others = np.flatnonzero(set_sizes > 1)
    low, high = PAPER_BAND
    if not len(others):
        return Band(singles, PAPER_BAND, len(singles), 0, 0)
    while True:
        least, most = np.percentile(set_sizes[others], [low, high])
        kept = others[(least <= set_sizes[others]) & (set_sizes[others] <= most)]
        rows = np.concatenate([kept, singles[: round(len(kept) * len(singles) / len(others))]])
        if len(rows) >= wanted or low == 0:
            return Band(rows, (low, high), len(singles), len(others), len(kept))
        low, high = low - 5, high + 5
