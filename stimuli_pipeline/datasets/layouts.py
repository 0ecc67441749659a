"""Tell how a folder is laid out, and list its photos accordingly."""

import os
import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from stimuli_pipeline.datasets import imagenet
from stimuli_pipeline.datasets.classes import Classes
from stimuli_pipeline.datasets.labels_file import read_labels_file
from stimuli_pipeline.errors import PipelineError, bullets

SUFFIXES = {".bmp", ".gif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"}
SPLITS_FOLDERS = ("ILSVRC/Data/CLS-LOC", "Data/CLS-LOC", "CLS-LOC")


@dataclass(frozen=True)
class Photo:
    """`name` is the path inside the dataset's folder, and `label` a class index.

    Photos with the same `group`, unless it is empty, stay on one side of the calibration split.
    """

    path: Path
    label: int
    name: str
    group: str


def open_dataset(
    folder: str | Path, classes: Classes | None = None, labels: Path | None = None
) -> list[Photo]:
    """List a folder's photos, in order of name, without opening them.

    Labels come from `labels` or the folder's `labels.csv`, or else from each photo's class folder,
    a synset id at the start of its name, or ImageNet's devkit or Kaggle's solution file nearby.
    """
    folder, classes = Path(folder), classes or Classes()
    if not folder.is_dir():
        raise PipelineError(f"There is no folder {folder}. Give the folder that holds the photos.")
    labels = labels or next((f for f in folder.iterdir() if f.name.lower() == "labels.csv"), None)
    if labels and not imagenet.is_source(labels):
        found = read_labels_file(labels, folder, _file_names(folder), classes)
    else:
        folder = _without_training_photos(folder)
        names = [name for name in _file_names(folder) if Path(name).suffix.lower() in SUFFIXES]
        found = {n: (label, "") for n, label in _implied(folder, names, classes, labels).items()}
    if not found:
        raise PipelineError(
            f"{folder} has no labelled photos. It needs photos and a labels.csv that lists them, "
            "or one folder of photos per label."
        )
    return [Photo(folder / n, label, n, group) for n, (label, group) in sorted(found.items())]


def _without_training_photos(folder: Path) -> Path:
    for splits in SPLITS_FOLDERS:
        if (folder / splits / "val").is_dir():
            return folder / splits / "val"
    if (folder / "train").is_dir() and (folder / "val").is_dir():
        return folder / "val"
    return folder


def _file_names(folder: Path) -> list[str]:
    names = []
    for parent, folders, files in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith((".", "__MACOSX"))]
        inside = Path(parent).relative_to(folder)
        names += [(inside / name).as_posix() for name in files if not name.startswith(".")]
    return sorted(names)


def _implied(
    folder: Path, names: list[str], classes: Classes, source: Path | None
) -> dict[str, int]:
    labels = {name: None if source else _label_in_path(name, classes) for name in names}
    numbered = [n for n in names if labels[n] is None and imagenet.photo_number(n)]
    if numbered:
        synsets = imagenet.synsets_by_number(source or imagenet.find_source(folder))
        for name in numbered:
            labels[name] = classes.label_of(synsets.get(imagenet.photo_number(name), ""))
    unknown = [PurePosixPath(name) for name, label in labels.items() if label is None]
    if unknown:
        places = dict.fromkeys(f"{p.parent}/" if p.parent.name else p.name for p in unknown)
        raise PipelineError(
            f"These photos in {folder} have no known label. List the photos in a labels.csv with "
            "the columns file and label, or put each in a folder named by its label. A label is "
            f"{classes.forms}.\n{bullets(list(places))}"
        )
    return {name: label for name, label in labels.items() if label is not None}


def _label_in_path(name: str, classes: Classes) -> int | None:
    path = PurePosixPath(name)
    label = classes.label_of(path.parent.name)
    for part in (path.name, path.parent.name):
        if label is None and (synset := re.search(r"(?:^|_)(n\d{8})(?!\d)", part, re.IGNORECASE)):
            label = classes.label_of(synset[1])
    return label
