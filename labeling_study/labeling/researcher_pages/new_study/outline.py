"""Look over a table before its columns have been named, and guess what each holds."""

import re
from pathlib import Path
from typing import TypedDict

from spreadsheets import SheetError, number, plain_heading
from stimuli_pipeline.datasets.tables.table import HEADINGS, LIKELY_HEADINGS, Table

ROWS_SHOWN, COLUMNS_SHOWN, CHARACTERS_SHOWN = 3, 30, 160
MAX_COLUMNS, ROWS_SAMPLED = 26_000, 100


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
    """Read only the start of a file, so that a web server can afford to."""
    table = Table(path, {}, "id", glance=True)
    if not 2 <= len(table.headings) <= MAX_COLUMNS:
        raise SheetError(f"{path} is no table. It needs a header of 2 to {MAX_COLUMNS:,} columns.")
    if not table.lines:
        raise SheetError(f"{path} has no rows that can be read under its header.")
    columns = [table.texts(place, slice(ROWS_SAMPLED)) for place in range(len(table.headings))]
    numbers = dict(zip(table.headings, map(_fractions, columns), strict=True))
    others = {plain_heading(heading): heading for heading in numbers if not numbers[heading]}
    roles = {}
    for role, usual in HEADINGS.items():
        names = map(plain_heading, f"{usual} {LIKELY_HEADINGS.get(role, '')}".split())
        if heading := next((others[name] for name in names if name in others), None):
            roles[role] = heading
    rows = zip(*(cells[:ROWS_SHOWN] for cells in columns[:COLUMNS_SHOWN]), strict=True)
    return Outline(
        headings=table.headings,
        rows=len(table.lines)
        if table.share == 1
        else round(int(len(table.lines) / table.share), -1),
        is_counted=table.share == 1,
        first_rows=[[cell[:CHARACTERS_SHOWN] for cell in row] for row in rows],
        roles=roles,
        scores=[heading for heading in numbers if numbers[heading]],
        are_shares=all(0 <= value <= 1 for values in numbers.values() for value in values),
    )


def _fractions(cells: list[str]) -> list[float]:
    """Return the fractions in a column, where a cell may hold a list such as "[0.1, 0.9]"."""
    fraction = re.compile(r"-?\d*[.,]\d+(?:e-?\d+)?")
    parts = (re.findall(r"[-\w.]+", c) if c[:1] in "[{" else [c.removesuffix("%")] for c in cells)
    values = [number(part) for some in parts for part in some if fraction.fullmatch(part)]
    return [value for value in values if value % 1]
