"""Read the names of a model's classes, in the order of its outputs, from text or JSON."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from spreadsheets import Sheet, plain_heading, read_text
from stimuli_pipeline.datasets.classes import canonical
from stimuli_pipeline.errors import PipelineError, first_few
from stimuli_pipeline.notes import Notes

# From first choice to last.
NAME_HEADINGS = ("name", "names", "classname", "labelname", "class", "classes", "label", "labels")
INDEX_HEADINGS = ("index", "idx", "id", "classid", "classindex", "classidx", "labelid")
_INDEX, _NAME = r'(?P<quote>"?)(?P<index>\d{1,9})(?P=quote)', r"(?P<name>\S.*?)"
# A number in a column of its own is an index. One that a space sets off may be part of a name.
_IN_COLUMNS = (rf"\{{?{_INDEX} *[,;\t:=]\s*{_NAME}\}}?", rf"{_NAME} *[,;\t:=]\s*{_INDEX}")
_SPACED = (rf"{_INDEX}(?:[.)]| -)? +{_NAME}", rf"{_NAME} +{_INDEX}")


def read_class_names(path: Path, notes: Notes, labels: Iterable[str] = ()) -> list[str]:
    """Read one name to a line, with or without its index, or JSON such as a config's id2label.

    The items' `labels`, as they are written, tell a name that begins with a number from an index.
    """
    if path.suffix.lower() == ".json":
        return _from_json(path)
    lines = [text for line in read_text(path).splitlines() if (text := line.strip().rstrip(",;\t"))]
    known = {*NAME_HEADINGS, *INDEX_HEADINGS}
    rows = ([*map(plain_heading, re.split("[,;\t]", line.replace('"', "")))] for line in lines[:6])
    if any(row[1:] and known & {*row} and not any(map(str.isdecimal, row)) for row in rows):
        lines = _from_table(Sheet(str(path), path, {"name": NAME_HEADINGS, "id": INDEX_HEADINGS}))
    elif lines and known >= {*map(plain_heading, lines[0].rstrip(":").split())}:
        notes.add(f'The first line of {path.name}, "{lines.pop(0)}", is taken as its header.')
    are_labels = {*map(canonical, lines)} & {*map(canonical, labels)}
    for pattern in () if are_labels else (*_IN_COLUMNS, *_SPACED):
        found = [match for line in lines if (match := re.fullmatch(pattern, line))]
        names = _in_order({int(match["index"]): match["name"] for match in found})
        # Without their numbers, "grade 0" and "grade 1", or "1 star" and "2 stars", are one name.
        plural = "s" if pattern in _SPACED else ""
        if len({canonical(name).removesuffix(plural) for name in names}) == len(lines):
            notes.add(f"The numbers in {path.name} give the classes' order.")
            return [_unquoted(path, name) for name in names]
        # In "16:9" and "1,4-dioxane", the digits on both sides of the mark are one name's.
        numbered = [match[0] for match in found if not re.search(r"\d[,:]\d", match[0])]
        if pattern in _IN_COLUMNS and 2 * len(numbered) > len(lines):
            raise PipelineError(
                f"The lines of {path} ({first_few(numbered, 3)}) are not different names numbered "
                f'0 to {len(lines) - 1:,}. Correct the numbers, or put each name in quotes (").'
            )
    return [_unquoted(path, line) for line in lines]


def _from_table(sheet: Sheet) -> list[str]:
    """Return a table's names in quotes, each after its index if there is a column of those."""
    columns = {plain_heading(h): sheet.cells(place) for place, h in enumerate(sheet.headings)}
    numeric = {heading for heading, cells in columns.items() if all(map(str.isdecimal, cells))}
    index = next((h for h in (*INDEX_HEADINGS, "", *NAME_HEADINGS) if h in numeric), None)
    others = [h for h in (*NAME_HEADINGS, *columns) if h in columns and h != index] or [*columns]
    names = [f"'{name}'" for name in columns[min(others, key=numeric.__contains__)]]
    return names if index is None else list(map("{}\t{}".format, columns[index], names))


def _unquoted(path: Path, text: str) -> str:
    if quoted := re.fullmatch(r"""'(.+)'|"(.+)\"""", text):
        return quoted[1] or quoted[2].replace('""', '"')
    if text.startswith(('"', "''")):
        raise PipelineError(f"In {path}, the line {text} has an open quote or no name. Correct it.")
    return text


def _from_json(path: Path) -> list[str]:
    text = read_text(path)
    with suppress(ValueError, TypeError, AttributeError, RecursionError):
        if isinstance(names := json.loads(text), dict):
            pairs = names.get("id2label", names).items()
            by_index = dict((v, k) if isinstance(v, int) else (int(k), v) for k, v in pairs)
            names = [by_index.get(index) for index in range(len(pairs))]
        if names and all(name.strip() for name in names):
            return list(names)
    raise PipelineError(f"{path} must be JSON with a list of names, or with their indices from 0.")


def _in_order(by_index: dict[int, str]) -> list[str]:
    """List the names by their indices, or none unless those count up from 0 or from 1."""
    indices = range(first := int(0 not in by_index), first + len(by_index))
    return [by_index[index] for index in indices] if {*indices} == by_index.keys() else []
