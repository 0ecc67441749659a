"""Refuse, from its header alone, a file that a build could not hold in memory."""

import math
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from tokenize import TokenError

from numpy.lib import format as npy
from PIL import Image

from labeling_study.errors import StudyError
from labeling_study.labeling.researcher_pages.new_study.outline import Outline, outline_table
from labeling_study.labeling.researcher_pages.new_study.zips import open_zip
from spreadsheets import MAX_BYTES
from stimuli_pipeline.datasets.decoding import FORMATS

MAX_PIXELS, MAX_ROWS, MAX_CELLS = 52_000_000, 1_000_000, 60_000_000
MAX_WORKBOOK_BYTES = 50 * 2**20
# Pillow opens the other two with their decoders, which are never to run in the server's process.
_READ_IN_PYTHON = [name for name in FORMATS if name not in ("WEBP", "AVIF")]
_NOT_AN_ARRAY = (ValueError, TypeError, LookupError, SyntaxError, TokenError, RecursionError)


def check_picture(path: Path) -> None:
    try:
        with Image.open(path, formats=_READ_IN_PYTHON) as picture:
            pixels = float(picture.width * picture.height)
    except Image.DecompressionBombError:
        pixels = math.inf
    # The build names all the damaged pictures at once.
    except Exception:
        return
    if pixels > MAX_PIXELS:
        raise StudyError(
            f"{path} is over the limit of {MAX_PIXELS // 10**6} megapixels. Shrink the pictures, "
            "and upload them again."
        )


def checked_outline(path: Path) -> Outline:
    if path.suffix.lower() == ".xlsx":
        # A workbook is a zip, and even its first rows need all of its texts in memory.
        with open_zip(path, MAX_WORKBOOK_BYTES):
            pass
    outline = outline_table(path)
    _check_shape(path, outline["rows"], len(outline["headings"]))
    return outline


def _check_shape(path: Path, rows: int, columns: int) -> None:
    if rows > MAX_ROWS or rows * columns > MAX_CELLS:
        raise StudyError(
            f"{path} has about {rows:,} rows of {columns:,} columns. The limits are {MAX_ROWS:,} "
            f"rows, and {MAX_CELLS:,} cells in all. Upload fewer items."
        )


def check_arrays(path: Path) -> None:
    """Check each array of an .npz, which is a zip. The build says what else is wrong with one."""
    with open_zip(path, 2 * MAX_BYTES) as archive:
        for member in archive.infolist():
            with archive.open(member) as file, suppress(*_NOT_AN_ARRAY):
                is_first_version = npy.read_magic(start := BytesIO(file.read(2**14))) == (1, 0)
                read = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
                rows, *others = read(start)[0]
                _check_shape(path, rows, math.prod(others))
