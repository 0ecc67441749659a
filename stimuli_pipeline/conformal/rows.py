"""Calibration rows, and the thresholds that they give: one, or one for each class or group."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from stimuli_pipeline.conformal.arrays import Floats, Ints, as_array, checked_logits
from stimuli_pipeline.errors import PipelineError, bullets

TUNING_SHARE = Fraction(3, 10)


def _exactly(alpha: float) -> Fraction:
    """Return the fraction that a float stands for. In floats, 10 × (1 − 0.7) is just over 3."""
    return Fraction(float(alpha)).limit_denominator(10**9) or Fraction(alpha)


def conformal_rank(n: int, alpha: float) -> int:
    """Return ⌈(n+1)(1−α)⌉."""
    return math.ceil((n + 1) * (1 - _exactly(alpha)))


def conformal_threshold(scores: Floats, alpha: float) -> float:
    """Return the ⌈(n+1)(1−α)⌉-th smallest of n scores, or infinity if there is none."""
    rank = conformal_rank(len(scores), alpha)
    return float(np.partition(scores, rank - 1)[rank - 1]) if rank <= len(scores) else math.inf


def fewest_rows(alpha: float, tuned: bool = True) -> int:
    """Return the fewest calibration items for a finite threshold, with some to tune on or not."""
    for_threshold = math.ceil(1 / _exactly(alpha)) - 1
    with_tuning = math.floor((for_threshold - 1) / (1 - TUNING_SHARE)) + 1
    return max(with_tuning, math.ceil(1 / TUNING_SHARE)) if tuned else for_threshold


class TooFewRowsError(PipelineError):
    """Some classes or groups have too few items for a threshold. `counts` has those, by name."""

    def __init__(self, alpha: float, part: str, counts: Mapping[str, int]) -> None:
        self.alpha, self.counts = alpha, counts
        super().__init__(
            f"alpha = {alpha} needs at least {fewest_rows(alpha, False)} calibration items of each "
            f"{part}. Use more items, a larger alpha, or one threshold for all.\n"
            + bullets([f'"{name}" has {count}' for name, count in counts.items()])
        )


def group_names(groups: Any, count: int) -> tuple[list[str], Ints]:
    """Return the groups' names as text, and each item's place among them."""
    if (values := as_array(groups)).shape != (count,):
        raise PipelineError(f"groups must name one group for each of the {count} items.")
    names, places = np.unique(values.astype(str), return_inverse=True)
    return names.tolist(), places


@dataclass(frozen=True)
class Rows:
    """Calibration items. Each `part` has a threshold, and `places` has each row's among `names`.

    Their logits are the rows `index` of `every_logit`, which is too large to copy for each subset.
    """

    every_logit: Floats
    index: Ints
    labels: Ints
    u: Floats
    part: Literal["all", "class", "group"]
    names: list[str]
    places: Ints

    @classmethod
    def of(cls, logits: Any, labels: Any, u: Floats, coverage_for: str, groups: Any) -> Self:
        logits, labels = checked_logits(logits), as_array(labels)
        count, classes = logits.shape
        if labels.shape != (count,) or not np.isin(labels, range(classes)).all():
            raise PipelineError(f"labels must be {count} class indices from 0 to {classes - 1}.")
        labels, index = labels.astype(np.int64), np.arange(count)
        if groups is not None and coverage_for != "class":
            return cls(logits, index, labels, u, "group", *group_names(groups, count))
        if groups is not None or coverage_for not in ("all", "class"):
            raise PipelineError('Give coverage_for="all", coverage_for="class", or groups alone.')
        if coverage_for == "class":
            return cls(logits, index, labels, u, "class", list(map(str, range(classes))), labels)
        return cls(logits, index, labels, u, "all", ["all"], np.zeros(count, dtype=np.int64))

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: Ints) -> Self:
        arrays = ("index", "labels", "u", "places")
        return replace(self, **{name: getattr(self, name)[rows] for name in arrays})

    @cached_property
    def logits(self) -> Floats:
        return self.every_logit[self.index]

    @property
    def counts(self) -> Ints:
        return np.bincount(self.places, minlength=len(self.names))

    def lacking(self, alpha: float) -> dict[str, int]:
        """Return the parts that have too few rows for a finite threshold, with their counts."""
        needed, counts = fewest_rows(alpha, tuned=False), self.counts.tolist()
        return {name: n for name, n in zip(self.names, counts, strict=True) if n < needed}

    def thresholds(self, scores: Floats, alpha: float) -> Floats:
        """Return each part's threshold, from the scores of these rows' true labels."""
        by_part = np.split(scores[np.argsort(self.places)], np.cumsum(self.counts)[:-1])
        return np.array([conformal_threshold(part, alpha) for part in by_part])
