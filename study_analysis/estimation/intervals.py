"""95% intervals, and a bootstrap that resamples participants."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtri, stdtrit

RESAMPLES, MIN_PEOPLE = 4000, 5
Z = float(ndtri(0.975))


@dataclass(frozen=True)
class Interval:
    estimate: float
    low: float
    high: float

    @classmethod
    def percentile(cls, values: NDArray[np.floating]) -> Self:
        """Return the first value, with the percentile interval of the others if they vary."""
        resamples = values[1:][~np.isnan(values[1:])]
        if len(resamples) < 2 or np.ptp(resamples) < 1e-9:
            return cls(float(values[0]), np.nan, np.nan)
        return cls(float(values[0]), *np.quantile(resamples, [0.025, 0.975]).tolist())

    def __iter__(self) -> Iterator[float]:
        return iter((self.estimate, self.low, self.high))

    def __format__(self, spec: str) -> str:
        """Write the three numbers. "+.1%" gives percentage points, without the % sign."""
        if np.isnan(self.estimate):
            return "–"
        spec = spec.replace(".", "z.")  # The z option writes −0 as 0.
        estimate, low, high = (format(x, spec) for x in (self.estimate, self.low, self.high))
        text = (estimate if np.isnan(self.low) else f"{estimate} [{low}, {high}]").replace("-", "−")
        return text.replace("%", "") if spec.startswith("+") else text


class Bootstrap:
    """One set of resamples, shared so that differences between its means have intervals too.

    `groups` is indexed by participant, or another independent unit. Each group keeps its size.
    """

    def __init__(self, groups: "pd.Series[str]", seed: int) -> None:
        generator = np.random.default_rng(seed)
        self._units = groups.index
        self._weights = np.ones((1 + RESAMPLES, len(groups)))
        for _, members in sorted(groups.groupby(groups).indices.items()):
            n = len(members)
            self._weights[1:, members] = generator.multinomial(n, np.full(n, 1 / n), RESAMPLES)

    def means(self, values: "pd.Series[float]") -> NDArray[np.floating]:
        """Return the mean of values indexed by participant: in the data, then in each resample.

        Plain resamples of few people vary too little, so they are spread out to match Student's t
        (after Hesterberg, 2015). With fewer than `MIN_PEOPLE`, the resamples are NaN.
        """
        values = values.dropna().astype(float)
        sums = values.groupby(level=0).agg(["sum", "count"])
        total, count = (self._weights @ sums.reindex(self._units, fill_value=0).to_numpy(float)).T
        means = np.divide(total, count, out=np.full(len(total), np.nan), where=count > 0)
        n = len(sums)
        spread = np.sqrt(n / (n - 1)) * stdtrit(n - 1, 0.975) / Z if n >= MIN_PEOPLE else np.nan
        means[1:] = np.clip(means[0] + spread * (means[1:] - means[0]), values.min(), values.max())
        return means

    def mean(self, values: "pd.Series[float]") -> Interval:
        return Interval.percentile(self.means(values))

    def share(self, values: "pd.Series[float]") -> Interval:
        """Return the share of ones. If all are alike, use Wilson's interval over the people."""
        interval, n = self.mean(values), values.dropna().index.nunique()
        if interval.estimate not in (0, 1) or n < MIN_PEOPLE:
            return interval
        width = Z**2 / (n + Z**2)
        return Interval(1, 1 - width, 1) if interval.estimate else Interval(0, 0, width)
