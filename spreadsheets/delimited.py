"""Read CSV and TSV with Arrow, after finding the header and checking the quotes."""

import csv
import re
from collections.abc import Collection
from contextlib import suppress
from itertools import islice
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from spreadsheets.reading import LINE_BREAK, SheetError, as_text, plain_heading

HEADER_WITHIN_LINES = 20
Headings = Collection[set[str]]
_LINE = re.compile(rb"[^\r\n]*\r?\n?")
_OPEN_QUOTE = (
    'has a quote (") that does not close at the end of its cell. Close it or delete it. Inside a '
    'quoted cell, write a quote twice ("").'
)


class Grid(NamedTuple):
    """A table with each row's line, and the `share` of its file that was read."""

    table: pa.Table
    lines: Any
    delimiter: str = ","
    share: float = 1


def top_rank(rows: list[list[str]], expected: Headings) -> tuple[int, ...]:
    """Rank the likeliest header: the first full row of those with the most expected headings."""
    counts, ranks = [sum(map(bool, row)) for row in rows], [(0, 0, 0, 0, 0)]
    for place, (row, count) in enumerate(zip(rows, counts, strict=True)):
        headings = set(map(plain_heading, row))
        known = sum(not names.isdisjoint(headings) for names in expected)
        ranks.append((known, count >= max(2, max(counts) - 1), count > 0, -place, count))
    return max(ranks)


def read_csv(name: str, text: bytes, expected: Headings, prose: set[str], share: float) -> Grid:
    start = [line[0] for line in islice(_LINE.finditer(text), 2 * HEADER_WITHIN_LINES)]
    tops = {d: [_cells(start[n:], d) for n in range(HEADER_WITHIN_LINES)] for d in ",;\t|"}
    rank, delimiter = max(((top_rank(tops[d], expected), d) for d in tops), key=itemgetter(0))
    headings, text = tops[delimiter][-rank[3]] or [""], text[sum(map(len, start[: -rank[3]])) :]
    line, count = 1 - rank[3], len(headings)
    text, quote, has_breaks = _checked_quotes(name, text, delimiter.encode(), line, share < 1)
    # Where a block ends inside a \r\n, Arrow drops the \n, even from a quoted cell.
    block = len(text) + 1 if has_breaks else 2**22
    table = _parsed(text, delimiter, quote, max(count, len(_cells(start[line:], delimiter))), block)
    breaks = np.zeros((table.num_columns if has_breaks else 0, len(table)), dtype=np.int32)
    for counts, column in zip(breaks, table.columns, strict=False):
        counts[:] = np.nan_to_num(pc.count_substring_regex(column, LINE_BREAK.pattern).to_numpy())
    table, lines = table[1:], line + (1 + breaks.sum(axis=0)).cumsum()[:-1]
    beyond = [np.flatnonzero([*map(as_text, c.to_pylist())]) for c in table.columns[count:]]
    # R's write.table gives the rows' names no heading.
    has_one_more = beyond and 2 * len(beyond[0]) > len(table) and not any(map(len, beyond[1:]))
    if has_one_more and len(table[0].unique()) == len(table):
        headings = ["", *headings]
    elif rows := [some[0] for some in beyond if len(some)]:
        raise SheetError(
            f"{name}, line {lines[min(rows)]}, has more cells than the header. Put quotes around a "
            f'cell that holds a "{delimiter}".'
        )
    for place, row in np.argwhere(breaks[:count, 1:]).tolist():
        # Two stray quotes make a valid cell of the end of one row and the start of another.
        first, *_, last = LINE_BREAK.split(table[place][row].as_py())
        holds_rows = (first.count(delimiter), last.count(delimiter)) == (count - 1 - place, place)
        if holds_rows and plain_heading(headings[place]) not in prose:
            raise SheetError(f"{name}, line {lines[row]}, {_OPEN_QUOTE}")
    return Grid(pa.table(table.columns[: len(headings)], headings), lines, delimiter, share)


def _cells(lines: list[bytes], delimiter: str) -> list[str]:
    with suppress(csv.Error, StopIteration):
        reader = csv.reader(map(bytes.decode, lines), delimiter=delimiter, skipinitialspace=True)
        return [cell.strip() for cell in next(reader)]
    return []


def _checked_quotes(
    name: str, text: bytes, delimiter: bytes, line: int, is_cut: bool
) -> tuple[bytes, str, bool]:
    """Return the text without its separators' spaces, its quote, and if a cell spans lines."""
    header = next(_LINE.finditer(text))[0]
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
    cells, problem = quoted.findall(text), _OPEN_QUOTE
    closed = [cell for cell, end in cells if end]
    # A TSV that quotes shows it in its header, by a doubled quote, or by lines of uneven length.
    may_be_bare = delimiter == b"\t" and text[:1] != b'"' and b'""' not in b" ".join(closed)
    if may_be_bare and len({row.count(b"\t") for row in text.splitlines() if row}) == 1:
        # Excel also quotes a cell that holds a comma.
        if text.count(b'"') != 2 * sum(b"," in cell for cell in closed):
            return text, "", False
        problem = "has quotes that could be part of its text. Save the table as CSV or .xlsx."
    if len(closed) < len(cells) or problem != _OPEN_QUOTE:
        cell = next(c for c in quoted.finditer(text) if not c[2] or problem != _OPEN_QUOTE)
        line += len(LINE_BREAK.findall(text[: cell.start()].decode()))
        if not (is_cut and cell.end() == len(text)):
            raise SheetError(f"{name}, line {line}, {problem}")
        text = text[: cell.start()]
    return text, '"', bool(re.search(rb"[\r\n]", b"".join(closed)))


def _parsed(text: bytes, delimiter: str, quote: str, width: int, block: int) -> pa.Table:
    """Return every row as texts. What a row has beyond the `width` goes into one more column."""
    names, uneven = list(map(str, range(width + 1))), {}

    def set_aside(row: Any) -> str:
        cells = next(csv.reader([row.text], delimiter=delimiter, quotechar=quote or None))
        uneven[row.number - 1] = [*(cells + [""] * width)[:width], "".join(cells[width:])]
        return "skip"

    syntax = arrow_csv.ParseOptions(delimiter=delimiter, quote_char=quote or False)
    syntax.newlines_in_values, syntax.ignore_empty_lines = True, False
    syntax.invalid_row_handler = set_aside
    reading = arrow_csv.ReadOptions(use_threads=False, block_size=block, column_names=names[:-1])
    types = arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()))
    table = arrow_csv.read_csv(pa.py_buffer(text or b"\n"), reading, syntax, types)
    if not uneven:
        return table
    rest = pa.table(list(map(pa.array, zip(*uneven.values(), strict=True))), names)
    places = [*np.delete(np.arange(len(table) + len(rest)), [*uneven]), *uneven]
    return pa.concat_tables([table, rest], promote_options="default").take(np.argsort(places))
