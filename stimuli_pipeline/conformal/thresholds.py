"""The threshold of split conformal prediction, and how many calibration items it needs."""

import math
from fractions import Fraction

import numpy as np

from stimuli_pipeline.conformal.arrays import Floats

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
