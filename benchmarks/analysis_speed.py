"""Effective samples a second of the accuracy model, beside Bambi's, and the time of all `analyze`.

    python -m benchmarks.analysis_speed EXPORT PATH/TO/python-with-bambi

Bambi 0.17 needs matplotlib<3.11. Both run four chains, and both times include compiling. The
effective sample is the smallest bulk one among the cells' accuracies.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from study_analysis.labeling import export, fitting, models
from study_analysis.reading.description import read_description

if __name__ == "__main__":
    folder, peer = Path(sys.argv[1]), sys.argv[2]
    answers = export.read_export(folder, read_description(folder), None).answers
    start = time.perf_counter()
    table = fitting.fit("Accuracy", models.accuracy, answers, 0).table
    ours = table.loc[table["reference"].isna(), "ess"].min(), time.perf_counter() - start
    command = [peer, Path(__file__).with_name("bambi_peer.py"), folder / "responses.csv"]
    said = subprocess.run(command, stdout=subprocess.PIPE, check=True, text=True).stdout
    theirs = tuple(map(float, said.split()[-2:]))
    for name, (ess, seconds) in {"Ours": ours, "Bambi": theirs}.items():
        print(f"{name}: {ess:,.0f} effective samples in {seconds:.1f} s")
    print(f"Ratio: {ours[0] / ours[1] / (theirs[0] / theirs[1]):.1f}")
    with tempfile.TemporaryDirectory() as out:
        start = time.perf_counter()
        subprocess.run([sys.executable, "manage.py", "analyze", folder, "--out", out], check=True)
        print(f"The whole command: {time.perf_counter() - start:.0f} s")
