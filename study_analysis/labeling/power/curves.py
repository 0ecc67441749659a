"""Find how an interval narrows with more people, by resampling a pilot (section 3.5)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from study_analysis.errors import AnalysisError
from study_analysis.estimation.intervals import RESAMPLES, Z
from study_analysis.labeling.export import Export

WIDTH_IN_SD = 2 * Z
SIZES = (25, 50, 100, 200, 400, 800)


@dataclass(frozen=True)
class Counts:
    """Each pilot participant's number of correct answers, and of all answers, in some cells."""

    right: NDArray[np.floating]
    asked: NDArray[np.floating]

    def resampled(self, weights: NDArray[np.integer]) -> NDArray[np.floating]:
        return weights @ self.right / np.maximum(weights @ self.asked, 1)

    @property
    def chance_variance(self) -> float:
        """The variance of one person's accuracy if their answers were independent.

        Two right and two wrong answers are added (Agresti and Coull), so it is never zero.
        """
        rate = (self.right.sum() + 2) / (self.asked.sum() + 4)
        return float(rate * (1 - rate) / self.asked.mean())


@dataclass(frozen=True)
class Curve:
    """An interval's width, which falls as `unit_width` / √people. `resampled` is at `SIZES`."""

    name: str
    unit_width: float
    resampled: list[float]

    def people_for(self, width: float) -> int:
        return max(2, math.ceil((self.unit_width / width) ** 2))


def curves(export: Export, conditions: Sequence[str], seed: int) -> list[Curve]:
    """Return the curve of one condition or contrast, or else of each cell, widest first."""
    spelling = {name.lower(): name for name in export.conditions}
    conditions = [spelling.get(name.lower(), name) for name in conditions]
    for name in conditions:
        if name not in export.conditions:
            known = ", ".join(export.conditions)
            raise AnalysisError(f'Nobody in the pilot finished "{name}". Choose from: {known}.')
    if len(set(conditions)) < len(conditions):
        raise AnalysisError("A contrast needs two different conditions.")
    answers, generator = export.answers, np.random.default_rng(seed)
    pilots = {
        name: answers[answers["condition"] == name] for name in conditions or export.conditions
    }
    for name, pilot in pilots.items():
        if pilot.index.nunique() < 2:
            raise AnalysisError(f"One person finished {name}. A pilot needs two in each condition.")
    everyone = export.arms.index

    def count(some: pd.DataFrame, pilot: pd.DataFrame) -> Counts:
        people = everyone if export.is_within else pilot.index.unique()
        sums = some["correct"].groupby(level=0).agg(["sum", "size"]).reindex(people, fill_value=0)
        return Counts(*sums.to_numpy(float).T)

    if conditions:
        name = f"the accuracy of {' minus that of '.join(conditions)}"
        sides = [count(pilot, pilot) for pilot in pilots.values()]
        return [_curve(name, sides, export.is_within, generator)]
    cells = [
        _curve(
            ", ".join([name, *export.strata.loc[stratum]]), [count(some, pilot)], False, generator
        )
        for name, pilot in pilots.items()
        for stratum, some in pilot.groupby("stratum")
    ]
    return sorted(cells, key=lambda curve: -curve.unit_width)


def _curve(
    name: str, sides: list[Counts], is_paired: bool, generator: np.random.Generator
) -> Curve:
    widths = []
    for size in SIZES:
        weights, deviations = None, np.zeros(RESAMPLES)
        for sign, counts in zip((1, -1), sides, strict=False):
            pilot = len(counts.asked)
            if weights is None or not is_paired:
                weights = generator.multinomial(size, np.full(pilot, 1 / pilot), RESAMPLES)
            # Resampling n people understates their variance by (n − 1) / n.
            deviations += sign * counts.resampled(weights) * math.sqrt(pilot / (pilot - 1))
        widths.append(float(np.ptp(np.quantile(deviations, [0.025, 0.975]))))
    # A small pilot can agree by luck, so no width counts as less than chance alone would give.
    floor = WIDTH_IN_SD * math.sqrt(sum(counts.chance_variance for counts in sides))
    # The worst case is that half of the people are always right, and half always wrong.
    worst = [0.5 / math.sqrt((counts.asked > 0).mean()) for counts in sides]
    ceiling = WIDTH_IN_SD * (sum(worst) if is_paired else math.hypot(*worst))
    return Curve(name, min(ceiling, max(floor, float(np.mean(widths * np.sqrt(SIZES))))), widths)
