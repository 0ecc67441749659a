"""Means of answers, with intervals that allow for other people and for other stimuli.

Two answers are correlated if they share a participant or a stimulus, so the variance is clustered
both ways (Cameron, Gelbach and Miller, 2011). It assumes no distribution, and needs no sampler.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import fdtrc, stdtr, stdtrit

from study_analysis.estimation.intervals import MIN_PEOPLE, Interval, Z


class Scale(NamedTuple):
    """How a mean is written, and the least and the most that one value can be."""

    spec: str
    low: float = -np.inf
    high: float = np.inf


# The mean of logarithms is given as a geometric mean, and a difference between two as a ratio.
SCALES = {
    "share": Scale(".1%", 0, 1),
    "points": Scale("+.1%", -1, 1),
    "score": Scale(".3f", 0, 1),
    "amount": Scale(".2f", 0),
    "number": Scale(".2f"),
    "log": Scale(".2f"),
}


@dataclass(frozen=True)
class Part:
    """One plain mean within a `Mean`: its values, who gave each, and to which stimulus."""

    weight: float
    values: NDArray[np.floating]
    people: NDArray[Any]
    stimuli: NDArray[Any] | None


@dataclass(frozen=True, eq=False)
class Mean:
    """A weighted sum of plain means: a mean over strata, or a difference between means.

    Like an `Interval`, it unpacks into three numbers, and is written with its interval.
    """

    parts: Sequence[Part]
    scale: str = "number"

    def __sub__(self, other: "Mean") -> "Mean":
        return weighted_sum([self, other], [1, -1])

    def __iter__(self) -> Iterator[float]:
        return iter(self.interval())

    def __format__(self, spec: str = "") -> str:
        sign = "+" if self._weights.min() < 0 and self.scale != "log" else ""
        return format(self.interval(), spec or sign + SCALES[self.scale].spec)

    __str__ = __format__

    @property
    def operator(self) -> str:
        """The sign that stands between two such means when they are compared."""
        return "÷" if self.scale == "log" else "−"

    @property
    def estimate(self) -> float:
        return float(sum(part.weight * part.values.mean() for part in self.parts))

    @property
    def p(self) -> float:
        """The two-sided p-value against zero, which is under 0.05 if `interval` excludes zero."""
        variance, freedom, _ = self._spread
        if not variance > 1e-18:
            return np.nan
        return float(2 * stdtr(freedom, -abs(self.estimate) / np.sqrt(variance)))

    def interval(self, comparisons: int = 1) -> Interval:
        """Return Wilson's interval for a share, or else Student's, cut to what is possible.

        Student's interval is widened by Bonferroni's rule if it is one of several `comparisons`.
        """
        if self.scale == "share" and self._weights.min() > 0:
            return self._wilson()
        variance, freedom, _ = self._spread
        half = stdtrit(freedom, 1 - 0.025 / comparisons) * np.sqrt(variance)
        half = half if variance > 1e-18 else np.nan
        possible = np.sort(np.outer(self._weights, SCALES[self.scale][1:])).sum(axis=0)
        found = np.clip(self.estimate + np.array([0, -half, half]), *possible)
        return Interval(*(np.exp(found) if self.scale == "log" else found).tolist())

    def _wilson(self) -> Interval:
        """Return Wilson's interval for a mean of zeros and ones, at the effective sample size.

        If all answers are alike, that size is the number of people, or of stimuli if fewer.
        """
        (variance, freedom, units), p = self._spread, float(np.clip(self.estimate, 0, 1))
        if np.isnan(variance):
            return Interval(p, np.nan, np.nan)
        # A few people can agree by luck, so no answer counts as more than an independent one.
        independent = sum(s.weight**2 * s.values.var() / len(s.values) for s in self.parts)
        variance = max(variance, independent)
        is_constant = variance < 1e-18 or p * (1 - p) < 1e-12
        t = stdtrit(freedom, 0.975)
        pull = Z**2 / units if is_constant else t**2 * variance / (p - p * p)
        half = np.sqrt(pull * p * (1 - p) + pull**2 / 4)
        low, high = np.clip((p + pull / 2 + np.array([-half, half])) / (1 + pull), 0, 1)
        return Interval(p, float(low), float(high))

    @cached_property
    def _weights(self) -> NDArray[np.floating]:
        return np.array([part.weight for part in self.parts])

    @cached_property
    def _spread(self) -> tuple[float, float, int]:
        """The variance, its degrees of freedom, and the number of people or of stimuli if fewer."""
        if not (clusters := _clusters(self.parts)):
            return np.nan, np.nan, 0
        covariances, freedoms, fewest = clusters
        return *_variance(covariances, freedoms, self._weights), fewest


def _clusters(parts: Sequence[Part]) -> tuple[Any, Any, int] | None:
    """Return the parts' covariances, their degrees of freedom, and the fewest clusters of a kind.

    The covariances are (ways, parts, parts). The ways are by person, by stimulus and by both.
    """
    if min(len(set(part.people)) for part in parts) < MIN_PEOPLE:
        return None
    ways = [people := pd.factorize(np.concatenate([part.people for part in parts]))[0]]
    if named := [part.stimuli for part in parts if part.stimuli is not None]:
        stimuli = pd.factorize(np.concatenate(named))[0]
        ways += [stimuli, pd.factorize(people * (stimuli.max() + 1) + stimuli)[0]]
    sizes = np.array([len(part.values) for part in parts])
    rows, shares = np.arange(len(sizes)).repeat(sizes), (1 / sizes).repeat(sizes)
    residuals = shares * np.concatenate([p.values - p.values.mean() for p in parts])

    def products(values: NDArray[np.floating]) -> NDArray[np.floating]:
        """Sum the products of the pairs of answers in a cluster: (ways, parts, parts)."""
        sums = [csr_array((values, (rows, clusters))) for clusters in ways]
        return np.array([(table @ table.T).toarray() for table in sums])

    # Residuals are from estimated means, which shrinks a covariance by the share of its pairs
    # that are correlated. With people alone, this is the familiar n / (n − 1).
    if (shrinkage := 1 - _either_way(products(shares))).min() < 1e-9:
        return None
    counts = np.array([clusters.max() + 1 for clusters in ways[:2]])
    # One degree of freedom is lost to each mean that has its own units.
    in_a_part = [len(pd.unique(c * len(parts) + rows)) / len(parts) for c in ways[:2]]
    lost = np.maximum(np.round(counts / in_a_part), 1)
    return products(residuals) / shrinkage, np.maximum(counts - lost, 1), int(counts.min())


def _variance(covariances: Any, freedoms: Any, weights: Any) -> tuple[float, float]:
    """Return the variance of a weighted sum of parts, with Satterthwaite's degrees of freedom."""
    terms = covariances @ weights @ weights
    variance = float(max(_either_way(terms), terms[:2].min(), 0))
    freedom = variance**2 / max(float((terms[:2] ** 2 / freedoms).sum()), 1e-300)
    return variance, float(np.clip(freedom, freedoms.min(), freedoms.sum()))


def _either_way(sums: NDArray[np.floating]) -> Any:
    """Add up the ways of clustering. Pairs that share a person and a stimulus count only once."""
    return np.tensordot([1, 1, -1][: len(sums)], sums, 1)


def weighted_sum(means: Sequence[Mean], weights: Any) -> Mean:
    pairs = zip(means, weights, strict=True)
    parts = [replace(part, weight=weight * part.weight) for m, weight in pairs for part in m.parts]
    return Mean(parts, means[0].scale)


def joint_p(means: Sequence[Mean], contrasts: NDArray[np.floating]) -> float:
    """Return the p-value of the hypothesis that some contrasts, (contrasts, means), are all zero.

    This is Wald's test, with Hotelling's correction for an estimated covariance. For one contrast
    it is `Mean.p`.
    """
    sums = [weighted_sum(means, row) for row in contrasts]
    if not (clusters := _clusters(sums[0].parts)):
        return np.nan
    weights, count = np.array([total._weights for total in sums]), len(sums)
    uncorrelated = np.linalg.eigh(weights @ _either_way(clusters[0]) @ weights.T)[1].T
    variances, freedoms = np.array([_variance(*clusters[:2], w) for w in uncorrelated @ weights]).T
    if variances.min() < 1e-18:
        return np.nan
    wald = ((uncorrelated @ [total.estimate for total in sums]) ** 2 / variances).sum()
    left = freedoms.mean() - count + 1
    return float(fdtrc(count, left, wald * left / (count * freedoms.mean())))


def holm(p: Sequence[float]) -> NDArray[np.floating]:
    """Return p-values with Holm's correction. One that is missing still counts as a test."""
    order, adjusted = np.argsort(p), np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(np.asarray(p)[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1)


def mean(
    answers: pd.DataFrame, values: Any, scale: str = "number", quotas: Sequence[str] = ()
) -> Mean:
    """Return the mean of `values`, one for each of some answers that are indexed by participant.

    `quotas` are the columns whose mix of stimuli the design fixed, so that it does not vary.
    """
    values, people = np.asarray(values, float), answers.index.to_numpy()
    stimuli = answers["stimulus"].to_numpy() if "stimulus" in answers else None
    if quotas and stimuli is not None:
        strata = answers.groupby(list(quotas), observed=True).indices.values()
        parts = [Part(len(s) / len(answers), values[s], people[s], stimuli[s]) for s in strata]
        # A stratum with one stimulus, or with few people, tells nothing of how they vary.
        if not np.isnan((stratified := Mean(parts, scale))._spread[0]):
            return stratified
    return Mean([Part(1, values, people, stimuli)], scale)
