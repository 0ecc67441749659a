"""How often the 95% intervals hold the truth, in simulated studies with known effects.

    python -m benchmarks.interval_coverage [STUDIES]

Each study has two conditions of 30 people. For the model with stimulus effects, pictures vary too.
"""

import sys
from collections import defaultdict

import jax
import numpy as np

from study_analysis.labeling import fitting, models
from tests.study_analysis.simulated import CELL, covered, simulate

if __name__ == "__main__":
    hits: dict[str, list[bool]] = defaultdict(list)
    for seed in range(int(sys.argv[1]) if sys.argv[1:] else 30):
        # Each fit is compiled afresh, and a process can map only so much code.
        jax.clear_caches()
        answers, cells = simulate(seed, each=30)
        table = fitting.fit("Accuracy", models.accuracy, answers, seed).table
        hits["accuracy"] += list(covered(table, cells, "accuracy"))
        truth = cells.set_index(CELL)["accuracy"]
        difference = (truth["raps"] - truth["baseline"]).rename("truth").reset_index()
        contrasts = table.dropna(subset="reference").merge(difference, on=CELL[1:])
        hits["contrasts"] += list(contrasts["truth"].between(contrasts["low"], contrasts["high"]))
        paths = answers.assign(path_length=answers["model_path"])
        table = fitting.fit("Path length", models.path_length, paths, seed).table
        hits["path length"] += list(covered(table, cells, "path_length"))
        answers, cells = simulate(seed, each=30, picture_sd=1)
        for name, model in (("without", models.accuracy), ("with", models.accuracy_with_stimuli)):
            table = fitting.fit(f"Accuracy {name} stimulus effects", model, answers, seed).table
            hits[f"varying pictures, {name} their effects"] += list(
                covered(table, cells, "accuracy")
            )
    for name, found in hits.items():
        print(f"{name}: {np.mean(found):.1%} of {len(found)}")
