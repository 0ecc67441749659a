"""Read one of an export's tables, and refuse an invalid value with its line number."""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from spreadsheets import Sheet
from study_analysis.errors import AnalysisError

MAX_ROWS = 1_000_000
TRUTH_VALUES = {"true": "1", "false": "0", "yes": "1", "no": "0"}
MISSING = {"", "na", "n/a", "#n/a", "nan", "null"}


@dataclass(frozen=True)
class Field:
    """How to read a column. `parse` raises `ValueError` unless the cell is as `expected`.

    The column has the field's name, unless it has another `heading`.
    """

    expected: str
    parse: Callable[[str], object]
    is_required: bool = True
    may_be_empty: bool = False
    is_text: bool = False
    is_number: bool = False
    heading: str = ""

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


def plain_name(name: str) -> str:
    """Return the form that a name has in any letter case, spacing, and form of Unicode."""
    visible = re.sub("[\u200b\ufeff]", "", name)
    return " ".join(unicodedata.normalize("NFKC", visible).lower().split())


TEXT = Field("text", _unguarded, is_text=True)
TEXT_OR_EMPTY = replace(TEXT, may_be_empty=True)
NAME = Field("a name", lambda cell: _unguarded(cell).lower(), is_text=True)
STIMULUS = Field("a name", lambda cell: plain_name(_unguarded(cell)), is_text=True)
PSEUDONYM = Field("a name", lambda cell: plain_name(_unguarded(cell)).upper(), is_text=True)


def one_of(*names: str) -> Field:
    """Return a field that holds one of some names, in any letter case."""
    known = {name.lower(): name for name in names} | {name: name for name in names}

    def parse(cell: str) -> str:
        if (name := known.get(text := _unguarded(cell), known.get(text.lower()))) is None:
            raise ValueError
        return name

    # A name such as "NA" is then no missing value.
    return Field(" or ".join(names), parse, is_text=any(name.lower() in MISSING for name in names))


def decimal(minimum: float, maximum: float, kind: type = float) -> Field:
    def parse(cell: str) -> object:
        if not (minimum <= (value := float(cell)) <= maximum and kind(value) == value):
            raise ValueError
        return kind(value)

    what = "whole number" if kind is int else "number"
    return Field(f"a {what} from {minimum:g} to {maximum:,.15g}", parse, is_number=True)


integer = partial(decimal, kind=int)
BOOLEAN = Field(
    "0 or 1", lambda cell: integer(0, 1).parse(TRUTH_VALUES.get(cell.lower(), cell)), is_number=True
)


def open_sheet(source: Any, fields: Mapping[str, Field]) -> Sheet:
    """Open a path or a data frame."""
    name = str(source) if isinstance(source, Path) else "The data frame"
    prose = [n for n, field in fields.items() if field.is_text and field.may_be_empty]
    sheet = Sheet(name, source, {field.heading or n: () for n, field in fields.items()}, prose)
    if len(sheet.lines) > MAX_ROWS:
        raise AnalysisError(f"{name} is over the limit of {MAX_ROWS:,} rows.")
    return sheet


def read_table(path: Path, fields: Mapping[str, Field]) -> pd.DataFrame:
    """Return the table, indexed by line number. Empty optional columns are left out."""
    sheet, required = open_sheet(path, fields), [n for n in fields if fields[n].is_required]
    if missing := [name for name in required if sheet.column(name) is None]:
        raise sheet.lacks(missing, dict.fromkeys(required, "…"), "Export the study again.")
    return parse_table(cells_of(sheet, fields), fields)


def cells_of(sheet: Sheet, fields: Mapping[str, Field]) -> pd.DataFrame:
    """Return the fields' cells as texts, by line number. Numbers are written as Python does."""
    places: dict[str, Any] = {n: sheet.column(field.heading or n) for n, field in fields.items()}
    texts = {name: sheet.texts(place) for name, place in places.items() if place is not None}
    numeric = [name for name in texts if fields[name].is_number]
    for name, numbers in zip(numeric, sheet.numbers([places[n] for n in numeric]).T, strict=True):
        texts[name] = [
            cell if number == "nan" or "%" in cell else number.removesuffix(".0")
            for cell, number in zip(texts[name], map(str, numbers.tolist()), strict=True)
        ]
    cells = pd.DataFrame(texts, pd.Index(sheet.lines, dtype=int), dtype=object)
    cells.attrs["path"] = sheet.name
    return cells[(cells != "").any(axis=1)]


def parse_table(cells: pd.DataFrame, fields: Mapping[str, Field]) -> pd.DataFrame:
    parsed = {name: parse_column(cells, name, fields[name]) for name in fields if name in cells}
    kept = {n: own for n, own in parsed.items() if fields[n].is_required or own.notna().any()}
    return cells[[]].assign(**kept)


def parse_column(table: pd.DataFrame, name: str, field: Field) -> "pd.Series[Any]":
    """Return the values in a column of texts."""
    cells, missing = table[name].tolist(), {""} if field.is_text else MISSING
    values: dict[str, object] = dict.fromkeys(cells)
    # R writes NA in every empty cell. In a column that still has empty cells, someone typed it.
    is_from_r = field.may_be_empty and not field.is_required and "" not in values
    is_from_r = is_from_r and cells.count("NA") > 1
    filled = {c for c in values if c.lower() not in missing and not (is_from_r and c == "NA")}
    for cell in values:
        try:
            if cell in filled:
                values[cell] = field.parse(cell)
            elif not field.may_be_empty and (filled or field.is_required):
                raise ValueError
        except ValueError:
            found = f'"{cell[:40]}"' if cell else "empty"
            remedy = " If that row is no answer, leave out its kind with --where."
            if name != "correct":
                can_go = table.attrs.get("is_foreign") and not field.is_required
                remedy = f" To go without that column, add --columns {name}=" if can_go else ""
            raise AnalysisError(
                f"{table.attrs['path']}, line {table.index[cells.index(cell)]}: {name} is {found}. "
                f"It must be {field.expected}.{remedy}"
            ) from None
    return pd.Series([values[cell] for cell in cells], table.index)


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
