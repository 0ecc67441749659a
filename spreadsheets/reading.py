"""Read a CSV file as people and spreadsheets save it."""

import csv
import io
import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Self

MAX_BYTES = 200 * 2**20
HEADER_WITHIN_LINES = 20
MAX_HEADINGS_SHOWN = 20
Required = Mapping[str, Collection[str]]


class SheetError(ValueError):
    """A file can't be used. The message names the place and the remedy."""


class MissingColumnError(SheetError):
    """No line names every required column. The likeliest header has `headings`, not `missing`."""

    def __init__(self, name: str, missing: list[str], headings: list[str]) -> None:
        self.missing, self.headings = missing, headings
        shown = [f'"{heading[:40]}"' for heading in headings[:MAX_HEADINGS_SHOWN]]
        found = ", ".join(shown + ["…"] * (len(headings) > len(shown))) or "none"
        wanted = " or ".join(f'"{column}"' for column in missing)
        self.problem = f"{name} has no column {wanted}. The headings found are: {found}."
        super().__init__(
            f"{self.problem} Rename the right column, or add a header above the rows, within the "
            f"first {HEADER_WITHIN_LINES} lines."
        )


def read_lines(path: Path) -> list[str]:
    if not path.is_file():
        raise SheetError(f"There is no file {path}.")
    if path.stat().st_size > MAX_BYTES:
        raise SheetError(f"{path} is over the limit of {MAX_BYTES // 2**20} MB.")
    return text_lines(str(path), path.read_bytes())


def text_lines(name: str, content: bytes) -> list[str]:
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
        return cls(name, text_lines(name, content), required)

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

    def rows(self, *columns: str | int | None) -> Iterator[tuple[int, list[str]]]:
        """Yield each row's line number and its cells in those columns, unless all are empty."""
        places = [self.column(c) if isinstance(c, str) else c for c in columns]
        for line, cells in self._records():
            if any(cells[len(self.headings) :]):
                raise SheetError(
                    f"{self.name}, line {line}, has more cells than the header. Put quotes around "
                    f'a cell that holds a "{self._delimiter}".'
                )
            picked = [cells[i] if i is not None and i < len(cells) else "" for i in places]
            if any(picked):
                yield line, picked

    def _records(self) -> Iterator[tuple[int, list[str]]]:
        # With a line break at the very end, a quote that is left open there shows like any other.
        lines = [*self._lines[self.header_line :], "\n", "\n"]
        reader = csv.reader(lines, delimiter=self._delimiter, skipinitialspace=True)
        start = 0
        try:
            for cells in reader:
                if '"' in lines[start]:
                    self._check_quotes(lines[start : reader.line_num], cells)
                yield self.header_line + start + 1, [cell.strip() for cell in cells]
                start = reader.line_num
        except csv.Error:
            raise SheetError(
                f'{self.name}, line {self.header_line + start + 1}, has a quote (") that is not '
                "closed in its row, or a cell that is far too long. Close the quote, or delete it."
            ) from None

    def _check_quotes(self, lines: list[str], cells: list[str]) -> None:
        """Raise `csv.Error` if a quoted cell runs on into other cells or rows."""
        delimiter = self._delimiter
        if not any("\n" in cell or ('"' in cell and delimiter in cell) for cell in cells):
            return
        tidied = (re.sub(rf'" +(?=[{delimiter}]|$)', '"', line) for line in lines)
        next(csv.reader(tidied, delimiter=delimiter, skipinitialspace=True, strict=True))
        # Two stray quotes make a valid cell of the rows between them. Such a cell is told from
        # prose by its delimiters: as many to a line as a row has, and no space after them.
        is_spaced = f"{delimiter} " in self._lines[self.header_line - 1]
        between_cells = re.compile(f"[{delimiter}]" + ("" if is_spaced else "(?! )"))
        for cell in cells:
            breaks = len(re.findall(r"\n+", cell))
            if 0 < breaks * (len(self.headings) - 1) < 2 * len(between_cells.findall(cell)):
                raise csv.Error

    def _header(self) -> tuple[int, str, list[str]]:
        """Return the header's line number, its delimiter and its cells."""
        nearest: list[tuple[list[str], list[str]]] = [(list(self._aliases), [])]
        for number, line in enumerate(self._lines[:HEADER_WITHIN_LINES], start=1):
            for delimiter in ",;\t|":
                try:
                    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
                except csv.Error as error:
                    raise SheetError(f"{self.name} is not a CSV file: {error}.") from None
                headings = {plain_heading(cell) for cell in cells}
                missing = [name for name, names in self._aliases.items() if not names & headings]
                cells = [cell.strip() for cell in cells]
                if len(cells) > 1 and not missing:
                    return number, delimiter, cells
                if missing:
                    nearest.append((missing, [cell for cell in cells if cell]))
        # A header may leave one cell empty, above the rows' numbers, and is still the first line.
        fewest = min(len(missing) for missing, _ in nearest)
        nearest = [line for line in nearest if len(line[0]) == fewest]
        widest = max(len(cells) for _, cells in nearest)
        enough = max(widest - 1, min(widest, 2))
        raise MissingColumnError(self.name, *next(n for n in nearest if len(n[1]) >= enough))


def plain_heading(heading: str) -> str:
    """Return a heading in the form that "Path Length", "path-length" and "path_length" share."""
    return re.sub(r"[\s_-]+", "", heading.casefold())


def number(cell: str) -> float:
    """Read a number with a decimal point or a decimal comma, or raise `ValueError`."""
    return float(cell.replace(",", ".").replace("−", "-"))
