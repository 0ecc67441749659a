"""Read a table's numbers, with one decimal mark for the whole file."""

import re
from contextlib import suppress
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spreadsheets.reading import Sheet

_TEXT = pa.string(), pa.large_string()
# A number with the decimal mark {0}, and with {1} or a gap between its thousands.
_FORM = r"[1-9]\d?\d?([{1}'\s]\d\d\d)+([{0}]\d*)?|(\d+([{0}]\d*)?|[{0}]\d+)(e[-+]?\d+)?|inf"
_NUMBER = {
    mark: re.compile(rf"(?i)[$£€¥\s]*([-+−]?({_FORM.format(mark, other)}))[$£€¥%\s]*")
    for mark, other in (".,", ",.")
}


def read_numbers(sheet: Sheet, columns: list[pa.ChunkedArray], dtype: str) -> np.ndarray:
    mark = _decimal_mark(sheet, [column for column in columns if column.type in _TEXT])
    values = np.empty((len(columns), len(sheet.lines)), dtype)
    for row, column in zip(values, columns, strict=True):
        row[:] = _floats(column, mark)
    return values.T


def _decimal_mark(sheet: Sheet, columns: list[pa.ChunkedArray]) -> str:
    """Return the mark of most numbers that can be read in only one way, such as 0.5 or 12,25."""
    for count in (20, None):  # The first rows nearly always settle it.
        column_of: dict[str, pa.ChunkedArray] = {}
        for column in columns:
            not_digits = column[:count].filter(pc.invert(pc.ascii_is_decimal(column[:count])))
            column_of |= dict.fromkeys(not_digits.unique().drop_null().to_pylist(), column)
        with_point, with_comma = ([*filter(_NUMBER[mark].fullmatch, column_of)] for mark in ".,")
        if with_point != with_comma:
            return "." if len(with_point) >= len(with_comma) else ","
    # Every number can be read both ways. But between commas, a point is a decimal point.
    doubtful = re.compile("," if sheet.delimiter == "," else "[.,]")
    if cell := next(filter(doubtful.search, with_point), None):
        problem = f'has "{cell}", which could have decimals or thousands. Save the file without '
        problem += "thousands separators, with more decimals, or as .xlsx."
        raise sheet.error(sheet.lines[column_of[cell].to_pylist().index(cell)], problem)
    return "."


def _floats(column: pa.ChunkedArray, mark: str) -> np.ndarray | list[float] | float:
    is_text = column.type in _TEXT
    if is_text and mark == ",":
        column = pa.chunked_array(map(_with_marks_swapped, column.chunks), column.type)
    with suppress(pa.ArrowException):
        return column.cast(pa.float64()).to_numpy()
    if not is_text or not pc.any(pc.match_substring_regex(column, r"^[^a-zA-Z]*\d")).as_py():
        return np.nan
    return list(map(cache(_float), column.to_pylist()))


def _with_marks_swapped(cells: pa.Array) -> pa.Array:
    *others, letters = cells.buffers()
    swapped = pa.py_buffer(letters.to_pybytes().translate(bytes.maketrans(b".,", b",.")))
    return pa.Array.from_buffers(cells.type, len(cells), [*others, swapped], offset=cells.offset)


def _float(cell: str | None) -> float:
    if not (cell and (found := _NUMBER["."].fullmatch(cell))):
        return np.nan
    return float(re.sub(r"[,'\s]", "", found[1]).replace("−", "-")) / (100 if "%" in cell else 1)
