"""How far the pair beats the better of the two alone in the diagnosis experiment, seed by seed.

python -m benchmarks.diagnosis_gain DDXPLUS

The split and the human were chosen on the half of the patients that seed 0 trains on, and the
targets and the log scale on the other half. So no patient is new to all the defaults.
"""

import io
import sys
import tempfile
from pathlib import Path

import pandas as pd

from multi_round.diagnosis.ddxplus import read_ddxplus
from multi_round.diagnosis.experiment import Experiment, Plan
from multi_round.diagnosis.records import experiment_files

TARGETS, SEEDS = ([0.05, 0.15, 0.3], [0.12, 0.1, 0.08]), range(11, 19)


def gain(rows: pd.DataFrame) -> float:
    alone = rows[["first_had_truth", "ai_alone_had_truth"]].mean().max()
    return 100 * (rows["final_had_truth"].mean() - alone)


if __name__ == "__main__":
    source, results = Path(sys.argv[1]), []
    tuned_on = set(read_ddxplus(source, 0).training)
    for seed in SEEDS:
        with tempfile.TemporaryDirectory() as folder:
            (experiment := Experiment(source, Plan(*TARGETS, seed=seed), Path(folder))).run()
        dialogues = pd.read_csv(io.BytesIO(experiment_files(experiment)["dialogues.csv"]))
        is_other = [one not in tuned_on for one in read_ddxplus(source, seed).patients]
        for name, rows in dialogues.groupby("condition"):
            sizes = rows["set_size"].mean(), rows["same_guarantees_set_size"].mean()
            results.append((name, gain(rows), gain(rows[is_other[: len(rows)]]), *sizes))
    table = pd.DataFrame(results, columns=["stream", "gain", "other half", "size", "one threshold"])
    print(table.groupby("stream").agg(["mean", "min", "max"]).round(1).to_string())
