"""Read the names of a model's classes, in the order of its outputs, from text or JSON."""

import csv
import json
import re
from collections.abc import Iterable
from itertools import product
from pathlib import Path
from typing import TypeVar

from spreadsheets import plain_heading, read_lines
from stimuli_pipeline.datasets.classes import canonical
from stimuli_pipeline.errors import PipelineError, first_few
from stimuli_pipeline.notes import Notes

# From first choice to last.
NAME_HEADINGS = ("name", "names", "classname", "labelname", "class", "classes", "label", "labels")
INDEX_HEADINGS = ("index", "idx", "id", "classid", "classindex", "classidx", "labelid")
T = TypeVar("T")
Rows = list[tuple[int, str]]
_INDEX, _NAME = r'(?P<quote>"?)(?P<index>\d{1,9})(?P=quote)', r"(?P<name>\S.*?)"
# A number in a column of its own is an index. One that a space sets off may be part of a name.
_IN_COLUMNS = (rf"\{{?{_INDEX} *[,;\t:=]\s*{_NAME}\}}?", rf"{_NAME} *[,;\t:=]\s*{_INDEX}")
_SPACED = (rf"{_INDEX}(?:[.)]| -)? +{_NAME}", rf"{_NAME} +{_INDEX}")


def read_class_names(path: Path, notes: Notes, labels: Iterable[str] = ()) -> list[str]:
    """Read one name to a line, with or without its index, or JSON such as a config's id2label.

    The photos' `labels`, as they are written, tell a name that begins with a number from an index.
    """
    lines = read_lines(path)
    if path.suffix.lower() == ".json":
        return _from_json(path, "".join(lines))
    # A spreadsheet may add empty cells after the name.
    rows = [(n, text) for n, line in enumerate(lines, 1) if (text := line.strip().rstrip(",;\t"))]
    rows, written = _below_header(path, rows, notes), set(map(canonical, set(labels)))
    if not any(canonical(text) in written for _, text in rows):
        rows = _by_index(path, rows, written, notes)
    return [_unquoted(path, line, text) for line, text in rows]


def _below_header(path: Path, rows: Rows, notes: Notes) -> Rows:
    """Drop a header, and of a table's columns keep the index and the name."""
    header, known = rows[0][1].rstrip(":") if rows else "", {*NAME_HEADINGS, *INDEX_HEADINGS}
    separator = next((mark for mark in "\t;," if mark in header), "")
    headings = list(map(plain_heading, header.split(separator) if separator else [header]))
    if separator:
        is_header = not known.isdisjoint(headings) and not any(map(str.isdecimal, headings))
    else:
        words = list(map(plain_heading, header.split()))
        is_header = headings[0] in NAME_HEADINGS or (len(words) == 2 and known.issuperset(words))
    if not is_header:
        return rows
    notes.add(f'The first line of {path.name}, "{header}", is taken as its header.')
    if not separator:
        return rows[1:]
    table = [_cells(path, line, text, separator, len(headings)) for line, text in rows[1:]]
    columns = {heading: [row[place] for row in table] for place, heading in enumerate(headings)}
    numeric = {heading for heading, cells in columns.items() if all(map(str.isdecimal, cells))}
    index = next((h for h in (*INDEX_HEADINGS, "", *NAME_HEADINGS) if h in numeric), None)
    others = [h for h in (*NAME_HEADINGS, *headings) if h in columns and h != index] or headings
    names = columns[min(others, key=numeric.__contains__)]
    numbers = [""] * len(names) if index is None else [f"{n}\t" for n in columns[index]]
    quoted = ['"{}"'.format(name.replace('"', '""')) for name in names]
    return [(row[0], n + x) for row, n, x in zip(rows[1:], numbers, quoted, strict=True)]


def _by_index(path: Path, rows: Rows, labels: set[str], notes: Notes) -> Rows:
    """If the lines are numbered from 0 or from 1, return their names in the numbers' order."""
    for first, pattern in [*product((0, 1), _IN_COLUMNS), *product((0, 1), _SPACED)]:
        found = [(line, m) for line, text in rows if (m := re.fullmatch(pattern, text))]
        named = _in_order({str(int(m["index"]) - first): (line, m["name"]) for line, m in found})
        names = {canonical(name.strip("\"'")) for _, name in named}
        # Without their numbers, "grade 0" and "grade 1", or "1 star" and "2 stars", are one name.
        distinct = {name.removesuffix("s") for name in names} if pattern in _SPACED else names
        if not rows or len(distinct) < len(rows):
            continue
        if first and not labels & {"0", *names} and any(map(str.isdecimal, labels)):
            raise PipelineError(
                f"{path} numbers the classes from 1, but a label that is a number counts from 0. "
                "Write the photos' labels as names, or subtract 1 from them and from these numbers."
            )
        notes.add(f"The numbers in {path.name} give the classes' order, from {first}.")
        return named
    for pattern in _IN_COLUMNS:
        # In "16:9" and "1,4-dioxane", the digits on both sides of the mark are one name's.
        numbered = [
            t for _, t in rows if re.fullmatch(pattern, t) and not re.search(r"\d[,:]\d", t)
        ]
        if 2 * len(numbered) > len(rows):
            raise PipelineError(
                f"{path} has lines with a number ({first_few(numbered, 3)}), but its {len(rows):,} "
                f"lines are not different names numbered 0 to {len(rows) - 1:,}. Number each class "
                "by its place in the model's outputs. If a number is part of a name, put the whole "
                'name in quotes (").'
            )
    return rows


def _cells(path: Path, line: int, text: str, separator: str, count: int) -> list[str]:
    """Split a line into `count` cells. The last takes any separators that are left over."""
    try:
        cells = next(csv.reader([text], delimiter=separator, strict=True)) + [""] * count
    except csv.Error:
        raise PipelineError(
            f'{path}, line {line}, has a quote (") that does not close at the end of the name.'
        ) from None
    last = separator.join(cells[count - 1 :]).rstrip(separator)
    return [cell.strip() for cell in (*cells[: count - 1], last)]


def _unquoted(path: Path, line: int, text: str) -> str:
    if len(text) > 2 and text[0] == text[-1] == "'":
        return text[1:-1]
    if not (name := _cells(path, line, text, "\t", 2)[0] if text[0] == '"' else text):
        raise PipelineError(f"{path}, line {line}, has no name. Give each class one.")
    return name


def _from_json(path: Path, text: str) -> list[str]:
    try:
        names = json.loads(text)
        if isinstance(names, dict):
            names = names.get("id2label", names)
            names = _in_order(names) or _in_order({str(i): name for name, i in names.items()})
        if names and all(isinstance(name, str) and name.strip() for name in names):
            return list(names)
    except (ValueError, TypeError, AttributeError, RecursionError):
        pass
    raise PipelineError(
        f"{path} must be valid JSON with a list of names, or each name with its index from 0."
    )


def _in_order(by_index: dict[str, T]) -> list[T]:
    """List the values by their keys, or none unless the keys are 0, 1, 2 and so on."""
    keys = list(map(str, range(len(by_index))))
    return [by_index[key] for key in keys] if set(keys) == by_index.keys() else []
