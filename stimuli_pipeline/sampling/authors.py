"""The stimuli and label pictures that the paper's authors chose, from the files they published."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from spreadsheets import Sheet, number
from stimuli_pipeline.bundle import CELLS, CLEAN, StoredSettings, Stratum
from stimuli_pipeline.datasets import Photo
from stimuli_pipeline.errors import PipelineError

STRATUM_COLUMNS = ("corruption", "severity", "difficulty", "size")
FIGURE_COLUMNS = ("entropy", "top1_acc", "top10_acc", "raps_coverage", "set_size")


class AuthorsStimulus(NamedTuple):
    """One of the authors' stimuli, by its `photo`'s name, with their `FIGURE_COLUMNS`."""

    photo: str
    stratum: Stratum
    figures: list[float]


def read_authors_stimuli(
    path: Path, photos: Sequence[Photo], settings: StoredSettings
) -> list[AuthorsStimulus]:
    quotas, stimuli = settings.quotas(), []
    for line, photo, _, cells in _rows(path, photos, (*STRATUM_COLUMNS, *FIGURE_COLUMNS)):
        corruption, severity, *cell = (text.lower().replace(" ", "_") for text in cells[:4])
        try:
            figures = [number(text) for text in (severity, *cells[4:])]
            stratum = Stratum(corruption, *CELLS[CELLS.index(tuple(cell))])
        except ValueError:
            raise PipelineError(f"{path}, line {line}, is not as the authors wrote it.") from None
        if corruption != CLEAN and figures[0] != settings.severity:
            raise PipelineError(f"{path}, line {line}, needs stimuli.severity = {severity}.")
        stimuli.append(AuthorsStimulus(photo.name, stratum, figures[1:]))
    if len({stimulus.photo for stimulus in stimuli}) < len(stimuli):
        raise PipelineError(f"{path} has a file_index twice. Each stimulus needs its own photo.")
    counts = Counter(stimulus.stratum for stimulus in stimuli)
    for stratum in {**counts, **quotas}:
        if counts[stratum] != (quota := quotas.get(stratum, 0)):
            raise PipelineError(
                f"{path} has {counts[stratum]} stimuli that are {stratum}, and the design has "
                f"{quota}. Match it with corruptions, clean and corrupted under [stimuli]."
            )
    return stimuli


def read_representatives(path: Path, photos: Sequence[Photo]) -> list[tuple[str, int]]:
    """Return the name of each photo that serves as a label's picture, and that label."""
    # The published file shows class 185 by a photo that ImageNet has under 187.
    return [(photo.name, label) for _, photo, label, _ in _rows(path, photos, (), strays=1)]


def _rows(
    path: Path, photos: Sequence[Photo], more: tuple[str, ...], strays: int = 0
) -> list[tuple[int, Photo, int, list[str]]]:
    """Read an authors' file. Its `file_index` counts photos by synset, and then by file name."""
    ordered = sorted(photos, key=lambda photo: (photo.label, photo.path.name))
    columns, labels = ("file_index", "class_id", *more), {photo.label for photo in photos}
    sheet, rows = Sheet.from_bytes(str(path), path, dict.fromkeys(columns, ())), []
    for line, (index, label, *cells) in sheet.rows(*columns):
        if not (index.isdecimal() and label.isdecimal()):
            raise PipelineError(f"{path}, line {line}: file_index and class_id must be whole.")
        exists = int(index) < len(ordered) and int(label) in labels
        if not exists or (strays := strays - (ordered[int(index)].label != int(label))) < 0:
            raise PipelineError(
                f"{path}, line {line}: photo {index} is not of class {label} among these "
                f"{len(ordered):,}. Give --images all 50,000 of ImageNet's validation photos."
            )
        rows.append((line, ordered[int(index)], int(label), cells))
    return rows
