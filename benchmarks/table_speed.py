"""Time reading 100,000 rows of 100 scores, beside pandas.read_csv.

python -m benchmarks.table_speed
"""

import csv
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from stimuli_pipeline.datasets.tables.table import Table
from stimuli_pipeline.inputs import read_inputs
from stimuli_pipeline.job import Job, Source
from stimuli_pipeline.notes import Notes
from stimuli_pipeline.processes import SINGLE_PROCESS
from stimuli_pipeline.scoring.saved.reading import read_scores

ROWS, CLASSES, REPEATS = 100_000, 100, 3
SAVINGS: dict[str, dict[str, Any]] = {
    "every digit": {},
    "six decimals": {"float_format": "%.6f"},
    "quoted, as by R": {"quoting": csv.QUOTE_NONNUMERIC},
    "semicolons and decimal commas": {"sep": ";", "decimal": ",", "float_format": "%.6f"},
}


def cpu_seconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(REPEATS):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def read_table(path: Path) -> None:
    table = Table(path, {}, "id")
    assert read_scores(table, (), True).values.shape[0] == len(table.names) == ROWS


def read_and_check(path: Path) -> None:
    job = Job(None, path.parent, texts=path, sources=[Source("probabilities", path)])
    read_inputs(job, job.checked_settings(), SINGLE_PROCESS, Notes(lambda _: None))


def main() -> None:
    names = [f"topic {number}" for number in range(CLASSES)]
    scores = np.random.default_rng(0).dirichlet(np.ones(CLASSES), ROWS)
    items = {"id": [f"t{n}" for n in range(ROWS)], "text": [f"Post {n}." for n in range(ROWS)]}
    frame = pd.DataFrame(items | {"label": np.array(names)[scores.argmax(axis=1)]})
    frame = frame.join(pd.DataFrame(scores, columns=names))
    print("Saved with | pandas.read_csv | the table and its scores | all of a run's inputs")
    with tempfile.TemporaryDirectory() as folder:
        for saving, options in SAVINGS.items():
            frame.to_csv(path := Path(folder, "scores.csv"), index=False, **options)
            marks = {name: options[name] for name in ("sep", "decimal") if name in options}
            peer = cpu_seconds(partial(pd.read_csv, path, **marks))
            ours = [cpu_seconds(partial(read, path)) for read in (read_table, read_and_check)]
            cells = [f"{peer:.2f} s", *(f"{t:.2f} s, {t / peer:.2f}×" for t in ours)]
            print(saving, *cells, sep=" | ")


if __name__ == "__main__":
    main()
