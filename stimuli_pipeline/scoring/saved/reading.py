"""Read a file of saved scores into numbers, before the classes are known."""

import ast
import csv
import json
import re
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from spreadsheets import SheetError
from stimuli_pipeline.datasets.tables.table import WANTED, Table
from stimuli_pipeline.errors import PipelineError, name_the_scores
from stimuli_pipeline.scoring.scorer import Logits
from user_errors import phrase

ARRAY_SUFFIXES = (".npz", ".npy", ".pt", ".pth", ".pkl", ".h5", ".mat")
_KINDS = r"(?i)(?<![a-z])logits?(?![a-z])", r"(?i)(?<![a-z])prob(s|a|ability|abilities)?(?![a-z])"
_WANTED = {"cat": ["0.9", "0.2"], "dog": ["0.1", "0.8"]}


class Scores:
    """A table's `values` under their `headings`, with NaN for what is no number.

    The `order` is "classes" if the columns are the classes, and "none" if it differs between rows.
    `candidates` are the columns that hold scores even if no class names them: those with fractions.
    """

    def __init__(self, table: Table, headings: list[str], values: Logits, order: str = "") -> None:
        self.table, self.headings, self.values, self.order = table, headings, values, order
        has_fractions = (order == "classes" or (c > np.floor(c)).any() for c in values.T)
        self.candidates = [column for column, has in enumerate(has_fractions) if has]

    def adds_up(self, columns: list[int], tolerance: float) -> bool:
        return bool(np.mean(np.abs(self.values[:500, columns].sum(axis=1) - 1) < tolerance) > 0.9)

    def completing(self, columns: list[int]) -> list[int]:
        """Return the other columns that give every row the same total, as of votes or percent."""
        rows = self.values[:500]
        others = [c for c in np.flatnonzero(np.ptp(rows, axis=0) > 0).tolist() if c not in columns]
        for more in (*([column] for column in others), others):
            without, totals = (rows[:, some].sum(axis=1) for some in (columns, columns + more))
            if totals.std() < min(without.std() / 2, totals.mean() / 50):
                return more
        return []

    def refusal(self, problem: str, count: int, *remedies: str) -> SheetError:
        """Refuse the layout, and offer `count` columns side by side, if possible adding up to 1."""
        usable = self.candidates or np.flatnonzero(self.values[0] >= 0).tolist()
        runs = [usable[n : n + count] for n in range(min(20, len(usable) - count + 1))]
        offer = next((run for run in (*runs, usable) if self.adds_up(run, 0.05)), [*runs, []][0])
        headings = [self.headings[column] for column in offer]
        if headings and {*headings} <= {*self.table.headings} and self.order != "classes":
            remedies += (name_the_scores("To name the scores in the classes' order", headings),)
        role = self.table.role
        return self.table.refusal(problem, {role: WANTED[role]} | _WANTED, *remedies)


def read_arrays(path: Path, role: str) -> Scores:
    errors = OSError, KeyError, ValueError, TypeError, EOFError, zipfile.BadZipFile
    with suppress(*errors), np.load(path) as file:
        key = next((key for key in ("logits", "probabilities", "probs") if key in file), "scores")
        names, values = file["files"].astype(str).tolist(), file[key].astype(np.float32)
        classes = file.get("classes", np.arange(values[:1].size)).astype(str).tolist()
        if (len(names), len(classes)) == (len(values), values[:1].size):
            table, values = Table(path, {}, role, {role: names}), values.reshape(len(names), -1)
            return Scores(table, classes, values, "" if "classes" in file else "classes")
    raise PipelineError(
        f"{path} can't be read as one row of scores for each item. Save them as a table, or with "
        'numpy.savez("scores.npz", files=list(ids), scores=array, classes=list(classes)). Without '
        "list(), a data frame's column is pickled (dtype object), and a pickle is never loaded."
    )


def read_scores(table: Table, taken: Sequence[str], are_probabilities: bool) -> Scores:
    """Read the columns that --columns scores= names, or else all but those that are `taken`."""
    if not table.lines:
        raise PipelineError(f"{table.path} has no rows. Give each item one, with its scores.")
    named = next(csv.reader([table.columns.get("scores", "")], skipinitialspace=True), [])
    if missing := [heading for heading in named if table.column(heading) is None]:
        raise table.lacks(missing, _WANTED, phrase("Correct {--columns scores=}."))
    starts = (table.texts(place, slice(3)) for place in range(len(table.headings)))
    first = [_parsed(max(cells, key=len, default="")) for cells in starts]
    others = {table.name_column, table.find("label"), *map(table.column, taken)}
    # A nested key has a column of its own, but is read with the object that holds it.
    nested = tuple(f"{h}." for p, h in enumerate(table.headings) if isinstance(first[p], dict))
    free = {p: h for p, h in enumerate(table.headings) if not (p in others or h.startswith(nested))}
    # Of a file with both logits and probabilities, only the kind that was asked for is read.
    if all(kinds := [{p for p, h in free.items() if re.search(kind, h)} for kind in _KINDS]):
        free = {p: h for p, h in free.items() if p not in kinds[not are_probabilities]}
    columns: dict[Any, str] = {table.column(heading): heading for heading in named} or free
    values = table.numbers([*columns], "float32")
    plain = Scores(table, [*columns.values()], values, "classes" if named else "")
    packed = [place for place in columns if _scores_in(first[place])]
    likely = [p for p in packed if re.search("(?i)logit|prob|score|pred|output", columns[p])]
    if not (places := likely or (packed if named or not plain.candidates else [])):
        return plain
    if places[1:]:
        remedy = name_the_scores("To choose one", [columns[places[0]]])
        raise table.refusal("has several columns of lists.", _WANTED, remedy)
    rows = [*map(_parsed, table.texts(places[0]))]
    # A zero-shot pipeline sorts each row's scores, and lists their labels in another column.
    for place, cell in enumerate(first):
        if place not in places and _are_labels_of(cell, first[places[0]]):
            pairs = zip(map(_parsed, table.texts(place)), rows, strict=True)
            rows = [{"labels": labels, "scores": scores} for labels, scores in pairs]
            break
    rows = [*map(_scores_in, rows)]
    has_order = len({*map(tuple, rows)}) == 1
    keys = [*rows[0]] if has_order else sorted({key for row in rows for key in row}, key=str)
    values = np.array([[row.get(key, np.nan) for key in keys] for row in rows], np.float32)
    order = "classes" if keys[0] == 0 else "" if has_order else "none"
    return Scores(table, [*map(str, keys)], values, order)


def _parsed(cell: str) -> Any:
    """Return a list or an object as JSON, Python, NumPy or torch writes it, or else None."""
    text = re.sub(r"(?:np\.\w+|tensor|array)\(([^()]*?)(, *d[a-z]+=[^()]*)?\)", r"\1", cell)
    parsers = json.loads, ast.literal_eval, lambda t: [*map(float, re.findall(r"[^][\s,]+", t))]
    for parse in parsers if text.startswith(("[", "{", "(")) else ():
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return parse(text)
    return None


def _are_labels_of(labels: Any, scores: Any) -> bool:
    are_alike = type(labels) is type(scores) is list and len(labels) == len(scores)
    return are_alike and {*map(type, labels)} == {str}


def _pair(value: Any) -> Any:
    """Return the label and the score in a pair of them, or else None."""
    match value:
        case {"label": label, "score": score}:
            return str(label), score
        case [str() as label, float() | int() as score] | [float() as score, str() as label]:
            return label, score
    return _pair([*value.values()]) if isinstance(value, dict) else None


def _scores_in(value: Any) -> dict[Any, float]:
    """Return the scores in a parsed cell by their labels, or else by their places in a list."""
    match value:
        case {"labels": labels, "scores": scores} if _are_labels_of(labels, scores):
            value = dict(zip(labels, scores, strict=True))
        case [*parts]:
            value = dict(map(_pair, parts) if all(map(_pair, parts)) else enumerate(parts))
    if not isinstance(value, dict):
        return {}
    with suppress(ValueError, TypeError, OverflowError):
        return {key: float(score) for key, score in value.items() if score is not None}
    return inner[0] if len(inner := [*filter(None, map(_scores_in, value.values()))]) == 1 else {}
