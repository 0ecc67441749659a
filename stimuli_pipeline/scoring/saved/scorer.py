"""Turn saved scores into each item's logits."""

import numpy as np

from stimuli_pipeline.datasets.classes import Classes
from stimuli_pipeline.datasets.items import Key
from stimuli_pipeline.datasets.listing import Listing
from stimuli_pipeline.datasets.tables.details import Details
from stimuli_pipeline.errors import PipelineError, first_few
from stimuli_pipeline.scoring.saved.columns import class_columns
from stimuli_pipeline.scoring.saved.reading import Scores
from stimuli_pipeline.scoring.score_kinds import MIN_PROBABILITY, as_logits, both_classes
from stimuli_pipeline.scoring.scorer import Logits


def logits_by_item(
    scores: Scores, listing: Listing, classes: Classes, details: Details, are_probabilities: bool
) -> dict[Key, Logits]:
    """Return each item's logits by its key. Only an item's options need scores."""
    table, columns, notes = scores.table, class_columns(scores, classes), listing.notes
    present = [column for column in columns if column is not None]
    if unused := [scores.headings[c] for c in sorted({*scores.candidates} - {*present})]:
        notes.add(f"These columns of {table.path.name} are not used: {first_few(unused, 10)}.")
    rows = [row for row, name in listing.rows[table].items() if name in listing.items]
    items = [listing.items[listing.rows[table][row]] for row in rows]
    values = scores.values[np.ix_(rows, present)]
    # The logarithm of a probability of 0.
    values[values == -np.inf] = np.log(MIN_PROBABILITY)
    if details.options and None not in columns:
        values = np.where(np.isnan(values), details.within_options(items, values, 0), values)
    if not (are_finite := np.isfinite(values)).all():
        at, column = np.argwhere(~are_finite)[0]
        heading = scores.headings[present[column]]
        raise PipelineError(
            f'{table.path}, line {table.lines[rows[at]]}: "'
            f'{table.texts(table.column(heading))[rows[at]][:40]}" under "{heading}" is not a '
            "finite number with the file's decimal mark. Correct it. A Hugging Face pipeline saves "
            "every class's score with top_k=None."
        )
    firsts: dict[Key, int] = {}
    for at, item in enumerate(items):
        if (first := firsts.setdefault(item.key, at)) != at and (values[first] != values[at]).any():
            raise PipelineError(
                f'{table.path} has two different rows for "{item.name}". Give each {notes.noun} '
                "one row, with a column for each class. Average any folds first."
            )
    if None in columns:
        name = classes.names[positive := 1 - columns.index(None)]
        notes.add(f'{table.path.name} has one output, which is read as the score of "{name}".')
        values = both_classes(values, are_probabilities, table.path)[:, :: 1 if positive else -1]
    logits = as_logits(values, are_probabilities, items, table.path, notes)
    return {key: logits[at] for key, at in firsts.items()}
