"""Effective samples for each second of CPU time of the accuracy model, beside Bambi's.

    python -m benchmarks.analysis_speed EXPORT PATH/TO/python-with-bambi

Take Bambi from conda-forge, which gives it a BLAS, with an ArviZ below 1. Put its bin folder on
PATH for the compiler.
Both run four chains, and both times include compiling. The effective sample is the smallest bulk
one among the cells' accuracies.
"""

import subprocess
import sys
import time
from pathlib import Path

from study_analysis.labeling import export, fitting
from study_analysis.reading.description import read_description

if __name__ == "__main__":
    folder, peer = Path(sys.argv[1]), sys.argv[2]
    answers = export.read_export(folder, read_description(folder), None).answers
    start = time.process_time()
    table = fitting.fit(answers, "accuracy", fitting.MAIN, 0).table
    ours = table.loc[table["reference"].isna(), "ess"].min(), time.process_time() - start
    command = [peer, Path(__file__).with_name("bambi_peer.py"), folder / "responses.csv"]
    said = subprocess.run(command, stdout=subprocess.PIPE, check=True, text=True).stdout
    theirs = tuple(map(float, said.split()[-2:]))
    for name, (ess, seconds) in {"Ours": ours, "Bambi": theirs}.items():
        print(f"{name}: {ess:,.0f} effective samples in {seconds:.1f} s of CPU")
    print(f"Ratio: {ours[0] / ours[1] / (theirs[0] / theirs[1]):.1f}")
