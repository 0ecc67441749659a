"""Logits that a researcher saved, in place of a model."""

import hashlib
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from spreadsheets import Sheet, number
from stimuli_pipeline.bundle import ModelIdentity
from stimuli_pipeline.datasets.classes import Classes
from stimuli_pipeline.datasets.labels_file import FILE_HEADINGS, FileNames
from stimuli_pipeline.datasets.photos import CheckedPhoto, read_photo
from stimuli_pipeline.errors import PipelineError, bullets
from stimuli_pipeline.scoring.scorer import Logits, Picture, Png

NOT_CLASSES = {"", "label", "group"}
LEAST_PROBABILITY = 1e-30


@dataclass(frozen=True)
class LogitsFile:
    """`values` is (files, classes). Only a CSV file has `headings`, which name the classes."""

    path: Path
    files: list[str]
    values: Logits
    headings: list[str] | None

    def own_class_names(self) -> list[str] | None:
        """The headings, unless they are ImageNet's classes."""
        if self.headings is None:
            return None
        imagenet = Classes()
        is_imagenet = set(map(imagenet.label_of, self.headings)) == set(range(len(imagenet)))
        return None if is_imagenet else self.headings

    def by_photo(self, photos: Sequence[CheckedPhoto], classes: Classes) -> dict[Path, Logits]:
        values, names = self._in_order_of(classes), FileNames(photo.name for photo in photos)
        rows: dict[str, int] = {}
        for row, file in enumerate(self.files):
            for name in (matches := names.matches(file)):
                if len(matches) > 1:
                    raise PipelineError(
                        f'In {self.path}, "{file}" could be {" or ".join(matches)}.'
                    )
                if not np.array_equal(values[rows.setdefault(name, row)], values[row]):
                    raise PipelineError(f'{self.path} has two different rows for "{file}".')
        if missing := [photo.name for photo in photos if photo.name not in rows]:
            raise PipelineError(
                f"{self.path} has no row for these photos. Name each by its path inside the "
                f"photos' folder:\n{bullets(missing)}"
            )
        return {photo.path: values[rows[photo.name]] for photo in photos}

    def _in_order_of(self, classes: Classes) -> Logits:
        if self.values.shape[1] != len(classes):
            raise PipelineError(
                f"{self.path} has {self.values.shape[1]:,} columns of logits, and there are "
                f"{len(classes):,} classes. List classes of your own with --classes."
            )
        if self.headings is None:
            return self.values
        columns = {classes.label_of(heading): i for i, heading in enumerate(self.headings)}
        if lacking := [leaf.name for leaf in classes.tree.leaves if leaf.label not in columns]:
            raise PipelineError(f'{self.path} has no column headed "{lacking[0]}".')
        return self.values[:, [columns[label] for label in range(len(classes))]]


def read_logits_file(path: Path) -> LogitsFile:
    files, values, headings = _npz(path) if path.suffix.lower() == ".npz" else _csv(path)
    if values.ndim != 2 or len(values) != len(files) or not values.size:
        raise PipelineError(f"{path} must hold one row of logits for each file that it names.")
    if len(faulty := np.flatnonzero(~np.isfinite(values).all(axis=1))):
        raise PipelineError(
            f'In {path}, the row of "{files[faulty[0]]}" is not all finite numbers.'
        )
    # Taken for logits, probabilities would give nearly even scores, and no error.
    if (values >= 0).all() and np.allclose(values.sum(axis=1), 1, atol=0.05):
        values = np.log(np.maximum(values, LEAST_PROBABILITY))
    return LogitsFile(path, files, values, headings)


def _npz(path: Path) -> tuple[list[str], Logits, None]:
    try:
        with np.load(path) as file:
            return file["files"].astype(str).tolist(), file["logits"].astype(np.float32), None
    except (OSError, KeyError, ValueError, TypeError, EOFError, zipfile.BadZipFile):
        raise PipelineError(
            f"{path} can't be read. Write it with numpy.savez(path, files=[names as text], "
            "logits=array)."
        ) from None


def _csv(path: Path) -> tuple[list[str], Logits, list[str]]:
    sheet = Sheet.from_file(path, {"file": FILE_HEADINGS})
    columns = [
        place
        for place, heading in enumerate(sheet.headings)
        if place != sheet.column("file") and heading.casefold() not in NOT_CLASSES
    ]
    files, rows = [], []
    for line, (file, *cells) in sheet.rows("file", *columns):
        row = np.empty(len(cells), dtype=np.float32)
        for place, cell in enumerate(cells):
            try:
                row[place] = number(cell)
            except ValueError:
                heading = sheet.headings[columns[place]]
                raise PipelineError(
                    f'{path}, line {line}: "{cell}" under "{heading}" is not a number. Every '
                    "column but file, label and group must hold one class's logits."
                ) from None
        files.append(file)
        rows.append(row)
    return files, np.array(rows), [sheet.headings[place] for place in columns]


class SavedScorer:
    """Answers as `Scorer` says, for photos under no shift but that of their folder."""

    def __init__(self, rows: Mapping[Path, Logits], classes: Classes) -> None:
        self._rows = rows
        digests = sorted(hashlib.sha256(row.tobytes()).digest() for row in rows.values())
        self.identity = ModelIdentity(
            model="saved logits",
            weights=hashlib.sha256(b"".join(digests)).hexdigest(),
            preprocessing="unknown",
            classes=classes.checksum,
        )
        self.provenance: dict[str, Any] = {}

    def score(self, photos: Sequence[CheckedPhoto], corruptions: Sequence[str], title: str) -> None:
        """Every photo has its row already."""

    def logits(self, photos: Sequence[CheckedPhoto], corruption: str) -> Logits:
        return np.stack([self._rows[photo.path] for photo in photos])

    def stored(self, pictures: Sequence[Picture]) -> Iterator[tuple[Png, Logits]]:
        paths = [picture.photo.path for picture in pictures]
        with ThreadPoolExecutor(4) as pool:
            yield from pool.map(lambda path: (Png.of(read_photo(path)), self._rows[path]), paths)
