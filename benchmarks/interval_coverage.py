"""How often the 95% intervals hold the truth, in simulated studies with known effects.

    python -m benchmarks.interval_coverage {overall,cells,path} [STUDIES]

`overall` is the averages that open a report, in several designs, and `cells` is the model with
stimulus effects; in both, people and stimuli vary. `path` is the path model on its own kind of
data. The standard errors are over studies, because one study's intervals are not independent.
The models run two chains, not four, to halve the time.
"""

import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from study_analysis.estimation import sampling
from study_analysis.estimation.intervals import Interval
from study_analysis.estimation.means import mean
from study_analysis.labeling import fitting
from study_analysis.labeling.factors import PAPER
from tests.study_analysis.reading import read
from tests.study_analysis.simulated import simulate, simulate_design, with_truth, write

Hits = Iterator[tuple[str, Any]]
STRATIFIED = {"each": 30, "factors": PAPER, "stimuli": 10, "trials": 2}
DESIGNS: dict[str, dict[str, Any]] = {
    "the paper's strata, 60 people, 16 of 80 stimuli": STRATIFIED,
    "100 people, all of 50 stimuli": {"each": 50, "stimuli": 50, "trials": 50},
    "60 people, 30 of 1,000 stimuli": {"each": 30, "stimuli": 1000, "trials": 30},
    "within, 30 people, 20 of 40 stimuli": {"each": 15, "stimuli": 40, "trials": 20, "within": 1},
    "a pilot of 16 people, 12 of 24 stimuli": {"each": 8},
}


def overall(seed: int) -> Hits:
    def holds(interval: Interval, truth: float) -> bool:
        return interval.low <= truth <= interval.high

    for name, design in DESIGNS.items():
        answers, cells = simulate_design(seed, **design)
        quotas, truth = list(design.get("factors", [])), cells.groupby("condition")
        groups = [some for _, some in answers.set_index("participant").groupby("condition")]
        accuracy = [mean(some, some["correct"], "share", quotas) for some in groups]
        time = [mean(some, np.log(some["response_ms"] / 1000), quotas=quotas) for some in groups]
        shares, logs = (truth[column].mean().to_numpy() for column in ("mean", "log_seconds"))
        yield f"{name}: accuracy", list(map(holds, (a.interval() for a in accuracy), shares))
        yield f"{name}: difference", holds((accuracy[1] - accuracy[0]).interval(), *np.diff(shares))
        # A wrong answer is 4 edges from the truth on average.
        edges = np.random.default_rng(seed).geometric(1 / 4, len(groups[0]))
        paths = mean(groups[0], edges * (1 - groups[0]["correct"]), quotas=quotas)
        yield f"{name}: path length", holds(paths.interval(), 4 * (1 - shares[0]))
        yield f"{name}: ratio of times", holds((time[1] - time[0]).interval(), *np.diff(logs))


def fitted(key: tuple[str, str], answers: pd.DataFrame, truth: pd.DataFrame, seed: int) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        export = read(write(Path(folder), answers.drop(columns="path_length", errors="ignore")))
    # The simulated paths are independent of `correct`, which the reader would refuse.
    rows = export.answers.set_index("trial", append=True).index
    ordered = answers.set_index(["participant", "trial"]).loc[rows]
    paths = {"path_length": ordered["model_path"].to_numpy()} if "model_path" in answers else {}
    result = fitting.fit(export.answers.assign(**paths), *key, seed)
    return result, with_truth(export, result.table, truth)


def cells(seed: int) -> Hits:
    key = "accuracy", fitting.WITH_STIMULI
    result, rows = fitted(key, *simulate_design(seed, **STRATIFIED), seed)
    if result.fit.has_converged:
        yield "cells", rows["accuracy"].between(rows["low"], rows["high"])
        truth = rows.pivot(index="stratum", columns="condition", values="accuracy")
        contrasts = result.table.dropna(subset="reference").set_index("stratum").loc[truth.index]
        differences = truth["top1"] - truth["baseline"]
        yield "contrasts", differences.between(contrasts["low"], contrasts["high"])


def path(seed: int) -> Hits:
    answers, truth = simulate(seed, each=30)
    result, rows = fitted(("path_length", fitting.MAIN), answers, truth, seed)
    if result.fit.has_converged:
        rows = rows[rows["outcome"] == "path_length"]
        true = rows["path_length"].to_numpy()
        for name, ends in {"HDI": ["low", "high"], "equal tails": ["q025", "q975"]}.items():
            low, high = rows[ends].to_numpy().T
            yield f"{name}: covered", (low <= true) & (true <= high)
            yield f"{name}: truth above", true > high
            yield f"{name}: truth below", true < low


if __name__ == "__main__":
    sampling.CHAINS = 2
    study = {"overall": overall, "cells": cells, "path": path}[sys.argv[1]]
    studies, shares = int(sys.argv[2]) if sys.argv[2:] else 200, defaultdict(list)
    for seed in range(studies):
        for name, hits in study(seed):
            shares[name].append(np.mean(hits))
        if seed + 1 in (30, studies) or (seed + 1) % 50 == 0:
            for name, found in shares.items():
                error = np.std(found, ddof=1) / len(found) ** 0.5
                print(f"{name}: {np.mean(found):.1%} ± {error:.1%} in {len(found)}", flush=True)
