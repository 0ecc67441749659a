"""Regularized adaptive prediction sets (RAPS; Angelopoulos et al., 2021)."""

import hashlib
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq
from scipy.special import softmax

from stimuli_pipeline.errors import PipelineError

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Goal = Literal["adaptiveness", "size"]

TUNING_SHARE = Fraction(3, 10)
PENALTIES: dict[Goal, tuple[float, ...]] = {
    "adaptiveness": (0, 1e-5, 1e-4, 8e-4, 9e-4, 1e-3, 1.5e-3, 2e-3),
    "size": (0.001, 0.01, 0.1, 0.2, 0.5),
}
TUNING_BAND_TOPS = (1, 3, 6, 10, 100)
TEMPERATURE_RANGE = (0.05, 20.0)
_CHUNK_VALUES = 2**20


def conformal_rank(n: int, alpha: float) -> int:
    """⌈(n+1)(1−α)⌉, in fractions: in floats, 10 × (1 − 0.7) is just over 3."""
    return math.ceil((n + 1) * (1 - Fraction(str(alpha))))


def conformal_threshold(scores: Floats, alpha: float) -> float:
    """The ⌈(n+1)(1−α)⌉-th smallest of n scores, or infinity if there is none."""
    rank = conformal_rank(len(scores), alpha)
    return float(np.partition(scores, rank - 1)[rank - 1]) if rank <= len(scores) else math.inf


def fewest_rows(alpha: float) -> int:
    """The fewest calibration photos that leave one to tune on and give a finite threshold."""
    for_threshold = math.ceil(1 / Fraction(str(alpha))) - 1
    return max(
        math.floor((for_threshold - 1) / (1 - TUNING_SHARE)) + 1, math.ceil(1 / TUNING_SHARE)
    )


@dataclass(frozen=True)
class Raps:
    """The label at rank r scores p₁ + … + p_{r−1} + u·p_r + penalty·max(0, r − k_reg).

    A set holds the labels that score at most `threshold`. Labels with equal logits share the best
    of their ranks, so they enter a set together.
    """

    alpha: float
    temperature: float
    k_reg: int
    penalty: float
    threshold: float
    seed: int = 0
    allow_empty: bool = False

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
    ) -> "Raps":
        """Tune on 30% of the rows, and set the threshold on the other 70%.

        `logits` is (images, classes) and `labels` is (images,), as arrays or tensors. Without
        `allow_empty` the top label is in every set, which lifts coverage above 1−α.
        """
        logits, labels = _checked_logits(logits), _array(labels)
        if not 0 < alpha < 1:
            raise PipelineError(f"alpha must lie between 0 and 1, not {alpha}.")
        if labels.shape != (len(logits),) or not np.isin(labels, range(logits.shape[1])).all():
            raise PipelineError(
                f"labels must be {len(logits)} class indices from 0 to {logits.shape[1] - 1}."
            )
        if len(labels) < fewest_rows(alpha):
            raise PipelineError(
                f"alpha = {alpha} needs at least {fewest_rows(alpha)} calibration photos, "
                f"and there are {len(labels)}."
            )
        labels = labels.astype(np.int64)
        generator = np.random.default_rng(seed)
        u = generator.random(len(labels))
        tuning, setting = np.split(
            generator.permutation(len(labels)), [math.floor(len(labels) * TUNING_SHARE)]
        )

        temperature = fit_temperature(logits[tuning], labels[tuning])
        k_reg, penalty = _tune(
            logits[tuning], labels[tuning], u[tuning], temperature, alpha, tune_for
        )
        scores = [
            _rank(logits[rows], temperature, u[rows])
            .at(_true_ranks(logits[rows], labels[rows]))
            .scores(k_reg, penalty)
            for rows in (setting[chunk] for chunk in _chunks(len(setting), logits.shape[1]))
        ]
        threshold = conformal_threshold(np.concatenate(scores), alpha)
        return cls(alpha, temperature, k_reg, penalty, threshold, seed, allow_empty)

    def predict(self, logits: Any, u: Any = None) -> NDArray[np.bool_]:
        """Sets as booleans, (images, classes). `u` is one uniform number per image.

        Left out, each u is drawn from the seed and that image's logits, so it does not depend on
        how images are batched.
        """
        logits = _checked_logits(logits)
        u = _draw_u(logits, self.seed) if u is None else _array(u)
        if u.shape != (len(logits),) or not ((u >= 0) & (u <= 1)).all():
            raise PipelineError(f"u must be {len(logits)} numbers from 0 to 1.")
        sets = np.empty(logits.shape, dtype=bool)
        for rows in _chunks(*logits.shape):
            ranked = _rank(logits[rows], self.temperature, u[rows])
            sizes = (ranked.scores(self.k_reg, self.penalty) <= self.threshold).sum(axis=1)
            lowest = np.take_along_axis(ranked.logits, np.maximum(sizes, 1)[:, None] - 1, axis=1)
            sets[rows] = (logits[rows] >= lowest) & ((sizes > 0) | (not self.allow_empty))[:, None]
        return sets


def fit_temperature(logits: Floats, labels: Ints) -> float:
    """The temperature of least negative log-likelihood, within `TEMPERATURE_RANGE`."""
    true_logits = logits[np.arange(len(labels)), labels].astype(np.float64)
    # A true label of probability 0 has infinite loss at every temperature, so it tells nothing.
    possible = np.isfinite(true_logits)
    margins = logits[possible] - true_logits[possible, None]
    finite_margins = np.nan_to_num(margins, neginf=0)

    def slope(inverse: float) -> float:
        """The loss is convex in 1/temperature, and this is its derivative."""
        return float((softmax(margins * inverse, axis=1) * finite_margins).sum())

    coldest, hottest = TEMPERATURE_RANGE
    if slope(1 / hottest) >= 0:
        return hottest
    if slope(1 / coldest) <= 0:
        return coldest
    return 1 / float(brentq(slope, 1 / hottest, 1 / coldest, xtol=1e-9))


@dataclass(frozen=True)
class _Ranked:
    """Labels from best to worst, each array (images, classes). `mass` is the unpenalised score."""

    logits: Floats
    mass: Floats
    ranks: Ints

    def scores(self, k_reg: int, penalty: float) -> Floats:
        return self.mass + penalty * np.maximum(0, self.ranks - k_reg)

    def at(self, ranks: Ints) -> "_Ranked":
        """One label of each image, with each array (images,)."""
        cells = np.arange(len(ranks)), ranks - 1
        return _Ranked(self.logits[cells], self.mass[cells], self.ranks[cells])


def _rank(logits: Floats, temperature: float, u: Floats) -> _Ranked:
    ordered = -np.sort(-logits, axis=1)
    p = softmax(ordered.astype(np.float64) / temperature, axis=1)
    above = np.zeros_like(p)
    np.cumsum(p[:, :-1], axis=1, out=above[:, 1:])
    first_of_tie = np.zeros(p.shape, dtype=np.int32)
    first_of_tie[:, 1:] = (ordered[:, 1:] != ordered[:, :-1]) * np.arange(1, p.shape[1])
    np.maximum.accumulate(first_of_tie, axis=1, out=first_of_tie)
    mass = np.take_along_axis(above, first_of_tie, axis=1) + u[:, None] * p
    return _Ranked(ordered, mass, first_of_tie + 1)


def _true_ranks(logits: Floats, labels: Ints) -> Ints:
    return (logits > np.take_along_axis(logits, labels[:, None], axis=1)).sum(axis=1) + 1


def _tune(
    logits: Floats, labels: Ints, u: Floats, temperature: float, alpha: float, goal: Goal
) -> tuple[int, float]:
    """Choose k_reg and the penalty."""
    ranked, true_ranks = _rank(logits, temperature, u), _true_ranks(logits, labels)
    k_reg = int(np.quantile(true_ranks, 1 - alpha, method="higher"))

    def cost(penalty: float) -> float:
        true_scores = ranked.at(true_ranks).scores(k_reg, penalty)
        threshold = min(conformal_threshold(true_scores, alpha), float(true_scores.max()))
        sizes = (ranked.scores(k_reg, penalty) <= threshold).sum(axis=1)
        if goal == "size":
            return float(sizes.mean())
        bands, covered = np.searchsorted(TUNING_BAND_TOPS, sizes), true_scores <= threshold
        return max(abs(covered[bands == band].mean() - (1 - alpha)) for band in np.unique(bands))

    return k_reg, float(min(PENALTIES[goal], key=cost))


def _draw_u(logits: Floats, seed: int) -> Floats:
    u = np.empty(len(logits))
    repeats: Counter[bytes] = Counter()
    for i, row in enumerate(logits):
        digest = hashlib.sha256(row.astype(np.float32).tobytes()).digest()
        # Images with the very same logits, as one-hot scores give, still need independent draws.
        repeats[digest] += 1
        draw = hashlib.sha256(digest + f"{seed} {repeats[digest]}".encode()).digest()
        u[i] = int.from_bytes(draw[:6]) / 2**48
    return u


def _chunks(rows: int, classes: int) -> Iterator[slice]:
    step = max(1, _CHUNK_VALUES // classes)
    return (slice(start, start + step) for start in range(0, rows, step))


def _array(values: Any) -> NDArray[Any]:
    if hasattr(values, "detach"):
        values = values.detach().cpu()
        # NumPy has no bfloat16.
        values = values.float() if values.is_floating_point() and values.itemsize < 4 else values
        return values.numpy()
    return np.asarray(values)


def _checked_logits(values: Any) -> Floats:
    logits = _array(values)
    logits = logits.astype(np.result_type(logits.dtype, np.float32), copy=False)
    if logits.ndim != 2 or logits.shape[1] == 0:
        raise PipelineError(f"logits must have the shape (images, classes), not {logits.shape}.")
    if len(faulty := np.flatnonzero(~np.isfinite(logits.max(axis=1)))):
        raise PipelineError(f"Row {faulty[0]} of the logits holds NaN, +inf, or only -inf.")
    return logits
