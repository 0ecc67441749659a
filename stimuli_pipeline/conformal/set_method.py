"""Split conformal prediction for any score: tune a method, set its thresholds, and predict."""

import hashlib
import math
from abc import ABC, abstractmethod
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal, Self

import numpy as np

from stimuli_pipeline.conformal.arrays import (
    Floats,
    Ints,
    Mask,
    as_array,
    checked_logits,
    chunks,
    shown_ranks,
    true_ranks,
)
from stimuli_pipeline.conformal.softmax import Labels, Ranked
from stimuli_pipeline.conformal.temperature import fit_temperature
from stimuli_pipeline.conformal.thresholds import TUNING_SHARE, conformal_threshold, fewest_rows
from stimuli_pipeline.errors import PipelineError, bullets, first_few

Goal = Literal["adaptiveness", "size"]
# A matched α has four decimals.
ALPHA_STEPS = 10_000
# A temperature that was fitted on fewer rows than this is worse than none.
MIN_TUNING_ROWS = 20


@dataclass(frozen=True, kw_only=True)
class SetMethod(ABC):
    """A set holds the labels that score at most `threshold`, or their class's or group's."""

    # Whether the method has parameters of its own, so that it can't do without tuning rows.
    needs_tuning: ClassVar[bool] = False
    is_randomised: ClassVar[bool] = True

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

    def tuned(self, logits: Floats, labels: Ints, u: Floats, goal: Goal) -> Self:
        """Return a copy with the method's own parameters chosen on the tuning rows."""
        return self

    def true_scores(self, logits: Floats, labels: Ints, u: Floats) -> Floats:
        """Return the score of each item's true label, (items,)."""
        ranks = true_ranks(logits, labels)[:, None]
        return self.scores(Ranked(logits, self.temperature, u).at(ranks))[:, 0]

    def within(self, logits: Floats, u: Floats, thresholds: Floats) -> Mask:
        """Tell which labels score at most their threshold, which is (items, 1) or (classes,)."""
        return Ranked(logits, self.temperature, u).within(self.scores, thresholds)

    @classmethod
    def fit(
        cls,
        logits: Any,
        labels: Any,
        alpha: float = 0.05,
        seed: int = 0,
        *,
        allow_empty: bool = False,
        tune_for: Goal = "adaptiveness",
        coverage_for: str = "all",
        groups: Any = None,
    ) -> "SetMethod":
        """Tune on 30% of the rows, and set the thresholds on the other 70%.

        `logits` is (items, classes) and `labels` is (items,), as arrays or tensors. There is a
        threshold for each class with `coverage_for="class"`, and for each group with `groups`,
        (items,). Without `allow_empty` the top label is in every set, which lifts coverage.
        """
        if not 0 < alpha < 1:
            raise PipelineError(f"alpha must lie between 0 and 1, not {alpha}.")
        fitter = Fitter(cls, logits, labels, seed, tune_for, coverage_for, groups)
        return replace(fitter.at([alpha])[0], allow_empty=allow_empty)

    def predict(self, logits: Any, u: Any = None, *, groups: Any = None) -> Mask:
        """Return sets as booleans, (items, classes). `u` is one uniform number per item.

        Left out, each u is drawn from the seed and that item's logits, so it does not depend on
        how items are batched. A method that was fitted with `groups` needs them here too.
        """
        logits, top = checked_logits(logits)
        if u is None:
            u = _draw_u(logits, self.seed) if self.is_randomised else 1
        if (u := as_array(u)).shape not in ((), (len(logits),)) or not ((u >= 0) & (u <= 1)).all():
            raise PipelineError(f"u must be {len(logits)} numbers from 0 to 1.")
        u, thresholds = np.broadcast_to(u, len(logits)), self._thresholds(logits, groups)
        sets = np.empty(logits.shape, dtype=bool)
        for rows in chunks(*logits.shape):
            limits = thresholds if self.class_thresholds else thresholds[rows]
            sets[rows] = self.within(logits[rows], u[rows], limits)
            if not self.allow_empty:
                sets[rows] |= logits[rows] == top[rows, None]
        return sets

    def _thresholds(self, logits: Floats, groups: Any) -> Floats:
        """Return each class's threshold, (classes,), or else each item's, (items, 1)."""
        if classes := len(self.class_thresholds):
            if classes != logits.shape[1]:
                raise PipelineError(f"logits must have {classes} classes, not {logits.shape[1]}.")
            return np.array(self.class_thresholds)
        if not self.group_thresholds:
            return np.full((len(logits), 1), self.threshold)
        names, places = _group_names(groups, len(logits))
        if unknown := [name for name in names if name not in self.group_thresholds]:
            raise PipelineError(
                f"No calibration item was in the group {first_few(unknown)}. There are thresholds "
                f"for {first_few(self.group_thresholds)}."
            )
        return np.array([self.group_thresholds[name] for name in names])[places, None]


class Fitter:
    """Fits one method at any α, with the same rows set aside for tuning.

    Each part has a threshold of its own. The parts are the classes, the groups, or one of all rows.
    """

    def __init__(
        self,
        method: type[SetMethod],
        logits: Any,
        labels: Any,
        seed: int,
        goal: Goal = "adaptiveness",
        coverage_for: str = "all",
        groups: Any = None,
    ) -> None:
        (logits, _), labels = checked_logits(logits), as_array(labels)
        count, classes = logits.shape
        if labels.shape != (count,) or not np.isin(labels, range(classes)).all():
            raise PipelineError(f"labels must be {count} class indices from 0 to {classes - 1}.")
        self._method, self._seed, self._goal = method, seed, goal
        self._logits, self._labels = logits, labels.astype(np.int64)
        self._part = coverage_for if groups is None else "group"
        if self._part == "group" and coverage_for != "class":
            self._names, self._places = _group_names(groups, count)
        elif self._part == "class":
            self._names, self._places = list(map(str, range(classes))), self._labels
        elif self._part == "all":
            self._names, self._places = ["all"], np.zeros(count, dtype=np.int64)
        else:
            raise PipelineError('Give coverage_for="all", coverage_for="class", or groups alone.')
        generator = np.random.default_rng(seed)
        self.u, self._shuffled = generator.random(count), generator.permutation(count)

    def at(self, alphas: Sequence[float]) -> list[SetMethod]:
        """Return the method fitted at each α."""
        tuning, setting = self.split(min(alphas))
        fitted, scores = [], None
        for method in self._tuned(tuning, alphas):
            if scores is None or method.needs_tuning:
                scores = self.true_scores(method, setting)
            fitted.append(self.with_thresholds(method, setting, scores))
        return fitted

    def matching(self, k: int) -> SetMethod:
        """Return the method at the largest α whose sets, as shown, cover as often as the top k.

        Both are counted on all the rows. If no α does, it is the least with finite thresholds.
        """
        wanted = (shown_ranks(self._logits, self._labels) <= k).sum()
        # Every part needs a row, which is enough for α = 0.5.
        tuning, setting = self.split(0.5)
        steps = range(math.ceil(ALPHA_STEPS / (self._counts(setting).min() + 1)), ALPHA_STEPS)
        usual = min(0.5, max(steps[0] / ALPHA_STEPS, 1 - int(wanted) / len(self.u)))
        (method,) = self._tuned(tuning, [usual])
        scores = self.true_scores(method, np.arange(len(self.u)))
        is_top = true_ranks(self._logits, self._labels) == 1

        def covers_less(step: int) -> bool:
            limits = self._thresholds(setting, scores[setting], step / ALPHA_STEPS)
            return (is_top | (scores <= np.array(limits)[self._places])).sum() < wanted

        alpha = steps[max(0, bisect_left(steps, True, key=covers_less) - 1)] / ALPHA_STEPS
        return self.with_thresholds(replace(method, alpha=alpha), setting, scores[setting])

    def split(self, alpha: float) -> tuple[Ints, Ints]:
        """Return the tuning rows and those that set the thresholds, if this is the smallest α.

        Where none can be spared, a method without parameters of its own gets no tuning rows.
        """
        rows, is_tuned, least = self._shuffled, self._method.needs_tuning, fewest_rows(alpha, False)
        counts = dict(zip(self._names, self._counts(rows).tolist(), strict=True))
        lacking = [f'"{name}" has {count}' for name, count in counts.items() if count < least]
        if lacking and self._part != "all":
            problem = (
                f"alpha = {alpha} needs at least {least} calibration items of each {self._part}."
            )
            raise PipelineError(problem, "Use more, or a larger alpha.", details=bullets(lacking))
        # A class or group keeps the rows that its threshold needs.
        spare, cut = [n - least for n in counts.values()], math.floor(len(rows) * TUNING_SHARE)
        tunes = np.zeros(len(rows), dtype=bool)
        for row, place in enumerate(self._places[rows[:cut]].tolist()):
            tunes[row], spare[place] = spare[place] > 0, spare[place] - 1
        if not is_tuned and tunes.sum() < min(cut, MIN_TUNING_ROWS):
            tunes[:] = False
        if len(rows) < (needed := fewest_rows(alpha, is_tuned)) or (is_tuned and not tunes.any()):
            raise PipelineError(
                f"alpha = {alpha} needs at least {max(needed, len(rows) + 1)} calibration items, "
                f"and there are {len(rows)}."
            )
        return rows[tunes], np.sort(rows[~tunes])

    def true_scores(self, method: SetMethod, rows: Ints) -> Floats:
        """Return the scores of these rows' true labels."""
        parts = (self._arrays(rows[part]) for part in chunks(len(rows), self._logits.shape[1]))
        return np.concatenate([method.true_scores(*arrays) for arrays in parts])

    def with_thresholds(self, method: SetMethod, rows: Ints, scores: Floats) -> SetMethod:
        """Return the method with the thresholds that these rows' `true_scores` give."""
        found = self._thresholds(rows, scores, method.alpha)
        by_name = dict(zip(self._names, found, strict=True))
        return replace(
            method,
            threshold=max(found),
            class_thresholds=tuple(found) if self._part == "class" else (),
            group_thresholds=by_name if self._part == "group" else {},
        )

    def _tuned(self, rows: Ints, alphas: Sequence[float]) -> list[SetMethod]:
        logits, labels, u = self._arrays(rows)
        temperature = fit_temperature(logits, labels) if len(rows) else 1.0
        untuned = (self._method(alpha=a, temperature=temperature, seed=self._seed) for a in alphas)
        return [method.tuned(logits, labels, u, self._goal) for method in untuned]

    def _thresholds(self, rows: Ints, scores: Floats, alpha: float) -> list[float]:
        parts = np.split(scores[np.argsort(self._places[rows])], self._counts(rows).cumsum()[:-1])
        return [conformal_threshold(part, alpha) for part in parts]

    def _counts(self, rows: Ints) -> Ints:
        return np.bincount(self._places[rows], minlength=len(self._names))

    def _arrays(self, rows: Ints) -> tuple[Floats, Ints, Floats]:
        return self._logits[rows], self._labels[rows], self.u[rows]


def _group_names(groups: Any, count: int) -> tuple[list[str], Ints]:
    """Return the groups' names as text, and each item's place among them."""
    if (values := as_array(groups)).shape != (count,):
        raise PipelineError(f"groups must name one group for each of the {count} items.")
    names, places = np.unique(values.astype(str), return_inverse=True)
    return names.tolist(), places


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
