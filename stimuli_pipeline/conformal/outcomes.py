"""What the classifier and its prediction set did on each item."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stimuli_pipeline.conformal import SetMethod
from stimuli_pipeline.conformal.arrays import Floats, Ints, chunks, true_ranks


@dataclass(frozen=True)
class Outcomes:
    """Each item's results, (items,). The exact set may be empty; the shown one never is."""

    loss: Floats
    true_rank: Ints
    set_size: Ints
    covered: NDArray[np.bool_]
    covered_exactly: NDArray[np.bool_]


def ranking(logits: Floats) -> Ints:
    """Order the labels from best to worst along the last axis, with ties in order of index."""
    return np.argsort(-logits, axis=-1, kind="stable")


def losses(logits: Floats, labels: Ints) -> Floats:
    """Return the cross-entropy of the softmax without temperature."""
    result = np.empty(len(labels))
    for rows in chunks(*logits.shape):
        margins = logits[rows] - logits[rows].max(axis=1, keepdims=True)
        true_margins = np.take_along_axis(margins, labels[rows, None], axis=1)[:, 0]
        result[rows] = np.log(np.exp(margins).sum(axis=1, dtype=np.float64)) - true_margins
    return result


def measure(
    logits: Floats, labels: Ints, method: SetMethod, u: Floats, groups: Any = None
) -> Outcomes:
    """Measure the sets. A label whose logit is -inf is no option, and so is in none."""
    truth = np.arange(len(labels)), labels
    exact = replace(method, allow_empty=True).predict(logits, u, groups=groups)
    exact &= logits > -np.inf
    shown = exact | (logits == logits.max(axis=1, keepdims=True))
    return Outcomes(
        loss=losses(logits, labels),
        true_rank=true_ranks(logits, labels),
        set_size=shown.sum(axis=1),
        covered=shown[truth],
        covered_exactly=exact[truth],
    )
