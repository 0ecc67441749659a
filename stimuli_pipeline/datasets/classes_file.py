"""Read the names of a model's classes, in the order of its outputs, from text or JSON."""

import csv
import json
import re
from pathlib import Path
from typing import TypeVar

from spreadsheets import plain_heading, read_lines
from stimuli_pipeline.errors import PipelineError
from stimuli_pipeline.notes import Notes

HEADINGS = {"class", "classes", "classname", "label", "labels", "name", "names"}
T = TypeVar("T")
_NUMBERED = re.compile(r"(\d+)[,;\t]\s*(.+)")


def read_class_names(path: Path, notes: Notes) -> list[str]:
    """Read one name to a line, or a JSON list or mapping such as a config.json's id2label."""
    lines = read_lines(path)
    if path.suffix.lower() == ".json":
        return _from_json(path, "".join(lines))
    # A spreadsheet may add empty cells after the name.
    rows = [(n, text) for n, line in enumerate(lines, 1) if (text := line.strip().rstrip(",;\t"))]
    if rows and plain_heading(re.split("[,;\t]", rows[0][1])[-1].strip('"')) in HEADINGS:
        notes.add(f'The first line of {path.name}, "{rows.pop(0)[1]}", is taken as its header.')
    numbered = [_NUMBERED.fullmatch(text) for _, text in rows]
    if all(numbered) and (by_index := _in_order({m[1]: n for n, m in enumerate(numbered) if m})):
        rows = [(rows[n][0], _NUMBERED.sub(r"\2", rows[n][1])) for n in by_index]
    return [_unquoted(path, line, text) for line, text in rows]


def _unquoted(path: Path, line: int, text: str) -> str:
    try:
        return next(csv.reader([text], "excel-tab", strict=True))[0] if text[0] == '"' else text
    except csv.Error:
        raise PipelineError(
            f'{path}, line {line}, has a quote (") that does not close at the end of the name.'
        ) from None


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
