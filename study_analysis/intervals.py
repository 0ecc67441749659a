"""95% intervals: of a posterior, and from a bootstrap that resamples participants."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtri, stdtrit

RESAMPLES, FEWEST = 4000, 5
Z = float(ndtri(0.975))


@dataclass(frozen=True)
class Interval:
    estimate: float
    low: float
    high: float

    @classmethod
    def highest_density(cls, draws: NDArray[np.floating]) -> Self:
        """The median, and the narrowest interval that holds 95% of the draws."""
        ordered = np.sort(draws, axis=None)
        span = int(0.95 * len(ordered))
        start = np.argmin(ordered[span:] - ordered[:-span])
        return cls(float(np.median(ordered)), float(ordered[start]), float(ordered[start + span]))

    @classmethod
    def percentile(cls, values: NDArray[np.floating]) -> Self:
        """The first value is the data's own, and the rest are resamples.

        Where the resamples all agree, or there are none, the data can't tell the interval.
        """
        resamples = values[1:][~np.isnan(values[1:])]
        if len(resamples) < 2 or np.ptp(resamples) < 1e-9:
            return cls(float(values[0]), np.nan, np.nan)
        return cls(float(values[0]), *np.quantile(resamples, [0.025, 0.975]).tolist())

    def __format__(self, spec: str) -> str:
        if np.isnan(self.estimate):
            return "–"
        spec = spec.replace(".", "z.")  # Nothing is written as minus zero.
        estimate, low, high = (format(x, spec) for x in (self.estimate, self.low, self.high))
        return (estimate if np.isnan(self.low) else f"{estimate} [{low}, {high}]").replace("-", "−")


class Bootstrap:
    """One set of resamples, so that all that is computed from it can be subtracted.

    `groups` is indexed by participant, or by whatever else is independent. Each keeps its size.
    """

    def __init__(self, groups: "pd.Series[str]", seed: int) -> None:
        generator = np.random.default_rng(seed)
        self._units = groups.index
        self._weights = np.ones((1 + RESAMPLES, len(groups)))
        for _, members in sorted(groups.groupby(groups).indices.items()):
            n = len(members)
            self._weights[1:, members] = generator.multinomial(n, np.full(n, 1 / n), RESAMPLES)

    def means(self, values: "pd.Series[float]") -> NDArray[np.floating]:
        """The mean of values indexed by participant: in the data, then in each resample.

        Plain resamples of few people vary too little, so they are spread out to match Student's t
        (after Hesterberg, 2015). Under `FEWEST` people, there are none.
        """
        values = values.dropna().astype(float)
        sums = values.groupby(level=0).agg(["sum", "count"])
        total, count = (self._weights @ sums.reindex(self._units, fill_value=0).to_numpy(float)).T
        means = np.divide(total, count, out=np.full(len(total), np.nan), where=count > 0)
        n = len(sums)
        spread = np.sqrt(n / (n - 1)) * stdtrit(n - 1, 0.975) / Z if n >= FEWEST else np.nan
        means[1:] = np.clip(means[0] + spread * (means[1:] - means[0]), values.min(), values.max())
        return means

    def mean(self, values: "pd.Series[float]") -> Interval:
        return Interval.percentile(self.means(values))

    def share(self, values: "pd.Series[float]") -> Interval:
        """Of zeros and ones. If they are all alike, it is Wilson's, with each person as one."""
        interval, n = self.mean(values), values.dropna().index.nunique()
        if interval.estimate not in (0, 1) or n < FEWEST:
            return interval
        reach = Z**2 / (n + Z**2)
        return Interval(1, 1 - reach, 1) if interval.estimate else Interval(0, 0, reach)
