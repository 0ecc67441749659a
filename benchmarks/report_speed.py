"""The CPU time of the whole of `analyze`, on made-up exports and on any that are named.

    python -m benchmarks.report_speed [--checkout DIR] [--quick] [EXPORT…]

A made-up export is `paper` (600 people in the paper's design, with every column that adds a
section), `pilot` (32 of them), or a number of stimuli, on which 60 people give 1,800 answers.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from study_analysis.labeling.factors import PAPER
from tests.study_analysis.simulated import people_of, simulate_design, write


def made_up(name: str, folder: Path) -> Path:
    if name.isdecimal():
        return write(folder, simulate_design(0, 30, stimuli=int(name), trials=30)[0])
    conditions, rng = ("baseline", "top1", "top10", "raps"), np.random.default_rng(0)
    each = {"paper": 150, "pilot": 8}[name]
    answers = simulate_design(0, each, conditions, PAPER, stimuli=10, trials=2)[0]
    answers["path_length"] = (1 - answers["correct"]) * (1 + rng.poisson(4, len(answers)))
    answers["set_size"] = 1 + answers["stimulus"].str[1:].astype(int) % 12
    answers["found_by"] = rng.choice(["dropdown", "keyword", "bottom_up"], len(answers))
    first = answers["chosen_label"].where(rng.random(len(answers)) < 0.7, 0)
    answers["first_label"] = first.where(answers["condition"] == "top1")
    is_right = (first == answers["true_label"]).astype(int)
    answers["first_correct"] = is_right.where(answers["first_label"].notna())
    amounts = rng.integers(0, 17, (2, 4 * each)) / 4
    people = people_of(answers, bonus=amounts[0], willingness_to_pay=amounts[1])
    return write(folder, answers, people)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("exports", nargs="*", default=["paper", "pilot", "1000", "10000"])
    parser.add_argument("--checkout", type=Path, default=Path())
    parser.add_argument("--quick", action="store_true")
    options = parser.parse_args()
    environment = os.environ | {"PYTHONPATH": str(options.checkout.resolve())}
    for name in options.exports:
        with tempfile.TemporaryDirectory() as folder:
            export = Path(name).resolve() if "/" in name else made_up(name, Path(folder, "export"))
            command = [sys.executable, "manage.py", "analyze", export, "--out", f"{folder}/results"]
            cpu, start = sum(os.times()[2:4]), time.monotonic()
            command += ["--quick"] * options.quick
            subprocess.run(command, check=True, cwd=options.checkout, env=environment)
        print(
            f"{name}: {sum(os.times()[2:4]) - cpu:.1f} s of CPU, {time.monotonic() - start:.1f} s"
        )
