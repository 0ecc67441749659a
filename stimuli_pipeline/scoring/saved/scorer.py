"""Turn saved scores into each item's logits, and serve them as a model's would be."""

import hashlib
from collections import defaultdict
from collections.abc import Container, Mapping, Sequence
from typing import Any

import numpy as np

from stimuli_pipeline.bundle import ModelIdentity
from stimuli_pipeline.datasets.classes import Classes
from stimuli_pipeline.datasets.items import Item, Key, Listing
from stimuli_pipeline.datasets.tables.details import Details
from stimuli_pipeline.datasets.tables.table import Table
from stimuli_pipeline.errors import PipelineError, first_few
from stimuli_pipeline.notes import MISSING_SCORES, Notes
from stimuli_pipeline.scoring.saved.columns import class_columns
from stimuli_pipeline.scoring.saved.reading import Scores
from stimuli_pipeline.scoring.score_kinds import MIN_PROBABILITY, as_logits, both_classes
from stimuli_pipeline.scoring.scorer import Logits
from user_errors import named, phrase


def rows_by_name(table: Table, listing: Listing, notes: Notes) -> dict[str, list[int]]:
    """Return each item's rows. Items that the table marks as training's go off the listing."""
    rows, training, others, noun = defaultdict(list), set(), [], notes.noun
    for row, (name, found) in enumerate(zip(table.names, listing.match(table.names), strict=True)):
        if table.lines[row] in table.training_lines:
            training.update(found)
        elif len(found) > 1:
            raise PipelineError(
                f'In {table.path}, "{name}" could be {found[0]} or {found[1]}. Name each {noun} by '
                f"{listing.naming} {listing.folder}."
            )
        elif found:
            rows[found[0]].append(row)
        else:
            others.append(name)
    training -= rows.keys()
    listing.entries = [entry for entry in listing.entries if entry.name not in training]
    notes.left_out(sorted(training), noun, f"that {table.path.name} marks as training {noun}s")
    notes.left_out(others, "row", f"of {table.path.name} with no {noun} in use")
    if listing.entries and not rows:
        raise table.refusal(
            f"has no row that names a {noun} in use. Name each by {listing.naming} "
            f"{listing.folder}.",
            {table.role: [entry.name for entry in listing.entries[:3]]},
            phrase(
                "Or name the column that does with {option}.",
                option=named(f"--columns {table.role}="),
            ),
        )
    return rows


def with_rows(items: Sequence[Any], rows: Container[str], table: Table, notes: Notes) -> list[Any]:
    """Return the items that have one of an adviser's rows. Stop unless others may be left out."""
    notes.leave_out_or_stop(
        {MISSING_SCORES: [(item.name, item.name) for item in items if item.name not in rows]},
        f"{table.path} has no row for some {notes.noun}s. Name each as its labels do.",
    )
    if not (items := [item for item in items if item.name in rows]):
        raise PipelineError(f"{table.path} has no row for any {notes.noun} that is left.")
    return items


def logits_by_item(
    scores: Scores,
    rows: Mapping[str, list[int]],
    items: Sequence[Item],
    classes: Classes,
    are_probabilities: bool,
    details: Details,
    notes: Notes,
) -> dict[Key, Logits]:
    """Return the logits of each item that has a row, by its key. Only its options need scores."""
    table, columns = scores.table, class_columns(scores, classes)
    present = [column for column in columns if column is not None]
    if unused := [scores.headings[c] for c in sorted({*scores.candidates} - {*present})]:
        notes.add(f"These columns of {table.path.name} are not used: {first_few(unused, 10)}.")
    values = scores.values[:, present]
    # The logarithm of a probability of 0.
    values[values == -np.inf] = np.log(MIN_PROBABILITY)
    if details.options and None not in columns:
        for item, allowed in zip(items, details.are_options(items, len(classes)), strict=True):
            own = rows.get(item.name, [])
            values[own] = np.where(np.isnan(values[own]) & ~allowed, 0, values[own])
    faulty = {*np.flatnonzero(~np.isfinite(values).all(axis=1))}
    for first, *others in (rows[item.name] for item in items if item.name in rows):
        if first in faulty:
            heading = scores.headings[present[np.isfinite(values[first]).argmin()]]
            cell = table.texts(table.column(heading), slice(first, first + 1))[0][:40]
            raise PipelineError(
                f'{table.path}, line {table.lines[first]}: "{cell}" under "{heading}" is not a '
                "finite number with the file's decimal mark. Correct it. A Hugging Face pipeline "
                "saves every class's score with top_k=None."
            )
        if others and (values[others] != values[first]).any():
            raise PipelineError(
                f'{table.path} has two different rows for "{table.names[first]}". Give each '
                f"{notes.noun} one row, with a column for each class. Average any folds first."
            )
    items = with_rows(items, rows, table, notes)
    values, names = values[[rows[item.name][0] for item in items]], [item.name for item in items]
    if None in columns:
        name = classes.names[positive := 1 - columns.index(None)]
        notes.add(f'{table.path.name} has one output, which is read as the score of "{name}".')
        values = both_classes(values, are_probabilities, table.path)[:, :: 1 if positive else -1]
    logits = as_logits(values, are_probabilities, names, table.path, notes)
    return {item.key: row for item, row in zip(items, logits, strict=True)}


class SavedScorer:
    """A `Scorer` for items under no shift but that of their folder."""

    is_saved = True

    def __init__(self, rows: Mapping[Key, Logits], classes: Classes) -> None:
        self._rows = rows
        digests = sorted(hashlib.sha256(row.tobytes()).digest() for row in rows.values())
        self.identity = ModelIdentity(
            model="saved logits",
            weights=hashlib.sha256(b"".join(digests)).hexdigest(),
            preprocessing="unknown",
            classes=classes.checksum,
        )
        self.provenance: Mapping[str, Any] = {}

    def score(self, items: Sequence[Item], corruptions: Sequence[str], title: str) -> None:
        """Do nothing, as every item has its row already."""

    def logits(self, items: Sequence[Item], corruption: str) -> Logits:
        return np.array([self._rows[item.key] for item in items])
