"""One table for every format. Arrow holds its cells, and is loaded only when a table is read."""

import codecs
import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import IO, Any, NamedTuple, Self

from user_errors import UserError

MAX_BYTES, HEADER_WITHIN_LINES = 250 * 2**20, 20
LINE_BREAK = re.compile(r"\r\n?|\n")
# Some headings, each with its other names or with its cells.
Columns = Mapping[str, Collection[str]]


class SheetError(UserError, ValueError):
    """A file can't be used. The message names the place and the remedy."""


class Header(NamedTuple):
    """The row at `place`, with its `cells`. The higher its `fit`, the likelier it is the header."""

    fit: tuple[int, bool, bool]
    place: int
    cells: list[str]


class Sheet:
    """A table from a path, a file's bytes or a data frame. `lines` has each row's line in the file.

    The header is the line that has most of the `expected` columns. Only a cell under one of the
    `prose` headings may hold several lines. A `glance` reads only the `share` that starts a file.
    """

    def __init__(
        self,
        name: str,
        source: Any,
        expected: Columns,
        prose: Iterable[str] = (),
        glance: bool = False,
    ) -> None:
        from spreadsheets.formats import read_table

        self.name, self.delimiter, self.share, self._prose = name, ",", 1.0, [*prose]
        self._aliases = {n: {*map(plain_heading, (n, *others))} for n, others in expected.items()}
        self._table, self.lines = read_table(self, source, glance)
        self.headings: list[str] = self._table.column_names

    @classmethod
    def from_bytes(cls, name: str, content: bytes | Path, required: Columns) -> Self:
        sheet = cls(name, content, required)
        if missing := [column for column in required if sheet.column(column) is None]:
            raise sheet.lacks(missing, dict.fromkeys(required, "…"), "Rename the right column.")
        return sheet

    def find_header(self, rows: Iterable[list[str]]) -> Header:
        """Return the first full row of those that have the most expected headings."""
        rows = [*islice(rows, HEADER_WITHIN_LINES)] or [[]]
        counts, found = [sum(map(bool, row)) for row in rows], []
        for place, (row, count) in enumerate(zip(rows, counts, strict=True)):
            known = sum(not n.isdisjoint(map(plain_heading, row)) for n in self._aliases.values())
            is_full = count >= max(2, max(counts) - 1)
            found.append(Header((known, is_full, count > 0), place, row))
        return max(found, key=lambda header: header.fit)

    def is_prose(self, heading: str) -> bool:
        return plain_heading(heading) in map(plain_heading, self._prose)

    def column(self, *names: str) -> int | None:
        """Return the place of the first of these columns that is there, by its name or an alias."""
        headings = list(map(plain_heading, self.headings))
        for name in names:
            plain = plain_heading(name)
            accepted = {plain} if plain in headings else self._aliases.get(name, set())
            if (found := [i for i, heading in enumerate(headings) if heading in accepted])[1:]:
                both = f"columns {found[0] + 1} and {found[1] + 1}"
                raise SheetError(f'{self.name}: {both} could both be the "{name}". Rename one.')
            if found:
                return found[0]
        return None

    def texts(self, place: int | None, rows: slice = slice(None), strip: bool = True) -> list[str]:
        """Return a column's cells, without the spaces around them. A list or an object is JSON."""
        if place is None:
            return [""] * len(self.lines[rows])
        if str((column := self._table[place][rows]).type) == "float":
            # As a 64-bit number, a 32-bit 0.1 would be written 0.10000000149011612.
            column = column.cast("string").cast("double")
        values = column.to_pylist()
        return [(v.strip() if strip else v) if type(v) is str else as_text(v) for v in values]

    def cells(self, place: int | None) -> list[str]:
        """Return a column's `texts`, and refuse a line break unless the column is prose."""
        cells, heading = self.texts(place), "" if place is None else self.headings[place]
        if not self.is_prose(heading) and LINE_BREAK.search("".join(cells)):
            line = next(n for n, c in zip(self.lines, cells, strict=True) if LINE_BREAK.search(c))
            raise self.error(line, f'has a line break under "{heading}", or an open quote (").')
        return cells

    def rows(self, *columns: str | int | None) -> Iterator[tuple[int, list[str]]]:
        """Yield each row's line and its `texts` in those columns, unless all are empty."""
        texts = (self.texts(self.column(c) if isinstance(c, str) else c) for c in columns)
        return ((n, cells) for n, *cells in zip(self.lines, *texts, strict=True) if any(cells))

    def numbers(self, places: Sequence[int], dtype: str = "float64") -> Any:
        """Return these columns as floats (rows, columns), with NaN where a cell is no number."""
        from spreadsheets.numbers import read_numbers

        return read_numbers(self, [self._table[place] for place in places], dtype)

    def error(self, line: int, problem: str) -> SheetError:
        return SheetError(f"{self.name}, line {line}, {problem}")

    def lacks(self, missing: Sequence[str], wanted: Columns, *remedies: str) -> SheetError:
        names, found = '" or "'.join(missing), '", "'.join(filter(None, self.headings[:20]))
        problem = f'has no column "{names}". The headings found are: "{found[:1000]}".'
        return self.refusal(
            problem, wanted, "If they are no header, add one above the rows.", *remedies
        )

    def refusal(self, problem: str, wanted: Columns, *remedies: str) -> SheetError:
        """Return the refusal of this layout, with its first three rows and the columns wanted."""
        found, lines = {h: self.texts(p, slice(3)) for p, h in enumerate(self.headings[:10])}, []
        for title, columns in (("Found:", found), ("Wanted:", wanted)):
            rows = [columns, *zip(*columns.values(), strict=True)]
            cells = ([re.sub("(?<=^.{29})..+", "…", " ".join(c.split())) for c in r] for r in rows)
            lines += [title, *(f"  {' | '.join(row)}" for row in cells)]
        return SheetError(f"{self.name} {problem}", *remedies, details="\n".join(lines))


def check_size(name: object, size: int) -> None:
    if size > MAX_BYTES:
        raise SheetError(f"{name} is over the limit of {MAX_BYTES // 2**20} MB.")


def open_file(path: Path) -> IO[bytes]:
    if not path.is_file():
        raise SheetError(f"There is no file {path}.")
    check_size(path, path.stat().st_size)
    return path.open("rb")


def read_text(path: Path) -> str:
    with open_file(path) as file:
        return plain_utf8(str(path), file.read()).decode()


def plain_utf8(name: str, content: bytes) -> bytes:
    """Return a text without its byte order mark."""
    # UTF-16 without its mark decodes, but is half NULs.
    is_utf8 = content.isascii() or content.decode(errors="ignore").encode() == content
    if b"\0" in content or not is_utf8:
        raise SheetError(f'{name} is not UTF-8 text. Save it as "CSV UTF-8".')
    return content.removeprefix(codecs.BOM_UTF8)


def as_text(value: Any) -> str:
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    text = "" if value is None else str(value).strip()
    if isinstance(value, datetime):
        return text.removesuffix(" 00:00:00")
    return text.removesuffix(".0") if isinstance(value, float) else text


@lru_cache(maxsize=2**15)
def plain_heading(heading: str) -> str:
    """Return a heading in the form that "Path Length", "path-length" and "path_length" share."""
    return re.sub(r"[\s_-]+", "", heading.casefold())


def number(cell: str) -> float:
    """Read one number with a decimal point or a decimal comma, or raise `ValueError`."""
    return float(cell.replace(",", ".").replace("−", "-"))
