"""Turn a model's raw probabilities into a distribution over the labels."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from multi_round.calibration.rules import Label

Probabilities = Mapping[Any, float] | Collection[float]


def normalised(labels: Sequence[Label], raw: Probabilities) -> list[float]:
    """Return probabilities that add up to 1. `raw` is keyed by label, or is in the labels' order.

    An omitted label has probability 0, and an unknown one is dropped. A negative number, NaN,
    infinity, or no weight on any known label raises `ValueError`.
    """
    if hasattr(raw, "keys"):
        get = raw.get  # type: ignore[union-attr]
        weights = [float(get(label, 0)) for label in labels]
    elif len(weights := list(map(float, raw))) != len(labels):
        raise ValueError(f"There are {len(weights)} probabilities for {len(labels)} labels.")
    if not math.isfinite(total := sum(weights)) or min(weights) < 0:
        pairs = zip(labels, weights, strict=True)
        label, weight = max(pairs, key=lambda pair: (not pair[1] >= 0, pair[1]))
        raise ValueError(f"{label!r} has {weight}, which is not a probability.")
    if not total:
        raise ValueError(f"No label has any probability. One of the labels is {labels[0]!r}.")
    return [weight / total for weight in weights]
