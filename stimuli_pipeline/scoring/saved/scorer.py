"""Turn saved scores into each item's logits, and serve them as a model's would be."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from stimuli_pipeline.bundle import ModelIdentity
from stimuli_pipeline.datasets.classes import Classes
from stimuli_pipeline.datasets.items import Item, Key, Text
from stimuli_pipeline.datasets.photos import Photo
from stimuli_pipeline.errors import PipelineError
from stimuli_pipeline.notes import MISSING_SCORES, Notes
from stimuli_pipeline.scoring.saved.columns import class_columns
from stimuli_pipeline.scoring.saved.reading import ScoreTable
from stimuli_pipeline.scoring.score_kinds import (
    MIN_PROBABILITY,
    adds_up_to,
    log_of,
    why_not_logits,
)
from stimuli_pipeline.scoring.scorer import Logits, Picture, Png


def logits_by_item(
    table: ScoreTable,
    items: Sequence[Photo | Text],
    classes: Classes,
    are_probabilities: bool,
    notes: Notes,
) -> dict[Key, Logits]:
    """Return the logits of each item that has a row, by the item's key."""
    columns = class_columns(table, classes, notes)
    present = [column for column in columns if column is not None]
    values, keys = table.values.take(present, axis=1), {item.name: item.key for item in items}
    # The logarithm of a probability of 0.
    values[values == -np.inf] = np.log(MIN_PROBABILITY)
    faulty, rows = set(np.flatnonzero(~np.isfinite(values).all(axis=1))), dict[str, int]()
    for row, name in enumerate(table.files):
        if name not in keys:
            continue
        if row in faulty:
            raise PipelineError(table.fault(row, present[np.isfinite(values[row]).argmin()]))
        if (first := rows.setdefault(name, row)) != row and (values[first] != values[row]).any():
            raise PipelineError(
                f'{table.path} has two different rows for "{name}". Give each {notes.noun} one '
                "row, with a column for each class. Average any folds or models first."
            )
    notes.leave_out_or_stop(
        {MISSING_SCORES: [(name, name) for name in keys if name not in rows]},
        f"{table.path} has no row for some {notes.noun}s. Name each as its labels do.",
    )
    if not rows:
        raise PipelineError(f"{table.path} has no row for any {notes.noun} that is left.")
    scores, names = values[list(rows.values())], list(rows)
    if None in columns:
        positive = 1 - columns.index(None)
        name = classes.names[positive]
        notes.add(f'{table.path.name} has one output, which is read as the score of "{name}".')
        scores = _both_classes(scores, are_probabilities, table.path)[:, :: 1 if positive else -1]
    logits = _as_logits(scores, are_probabilities, names, table.path, notes)
    return {keys[name]: row for name, row in zip(names, logits, strict=True)}


def _both_classes(output: Logits, are_probabilities: bool, path: Path) -> Logits:
    """Return (0, z) for a logit z, and (1 − p, p) for a probability p, also in percent."""
    is_probability = are_probabilities or output.min() >= 0
    total = 1 if output.max() <= 1 else 100
    if is_probability and not (output.min() < total / 2 < output.max() <= total):
        raise PipelineError(
            f"The one score in {path} runs from {output.min():.3g} to {output.max():.3g}, so it is "
            "not one class's logit or probability. Save a column for each of the two classes."
        )
    return np.hstack([total - output if is_probability else np.zeros_like(output), output])


def _as_logits(
    scores: Logits, are_probabilities: bool, names: list[str], path: Path, notes: Notes
) -> Logits:
    if are_probabilities or adds_up_to(1, scores) or adds_up_to(100, scores):
        if len(faulty := np.flatnonzero((scores < 0).any(axis=1) | ~scores.any(axis=1))):
            raise PipelineError(
                f'In {path}, the scores of "{names[faulty[0]]}" are negative or all 0, so they are '
                "not probabilities. Correct them, or give logits with --logits."
            )
        notes.add(f"The scores in {path.name} are probabilities. Each row is divided by its sum.")
        return log_of(scores)
    if reason := why_not_logits(scores):
        raise PipelineError(
            f"The scores in {path} are not logits: {reason}. To have each row divided by its sum, "
            "give the file with --probabilities in place of --logits. If they are logits after "
            "all, subtract each row's largest from it."
        )
    doubt = " None is negative: if they are not logits, use --probabilities." * bool(
        scores.min() >= 0
    )
    notes.add(f"The scores in {path.name} are logits.{doubt}")
    return scores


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
        self.provenance: dict[str, Any] = {}

    def score(self, items: Sequence[Item], corruptions: Sequence[str], title: str) -> None:
        """Do nothing, as every item has its row already."""

    def logits(self, items: Sequence[Item], corruption: str) -> Logits:
        return np.stack([self._rows[item.key] for item in items])

    def stored(self, pictures: Sequence[Picture]) -> Iterator[tuple[Png, Logits]]:
        photos = [picture.photo for picture in pictures]
        with ThreadPoolExecutor(4) as pool:
            yield from pool.map(lambda p: (Png.of(p.read()), self._rows[p.path]), photos)
