"""Take logits as arrays or tensors, and go through them a few rows at a time."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stimuli_pipeline.errors import PipelineError

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]

# Few enough to stay in the processor's cache between the passes over them.
_CHUNK_VALUES = 2**17


def chunks(rows: int, classes: int) -> Iterator[slice]:
    step = max(1, _CHUNK_VALUES // classes)
    return (slice(start, start + step) for start in range(0, rows, step))


def as_array(values: Any) -> NDArray[Any]:
    if hasattr(values, "detach"):
        values = values.detach().cpu()
        # NumPy has no bfloat16.
        values = values.float() if values.is_floating_point() and values.itemsize < 4 else values
        return values.numpy()
    return np.asarray(values)


def checked_logits(values: Any) -> tuple[Floats, Floats]:
    """Return logits as an array of (items, classes), and each item's highest."""
    logits = as_array(values)
    logits = logits.astype(np.result_type(logits.dtype, np.float32), copy=False)
    if logits.ndim != 2 or logits.shape[1] == 0:
        raise PipelineError(f"logits must have the shape (items, classes), not {logits.shape}.")
    if len(faulty := np.flatnonzero(~np.isfinite(top := logits.max(axis=1)))):
        raise PipelineError(f"Row {faulty[0]} of the logits holds NaN, +inf, or only -inf.")
    return logits, top


def true_ranks(logits: Floats, labels: Ints) -> Ints:
    """Return each true label's rank, from 1. Labels with equal logits share their best rank."""
    return (logits > np.take_along_axis(logits, labels[:, None], axis=1)).sum(axis=1) + 1


def shown_ranks(logits: Floats, labels: Ints) -> Ints:
    """Return each true label's place in a top-k display, where ties are in order of index."""
    is_tied = logits == np.take_along_axis(logits, labels[:, None], axis=1)
    is_before = np.arange(logits.shape[1]) < labels[:, None]
    return true_ranks(logits, labels) + (is_tied & is_before).sum(axis=1)
