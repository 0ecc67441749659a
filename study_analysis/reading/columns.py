"""Read one of an export's CSV files, and refuse an invalid value with its line number."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from spreadsheets import Sheet, number
from study_analysis.errors import AnalysisError

MAX_ROWS = 1_000_000
_TRUTH_VALUES = {"true": "1", "false": "0", "yes": "1", "no": "0"}
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null"}


@dataclass(frozen=True)
class Field:
    """How to read a column. `parse` raises `ValueError` unless the cell is as `expected`."""

    expected: str
    parse: Callable[[str], object]
    is_required: bool = True
    may_be_empty: bool = False
    is_text: bool = False

    @property
    def optional(self) -> "Field":
        """This field, for a column that may be absent or wholly empty."""
        return replace(self, is_required=False)

    @property
    def nullable(self) -> "Field":
        """This field, for an optional column in which any cell may be empty."""
        return replace(self, is_required=False, may_be_empty=True)


def _unguarded(cell: str) -> str:
    """Remove the apostrophes that keep a spreadsheet from taking text for a formula or a date."""
    return re.sub(r"""^'|(?<=[;\t\n])'(?=[ "]*[=+\-@])""", "", cell)


TEXT = Field("text", _unguarded, is_text=True)
NAME = Field("a name", lambda cell: _unguarded(cell).lower(), is_text=True)
PSEUDONYM = Field("a name", lambda cell: _unguarded(cell).upper(), is_text=True)


def one_of(*names: str) -> Field:
    """Return a field that holds one of some names, in any letter case."""
    known = {name.lower(): name for name in names} | {name: name for name in names}

    def parse(cell: str) -> str:
        if (name := known.get(text := _unguarded(cell), known.get(text.lower()))) is None:
            raise ValueError
        return name

    # A name such as "NA" is then no missing value.
    return Field(" or ".join(names), parse, is_text=any(name.lower() in _MISSING for name in names))


def decimal(minimum: float, maximum: float) -> Field:
    def parse(cell: str) -> float:
        if not minimum <= (value := number(cell.strip("$£€¥ \xa0"))) <= maximum:
            raise ValueError
        return value

    return Field(f"a number from {minimum:g} to {maximum:g}", parse)


def integer(minimum: int, maximum: int) -> Field:
    def parse(cell: str) -> int:
        # No whole number is written with three decimals, so these are thousands separators.
        if maximum > 999 and re.fullmatch(r"[1-9]\d{0,2}([,.' \xa0\u202f]\d{3})+", cell):
            cell = re.sub(r"\D", "", cell)
        if not ((value := number(cell)).is_integer() and minimum <= value <= maximum):
            raise ValueError
        return int(value)

    return Field(f"a whole number from {minimum} to {maximum:,}", parse)


BOOLEAN = Field("0 or 1", lambda cell: integer(0, 1).parse(_TRUTH_VALUES.get(cell.lower(), cell)))


def open_sheet(path: Path, fields: Mapping[str, Field]) -> Sheet:
    return Sheet.from_file(path, {name: () for name, field in fields.items() if field.is_required})


def read_table(path: Path, fields: Mapping[str, Field]) -> pd.DataFrame:
    """Return the table, indexed by line number. Empty optional columns are left out."""
    sheet = open_sheet(path, fields)
    present = [name for name in fields if sheet.column(name) is not None]
    rows = dict(islice(sheet.rows(*present), MAX_ROWS + 1))
    if len(rows) > MAX_ROWS:
        raise AnalysisError(f"{path} is over the limit of {MAX_ROWS:,} rows.")
    table = pd.DataFrame(index=pd.Index(lines := list(rows), dtype=int))
    table.attrs["path"] = str(path)
    for place, name in enumerate(present):
        values = _parse_column(
            path, name, fields[name], lines, [row[place] for row in rows.values()]
        )
        if values is not None:
            table[name] = values
    return table


def _parse_column(
    path: Path, name: str, field: Field, lines: list[int], cells: list[str]
) -> list[Any] | None:
    missing = {""} if field.is_text else _MISSING
    # R writes NA in every empty cell. In a column that still has empty cells, someone typed it.
    if field.may_be_empty and not field.is_required and "" not in cells and cells.count("NA") > 1:
        cells = ["" if cell == "NA" else cell for cell in cells]
    if not field.is_required and all(cell.lower() in missing for cell in cells):
        return None
    parse = cache(field.parse)
    values: list[Any] = []
    for line, cell in zip(lines, cells, strict=True):
        is_empty = cell.lower() in missing
        try:
            if is_empty and not field.may_be_empty:
                raise ValueError
            values.append(None if is_empty else parse(cell))
        except ValueError:
            found = f'"{cell[:40]}"' if cell else "empty"
            raise AnalysisError(
                f"{path}, line {line}: {name} is {found}. It must be {field.expected}."
            ) from None
    return values


def parse_cells(table: pd.DataFrame, name: str, field: Field) -> "pd.Series[Any]":
    """Return some rows' values in a column of text, whose meaning depends on the row."""
    cells = _parse_column(table.attrs["path"], name, field, list(table.index), list(table[name]))
    return pd.Series(cells, table.index)


def refuse_rows(table: pd.DataFrame, is_wrong: "pd.Series[bool]", problem: str) -> None:
    """Refuse the first wrong row. `problem` may name its cells, in braces."""
    if is_wrong.any():
        line = is_wrong.index[int(is_wrong.argmax())]
        cells = {name: table.at[line, name] for name in table.columns}
        raise AnalysisError(f"{table.attrs['path']}, line {line}: {problem.format(**cells)}")


def refuse_repeats(table: pd.DataFrame, key: Sequence[str]) -> None:
    lines = table.index.to_series()
    first = lines.groupby([table[name] for name in key], dropna=False).transform("first")
    what = ", ".join(f"{name} {{{name}}}" for name in key)
    problem = f"{what} is on line {{first}} already. Remove one of the two."
    refuse_rows(table.assign(first=first), first != lines, problem)
