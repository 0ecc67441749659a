"""Find the photos in a folder, and their labels."""

import os
import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from stimuli_pipeline.errors import PipelineError, bullets
from stimuli_pipeline.labels_file import read_labels_file
from wordnet_tree import LabelTree

SUFFIXES = {".bmp", ".gif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"}
LABEL_FORMS = "a synset id (n02099601), a class index (207) or a label's name (golden retriever)"


@dataclass(frozen=True)
class Photo:
    """`name` is the path inside the dataset's folder, and `label` a class index."""

    path: Path
    label: int
    name: str


def open_dataset(folder: str | Path) -> list[Photo]:
    """List a folder's photos, in order of name, without opening them.

    Labels come from `labels.csv` if there is one, or else from each photo's class folder or a
    synset id at the start of its file name.
    """
    folder = Path(folder)
    if not folder.is_dir():
        raise PipelineError(f"There is no folder {folder}. Give the folder that holds the photos.")
    names = _file_names(folder)
    labels_file = next((name for name in names if name.casefold() == "labels.csv"), None)
    if labels_file:
        labels = _listed_labels(folder / labels_file, names)
    else:
        labels = _implied_labels(folder, [n for n in names if Path(n).suffix.lower() in SUFFIXES])
    if not labels:
        raise PipelineError(
            f"{folder} has no labelled photos. It needs photos and a labels.csv that lists them, "
            "or one folder of photos per synset."
        )
    return [Photo(folder / name, label, name) for name, label in sorted(labels.items())]


def _file_names(folder: Path) -> list[str]:
    names = []
    for parent, folders, files in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith((".", "__MACOSX"))]
        inside = Path(parent).relative_to(folder)
        names += [(inside / name).as_posix() for name in files if not name.startswith(".")]
    return sorted(names)


def _spelling(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()


def _label_spellings() -> dict[str, int]:
    return {
        _spelling(spelling): label
        for label, leaf in enumerate(LabelTree.imagenet().leaves)
        for spelling in (leaf.synset, leaf.name, leaf.name.replace(" ", "_"), str(label))
    }


def _label_of(text: str, spellings: dict[str, int]) -> int | None:
    # Spreadsheets and scripts write the index 7 as 007 or 7.0 too.
    index = re.fullmatch(r"0*(\d+)(\.0)?", text)
    return spellings.get(index[1] if index else _spelling(text))


def _listed_labels(path: Path, names: list[str]) -> dict[str, int]:
    spellings = _label_spellings()
    files = defaultdict(list)
    for name in names:
        files[_spelling(name)].append(name)

    labels: dict[str, int] = {}
    problems = []
    for row in read_labels_file(path):
        file = PurePosixPath(row.file.replace("\\", "/")).as_posix()
        alike = files[_spelling(file)]
        matches = [file] if file in alike else alike
        label = _label_of(row.label, spellings)
        if len(matches) != 1:
            problems.append(f'line {row.line}: there is no photo "{row.file}" in {path.parent}')
        elif label is None:
            problems.append(f'line {row.line}: "{row.label}" is not an ImageNet label')
        elif labels.setdefault(matches[0], label) != label:
            problems.append(f'line {row.line}: "{row.file}" has another label on an earlier line')
    if problems:
        raise PipelineError(f"Correct {path}. A label is {LABEL_FORMS}.\n{bullets(problems)}")
    return labels


def _implied_labels(folder: Path, names: list[str]) -> dict[str, int]:
    spellings = _label_spellings()
    labels, unknown = {}, []
    for name in names:
        path = PurePosixPath(name)
        synset = re.match(r"[nN]\d{8}(?!\d)", path.name)
        label = _label_of(path.parent.name, spellings)
        if label is None and synset:
            label = _label_of(synset[0], spellings)
        if label is None:
            unknown.append(f"{path.parent}/" if path.parent.name else name)
        else:
            labels[name] = label
    if unknown:
        raise PipelineError(
            f"These photos in {folder} have no known label. List the photos in a labels.csv with "
            f"the columns file and label, or put each in a folder named by {LABEL_FORMS}.\n"
            + bullets(list(dict.fromkeys(unknown)))
        )
    return labels
