"""Find thresholds to start from, and targets that ask nothing of the AI, on simulated dialogues."""

import math
from collections.abc import Callable, Sequence
from copy import copy
from statistics import fmean
from typing import NamedTuple

from multi_round.calibration.calibrator import Calibrator, Dialogue
from multi_round.calibration.policy import Policy, Thresholds
from multi_round.calibration.rules import Label

DIALOGUES, STEP = 400, 0.1
MIN_DIALOGUES_TO_JUDGE = 40


class Tuning(NamedTuple):
    """The thresholds to `start` from, and the error rate of each target that asks nothing."""

    start: Thresholds
    idle_targets: dict[str, float]


def tune(policy: Policy, play: Callable[[Dialogue], Label]) -> Tuning:
    """Find where the thresholds settle. `play` plays a dialogue's rounds, and returns its truth."""
    calibrator = Calibrator(policy.labels, policy.harm, policy.complementarity)
    calibrator.policy = copy(policy)
    calibrator.policy.step = STEP
    dialogues = []
    for _ in range(DIALOGUES):
        dialogues.append(dialogue := calibrator.begin())
        dialogue.finish(play(dialogue))
    start, idle = [], {}
    for kind in Thresholds._fields:
        thresholds = [getattr(dialogue.thresholds, kind) for dialogue in dialogues]
        errors = [entry[f"{kind}_error"] for entry in calibrator.log]
        # The bound holds from any start between 0 and 1.
        start.append(round(min(1, fmean(thresholds[DIALOGUES // 2 :])), 3))
        if asks_nothing(getattr(policy, kind), errors, thresholds):
            idle[kind] = fmean(errors)
    return Tuning(Thresholds(*start), idle)


def asks_nothing(target: float, errors: Sequence[int], thresholds: Sequence[float]) -> bool:
    """Return whether a stream meets a target without the help of its threshold.

    In the later half of such a stream the threshold falls to 0, and the rate is under the target by
    more than its standard error.
    """
    if len(errors) < MIN_DIALOGUES_TO_JUDGE:
        return False
    half = len(errors) // 2
    standard_error = math.sqrt(target * (1 - target) / half)
    return fmean(errors[half:]) < target - standard_error and min(thresholds[half:]) == 0
