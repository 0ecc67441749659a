"""The labels of ImageNet's validation photos, from the official devkit or from Kaggle's file."""

import io
import re
import tarfile
from pathlib import Path

from spreadsheets import MAX_BYTES, Sheet
from stimuli_pipeline.errors import PipelineError

KAGGLE_FILE, DEVKIT = "LOC_val_solution.csv", "ILSVRC2012_devkit_t12"
SOURCES = (KAGGLE_FILE, DEVKIT, f"{DEVKIT}.tar.gz")
DEVKIT_FILES = ("data/meta.mat", "data/ILSVRC2012_validation_ground_truth.txt")
KAGGLE_FOLDERS = ("ILSVRC/Data/CLS-LOC/", "Data/CLS-LOC/", "CLS-LOC/")


def validation_folder(folder: Path) -> str:
    """Return the path of val/ inside a folder that is laid out as ImageNet is, or else ""."""
    places = [*KAGGLE_FOLDERS, *([""] if (folder / "train").is_dir() else [])]
    return next((f"{place}val/" for place in places if (folder / place / "val").is_dir()), "")


def is_source(path: Path) -> bool:
    return path.is_dir() or path.name.casefold().endswith((KAGGLE_FILE.casefold(), ".tar.gz"))


def validation_synsets(names: list[str], folder: Path, source: Path | None) -> dict[str, str]:
    """Label ImageNet's validation photos, if they lie in one folder or a `source` is given."""
    found = (re.search(r"(?i)(?:^|/)ILSVRC2012_val_(\d{8})\.\w+$", name) for name in names)
    numbers = {match.string: match[1] for match in found if match}
    if not numbers or (not source and len({name.rpartition("/")[0] for name in numbers}) > 1):
        return {}
    # Kaggle's file lies four levels above its photos.
    places = (folder / min(numbers)).absolute().parents[:5]
    nearby = (place / name for place in places for name in SOURCES)
    if not (source := source or next(filter(Path.exists, nearby), None)):
        problem = f"{folder} holds ImageNet's validation photos, but not their labels."
        raise PipelineError(problem, f"Put one of {', '.join(SOURCES)} in it or beside it.")
    if source.suffix.lower() == ".csv":
        columns = dict.fromkeys(("imageid", "predictionstring"), ())
        rows = Sheet.from_bytes(str(source), source, columns).rows(*columns)
        synsets = {image[-8:]: boxes.partition(" ")[0] for _, (image, boxes) in rows}
    else:
        synsets = {f"{n:08}": synset for n, synset in enumerate(_devkit_synsets(source), start=1)}
    return {name: synsets.get(number, "") for name, number in numbers.items()}


def _devkit_synsets(source: Path) -> list[str]:
    try:
        from scipy.io import loadmat

        if source.is_dir():
            meta, truth = ((source / name).read_bytes() for name in DEVKIT_FILES)
        else:
            with tarfile.open(source) as archive:
                files = (archive.extractfile(f"{DEVKIT}/{name}") for name in DEVKIT_FILES)
                meta, truth = (file.read(MAX_BYTES) for file in files if file)
        # The devkit numbers the classes in an order of its own.
        entries = loadmat(io.BytesIO(meta), squeeze_me=True)["synsets"]
        synsets = {int(entry["ILSVRC2012_ID"]): str(entry["WNID"]) for entry in entries}
        return [synsets[int(line)] for line in truth.split()]
    except ImportError:
        raise PipelineError("ImageNet's devkit needs SciPy. Run: pip install scipy") from None
    # Each library reports a damaged file with errors of its own.
    except Exception:
        raise PipelineError(f"{source} is not a whole ImageNet devkit. Get it again.") from None
