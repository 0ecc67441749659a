"""The labels of ImageNet's validation photos, from the official devkit or from Kaggle's file."""

import io
import re
import tarfile
from pathlib import Path

from spreadsheets import MAX_BYTES, Sheet
from stimuli_pipeline.errors import PipelineError
from user_errors import phrase

KAGGLE_FILE, DEVKIT = "LOC_val_solution.csv", "ILSVRC2012_devkit_t12"
SOURCES = (KAGGLE_FILE, DEVKIT, f"{DEVKIT}.tar.gz")
DEVKIT_FILES = ("data/meta.mat", "data/ILSVRC2012_validation_ground_truth.txt")
# Kaggle's file lies four levels above ILSVRC/Data/CLS-LOC/val.
LEVELS_ABOVE = 4
KAGGLE_FOLDERS = ("ILSVRC/Data/CLS-LOC/", "Data/CLS-LOC/", "CLS-LOC/")


def validation_folder(folder: Path) -> str:
    """Return the path of val/ inside a folder that is laid out as ImageNet is, if it is."""
    places = [*KAGGLE_FOLDERS, *([""] if (folder / "train").is_dir() else [])]
    return next((f"{place}val/" for place in places if (folder / place / "val").is_dir()), "")


def photo_number(name: str) -> int | None:
    match = re.search(r"(?:^|/)ILSVRC2012_val_(\d{8})(?:\.\w+)?$", name, re.IGNORECASE)
    return int(match[1]) if match else None


def is_source(path: Path) -> bool:
    return path.is_dir() or path.name.casefold().endswith((KAGGLE_FILE.casefold(), ".tar.gz"))


def find_source(folder: Path) -> Path:
    folder = folder / validation_folder(folder)
    for place in (folder, *folder.absolute().parents[:LEVELS_ABOVE]):
        for name in SOURCES:
            if (place / name).exists():
                return place / name
    raise PipelineError(
        f"{folder} holds ImageNet's validation photos, but not their labels. Put one of "
        f"{', '.join(SOURCES)} in it or beside it.",
        phrase("Or name it with {--labels}."),
    )


def synsets_by_number(source: Path) -> dict[int | None, str]:
    if source.suffix.lower() == ".csv":
        sheet = Sheet.from_file(source, {"imageid": (), "predictionstring": ()})
        rows = sheet.rows("imageid", "predictionstring")
        return {photo_number(image): boxes.partition(" ")[0] for _, (image, boxes) in rows}
    try:
        from scipy.io.matlab import MatReadError, loadmat
    except ImportError:
        raise PipelineError(
            "ImageNet's devkit is read with SciPy. Run: pip install scipy"
        ) from None
    try:
        meta, truth = _devkit_files(source)
        entries = loadmat(io.BytesIO(meta), squeeze_me=True)["synsets"]
        # The devkit numbers the classes in an order of its own.
        synsets = {int(entry["ILSVRC2012_ID"]): str(entry["WNID"]) for entry in entries}
        return {number: synsets[int(line)] for number, line in enumerate(truth.split(), start=1)}
    except (OSError, EOFError, KeyError, ValueError, tarfile.TarError, MatReadError):
        raise PipelineError(
            f"{source} is not a whole ImageNet devkit, which has {' and '.join(DEVKIT_FILES)}. "
            "Download it again."
        ) from None


def _devkit_files(source: Path) -> list[bytes]:
    if source.is_dir():
        return [(source / name).read_bytes() for name in DEVKIT_FILES]
    with tarfile.open(source) as archive:
        files = (archive.extractfile(f"{DEVKIT}/{name}") for name in DEVKIT_FILES)
        return [file.read(MAX_BYTES) for file in files if file]
