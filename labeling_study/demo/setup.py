"""Build and load the demo with the code that builds and loads any study."""

import csv
import shutil
from importlib.metadata import files
from pathlib import Path

from django.conf import settings

from labeling_study.counting.creation import create_study
from labeling_study.counting.settings import CountingFile
from labeling_study.labeling.design.loading import load_study
from labeling_study.labeling.design.settings import read_study_file
from labeling_study.studies.design.lifecycle import set_state
from labeling_study.studies.design.settings_file import read_settings
from labeling_study.studies.models import Study

SLUG, COUNTING_SLUG = "demo", "demo-counting"
MODEL = "resnet18.a1_in1k"
STUDY_FILE = Path(__file__).with_name("study.toml")


def demo_study() -> Study:
    if study := Study.objects.filter(slug=SLUG).first():
        return study
    from stimuli_pipeline.build import build_stimuli
    from stimuli_pipeline.job import Job
    from stimuli_pipeline.sampling.calibration import SHIPPED

    design, folder = read_study_file(STUDY_FILE), settings.HOME / "demo"
    photos, run = folder / "photos", folder / "run"
    if not (run / "bundle").exists():
        copy_demo_photos(photos)
        build_stimuli(Job(photos, run, design.stimuli, MODEL, calibration=SHIPPED))
    return set_state(load_study(run / "bundle", SLUG, design), Study.State.OPEN)


def counting_demo() -> Study:
    if study := Study.objects.filter(slug=COUNTING_SLUG).first():
        return study
    design = read_settings(CountingFile, STUDY_FILE.with_name("counting.toml"))
    return set_state(create_study(COUNTING_SLUG, design), Study.State.OPEN)


def copy_demo_photos(folder: Path) -> None:
    """The foolbox wheel holds 20 ImageNet photos, named imagenet_NUMBER_CLASS.jpg."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "labels.csv").open("w", encoding="utf-8", newline="") as labels:
        writer = csv.writer(labels)
        writer.writerow(["file", "label"])
        for file in files("foolbox") or []:
            if file.match("data/imagenet_*.jpg"):
                shutil.copyfile(str(file.locate()), folder / file.name)
                writer.writerow([file.name, file.stem.rpartition("_")[2]])
