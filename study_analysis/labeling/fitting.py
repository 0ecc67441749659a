"""Fit the models, and summarise each cell's estimate and the contrasts between conditions."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, product
from multiprocessing.pool import ThreadPool
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit

from study_analysis.estimation.sampling import Draws, Fit, highest_density, sample
from study_analysis.labeling import models
from study_analysis.labeling.design import OUTCOMES
from study_analysis.labeling.export import CELL, Export, has_repeats

ALL_STRATA = -1
COLUMNS = ["outcome", "condition", "reference", "stratum", "estimate", "low", "high", "n"]
# The variants of the analysis. Each is named by the suffix of its files.
MAIN, WITH_STIMULI, NO_HAND_EXCLUSIONS = "", "_stimulus_effects", "_no_hand_exclusions"
TITLES = {WITH_STIMULI: " with stimulus effects", NO_HAND_EXCLUSIONS: ", nobody excluded by hand"}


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
    answers, everyone = export.scored, export.with_hand_exclusions_undone()
    has_paths = "path_length" in answers and answers["path_length"].notna().any()
    outcomes = ["accuracy", "path_length"] if has_paths else ["accuracy"]
    jobs = {(outcome, MAIN): answers for outcome in outcomes}
    if has_repeats(answers, ["stimulus"]):
        jobs["accuracy", WITH_STIMULI] = answers
    if everyone and len(everyone.scored) > len(answers):
        jobs |= {(outcome, NO_HAND_EXCLUSIONS): everyone.scored for outcome in outcomes}
    with ThreadPool(len(jobs)) as pool:
        fits = pool.map(lambda key: fit(jobs[key], *key, seed, export.reference), jobs)
    results = dict(zip(jobs, fits, strict=True))
    if "stimulus" in answers:
        results.setdefault(("accuracy", WITH_STIMULI), results["accuracy", MAIN])
    return results


def fit(answers: pd.DataFrame, outcome: str, variant: str, seed: int, first: str = "") -> Result:
    name, formula, *_ = OUTCOMES[outcome]
    title = name.capitalize() + TITLES.get(variant, "")
    # With the same terms, accuracy's two variants are compiled once, which is most of a small fit.
    is_twin = (outcome, variant) == ("accuracy", MAIN) and has_repeats(answers, ["stimulus"])
    terms = {outcome, "stimulus"} if is_twin or variant == WITH_STIMULI else {outcome}
    # A model has terms for the columns that it is given. An answer that timed out has no path.
    unused = {"path_length", "stimulus"} - terms
    answers = answers.dropna(subset=formula).drop(columns=[*unused], errors="ignore")
    data = models.Data.of(answers, stimulus_weight=float(not is_twin))
    keys, weights = zip(*_combinations(answers, first), strict=True)
    outcomes = ["path_length", "path_length_at_least_1"] if data.path else ["accuracy"]

    def quantities(sites: Draws) -> NDArray[np.floating]:
        return np.dstack([values @ np.transpose(weights) for values in _expected_values(sites)])

    model = models.path_length if data.path else models.accuracy
    fitted = sample(model, data, quantities, seed, title)
    rows = zip(product(outcomes, keys), map(highest_density, fitted.draws.T), strict=True)
    table = pd.DataFrame([(o, *key, *found, n) for (o, (*key, n)), found in rows], columns=COLUMNS)
    table["r_hat"], table["ess"] = fitted.r_hat, np.nan_to_num(fitted.ess).astype(int)
    table["q025"], table["q975"] = np.quantile(fitted.draws, [0.025, 0.975], axis=(0, 1))
    return Result(title, data, fitted, table if fitted.has_converged else table[:0])


def _expected_values(sites: Draws) -> list[NDArray[np.floating]]:
    """Return the expected value of each of a model's outcomes, as (chains, draws, cells)."""
    if "logit" in sites:
        return [expit(sites["logit"])]
    counted, mean = expit(-sites["zero"]), np.exp(sites["log_mean"].astype(float))
    shape = sites["shape"][..., None]
    is_zero = 1 - counted + counted * (shape / (shape + mean)) ** shape
    return [counted * mean, counted * mean + is_zero]


def _combinations(answers: pd.DataFrame, first: str) -> Iterator[Any]:
    """Yield (condition, reference, stratum, number of answers), with the weight of each cell in it.

    A contrast over all strata weights each by its answers, whatever the condition. The condition
    `first` is the reference of all its contrasts.
    """
    cells: Any = answers.groupby(CELL, observed=True).size()
    shares = answers.groupby("stratum")["is_compared"].sum()
    own = dict(zip(cells.index, np.eye(len(cells)), strict=True))
    for (condition, stratum), weights in own.items():
        yield (condition, None, stratum, cells[condition, stratum]), weights
    conditions = sorted(cells.index.unique(0), key=lambda name: name != first)
    for reference, name in combinations(conditions, 2):
        shared = [s for s in shares.index if (name, s) in own and (reference, s) in own]
        rows = {stratum: own[name, stratum] - own[reference, stratum] for stratum in shared}
        if shares[shared].any():
            rows = {ALL_STRATA: np.average([*rows.values()], 0, shares[shared])} | rows
        for stratum, weights in rows.items():
            if stratum == ALL_STRATA or len(shares) > 1:
                yield (name, reference, stratum, cells[weights != 0].sum()), weights
