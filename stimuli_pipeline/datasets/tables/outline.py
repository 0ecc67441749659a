"""Look over a table before its columns have been named, and guess what each holds."""

from contextlib import nullcontext, suppress
from itertools import chain
from pathlib import Path
from typing import TypedDict

from spreadsheets import MAX_BYTES, SheetError, number, plain_heading, text_lines
from stimuli_pipeline.datasets.tables.table import HEADINGS, LIKELY_HEADINGS, open_unnamed

# Only a file's start is read, so that a web server can afford to.
BYTES_READ, LINES_READ, ROWS_SAMPLED = 4 * 2**20, 5000, 100
ROWS_SHOWN, COLUMNS_SHOWN, CHARACTERS_SHOWN = 3, 30, 160
MAX_COLUMNS = 26_000


class Outline(TypedDict):
    """A table at a glance. `roles` has the likeliest heading for each role that --columns takes.

    `scores` are the headings over fractions. They `are_shares` if all lie from 0 to 1. The
    number of `rows` is an estimate, unless the table `is_counted` to its end.
    """

    headings: list[str]
    rows: int
    is_counted: bool
    first_rows: list[list[str]]
    roles: dict[str, str]
    scores: list[str]
    are_shares: bool


def outline_table(path: Path) -> Outline:
    if (size := path.stat().st_size) > MAX_BYTES:
        raise SheetError(f"{path} is over the limit of {MAX_BYTES // 2**20} MB.")
    with path.open("rb") as file:
        lines = file.read(BYTES_READ).splitlines(keepends=True)
    start = b"".join(lines[: -1 if size > BYTES_READ else None][:LINES_READ])
    sheet = open_unnamed(path, text_lines(str(path), start))
    if len(sheet.headings) > MAX_COLUMNS:
        raise SheetError(f"{path} is over the limit of {MAX_COLUMNS:,} columns.")
    # Named as pandas names a column that has no heading.
    headings = [heading or f"Unnamed: {place}" for place, heading in enumerate(sheet.headings)]
    sample, rows, is_whole = [], 0, len(start) == size
    # The start of a file may end inside a cell.
    with nullcontext() if is_whole else suppress(SheetError):
        for rows, (_, cells) in enumerate(sheet.rows(*range(len(headings))), start=1):
            sample += [cells] * (rows <= ROWS_SAMPLED)
    if not sample:
        raise SheetError(f"{path} has no rows that can be read under its header.")
    columns = zip(headings, map(_numbers, zip(*sample, strict=True)), strict=True)
    scores = {heading: values for heading, values in columns if any(n % 1 for n in values)}
    return Outline(
        headings=headings,
        rows=rows if is_whole else round(rows * size // len(start), -1),
        is_counted=is_whole,
        first_rows=[
            [cell[:CHARACTERS_SHOWN] for cell in row[:COLUMNS_SHOWN]] for row in sample[:ROWS_SHOWN]
        ],
        roles=_roles([heading for heading in headings if heading not in scores]),
        scores=list(scores),
        are_shares=all(0 <= value <= 1 for value in chain(*scores.values())),
    )


def _roles(headings: list[str]) -> dict[str, str]:
    found, roles = {plain_heading(heading): heading for heading in headings}, {}
    for role, usual in HEADINGS.items():
        names = map(plain_heading, (*usual, *LIKELY_HEADINGS.get(role, ())))
        if heading := next((found[name] for name in names if name in found), None):
            roles[role] = heading
    return roles


def _numbers(cells: tuple[str, ...]) -> list[float]:
    """Return the numbers in a column, where a cell may hold a list such as "[0.1, 0.9]"."""
    numbers: list[float] = []
    for cell in cells:
        with suppress(ValueError):
            parts = cell[1:-1].replace(",", " ").split() if cell.startswith("[") else [cell]
            numbers += [number(part.removesuffix("%")) for part in parts if part.lower() != "nan"]
    return numbers
