"""Read a CSV file as people and spreadsheets save it."""

import csv
import io
import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Self

MOST_BYTES = 200 * 2**20
HEADER_WITHIN_LINES = 20
Required = Mapping[str, Collection[str]]


class SheetError(ValueError):
    """A file can't be used. The message names the place and the remedy."""


def read_lines(path: Path) -> list[str]:
    if not path.is_file():
        raise SheetError(f"There is no file {path}.")
    if path.stat().st_size > MOST_BYTES:
        raise SheetError(f"{path} is over the limit of {MOST_BYTES // 2**20} MB.")
    return _lines(str(path), path.read_bytes())


def _lines(name: str, content: bytes) -> list[str]:
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    # UTF-16 without its mark decodes, but is half NULs.
    if "\0" in text:
        raise SheetError(f'{name} is not UTF-8 text. Save it as "CSV UTF-8".')
    return io.StringIO(text, newline=None).readlines()


class Sheet:
    """The header is the first line that has every `required` column, by its name or an alias."""

    def __init__(self, name: str, lines: list[str], required: Required) -> None:
        self.name, self._lines = name, lines
        self._aliases = {
            name: {*map(plain_heading, (name, *aliases))} for name, aliases in required.items()
        }
        self.header_line, self._delimiter, self.headings = self._header()

    @classmethod
    def from_file(cls, path: Path, required: Required) -> Self:
        return cls(str(path), read_lines(path), required)

    @classmethod
    def from_bytes(cls, name: str, content: bytes, required: Required) -> Self:
        return cls(name, _lines(name, content), required)

    def column(self, name: str) -> int | None:
        headings = [plain_heading(heading) for heading in self.headings]
        accepted = (
            {plain_heading(name)}
            if plain_heading(name) in headings
            else self._aliases.get(name, set())
        )
        found = [i for i, heading in enumerate(headings) if heading in accepted]
        if len(found) > 1:
            raise SheetError(
                f"{self.name}: columns {found[0] + 1} and {found[1] + 1} could both be the {name}. "
                f'Head exactly one column "{name}".'
            )
        return found[0] if found else None

    def rows(self, *columns: str | int) -> Iterator[tuple[int, list[str]]]:
        """Each line's number and its cells in those columns, unless they are all empty."""
        places = [self.column(c) if isinstance(c, str) else c for c in columns]
        lines = self._lines[self.header_line :]
        for number, cells in self._parsed(lines, self._delimiter):
            if any(cells[len(self.headings) :]):
                raise SheetError(
                    f"{self.name}, line {self.header_line + number}, has more cells than the "
                    f'header. Put quotes around a cell that holds a "{self._delimiter}".'
                )
            picked = [cells[i] if i is not None and i < len(cells) else "" for i in places]
            if any(picked):
                yield self.header_line + number, picked

    def _parsed(self, lines: list[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        try:
            for cells in reader:
                yield reader.line_num, [cell.strip() for cell in cells]
        except csv.Error as error:
            raise SheetError(f"{self.name} is not a CSV file: {error}.") from None

    def _header(self) -> tuple[int, str, list[str]]:
        for number, line in enumerate(self._lines[:HEADER_WITHIN_LINES], start=1):
            for delimiter in ",;\t|":
                for _, cells in self._parsed([line], delimiter):
                    headings = {plain_heading(cell) for cell in cells}
                    if len(cells) > 1 and all(names & headings for names in self._aliases.values()):
                        return number, delimiter, cells
        raise SheetError(
            f"{self.name} has no header in its first {HEADER_WITHIN_LINES} lines. Above the rows, "
            f"add a line that names the columns, with {' and '.join(self._aliases)} among them."
        )


def plain_heading(heading: str) -> str:
    """Take "Path Length" and "path-length" for "path_length"."""
    return re.sub(r"[\s_-]+", "", heading.casefold())


def number(cell: str) -> float:
    """With a decimal point or a decimal comma. Raises `ValueError`."""
    return float(cell.replace(",", ".").replace("−", "-"))
