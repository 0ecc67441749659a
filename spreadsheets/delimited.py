"""Read CSV and TSV with Arrow, after finding the header and checking the quotes."""

import csv
import re
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from spreadsheets.reading import HEADER_WITHIN_LINES, LINE_BREAK, Header, Sheet, as_text

_OPEN_QUOTE = 'has a quote (") that does not close at the end of its cell. Close it or delete it.'
_DOUBTFUL_QUOTES = "has quotes that could be part of its text. Save the table as CSV or .xlsx."


def read_csv(sheet: Sheet, text: bytes) -> tuple[pa.Table, Any]:
    """Return a file's cells as texts, and each row's line. Set the sheet's delimiter."""
    # A line is tried as the header with the lines below it, as one of its cells may span several.
    start = [m[0] for m in islice(re.finditer(rb"[^\r\n]*\r?\n?", text), 2 * HEADER_WITHIN_LINES)]
    sheet.delimiter, header = _delimiter_and_header(sheet, start)
    above, headings = header.place, header.cells or [""]
    text = text[sum(map(len, start[:above])) :]
    text, quote, has_breaks = _checked_quotes(sheet, text, start[above], above + 1)
    width = max(len(headings), len(_cells(start[above + 1 :], sheet.delimiter)))
    table = _parsed(text, sheet.delimiter, quote, width, has_breaks)
    # The line breaks inside each cell, (columns, rows), tell on which line each row starts.
    breaks = np.zeros((table.num_columns if has_breaks else 0, len(table)), dtype=np.int32)
    for counts, column in zip(breaks, table.columns, strict=False):
        counts[:] = np.nan_to_num(pc.count_substring_regex(column, LINE_BREAK.pattern).to_numpy())
    table, lines = table[1:], above + 1 + (1 + breaks.sum(axis=0)).cumsum()[:-1]
    headings = _full_headings(sheet, table, headings, lines)
    for place, row in np.argwhere(breaks[: len(headings), 1:]).tolist():
        # Two stray quotes make a valid cell of the end of one row and the start of another.
        first, *_, last = LINE_BREAK.split(table[place][row].as_py())
        ends_a_row = first.count(sheet.delimiter) == len(headings) - 1 - place
        starts_a_row = last.count(sheet.delimiter) == place
        if ends_a_row and starts_a_row and not sheet.is_prose(headings[place]):
            raise sheet.error(lines[row], _OPEN_QUOTE)
    return pa.table(table.columns[: len(headings)], headings), lines


def _delimiter_and_header(sheet: Sheet, start: list[bytes]) -> tuple[str, Header]:
    """Return the delimiter whose header fits best, or else comes first, or else has most cells."""
    places = range(HEADER_WITHIN_LINES)
    headers = {d: sheet.find_header(_cells(start[n:], d) for n in places) for d in ",;\t|"}
    ranks = {d: (h.fit, -h.place, sum(map(bool, h.cells))) for d, h in headers.items()}
    return max(headers.items(), key=lambda item: ranks[item[0]])


def _full_headings(sheet: Sheet, table: pa.Table, headings: list[str], lines: Any) -> list[str]:
    """Refuse a row with more cells than headings, unless R wrote row names under no heading."""
    beyond = table.columns[len(headings) :]
    filled = [np.flatnonzero([*map(as_text, column.to_pylist())]) for column in beyond]
    has_one_more = filled and len(filled[0]) > len(table) / 2 and not any(map(len, filled[1:]))
    if has_one_more and len(table[0].unique()) == len(table):
        return ["", *headings]
    if too_long := [rows[0] for rows in filled if len(rows)]:
        remedy = f'Put quotes around a cell with a "{sheet.delimiter}".'
        raise sheet.error(lines[min(too_long)], f"has more cells than the header. {remedy}")
    return headings


def _cells(lines: list[bytes], delimiter: str) -> list[str]:
    with suppress(csv.Error, StopIteration):
        reader = csv.reader(map(bytes.decode, lines), delimiter=delimiter, skipinitialspace=True)
        return [cell.strip() for cell in next(reader)]
    return []


def _checked_quotes(sheet: Sheet, text: bytes, header: bytes, line: int) -> tuple[bytes, str, bool]:
    """Return the text without its separators' spaces, its quote, and if a cell spans lines."""
    delimiter = sheet.delimiter.encode()
    is_spaced = header.count(delimiter + b" ") == header.count(delimiter) > 0
    if b'"' not in text and not is_spaced:
        return text, "", False
    # What follows an opening quote: the cell's text, and a closing quote if the cell ends there.
    rest = rb'([^"]*+(?:""[^"]*+)*+)("(?= *+(?:[%b\r\n]|\Z)))?' % delimiter
    if delimiter != b"\t" and (is_spaced or re.search(b'"(?<= ")', text)):
        # Under a header such as "id, text", a space also goes from a cell that has no quotes.
        cell_start = b'("%b)' % rest + b"?" * is_spaced
        text = re.sub(rb"(?<![^%b\r\n]) *%b" % (delimiter, cell_start), rb"\1", text)
    quoted = re.compile(rb'"(?<![^%b\r\n]")%b' % (delimiter, rest))
    cells, is_doubtful = quoted.findall(text), False
    closed = [cell for cell, closing_quote in cells if closing_quote]
    # A TSV that quotes shows it in its header, by a doubled quote, or by lines of uneven length.
    may_be_bare = delimiter == b"\t" and text[:1] != b'"' and b'""' not in b" ".join(closed)
    if may_be_bare and len({row.count(b"\t") for row in text.splitlines() if row}) == 1:
        # Quotes only around cells with a comma may be Excel's. Any others are part of the text.
        is_doubtful = text.count(b'"') == 2 * sum(b"," in cell for cell in closed)
        if not is_doubtful:
            return text, "", False
    if is_doubtful or len(closed) < len(cells):
        cell = next(found for found in quoted.finditer(text) if is_doubtful or not found[2])
        # A glance at the start of a file may end inside a cell.
        if sheet.share == 1 or cell.end() < len(text):
            line += len(text[: cell.start() + 1].splitlines()) - 1
            raise sheet.error(line, _DOUBTFUL_QUOTES if is_doubtful else _OPEN_QUOTE)
        text = text[: cell.start()]
    return text, '"', bool(re.search(rb"[\r\n]", b"".join(closed)))


def _parsed(text: bytes, delimiter: str, quote: str, width: int, has_breaks: bool) -> pa.Table:
    """Return every row as texts. What a row has beyond the `width` goes into one more column."""
    names, uneven = list(map(str, range(width + 1))), {}

    def set_aside(row: Any) -> str:
        cells = next(csv.reader([row.text], delimiter=delimiter, quotechar=quote or None))
        uneven[row.number - 1] = [*(cells + [""] * width)[:width], "".join(cells[width:])]
        return "skip"

    syntax = arrow_csv.ParseOptions(delimiter=delimiter, quote_char=quote or False)
    syntax.newlines_in_values, syntax.ignore_empty_lines = has_breaks, False
    syntax.invalid_row_handler = set_aside
    # Where a block ends inside a \r\n, Arrow drops the \n, even from a quoted cell.
    block = len(text) + 1 if has_breaks else 2**22
    reading = arrow_csv.ReadOptions(use_threads=False, block_size=block, column_names=names[:-1])
    types = arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()))
    table = arrow_csv.read_csv(pa.py_buffer(text or b"\n"), reading, syntax, types)
    if not uneven:
        return table
    rest = pa.table(list(map(pa.array, zip(*uneven.values(), strict=True))), names)
    places = [*np.delete(np.arange(len(table) + len(rest)), [*uneven]), *uneven]
    return pa.concat_tables([table, rest], promote_options="default").take(np.argsort(places))
