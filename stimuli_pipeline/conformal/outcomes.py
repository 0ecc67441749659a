"""How a classifier and its prediction sets did on each item."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from stimuli_pipeline.conformal.arrays import Floats, Ints, Mask, chunks, shown_ranks


class Outcomes(NamedTuple):
    """Each item's loss and set, (items,). The exact set may be empty; the shown one never is."""

    loss: Floats
    set_size: Ints
    covered: Mask
    covered_exactly: Mask


class Results(NamedTuple):
    """The true labels' places in a top-k display, and the outcomes of each kind of set."""

    ranks: Ints
    sets: list[Outcomes]


def losses(logits: Floats, labels: Ints) -> Floats:
    """Return the cross-entropy of the softmax without temperature."""
    result = np.empty(len(labels))
    for rows in chunks(*logits.shape):
        margins = logits[rows] - logits[rows].max(axis=1, keepdims=True)
        true_margins = np.take_along_axis(margins, labels[rows, None], axis=1)[:, 0]
        result[rows] = np.log(np.exp(margins).sum(axis=1, dtype=np.float64)) - true_margins
    return result


def with_top_labels(exact: Mask, logits: Floats) -> Mask:
    """Return exact sets as they are shown."""
    return exact | (logits == logits.max(axis=1, keepdims=True))


def results_of(logits: Floats, labels: Ints, exact_sets: Iterable[Mask]) -> Results:
    loss, truth, sets = losses(logits, labels), (np.arange(len(labels)), labels), []
    for exact in exact_sets:
        shown = with_top_labels(exact, logits)
        sets.append(Outcomes(loss, shown.sum(axis=1), shown[truth], exact[truth]))
    return Results(shown_ranks(logits, labels), sets)
