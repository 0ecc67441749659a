"""Read `labels.csv` as people and spreadsheets save it."""

import csv
import io
from dataclasses import dataclass
from pathlib import Path

from stimuli_pipeline.errors import PipelineError

MOST_BYTES = 200 * 2**20
HEADER_WITHIN_LINES = 20
FILE_HEADINGS = {"file", "filename", "file name", "file_name", "image", "photo", "path"}
LABEL_HEADINGS = {"label", "synset", "wnid", "class"}


@dataclass(frozen=True)
class Row:
    line: int
    file: str
    label: str


def read_labels_file(path: Path) -> list[Row]:
    if path.stat().st_size > MOST_BYTES:
        raise PipelineError(f"{path} is over the limit of {MOST_BYTES // 2**20} MB.")
    try:
        lines = io.StringIO(path.read_text(encoding="utf-8-sig")).readlines()
        return _rows(path, lines)
    except UnicodeDecodeError:
        raise PipelineError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8".') from None
    except csv.Error as error:
        raise PipelineError(f"{path} is not a CSV file: {error}.") from None


def _rows(path: Path, lines: list[str]) -> list[Row]:
    start, delimiter, headings = _header(path, lines)
    columns = _column(path, headings, "file"), _column(path, headings, "label")
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True)
    rows = []
    for cells in reader:
        file, label = (cells[i].strip() if i < len(cells) else "" for i in columns)
        if file or label:
            rows.append(Row(start + reader.line_num, file, label))
    return rows


def _header(path: Path, lines: list[str]) -> tuple[int, str, list[str]]:
    """The header's line number, the separator that it uses, and its headings."""
    for number, line in enumerate(lines[:HEADER_WITHIN_LINES], start=1):
        for delimiter in ",;\t|":
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            headings = [cell.strip().casefold() for cell in cells]
            if FILE_HEADINGS & set(headings) and LABEL_HEADINGS & set(headings):
                return number, delimiter, headings
    raise PipelineError(
        f'{path} has no header in its first {HEADER_WITHIN_LINES} lines. Add the line "file,label" '
        "above the rows."
    )


def _column(path: Path, headings: list[str], name: str) -> int:
    accepted = {name} if name in headings else FILE_HEADINGS if name == "file" else LABEL_HEADINGS
    found = [i for i, heading in enumerate(headings) if heading in accepted]
    if len(found) > 1:
        raise PipelineError(
            f"{path}: columns {found[0] + 1} and {found[1] + 1} could both be the {name}. "
            f'Head exactly one column "{name}".'
        )
    return found[0]
