"""What the classifier and its prediction set did on each picture."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp

from stimuli_pipeline.conformal import Floats, Ints, Raps


@dataclass(frozen=True)
class Outcomes:
    """Each array is (pictures,). The exact set may be empty; the shown one never is."""

    loss: Floats
    true_rank: Ints
    set_size: Ints
    covered: NDArray[np.bool_]
    covered_exactly: NDArray[np.bool_]


def ranking(logits: Floats) -> Ints:
    """Labels from best to worst along the last axis, with ties in order of index."""
    return np.argsort(-logits, axis=-1, kind="stable")


def losses(logits: Floats, labels: Ints) -> Floats:
    """Cross-entropy of the softmax without temperature."""
    margins = logits - np.take_along_axis(logits, labels[:, None], axis=1)
    return logsumexp(margins, axis=1).astype(np.float64)


def measure(logits: Floats, labels: Ints, raps: Raps, u: Floats) -> Outcomes:
    truth = np.arange(len(labels)), labels
    exact = replace(raps, allow_empty=True).predict(logits, u)
    shown = exact | (logits == logits.max(axis=1, keepdims=True))
    return Outcomes(
        loss=losses(logits, labels),
        true_rank=(logits > logits[truth][:, None]).sum(axis=1) + 1,
        set_size=shown.sum(axis=1),
        covered=shown[truth],
        covered_exactly=exact[truth],
    )
