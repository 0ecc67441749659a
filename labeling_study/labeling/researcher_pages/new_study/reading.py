"""Check an uploaded file, and say what it holds. Nothing in it is ever run or unpickled.

Only a file's start is read, so that a web server can afford it. That also tells whether the file
is too large for a build's memory.
"""

import math
import re
from collections import Counter, defaultdict
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from tokenize import TokenError
from typing import Any

from numpy.lib import format as npy
from PIL import Image

from labeling_study.errors import StudyError
from labeling_study.labeling.researcher_pages.new_study.zips import open_zip, unpack
from spreadsheets import MAX_BYTES, SheetError, number, plain_heading
from stimuli_pipeline.bundle import unpack_bundle
from stimuli_pipeline.bundle.folder import CHECKSUMS, MANIFEST
from stimuli_pipeline.datasets.decoding import FORMATS, SUFFIXES
from stimuli_pipeline.datasets.tables.table import HEADINGS, LIKELY_HEADINGS, Table

ROWS_SHOWN, COLUMNS_SHOWN, CHARACTERS_SHOWN, ROWS_SAMPLED = 3, 30, 160, 100
MAX_PIXELS, MAX_ROWS, MAX_COLUMNS, MAX_CELLS = 52_000_000, 1_000_000, 26_000, 60_000_000
MAX_TABLES_IN_ZIP, MAX_WORKBOOK_BYTES = 10, 50 * 2**20
# Pillow opens the other two with their decoders, which are never to run in the server's process.
_READ_IN_PYTHON = [name for name in FORMATS if name not in ("WEBP", "AVIF")]
_TRUE_LABEL = re.compile(r"(true|correct|gold|actual)(label|class|category|answer|diagnosis)")
_NOT_AN_ARRAY = (ValueError, TypeError, LookupError, SyntaxError, TokenError, RecursionError)


def read_zip(path: Path, tables: tuple[str, ...]) -> dict[str, Any]:
    """Replace a zip by a folder of its name, and return what that holds.

    `tables` are the suffixes of the files to read as tables.
    """
    with open_zip(path) as archive:
        if {MANIFEST, CHECKSUMS} <= {name.rpartition("/")[2] for name in archive.namelist()}:
            unpack_bundle(path, folder := path.with_name(".bundle"))
            path.unlink()
            folder.rename(path)
            return {"bundles": {path.name: None}}
        path.unlink()
        # WebDataset keeps each picture's label in a .cls file.
        files, others = unpack(archive, (*SUFFIXES, *tables, ".npz", ".cls"), path)
    held, skipped = defaultdict[str, dict[str, Any]](Counter), list[str]()
    for file in files:
        name, suffix = file.relative_to(path.parent), file.suffix.lower()
        if suffix in SUFFIXES:
            _check_picture(file)
            held["pictures"][str(name.parent)] += 1
        elif suffix == ".npz":
            held["arrays"][str(name)] = check_arrays(file)
        elif suffix in tables and len(held["tables"]) + len(skipped) == MAX_TABLES_IN_ZIP:
            others[suffix] += 1
        elif suffix in tables:
            try:
                held["tables"][str(name)] = outline_table(file)
            except SheetError as error:
                skipped.append(str(error).replace(f"{path.parent}/", ""))
    if counts := ", ".join(f"{count:,} {suffix}" for suffix, count in others.most_common(10)):
        skipped.append(f"Files that are not read: {counts}.")
    if not any(held.values()):
        raise StudyError(f"{path} holds no picture, table or bundle.", *skipped)
    return {**held, "skipped": skipped}


def outline_table(path: Path) -> dict[str, Any]:
    """Return a table at a glance. `roles` has the likeliest heading for each role of --columns.

    `scores` are the headings over fractions. They `are_shares` if all lie from 0 to 1. The
    number of `rows` is an estimate, unless the table `is_counted` to its end.
    """
    if path.suffix.lower() == ".xlsx":
        # A workbook is a zip, and even its first rows need all of its texts in memory.
        with open_zip(path, MAX_WORKBOOK_BYTES):
            pass
    table = Table(path, {}, "id", glance=True)
    if not 2 <= len(table.headings) <= MAX_COLUMNS:
        raise SheetError(f"{path} is no table. It needs a header of 2 to {MAX_COLUMNS:,} columns.")
    if not table.lines:
        raise SheetError(f"{path} has no rows that can be read under its header.")
    count = len(table.lines) if table.share == 1 else round(int(len(table.lines) / table.share), -1)
    _check_shape(path, count, len(table.headings))
    columns = [table.texts(place, slice(ROWS_SAMPLED)) for place in range(len(table.headings))]
    numbers = dict(zip(table.headings, map(_fractions, columns), strict=True))
    others = {plain_heading(heading): heading for heading in numbers if not numbers[heading]}
    roles = {}
    for role, usual in HEADINGS.items():
        names = map(plain_heading, f"{usual} {LIKELY_HEADINGS.get(role, '')}".split())
        if heading := next((others[name] for name in names if name in others), None):
            roles[role] = heading
    for name in filter(_TRUE_LABEL.fullmatch, others):
        roles.setdefault("label", others[name])
    rows = zip(*(cells[:ROWS_SHOWN] for cells in columns[:COLUMNS_SHOWN]), strict=True)
    return {
        "headings": table.headings,
        "rows": count,
        "is_counted": table.share == 1,
        "first_rows": [[cell[:CHARACTERS_SHOWN] for cell in row] for row in rows],
        "roles": roles,
        "scores": [heading for heading in numbers if numbers[heading]],
        "are_shares": all(0 <= value <= 1 for values in numbers.values() for value in values),
    }


def _fractions(cells: list[str]) -> list[float]:
    """Return the fractions in a column, where a cell may hold a list such as "[0.1, 0.9]"."""
    fraction = re.compile(r"-?\d*[.,]\d+(?:e-?\d+)?")
    parts = (re.findall(r"[-\w.]+", c) if c[:1] in "[{" else [c.removesuffix("%")] for c in cells)
    values = [number(part) for some in parts for part in some if fraction.fullmatch(part)]
    return [value for value in values if value % 1]


def check_arrays(path: Path) -> int:
    """Check and count the arrays of an .npz, which is a zip. The build finds any other fault."""
    with open_zip(path, 2 * MAX_BYTES) as archive:
        for member in archive.infolist():
            with archive.open(member) as file, suppress(*_NOT_AN_ARRAY):
                is_first_version = npy.read_magic(start := BytesIO(file.read(2**14))) == (1, 0)
                read = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
                rows, *others = read(start)[0]
                _check_shape(path, rows, math.prod(others))
        return len(archive.infolist())


def _check_shape(path: Path, rows: int, columns: int) -> None:
    if rows > MAX_ROWS or rows * columns > MAX_CELLS:
        raise StudyError(
            f"{path} has about {rows:,} rows of {columns:,} columns. The limits are {MAX_ROWS:,} "
            f"rows, and {MAX_CELLS:,} cells in all. Upload fewer items."
        )


def _check_picture(path: Path) -> None:
    try:
        with Image.open(path, formats=_READ_IN_PYTHON) as picture:
            is_too_large = picture.width * picture.height > MAX_PIXELS
    # The build names all the damaged pictures at once.
    except Exception as error:
        is_too_large = isinstance(error, Image.DecompressionBombError)
    if is_too_large:
        raise StudyError(
            f"{path} is over the limit of {MAX_PIXELS // 10**6} megapixels. Shrink the pictures, "
            "and upload them again."
        )
