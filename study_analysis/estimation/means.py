"""Means of answers, with intervals that allow for other people and for other stimuli.

Two answers are correlated if they share a participant or a stimulus, so the variance is clustered
both ways (Cameron, Gelbach and Miller, 2011). It assumes no distribution, and needs no sampler.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import stdtrit

from study_analysis.estimation.intervals import MIN_PEOPLE, Interval, Z


@dataclass(frozen=True)
class Part:
    """One plain mean within a `Mean`: its values, who gave each, and to which stimulus."""

    weight: float
    values: NDArray[np.floating]
    people: NDArray[Any]
    stimuli: NDArray[Any] | None


@dataclass(frozen=True)
class Mean:
    """A weighted sum of plain means: a mean over strata, or a difference between means."""

    parts: Sequence[Part]

    def __sub__(self, other: "Mean") -> "Mean":
        return Mean([*self.parts, *(replace(part, weight=-part.weight) for part in other.parts)])

    @property
    def estimate(self) -> float:
        return float(sum(part.weight * part.values.mean() for part in self.parts))

    def interval(self, comparisons: int = 1) -> Interval:
        """Return Student's interval, widened by Bonferroni's rule if it is one of several."""
        variance, freedom, _ = self._spread
        half = stdtrit(freedom, 1 - 0.025 / comparisons) * np.sqrt(variance)
        half = half if variance > 1e-18 else np.nan
        return Interval(self.estimate, self.estimate - half, self.estimate + half)

    def points(self, comparisons: int = 1) -> Interval:
        """Return the interval of a difference between two shares, which is at most 1 either way."""
        return Interval(*np.clip(list(self.interval(comparisons)), -1, 1))

    def share(self) -> Interval:
        """Return Wilson's interval for a mean of zeros and ones, at the effective sample size.

        If all answers are alike, that size is the number of people, or of stimuli if fewer.
        """
        (variance, freedom, units), p = self._spread, float(np.clip(self.estimate, 0, 1))
        if np.isnan(variance):
            return Interval(p, np.nan, np.nan)
        # A few people can agree by luck, so no answer counts as more than an independent one.
        variance = max(
            variance, sum(s.weight**2 * s.values.var() / len(s.values) for s in self.parts)
        )
        is_constant = variance < 1e-18 or p * (1 - p) < 1e-12
        pull = (
            Z**2 / units if is_constant else stdtrit(freedom, 0.975) ** 2 * variance / (p - p * p)
        )
        half = np.sqrt(pull * p * (1 - p) + pull**2 / 4)
        low, high = np.clip((p + pull / 2 + np.array([-half, half])) / (1 + pull), 0, 1)
        return Interval(p, float(low), float(high))

    @cached_property
    def _spread(self) -> tuple[float, float, int]:
        """The variance, its degrees of freedom, and the number of people or of stimuli if fewer."""
        if min(len(set(part.people)) for part in self.parts) < MIN_PEOPLE:
            return np.nan, np.nan, 0
        people = pd.factorize(np.concatenate([part.people for part in self.parts]))[0]
        ways = [people]
        if named := [part.stimuli for part in self.parts if part.stimuli is not None]:
            stimuli = pd.factorize(np.concatenate(named))[0]
            ways += [stimuli, pd.factorize(people * (stimuli.max() + 1) + stimuli)[0]]
        sizes = np.array([len(part.values) for part in self.parts])
        rows, shares = np.arange(len(sizes)).repeat(sizes), (1 / sizes).repeat(sizes)
        residuals = shares * np.concatenate([p.values - p.values.mean() for p in self.parts])

        def products(values: NDArray[np.floating]) -> NDArray[np.floating]:
            """Sum the products of the pairs of answers in a cluster: (ways, parts, parts)."""
            sums = [csr_array((values, (rows, clusters))) for clusters in ways]
            return np.array([(table @ table.T).toarray() for table in sums])

        # Pairs that share both a person and a stimulus would otherwise count twice.
        signs = np.array([1, 1, -1])[: len(ways)]
        # Residuals are from estimated means, which shrinks a covariance by the share of its pairs
        # that are correlated. With people alone, this is the familiar n / (n − 1).
        shrinkage = 1 - np.tensordot(signs, products(shares), 1)
        if shrinkage.min() < 1e-9:
            return np.nan, np.nan, 0
        weights = np.array([part.weight for part in self.parts])
        terms = (products(residuals) / shrinkage) @ weights @ weights
        counts = np.array([clusters.max() + 1 for clusters in ways[:2]])
        variance = float(max(signs @ terms, terms[:2].min(), 0))
        # Satterthwaite's degrees of freedom, with one lost to each mean that has its own units.
        lost = [
            max(1, round(n / np.mean(_units(rows, c))))
            for n, c in zip(counts, ways[:2], strict=True)
        ]
        each = np.maximum(counts - lost, 1)
        freedom = variance**2 / max(float((terms[:2] ** 2 / each).sum()), 1e-300)
        return variance, float(np.clip(freedom, each.min(), each.sum())), int(counts.min())


def _units(rows: NDArray[np.integer], clusters: NDArray[np.integer]) -> NDArray[np.integer]:
    """Return the number of clusters in each part."""
    size = clusters.max() + 1
    return np.bincount(pd.unique(rows * size + clusters) // size)


@dataclass(frozen=True)
class Sample:
    """How answers were sampled. `quotas` are the columns whose mix of stimuli the design fixed."""

    quotas: Sequence[str] = ()

    def overall(self, answers: pd.DataFrame, values: Any) -> Mean:
        """Return the mean over a whole condition, in which the quotas' shares do not vary."""
        if self.quotas and "stimulus" in answers:
            places = answers.groupby(list(self.quotas), observed=True).indices.values()
            (whole,) = mean(answers, values).parts
            assert whole.stimuli is not None
            parts = [
                Part(len(p) / len(answers), whole.values[p], whole.people[p], whole.stimuli[p])
                for p in places
            ]
            # A stratum with one stimulus, or with few people, tells nothing of how they vary.
            if not np.isnan((stratified := Mean(parts))._spread[0]):
                return stratified
        return mean(answers, values)


def mean(answers: pd.DataFrame, values: Any) -> Mean:
    """Return the mean of `values`, one for each of some answers that are indexed by participant."""
    stimuli = answers["stimulus"].to_numpy() if "stimulus" in answers else None
    return Mean([Part(1, np.asarray(values, float), answers.index.to_numpy(), stimuli)])
