"""The threshold of split conformal prediction, and how many calibration items it needs."""

import math
from collections.abc import Mapping
from fractions import Fraction

import numpy as np

from stimuli_pipeline.conformal.arrays import Floats
from stimuli_pipeline.errors import PipelineError, bullets

TUNING_SHARE = Fraction(3, 10)


def _exactly(alpha: float) -> Fraction:
    """Return the fraction that a float stands for. In floats, 10 × (1 − 0.7) is just over 3."""
    return Fraction(float(alpha)).limit_denominator(10**9) or Fraction(alpha)


def conformal_rank(n: int, alpha: float) -> int:
    """Return ⌈(n+1)(1−α)⌉."""
    return math.ceil((n + 1) * (1 - _exactly(alpha)))


def conformal_threshold(scores: Floats, alpha: float) -> float:
    """Return the ⌈(n+1)(1−α)⌉-th smallest of n scores, or infinity if there is none."""
    rank = conformal_rank(len(scores), alpha)
    return float(np.partition(scores, rank - 1)[rank - 1]) if rank <= len(scores) else math.inf


def fewest_rows(alpha: float, tuned: bool = True) -> int:
    """Return the fewest calibration items for a finite threshold, with some to tune on or not."""
    for_threshold = math.ceil(1 / _exactly(alpha)) - 1
    with_tuning = math.floor((for_threshold - 1) / (1 - TUNING_SHARE)) + 1
    return max(with_tuning, math.ceil(1 / TUNING_SHARE)) if tuned else for_threshold


class TooFewRowsError(PipelineError):
    """Some classes or groups have too few items for a threshold. `counts` has those, by name."""

    def __init__(self, alpha: float, part: str, counts: Mapping[str, int]) -> None:
        self.alpha, self.counts = alpha, counts
        super().__init__(
            f"alpha = {alpha} needs at least {fewest_rows(alpha, False)} calibration items of each "
            f"{part}. Use more items, a larger alpha, or one threshold for all.",
            details=bullets([f'"{name}" has {count}' for name, count in counts.items()]),
        )
