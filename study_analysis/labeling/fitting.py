"""From a model's draws to each cell's estimate, and to the contrasts between conditions."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit

from study_analysis.intervals import Interval
from study_analysis.labeling import models
from study_analysis.labeling.data import CELL, STRATUM
from study_analysis.sampling import Draws, Fit, Model, sample

ALL = ("all", "all", "all")
Quantity = tuple[dict[str, Any], NDArray[np.floating]]


def _accuracy(draws: Draws) -> Draws:
    return {"accuracy": expit(draws["logit"])}


def _paths(draws: Draws) -> Draws:
    counted, mean, shape = (
        expit(-draws["zero"]),
        np.exp(draws["log_mean"]),
        draws["shape"][..., None],
    )
    is_zero = 1 - counted + counted * (shape / (shape + mean)) ** shape
    return {"path_length": counted * mean, "path_length_at_least_1": counted * mean + is_zero}


@dataclass(frozen=True)
class Specification:
    """`outcomes` turns the `sites` into expected values, (chains, draws, cells)."""

    title: str
    model: Model
    sites: tuple[str, ...]
    outcomes: Callable[[Draws], Draws]


ACCURACY = Specification("Accuracy", models.accuracy, ("logit",), _accuracy)
PATH_LENGTH = Specification(
    "Path length", models.path_length, ("zero", "log_mean", "shape"), _paths
)
WITH_STIMULI = Specification(
    "Accuracy with stimulus effects", models.accuracy_with_stimuli, ("logit",), _accuracy
)


@dataclass(frozen=True)
class Result:
    """`table` has a row for each estimate, and for each contrast: those have a `reference`.

    It is empty unless the fit converged.
    """

    title: str
    answers: pd.DataFrame
    fit: Fit
    table: pd.DataFrame


def fit(
    specification: Specification, answers: pd.DataFrame, seed: int, variant: str = ""
) -> Result:
    cells, title = answers.groupby(CELL, observed=True).size(), specification.title + variant

    def quantities(draws: Draws) -> list[Quantity]:
        return [
            ({"outcome": outcome, **key}, quantity)
            for outcome, values in specification.outcomes(draws).items()
            for key, quantity in _quantities(cells, values)
        ]

    def reported(draws: Draws) -> NDArray[np.floating]:
        return np.stack([values for _, values in quantities(draws)], axis=-1)

    data = models.as_arrays(answers)
    fitted = sample(specification.model, data, specification.sites, reported, seed, title)
    table = pd.DataFrame(
        [
            key | asdict(Interval.highest_density(values))
            for key, values in quantities(fitted.draws)
        ],
        columns=["outcome", "condition", "reference", *STRATUM, "estimate", "low", "high", "n"],
    ).assign(r_hat=fitted.r_hat, ess=np.nan_to_num(fitted.ess).astype(int))
    return Result(title, answers, fitted, table if fitted.has_converged else table[:0])


def _quantities(cells: "pd.Series[int]", values: NDArray[np.floating]) -> Iterator[Quantity]:
    """A mean over strata weights each by its share of all answers, whatever the condition."""
    weights = cells.groupby(STRATUM, observed=True).sum().to_dict()
    draws: dict[str, dict[Any, NDArray[np.floating]]] = {}
    for place, ((condition, *stratum), count) in enumerate(zip(cells.index, cells, strict=True)):
        draws.setdefault(condition, {})[tuple(stratum)] = values[..., place]
        yield _key(condition, None, stratum, count), values[..., place]
    for reference, condition in combinations(draws, 2):
        shared = [stratum for stratum in draws[condition] if stratum in draws[reference]]
        differences = [draws[condition][stratum] - draws[reference][stratum] for stratum in shared]
        counts = [cells[condition, *s] + cells[reference, *s] for s in shared]
        if shared:
            overall = np.average(differences, axis=0, weights=[weights[s] for s in shared])
            yield _key(condition, reference, ALL, sum(counts)), overall
        for stratum, count, difference in zip(shared, counts, differences, strict=True):
            yield _key(condition, reference, stratum, count), difference


def _key(condition: str, reference: str | None, stratum: Any, count: int) -> dict[str, Any]:
    levels = dict(zip(STRATUM, stratum, strict=True))
    return {"condition": condition, "reference": reference, **levels, "n": int(count)}
