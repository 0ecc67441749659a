"""Fit the models, and summarise each cell's estimate and the contrasts between conditions."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import combinations
from multiprocessing.pool import ThreadPool
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit

from study_analysis.estimation.sampling import Draws, Fit, Model, highest_density, sample
from study_analysis.labeling import models
from study_analysis.labeling.export import CELL, Export, has_repeats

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
    """Fit every model that the export allows, side by side. Keys are outcomes with variants."""
    answers, everyone = export.scored, export.with_hand_exclusions_undone
    main: dict[str, tuple[str, Model]] = {"accuracy": ("Accuracy", models.accuracy)}
    if "path_length" in answers and answers["path_length"].notna().any():
        main["path_length"] = "Path length", models.path_length
    jobs = {(name, MAIN): (*model, answers) for name, model in main.items()}
    if has_repeats(answers, ["stimulus"]):
        title = "Accuracy with stimulus effects"
        jobs["accuracy", WITH_STIMULI] = title, models.accuracy_with_stimuli, answers
    if everyone and len(everyone.scored) > len(answers):
        for name, (title, model) in main.items():
            title += ", nobody excluded by hand"
            jobs[name, NO_HAND_EXCLUSIONS] = title, model, everyone.scored
    with ThreadPool(len(jobs)) as pool:
        fits = pool.starmap(fit, [(*job, seed, export.reference) for job in jobs.values()])
    results = dict(zip(jobs, fits, strict=True))
    if "stimulus" in answers:
        results.setdefault(("accuracy", WITH_STIMULI), results["accuracy", MAIN])
    return results


def fit(title: str, model: Model, answers: pd.DataFrame, seed: int, reference: str = "") -> Result:
    if model is models.path_length:
        # Where the time ran out, there is no answer and so no path.
        answers = answers.dropna(subset="path_length")
    else:
        answers = answers.drop(columns="path_length", errors="ignore")
    cells, data = answers.groupby(CELL, observed=True).size(), models.Data.of(answers)
    weights = answers.groupby("stratum")["is_compared"].sum().to_dict()
    keys: list[tuple[Any, ...]] = []

    def quantities(sites: Draws) -> NDArray[np.floating]:
        found = {
            (outcome, *key): draws
            for outcome, values in _expected_values(sites).items()
            for key, draws in _cells_and_contrasts(cells, values.astype(float), weights, reference)
        }
        keys[:] = found
        return np.stack(list(found.values()), axis=-1)

    fitted = sample(model, data, quantities, seed, title)
    intervals = [asdict(highest_density(draws)) for draws in fitted.draws.T]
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


def _cells_and_contrasts(
    cells: "pd.Series[int]", values: NDArray[np.floating], weights: Any, first: str
) -> Iterator[Any]:
    """Yield (condition, reference, stratum, number of answers), each with its draws.

    A contrast over all strata gives each its `weights`, whatever the condition. The condition
    `first` is the reference of all its contrasts.
    """
    draws: dict[str, dict[int, NDArray[np.floating]]] = {}
    for place, ((condition, stratum), count) in enumerate(zip(cells.index, cells, strict=True)):
        draws.setdefault(condition, {})[stratum] = values[..., place]
        yield (condition, None, stratum, count), values[..., place]
    for reference, condition in combinations(sorted(draws, key=lambda name: name != first), 2):
        shared = [stratum for stratum in draws[condition] if stratum in draws[reference]]
        differences = [draws[condition][stratum] - draws[reference][stratum] for stratum in shared]
        counts = [cells[condition, s] + cells[reference, s] for s in shared]
        if any(shares := [weights[stratum] for stratum in shared]):
            count = np.sum(counts, where=np.greater(shares, 0))
            yield (condition, reference, ALL_STRATA, count), np.average(differences, 0, shares)
        if len(weights) > 1:
            for stratum, count, difference in zip(shared, counts, differences, strict=True):
                yield (condition, reference, stratum, count), difference
