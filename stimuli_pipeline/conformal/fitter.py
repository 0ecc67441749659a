"""Tune a set method and set its thresholds: at given α, or at the α that matches top-k."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Generic, TypeVar

import numpy as np

from stimuli_pipeline.conformal.arrays import as_array, shown_ranks, true_ranks
from stimuli_pipeline.conformal.rows import TUNING_SHARE, Rows, TooFewRowsError, fewest_rows
from stimuli_pipeline.conformal.split import Goal, SplitConformal
from stimuli_pipeline.conformal.temperature import fit_temperature
from stimuli_pipeline.errors import PipelineError

Method = TypeVar("Method", bound=SplitConformal)
# A matched α has four decimals.
ALPHA_STEPS = 10_000
# If the thresholds leave fewer rows than this, no temperature is better than theirs.
MIN_TUNING_ROWS = 20


class Fitter(Generic[Method]):
    """Fits one method at any α, with the same rows set aside for tuning.

    Where none can be spared, a method without parameters of its own goes without a temperature.
    """

    def __init__(
        self,
        method: type[Method],
        logits: Any,
        labels: Any,
        seed: int,
        goal: Goal = "adaptiveness",
        coverage_for: str = "all",
        groups: Any = None,
    ) -> None:
        generator, labels = np.random.default_rng(seed), as_array(labels)
        self._method, self._seed, self._goal = method, seed, goal
        self.u = generator.random(labels.size)
        self._rows = Rows.of(logits, labels, self.u, coverage_for, groups)
        cut = math.floor(labels.size * TUNING_SHARE)
        self._tuning, self._setting = np.split(generator.permutation(labels.size), [cut])

    def at(self, alphas: Sequence[float]) -> list[Method]:
        """Return the method fitted at each α."""
        for alpha in alphas:
            if not 0 < alpha < 1:
                raise PipelineError(f"alpha must lie between 0 and 1, not {alpha}.")
        tuning, setting = self._split(min(alphas))
        first, fitted, scores = self._with_temperature(tuning, alphas[0]), [], None
        for alpha in alphas:
            method = replace(first, alpha=alpha).tuned(tuning, self._goal)
            if scores is None or method.needs_tuning:
                scores = method.true_scores(setting)
            fitted.append(method.with_thresholds(setting, scores))
        return fitted

    def matching(self, k: int) -> Method:
        """Return the method at the largest α whose sets, as shown, cover as often as the top k.

        Both are counted on all these rows. If no α does, it is the least with finite thresholds.
        """
        rows = self._rows
        wanted = int((shown_ranks(rows.every_logit, rows.labels) <= k).sum())
        # Every part needs a row, which is enough for α = 0.5.
        tuning, setting = self._split(0.5)
        steps = range(math.ceil(ALPHA_STEPS / (setting.counts.min() + 1)), ALPHA_STEPS)
        usual = min(0.5, max(steps[0] / ALPHA_STEPS, 1 - wanted / len(rows)))
        method = self._with_temperature(tuning, usual).tuned(tuning, self._goal)
        scores, setting_scores = method.true_scores(rows), method.true_scores(setting)
        is_top = true_ranks(rows.every_logit, rows.labels) == 1

        def covers_less(step: int) -> bool:
            limits = setting.thresholds(setting_scores, step / ALPHA_STEPS)
            return int((is_top | (scores <= limits[rows.places])).sum()) < wanted

        alpha = steps[max(0, bisect_left(steps, True, key=covers_less) - 1)] / ALPHA_STEPS
        return replace(method, alpha=alpha).with_thresholds(setting, setting_scores)

    def tunes_at(self, alpha: float) -> bool:
        """Tell whether rows are set aside for tuning, if this is the smallest α."""
        return bool(len(self._split(alpha)[0]))

    def _split(self, alpha: float) -> tuple[Rows, Rows]:
        """Return the tuning rows, and the rows that set the thresholds."""
        rows, is_tuned = self._rows, self._method.needs_tuning
        if rows.part != "all" and (lacking := rows.lacking(alpha)):
            raise TooFewRowsError(alpha, rows.part, lacking)
        # A class or group keeps the rows that its threshold needs.
        spare = (rows.counts - fewest_rows(alpha, tuned=False)).tolist()
        tunes = np.zeros(len(self._tuning), dtype=bool)
        for row, place in enumerate(rows.places[self._tuning].tolist()):
            tunes[row], spare[place] = spare[place] > 0, spare[place] - 1
        if not (is_tuned or tunes.all()) and tunes.sum() < MIN_TUNING_ROWS:
            tunes[:] = False
        needed = fewest_rows(alpha, is_tuned)
        if len(rows) < needed or (is_tuned and not tunes.any()):
            raise PipelineError(
                f"alpha = {alpha} needs at least {max(needed, len(rows) + 1)} calibration items, "
                f"and there are {len(rows)}."
            )
        return rows[self._tuning[tunes]], rows[np.r_[self._setting, self._tuning[~tunes]]]

    def _with_temperature(self, tuning: Rows, alpha: float) -> Method:
        temperature = fit_temperature(tuning.logits, tuning.labels) if len(tuning) else 1.0
        return self._method(alpha=alpha, temperature=temperature, seed=self._seed)
