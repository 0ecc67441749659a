"""Split conformal prediction, for any score."""

import hashlib
import math
from abc import ABC, abstractmethod
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray

from stimuli_pipeline.conformal.arrays import Floats, as_array, checked_logits, chunks
from stimuli_pipeline.conformal.rows import Rows, TooFewRowsError, group_names
from stimuli_pipeline.conformal.softmax import Labels, Ranked, Unranked
from stimuli_pipeline.errors import PipelineError, first_few

Goal = Literal["adaptiveness", "size"]


@dataclass(frozen=True, kw_only=True)
class SplitConformal(ABC):
    """A set holds the labels that score at most `threshold`, or their class's or group's."""

    softmax: ClassVar[type[Ranked | Unranked]] = Ranked
    # Whether it has parameters of its own, so that it can't do without tuning rows.
    needs_tuning: ClassVar[bool] = False

    alpha: float
    temperature: float = 1.0
    threshold: float = math.inf
    class_thresholds: tuple[float, ...] = ()
    group_thresholds: dict[str, float] = field(default_factory=dict, hash=False)
    seed: int = 0
    allow_empty: bool = False

    @abstractmethod
    def scores(self, labels: Labels) -> Floats:
        """Return the labels' scores, which are lower for the likelier."""

    def tuned(self, rows: Rows, goal: Goal) -> Self:
        """Return a copy with the method's own parameters chosen on the tuning rows."""
        return self

    def calibrated(
        self,
        logits: Any,
        labels: Any,
        u: Any = None,
        *,
        coverage_for: str = "all",
        groups: Any = None,
    ) -> Self:
        """Return a copy with thresholds set on all these rows. u = 1 turns randomisation off."""
        logits = checked_logits(logits)
        rows = Rows.of(logits, labels, self._uniforms(u, logits), coverage_for, groups)
        if rows.part != "all" and (lacking := rows.lacking(self.alpha)):
            raise TooFewRowsError(self.alpha, rows.part, lacking)
        return self.with_thresholds(rows, self.true_scores(rows))

    def true_scores(self, rows: Rows) -> Floats:
        """Return the score of each row's true label."""
        scores = np.empty(len(rows))
        for chunk in chunks(len(rows), rows.every_logit.shape[1]):
            softmax = self.softmax(
                rows.every_logit[rows.index[chunk]], self.temperature, rows.u[chunk]
            )
            scores[chunk] = softmax.scores_of(self.scores, rows.labels[chunk])
        return scores

    def with_thresholds(self, rows: Rows, scores: Floats) -> Self:
        """Return a copy with the thresholds that the rows' `true_scores` give."""
        found = rows.thresholds(scores, self.alpha).tolist()
        by_name = dict(zip(rows.names, found, strict=True))
        return replace(
            self,
            threshold=max(found),
            class_thresholds=tuple(found) if rows.part == "class" else (),
            group_thresholds=by_name if rows.part == "group" else {},
        )

    def predict(self, logits: Any, u: Any = None, *, groups: Any = None) -> NDArray[np.bool_]:
        """Return sets as booleans, (items, classes). `u` is one uniform number per item.

        Left out, each u is drawn from the seed and that item's logits, so it does not depend on
        how items are batched. A method that was fitted with `groups` needs them here too.
        """
        logits = checked_logits(logits)
        u, thresholds = self._uniforms(u, logits), self._thresholds(logits, groups)
        sets = np.empty(logits.shape, dtype=bool)
        for chunk in chunks(*logits.shape):
            softmax = self.softmax(logits[chunk], self.temperature, u[chunk])
            limits = thresholds if self.class_thresholds else thresholds[chunk]
            sets[chunk] = softmax.within(self.scores, limits)
            if not self.allow_empty:
                sets[chunk] |= logits[chunk] == softmax.top_logit
        return sets

    def _thresholds(self, logits: Floats, groups: Any) -> Floats:
        """Return each class's threshold, (classes,), or else each item's, (items, 1)."""
        if classes := len(self.class_thresholds):
            if classes != logits.shape[1]:
                raise PipelineError(f"logits must have {classes} classes, not {logits.shape[1]}.")
            return np.array(self.class_thresholds)
        if not self.group_thresholds:
            return np.full((len(logits), 1), self.threshold)
        names, places = group_names(groups, len(logits))
        if unknown := [name for name in names if name not in self.group_thresholds]:
            raise PipelineError(
                f"No calibration item was in the group {first_few(unknown)}. There are thresholds "
                f"for {first_few(self.group_thresholds)}."
            )
        return np.array([self.group_thresholds[name] for name in names])[places, None]

    def _uniforms(self, given: Any, logits: Floats) -> Floats:
        if given is None and self.softmax is Ranked:
            return _draw_u(logits, self.seed)
        u = as_array(1 if given is None else given)
        if u.shape not in ((), (len(logits),)) or not ((u >= 0) & (u <= 1)).all():
            raise PipelineError(f"u must be {len(logits)} numbers from 0 to 1.")
        return np.broadcast_to(u, len(logits))


def _draw_u(logits: Floats, seed: int) -> Floats:
    u = np.empty(len(logits))
    repeats: Counter[bytes] = Counter()
    for i, row in enumerate(logits):
        digest = hashlib.sha256(np.ascontiguousarray(row, np.float32).data).digest()
        # Items with the very same logits, as one-hot scores give, still need independent draws.
        repeats[digest] += 1
        draw = hashlib.sha256(digest + f"{seed} {repeats[digest]}".encode()).digest()
        u[i] = int.from_bytes(draw[:6]) / 2**48
    return u
