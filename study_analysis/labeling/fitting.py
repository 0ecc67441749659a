"""Fit the models, and summarise each cell's estimate and the contrasts between conditions."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit

from study_analysis.estimation.intervals import Interval
from study_analysis.estimation.sampling import Draws, Fit, Model, sample
from study_analysis.labeling import models
from study_analysis.labeling.export import CELL, Export

ALL_STRATA = -1
KEY = ["outcome", "condition", "reference", "stratum"]
# The variants of the analysis. Each is named by the suffix of its files.
MAIN, WITH_STIMULI, NO_HAND_EXCLUSIONS = "", "_stimulus_effects", "_no_hand_exclusions"


@dataclass(frozen=True)
class Result:
    """A fit, with a table of its estimates and contrasts that is empty unless it converged."""

    title: str
    data: models.Data
    fit: Fit
    table: pd.DataFrame


Results = dict[tuple[str, str], Result]


def fit_all(export: Export, seed: int) -> Results:
    """Fit every model that the export allows. The results are keyed by outcome and variant."""
    answers, everyone = export.answers, export.with_hand_exclusions_undone
    main: dict[str, tuple[str, Model]] = {"accuracy": ("Accuracy", models.accuracy)}
    if "path_length" in answers and answers["path_length"].notna().any():
        main["path_length"] = "Path length", models.path_length
    results = {(name, MAIN): fit(*model, answers, seed) for name, model in main.items()}
    if "stimulus" in answers:
        title = "Accuracy with stimulus effects"
        results["accuracy", WITH_STIMULI] = fit(title, models.accuracy_with_stimuli, answers, seed)
    if everyone and len(everyone.answers) > len(answers):
        for name, (title, model) in main.items():
            title += ", nobody excluded by hand"
            results[name, NO_HAND_EXCLUSIONS] = fit(title, model, everyone.answers, seed)
    return results


def fit(title: str, model: Model, answers: pd.DataFrame, seed: int) -> Result:
    if model is models.path_length:
        # Where the time ran out, there is no answer and so no path.
        answers = answers.dropna(subset="path_length")
    else:
        answers = answers.drop(columns="path_length", errors="ignore")
    cells, data = answers.groupby(CELL, observed=True).size(), models.Data.of(answers)
    keys: list[tuple[Any, ...]] = []

    def quantities(sites: Draws) -> NDArray[np.floating]:
        found = {
            (outcome, *key): draws
            for outcome, values in _expected_values(sites).items()
            for key, draws in _cells_and_contrasts(cells, values.astype(float))
        }
        keys[:] = found
        return np.stack(list(found.values()), axis=-1)

    fitted = sample(model, data, quantities, seed, title)
    intervals = [asdict(Interval.highest_density(draws)) for draws in fitted.draws.T]
    table = pd.DataFrame(keys, columns=[*KEY, "n"]).join(pd.DataFrame(intervals))
    table = table.assign(n=table.pop("n"), r_hat=fitted.r_hat)
    table["ess"] = np.nan_to_num(fitted.ess).astype(int)
    table["q025"], table["q975"] = np.quantile(fitted.draws, [0.025, 0.975], axis=(0, 1))
    return Result(title, data, fitted, table if fitted.has_converged else table[:0])


def _expected_values(sites: Draws) -> Draws:
    """Return each outcome's expected value in each cell, as (chains, draws, cells)."""
    if "logit" in sites:
        return {"accuracy": expit(sites["logit"])}
    counted, mean = expit(-sites["zero"]), np.exp(sites["log_mean"].astype(float))
    shape = sites["shape"][..., None]
    is_zero = 1 - counted + counted * (shape / (shape + mean)) ** shape
    return {"path_length": counted * mean, "path_length_at_least_1": counted * mean + is_zero}


def _cells_and_contrasts(cells: "pd.Series[int]", values: NDArray[np.floating]) -> Iterator[Any]:
    """Yield (condition, reference, stratum, number of answers), each with its draws.

    A contrast over all strata weights each by its share of all answers, whatever the condition.
    """
    weights = cells.groupby("stratum").sum().to_dict()
    draws: dict[str, dict[int, NDArray[np.floating]]] = {}
    for place, ((condition, stratum), count) in enumerate(zip(cells.index, cells, strict=True)):
        draws.setdefault(condition, {})[stratum] = values[..., place]
        yield (condition, None, stratum, count), values[..., place]
    for reference, condition in combinations(draws, 2):
        shared = [stratum for stratum in draws[condition] if stratum in draws[reference]]
        differences = [draws[condition][stratum] - draws[reference][stratum] for stratum in shared]
        counts = [cells[condition, s] + cells[reference, s] for s in shared]
        if shared:
            overall = np.average(differences, axis=0, weights=[weights[s] for s in shared])
            yield (condition, reference, ALL_STRATA, sum(counts)), overall
        if len(weights) > 1:
            for stratum, count, difference in zip(shared, counts, differences, strict=True):
                yield (condition, reference, stratum, count), difference
