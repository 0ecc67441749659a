"""A few rows' softmax, ranked from best to worst, in the form that a set method's score needs."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from stimuli_pipeline.conformal.arrays import Floats, Ints, Mask


class Labels(NamedTuple):
    """What a score may use of some labels. Each broadcasts to (items, labels).

    Ranks count from 1, and `u` is the item's uniform number.
    """

    probability: Floats
    rank: Ints
    mass_above: Floats
    top_probability: Floats
    u: Floats


Score = Callable[[Labels], Floats]


class Ranked:
    """The softmax from best to worst, for a score that does not fall from one rank to the next.

    Labels with equal logits share the best of their ranks.
    """

    def __init__(self, logits: Floats, temperature: float, u: Floats) -> None:
        self._logits, self._u = logits, u[:, None]
        self._items, self._classes = np.arange(len(logits))[:, None], logits.shape[1]
        self._negated = -logits
        self._negated.sort(axis=1)
        self._weights = np.exp((self._negated[:, :1] - self._negated) / temperature)
        self._sums = np.zeros((len(logits), self._classes + 1))
        np.cumsum(self._weights, axis=1, dtype=np.float64, out=self._sums[:, 1:])

    def within(self, score: Score, thresholds: Floats) -> Mask:
        """Tell which labels score at most their threshold: (items, 1), or (classes,)."""
        if thresholds.ndim == 1:
            order, sets = np.argsort(-self._logits, axis=1), np.empty(self._logits.size, dtype=bool)
            is_within = self._by_rank(score) <= thresholds.take(order)
            order += self._items * self._classes
            sets[order.ravel()] = is_within.ravel()
            return sets.reshape(self._logits.shape)
        sizes = self.sizes(score, thresholds)
        return self._logits >= np.where(sizes > 0, -self._negated[self._items, sizes - 1], np.inf)

    def sizes(self, score: Score, thresholds: Floats | float) -> Ints:
        """Count the ranks that score at most an item's threshold, by bisection, (items, 1)."""
        sizes = np.zeros_like(self._items)
        for bit in reversed(range(self._classes.bit_length())):
            trial = np.minimum(sizes + 2**bit, self._classes)
            sizes = np.where(score(self.at(trial)) <= thresholds, trial, sizes)
        return sizes

    def at(self, ranks: Ints) -> Labels:
        """Return each item's label at its rank, (items, 1)."""
        places = self._items, ranks - 1
        return self._labels(ranks, self._weights[places], self._sums[places])

    def _labels(self, ranks: Ints, weights: Floats, above: Floats) -> Labels:
        totals = self._sums[:, -1:]
        return Labels(weights / totals, ranks, above / totals, 1 / totals, self._u)

    def _by_rank(self, score: Score) -> Floats:
        """Return the score at every rank, (items, classes)."""
        ranks = np.arange(1, self._classes + 1)
        ranked = score(self._labels(ranks, self._weights, self._sums[:, :-1]))
        is_tied = self._negated[:, 1:] == self._negated[:, :-1]
        if (rows := is_tied.any(axis=1)).any():
            tied = ranked[rows]
            tied[:, 1:][is_tied[rows]] = -np.inf
            ranked[rows] = np.maximum.accumulate(tied, axis=1)
        return ranked
