"""Read a file of saved scores into numbers, before the classes are known."""

import ast
import csv
import json
import re
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from spreadsheets import SheetError, plain_heading
from stimuli_pipeline.datasets.tables.table import WANTED, Table
from stimuli_pipeline.errors import PipelineError, name_the_scores
from stimuli_pipeline.scoring.scorer import Logits
from user_errors import phrase

ARRAY_SUFFIXES = (".npz", ".npy", ".pt", ".pth", ".pkl", ".h5", ".mat")
_KINDS = r"(?i)(?<![a-z])logits?(?![a-z])", r"(?i)(?<![a-z])prob(s|a|ability|abilities)?(?![a-z])"
_NUMBER = re.compile(r"(?i)-?(\d*\.?\d+(e[-+]?\d+)?|inf)")
_WANTED = {"cat": ["0.9", "0.2"], "dog": ["0.1", "0.8"]}


@dataclass(frozen=True)
class Scores:
    """A table's `values` under their `headings`, with NaN for what is no number.

    Columns that `are_in_order` are the classes. Others must be headed by the classes' names, and
    tell the classes' numbers only if the file `has_order`.
    """

    table: Table
    headings: list[str]
    values: Logits
    are_in_order: bool = False
    has_order: bool = True

    @cached_property
    def candidates(self) -> list[int]:
        """The columns that hold scores even if no class names them: those with fractions."""
        with np.errstate(invalid="ignore"):
            has_fractions = [
                (c[:9] % 1 > 0).any() or (c > np.floor(c)).any() for c in self.values.T
            ]
        return np.flatnonzero(np.logical_or(has_fractions, self.are_in_order)).tolist()

    def adds_up(self, columns: list[int], tolerance: float) -> bool:
        return bool(np.mean(np.abs(self.values[:500, columns].sum(axis=1) - 1) < tolerance) > 0.9)

    def refusal(self, problem: str, offer: list[int] | int, *remedies: str) -> SheetError:
        """Refuse the layout, and offer these columns, or this many that lie together."""
        if isinstance(offer, int):
            count = offer
            usable = self.candidates or np.flatnonzero(self.values[0] >= 0).tolist()
            runs = [usable[n : n + count] for n in range(min(20, len(usable) - count + 1))]
            offer = next((r for r in (*runs, usable) if self.adds_up(r, 0.05)), [*runs, []][0])
        headings = [self.headings[column] for column in offer]
        if headings and {*headings} <= {*self.table.headings} and not self.are_in_order:
            remedies += (name_the_scores("To name the scores in the classes' order", headings),)
        wanted = {self.table.role: WANTED[self.table.role]} | _WANTED
        return self.table.refusal(problem, wanted, *remedies)


def read_arrays(path: Path, role: str) -> Scores:
    with (
        suppress(OSError, KeyError, ValueError, TypeError, EOFError, zipfile.BadZipFile),
        np.load(path) as file,
    ):
        key = next((key for key in ("logits", "probabilities", "probs") if key in file), "scores")
        names, values = file["files"].astype(str).tolist(), file[key].astype(np.float32)
        classes = file.get("classes", np.arange(values[:1].size)).astype(str).tolist()
        if (len(names), len(classes)) == (len(values), values[:1].size):
            table = Table(path, {}, role, {role: names})
            return Scores(table, classes, values.reshape(len(names), -1), "classes" not in file)
    raise PipelineError(
        f"{path} can't be read as one row of scores for each item. Save them as a table, or with "
        'numpy.savez("scores.npz", files=list(ids), scores=array, classes=list(classes)). Without '
        "list(), a data frame's column is pickled (dtype object), and a pickle is never loaded."
    )


def read_scores(table: Table, taken: Sequence[str], are_probabilities: bool) -> Scores:
    """Read the columns that --columns scores= names, or else all that could hold scores.

    The `taken` columns, and those nested in them, hold something else.
    """
    named = next(csv.reader([table.columns.get("scores", "")], skipinitialspace=True), [])
    if missing := [heading for heading in named if table.column(heading) is None]:
        raise table.lacks(missing, _WANTED, phrase("Correct {--columns scores=}."))
    others = {table.name_column, table.find("label"), *map(table.column, taken)}
    nested = tuple(f"{plain_heading(heading)}." for heading in taken)
    others |= {p for p, h in enumerate(table.headings) if plain_heading(h).startswith(nested)}
    columns: dict[Any, str] = {table.column(heading): heading for heading in named}
    columns = columns or {p: h for p, h in enumerate(table.headings) if p not in others}
    # Of a file with both logits and probabilities, only the kind that was asked for is read.
    kinds = [{p for p, h in columns.items() if re.search(kind, h)} for kind in _KINDS]
    if all(kinds) and not named:
        columns = {p: h for p, h in columns.items() if p not in kinds[not are_probabilities]}
    starts = {p: [*map(_parsed, table.texts(p, slice(3)))] for p in range(len(table.headings))}
    first = {p: next(filter(_scores_in, cells), [*cells, None][0]) for p, cells in starts.items()}
    # A nested key has a column of its own too, which is read only with the object that holds it.
    inner = tuple(f"{h}." for p, h in columns.items() if _scores_in(first[p]))
    columns = {p: h for p, h in columns.items() if not h.startswith(inner)}
    plain = Scores(table, [*columns.values()], table.numbers([*columns], "float32"), bool(named))
    packed = [place for place in columns if _scores_in(first[place])]
    likely = [p for p in packed if re.search("(?i)logit|prob|score|pred|output", columns[p])]
    places = likely or (packed if named or not plain.candidates else [])
    if places[1:]:
        raise plain.refusal("has several columns of lists.", [[*columns].index(places[0])])
    if not places:
        return plain
    rows = list(map(_parsed, table.texts(places[0])))
    # A zero-shot pipeline sorts each row's scores, and lists their labels in another column.
    beside = [place for place in first if place not in places]
    for place in [p for p in beside if _are_labels_of(first[p], first[places[0]])][:1]:
        pairs = zip(map(_parsed, table.texts(place)), rows, strict=True)
        rows = [dict(zip(*pair, strict=True)) if _are_labels_of(*pair) else {} for pair in pairs]
    rows = list(map(_scores_in, rows))
    has_order = len({tuple(row) for row in rows}) == 1
    keys = [*rows[0]] if has_order else sorted({key for row in rows for key in row}, key=str)
    values = np.array([[row.get(key, np.nan) for key in keys] for row in rows], np.float32)
    return Scores(table, [*map(str, keys)], values, keys[0] == 0, has_order)


def _parsed(cell: str) -> Any:
    """Return a list or an object as JSON, Python, NumPy or torch writes it, or else None."""
    text = re.sub(r"(?:np\.\w+|tensor|array)\(([^()]*?)(, *d[a-z]+=[^()]*)?\)", r"\1", cell)
    for parse in (
        (json.loads, ast.literal_eval, _spaced) if text.startswith(("[", "{", "(")) else ()
    ):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return parse(text)
    return None


def _spaced(text: str) -> list[float]:
    return list(map(float, re.findall(r"[^][\s,]+", text)))


def _are_labels_of(labels: Any, scores: Any) -> bool:
    are_alike = type(labels) is type(scores) is list and len(labels) == len(scores)
    return are_alike and {*map(type, labels)} == {str}


def _pair(value: Any) -> Any:
    """Return the label and the score in a pair of them, whatever their keys, or else None."""
    match [*value.values()] if isinstance(value, dict) else value:
        case [str() as label, float() | int() as score] | [float() as score, str() as label]:
            return label, score
    return None


def _is_score(value: Any) -> bool:
    """Tell whether a value is a number, also one that was saved as a string, or a gap."""
    return type(value) in (int, float, type(None)) or bool(_NUMBER.fullmatch(str(value)))


def _scores_in(value: Any) -> dict[Any, float]:
    """Return the scores in a parsed cell by their labels, or else by their places in a list."""
    match value:
        case [{"label": _, "score": _}, *_] if {*map(type, value)} == {dict}:
            return _scores_in({str(each.get("label")): each.get("score") for each in value})
        case [_, *_] if all(map(_pair, value)):
            return dict(map(_pair, value))
        case list() | tuple():
            return _scores_in(dict(enumerate(value)))
        case {"labels": labels, "scores": scores} if _are_labels_of(labels, scores):
            return _scores_in(dict(zip(labels, scores, strict=True)))
        case dict() if all(map(_is_score, value.values())):
            return {key: float(score) for key, score in value.items() if score is not None}
        case dict() if len(inner := [*filter(None, map(_scores_in, value.values()))]) == 1:
            return inner[0]
    return {}
