"""Read a file of saved scores into numbers, before the classes are known."""

import math
import re
import zipfile
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from spreadsheets import number
from stimuli_pipeline.datasets.items import Listing
from stimuli_pipeline.datasets.tables.table import Columns, Table
from stimuli_pipeline.errors import PipelineError
from stimuli_pipeline.notes import Notes
from stimuli_pipeline.scoring.scorer import Logits

ARRAY_SUFFIXES = (".npz", ".npy", ".pt", ".pth", ".pkl", ".h5", ".mat")
SCORE_KEYS = ("logits", "probabilities", "probs", "scores")


@dataclass(frozen=True)
class ScoreTable:
    """A row of `values` for each of `files`. Without `headings`, columns are in the classes' order.

    A cell that is not a number is NaN in `values`. `texts[line][column]` has what it says.
    `training` names the rows that the file marks as training's, which are not among `files`.
    """

    path: Path
    files: list[str]
    values: Logits
    headings: list[str] | None
    lines: list[int] = field(default_factory=list)
    texts: dict[int, dict[int, str]] = field(default_factory=dict)
    training: list[str] = field(default_factory=list)
    has_class_order: bool = True

    def fault(self, row: int, column: int) -> str:
        """Say where a cell that is not a finite number is, for a message."""
        line = self.lines[row] if self.lines else 0
        text = self.texts.get(line, {}).get(column, self.values[row, column])
        under = f'under "{self.headings[column]}"' if self.headings else f"for class {column}"
        where = f"line {line}" if line else f'the row of "{self.files[row]}"'
        remedy = (
            "Correct it."
            if text != "" or self.has_class_order
            else "Save every class's score: in a Hugging Face pipeline, with top_k=None."
        )
        return f'{self.path}, {where}: "{text}" {under} is not a finite number. {remedy}'


def read_scores(
    path: Path,
    listing: Listing,
    columns: Columns,
    notes: Notes,
    factors: Sequence[str] = (),
    are_probabilities: bool = False,
) -> ScoreTable:
    """Read the rows of a listing's items, each under its item's name. Others are left out.

    Items that the file marks as training items are taken off the listing.
    """
    is_arrays = path.suffix.lower() in ARRAY_SUFFIXES
    table = (
        _from_arrays(path)
        if is_arrays
        else _from_text(Table(path, columns, listing.role), factors, are_probabilities)
    )
    matches, noun = listing.match(table.files), notes.noun
    scored = {name for found in matches for name in found}
    training = {name for found in listing.match(table.training) for name in found} - scored
    listing.entries = [entry for entry in listing.entries if entry.name not in training]
    notes.left_out(sorted(training), noun, f"that {path.name} marks as training {noun}s")
    for file, found in zip(table.files, matches, strict=True):
        if len(found) > 1:
            raise PipelineError(
                f'In {path}, "{file}" could be {found[0]} or {found[1]}. Name each {noun} by '
                f"{listing.naming}."
            )
    if not (rows := [row for row, found in enumerate(matches) if found]):
        example = next((entry.name for entry in listing.entries), "")
        raise PipelineError(
            f"No row of {path} names a {noun} in use. Name each {noun} by {listing.naming}, such "
            f'as "{example}", or name the column that does with --columns {listing.role}=.'
        )
    others = [file for file, found in zip(table.files, matches, strict=True) if not found]
    notes.left_out(others, "row", f"of {path.name} with no {noun} in use")
    return replace(
        table,
        files=[matches[row][0] for row in rows],
        values=table.values[rows],
        lines=table.lines and [table.lines[row] for row in rows],
    )


def _from_arrays(path: Path) -> ScoreTable:
    with suppress(OSError, KeyError, ValueError, TypeError, EOFError, zipfile.BadZipFile):
        with np.load(path) as file:
            files = file["files"].astype(str).tolist()
            values = file[next((key for key in SCORE_KEYS if key in file), "")].astype(np.float32)
            headings = file["classes"].astype(str).tolist() if "classes" in file else None
        if len(values) == len(files):
            values = values.reshape(len(files), -1)
            if headings is None or len(headings) == values.shape[1]:
                return ScoreTable(path, files, values, headings)
    raise PipelineError(
        f"{path} can't be read as one row of scores for each item. Save them as a CSV file, or "
        'with numpy.savez("scores.npz", files=[names as text], scores=array, classes=[names]).'
    )


def _from_text(table: Table, factors: Sequence[str], are_probabilities: bool) -> ScoreTable:
    path, no_scores = table.path, {table.name_column, *map(table.first_of, factors)}
    no_scores |= _of_the_other_kind(table.headings, are_probabilities)
    places = [place for place in range(len(table.headings)) if place not in no_scores]
    headings: list[str] | None = [table.headings[place] for place in places]
    rows, in_training = list(table.sheet.rows(table.name_column, *places)), table.training_lines()
    training = [cells[0] for line, cells in rows if line in in_training]
    rows = [(line, cells) for line, cells in rows if line not in in_training]
    if rows and (packed := _column_of_lists(rows[0][1], table.headings, places)):
        headings = None
        rows = [(line, [cells[0], *_items(cells[packed])]) for line, cells in rows]
    values = np.full((len(rows), len(rows[0][1]) - 1 if rows else 0), np.nan, dtype=np.float32)
    texts: dict[int, dict[int, str]] = defaultdict(dict)
    for row, (line, (_, *cells)) in zip(values, rows, strict=True):
        if len(cells) != len(row):
            raise PipelineError(f"{path}, line {line}, has {len(cells)} scores, not {len(row)}.")
        for column, cell in enumerate(cells):
            row[column] = value = _number(cell)
            if math.isnan(value):
                texts[line][column] = cell
    files, lines = [cells[0] for _, cells in rows], [line for line, _ in rows]
    return ScoreTable(path, files, values, headings, lines, texts, training, table.has_class_order)


def _of_the_other_kind(headings: list[str], are_probabilities: bool) -> set[int]:
    """Where a file has both logits and probabilities, return the columns not asked for."""
    logits, probabilities = (
        {
            place
            for place, h in enumerate(headings)
            if re.search(rf"(?<![a-z]){word}(?![a-z])", h.lower())
        }
        for word in ("logits?", "prob(s|a|ability|abilities)?")
    )
    return (logits if are_probabilities else probabilities) if logits and probabilities else set()


def _column_of_lists(cells: list[str], headings: list[str], places: list[int]) -> int | None:
    """Find the cell that holds a row's every score as "[0.1, 0.9]", as pandas saves a list."""
    lists = {
        headings[place].lower(): index
        for index, place in enumerate(places, start=1)
        if cells[index].startswith("[")
    }
    return next((lists[key] for key in SCORE_KEYS if key in lists), None)


def _items(cell: str) -> list[str]:
    return cell.strip("[]").replace(",", " ").split()


def _number(cell: str) -> float:
    try:
        return number(cell[:-1]) / 100 if cell.endswith("%") else number(cell)
    except ValueError:
        return math.nan
