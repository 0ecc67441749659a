"""Split conformal prediction, for any score that does not fall from one rank to the next."""

import hashlib
import math
from abc import ABC, abstractmethod
from collections import Counter
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from stimuli_pipeline.conformal.arrays import (
    Floats,
    Ints,
    as_array,
    checked_logits,
    chunks,
    true_ranks,
)
from stimuli_pipeline.conformal.temperature import fit_temperature
from stimuli_pipeline.errors import PipelineError

Goal = Literal["adaptiveness", "size"]
TUNING_SHARE = Fraction(3, 10)


def conformal_rank(n: int, alpha: float) -> int:
    """Return ⌈(n+1)(1−α)⌉ by exact fractions. In floats, 10 × (1 − 0.7) is just over 3."""
    return math.ceil((n + 1) * (1 - Fraction(str(alpha))))


def conformal_threshold(scores: Floats, alpha: float) -> float:
    """Return the ⌈(n+1)(1−α)⌉-th smallest of n scores, or infinity if there is none."""
    rank = conformal_rank(len(scores), alpha)
    return float(np.partition(scores, rank - 1)[rank - 1]) if rank <= len(scores) else math.inf


def fewest_rows(alpha: float) -> int:
    """Return the fewest calibration photos that leave one to tune on, for a finite threshold."""
    for_threshold = math.ceil(1 / Fraction(str(alpha))) - 1
    return max(
        math.floor((for_threshold - 1) / (1 - TUNING_SHARE)) + 1, math.ceil(1 / TUNING_SHARE)
    )


class Ranked:
    """Each image's logits from best to worst, (images, classes), with its uniform number."""

    def __init__(self, logits: Floats, temperature: float, u: Floats) -> None:
        self.u = u
        negated = -logits
        negated.sort(axis=1)
        self._negated = negated
        self._weights = np.exp((negated[:, :1] - negated) / temperature)
        self._sums = np.cumsum(self._weights, axis=1, dtype=np.float64)
        self._images = np.arange(len(logits))
        self.images, self.classes = logits.shape

    def logit(self, ranks: Ints) -> Floats:
        """Return the logit of each image's label at its rank. Ranks count from 1."""
        return -self._negated[self._images, ranks - 1]

    def probability(self, ranks: Ints) -> Floats:
        return self._weights[self._images, ranks - 1] / self._sums[:, -1]

    def mass_above(self, ranks: Ints) -> Floats:
        return self._sums[self._images, ranks - 2] * (ranks > 1) / self._sums[:, -1]


@dataclass(frozen=True, kw_only=True)
class SetMethod(ABC):
    """A set holds the labels that score at most `threshold`.

    Labels with equal logits share the best of their ranks, so they enter a set together.
    """

    alpha: float
    temperature: float = 1.0
    threshold: float = math.inf
    seed: int = 0
    allow_empty: bool = False

    @abstractmethod
    def scores(self, ranked: Ranked, ranks: Ints) -> Floats:
        """Return the score of each image's label at its rank, (images,)."""

    def tuned(self, logits: Floats, labels: Ints, u: Floats, goal: Goal) -> Self:
        """Return a copy with the method's own parameters chosen on the tuning rows."""
        return self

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
    ) -> Self:
        """Tune on 30% of the rows, and set the threshold on the other 70%.

        `logits` is (images, classes) and `labels` is (images,), as arrays or tensors. Without
        `allow_empty` the top label is in every set, which lifts coverage above 1−α.
        """
        logits = checked_logits(logits)
        labels = _checked_labels(labels, logits)
        if not 0 < alpha < 1:
            raise PipelineError(f"alpha must lie between 0 and 1, not {alpha}.")
        if len(labels) < fewest_rows(alpha):
            raise PipelineError(
                f"alpha = {alpha} needs at least {fewest_rows(alpha)} calibration photos, "
                f"and there are {len(labels)}."
            )
        generator = np.random.default_rng(seed)
        u = generator.random(len(labels))
        tuning, setting = np.split(
            generator.permutation(len(labels)), [math.floor(len(labels) * TUNING_SHARE)]
        )
        temperature = fit_temperature(logits[tuning], labels[tuning])
        method = cls(alpha=alpha, temperature=temperature, seed=seed, allow_empty=allow_empty)
        method = method.tuned(logits[tuning], labels[tuning], u[tuning], tune_for)
        return method.calibrated(logits[setting], labels[setting], u[setting])

    def calibrated(self, logits: Any, labels: Any, u: Any = None) -> Self:
        """Return a copy with its threshold set on all these rows. u = 1 turns randomisation off."""
        logits = checked_logits(logits)
        labels, u = _checked_labels(labels, logits), self._uniforms(u, logits)
        scores = [
            self.scores(
                Ranked(logits[rows], self.temperature, u[rows]),
                true_ranks(logits[rows], labels[rows]),
            )
            for rows in chunks(*logits.shape)
        ]
        return replace(self, threshold=conformal_threshold(np.concatenate(scores), self.alpha))

    def predict(self, logits: Any, u: Any = None) -> NDArray[np.bool_]:
        """Return sets as booleans, (images, classes). `u` is one uniform number per image.

        Left out, each u is drawn from the seed and that image's logits, so it does not depend on
        how images are batched.
        """
        logits = checked_logits(logits)
        u = self._uniforms(u, logits)
        sets = np.empty(logits.shape, dtype=bool)
        for rows in chunks(*logits.shape):
            ranked = Ranked(logits[rows], self.temperature, u[rows])
            sizes = self.sizes(ranked)
            lowest = ranked.logit(np.maximum(sizes, 1))
            if self.allow_empty:
                lowest[sizes == 0] = np.inf
            np.greater_equal(logits[rows], lowest[:, None], out=sets[rows])
        return sets

    def sizes(self, ranked: Ranked) -> Ints:
        """Count the ranks that score at most the threshold, by bisection."""
        sizes = np.zeros(ranked.images, dtype=np.int64)
        for bit in reversed(range(ranked.classes.bit_length())):
            trial = np.minimum(sizes + 2**bit, ranked.classes)
            sizes = np.where(self.scores(ranked, trial) <= self.threshold, trial, sizes)
        return sizes

    def _uniforms(self, given: Any, logits: Floats) -> Floats:
        if given is None:
            return _draw_u(logits, self.seed)
        u = as_array(given)
        if u.shape not in ((), (len(logits),)) or not ((u >= 0) & (u <= 1)).all():
            raise PipelineError(f"u must be {len(logits)} numbers from 0 to 1.")
        return np.broadcast_to(u, len(logits))


def _checked_labels(values: Any, logits: Floats) -> Ints:
    labels = as_array(values)
    if labels.shape != (len(logits),) or not np.isin(labels, range(logits.shape[1])).all():
        raise PipelineError(
            f"labels must be {len(logits)} class indices from 0 to {logits.shape[1] - 1}."
        )
    return labels.astype(np.int64)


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
