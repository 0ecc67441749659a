"""1,000 labeling dialogues by 50 simulated people at once, with the server killed on the way.

python -m benchmarks.dialogues BUNDLE

The bundle needs 20 stimuli or more, drawn at random. Every round is then played again from the
export, and both bounds are checked after every update.
"""

import os
import sys
import tempfile
from pathlib import Path
from statistics import fmean

import django

PEOPLE, TRIALS = 50, 20
POLICY = {"harm": 0.02, "complementarity": 0.05}


def measure(bundle: Path, folder: Path) -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "labeling_study.settings"
    os.environ["LABELING_STUDY_HOME"] = str(folder / "data")
    django.setup()
    from labeling_study.hosting.data_folder import prepare_data_folder
    from labeling_study.labeling.design.loading import load_study
    from labeling_study.labeling.design.settings import StudyFile
    from multi_round import max_open_at_once
    from tests.host import Host, read_csv
    from tests.labeling_study.crowd import replay_labeling, run_crowd

    prepare_data_folder()
    talk = {"name": "talk", "display": "dialogue", **POLICY}
    design = {"trials": {"count": TRIALS, "practice": 0}, "conditions": [talk]}
    study, host = load_study(bundle, "crowd", StudyFile.model_validate(design)), Host(folder)
    try:
        run_crowd(study, host, PEOPLE, PEOPLE * TRIALS, folder / "export")
    finally:
        host.kill()
    calibrator = replay_labeling(folder / "export", "talk", **POLICY)
    most = max_open_at_once([entry["began_after"] for entry in calibrator.log])
    print(f"{len(calibrator.log)} dialogues replay exactly. Up to {most} were open at once.")
    sizes = [int(row["set_size"]) for row in read_csv(folder / "export" / "dialogues.csv")]
    print(f"The last set has {fmean(sizes):.1f} labels on average, and {max(sizes)} at most.")
    for kind, rate, bound in zip(
        POLICY, calibrator.error_rates(), calibrator.bounds(), strict=True
    ):
        print(f"{kind}: rate {rate:.3f}, target {POLICY[kind]}, bound {bound:.3f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        measure(Path(sys.argv[1]), Path(scratch))
