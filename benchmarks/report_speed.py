"""The CPU time of the whole of `analyze`, for 600 simulated people in the paper's design.

    python -m benchmarks.report_speed [CHECKOUT]

The export has every column that adds a section. Name another checkout to time its `analyze` on it.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from study_analysis.labeling.factors import PAPER
from tests.study_analysis.simulated import people_of, simulate_design, write

if __name__ == "__main__":
    conditions, rng = ("baseline", "top1", "top10", "raps"), np.random.default_rng(0)
    answers = simulate_design(0, 150, conditions, PAPER, stimuli=10, trials=2)[0]
    answers["path_length"] = (1 - answers["correct"]) * (1 + rng.poisson(4, len(answers)))
    answers["set_size"] = 1 + answers["stimulus"].str[1:].astype(int) % 12
    answers["found_by"] = rng.choice(["dropdown", "keyword", "bottom_up"], len(answers))
    first = answers["chosen_label"].where(rng.random(len(answers)) < 0.7, 0)
    answers["first_label"] = first.where(answers["condition"] == "top1")
    is_right = (first == answers["true_label"]).astype(int)
    answers["first_correct"] = is_right.where(answers["first_label"].notna())
    amounts = rng.integers(0, 17, (2, 600)) / 4
    people = people_of(answers, bonus=amounts[0], willingness_to_pay=amounts[1])
    checkout = Path(sys.argv[1] if sys.argv[1:] else ".").resolve()
    with tempfile.TemporaryDirectory() as folder:
        export = write(Path(folder, "export"), answers, people)
        command = [sys.executable, "manage.py", "analyze", export, "--out", Path(folder, "results")]
        environment = os.environ | {"PYTHONPATH": str(checkout)}
        subprocess.run(command, check=True, cwd=checkout, env=environment)
    print(f"analyze took {sum(os.times()[2:4]):.0f} s of CPU")
