"""The geometry of Figure S1, which the template draws as SVG."""

import math
from dataclasses import dataclass

import numpy as np

from stimuli_pipeline.conformal.outcomes import Outcomes

BINS = 60


@dataclass(frozen=True)
class Histogram:
    """A histogram, with places as shares of their axes. The last bar takes all higher losses."""

    bars: list[float]
    loss_ticks: list[tuple[str, float]]
    count_ticks: list[tuple[str, float]]
    median: tuple[float, float]
    threshold: tuple[float, float]


def loss_histogram(clean: Outcomes, threshold: float) -> Histogram:
    loss_ticks = _ticks(max(float(np.quantile(clean.loss, 0.995)), threshold, 0.1))
    widest, median = loss_ticks[-1], float(np.median(clean.loss))
    counts, _ = np.histogram(np.clip(clean.loss, 0, widest), BINS, (0, widest))
    count_ticks = _ticks(max(int(counts.max()), 6))
    return Histogram(
        (counts / count_ticks[-1]).tolist(),
        [(f"{tick:g}", tick / widest) for tick in loss_ticks],
        [(f"{tick:,.0f}", tick / count_ticks[-1]) for tick in count_ticks],
        (median, median / widest),
        (threshold, threshold / widest),
    )


def _ticks(most: float) -> list[float]:
    """Return round numbers from 0 to at least `most`."""
    unit = 10 ** math.floor(math.log10(most / 6))
    step = next(unit * times for times in (1, 2, 5, 10) if 6 * unit * times >= most)
    return [step * place for place in range(math.ceil(most / step) + 1)]
