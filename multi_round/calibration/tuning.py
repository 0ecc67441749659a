"""Find where a stream's thresholds settle, and the idle targets, which are met with no help."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any, NamedTuple

from multi_round.calibration.calibrator import Calibrator, Dialogue
from multi_round.calibration.policy import Policy, Thresholds
from multi_round.calibration.rules import Label

History = Mapping[str, Sequence[Any]]
DIALOGUES, STEP = 400, 0.1
MIN_DIALOGUES_TO_JUDGE = 40
COLUMNS = (
    *(f"{kind}_{measure}" for measure in ("threshold", "error") for kind in Thresholds._fields),
    "set_size",
)


class Settled(NamedTuple):
    """A stream's mean thresholds and set, and the error rate of each idle target."""

    thresholds: Thresholds
    set_size: float
    idle_targets: dict[str, float]


def tune(policy: Policy, play: Callable[[Dialogue], Label], dialogues: int = DIALOGUES) -> Settled:
    """Find where a stream settles. `play` plays a dialogue's rounds, and returns its truth."""
    calibrator, rows = Calibrator(**replace(policy, step=STEP).settings), []
    for _ in range(dialogues):
        dialogue = calibrator.begin()
        errors = dialogue.finish(play(dialogue))[:2]
        rows.append((*dialogue.thresholds, *errors, len(dialogue.ai_sets[-1])))
    history = dict(zip(COLUMNS, zip(*rows, strict=True), strict=True))
    return settled(policy.targets, history)


def settled(targets: Mapping[str, float], history: History) -> Settled:
    """Judge a stream by its later half. `history` has its `COLUMNS`, in order of update.

    A target is idle if its threshold falls to 0, and the rate is under the target by more than
    its standard error.
    """
    later = {name: column[len(column) // 2 :] for name, column in history.items()}
    means, idle = [], {}
    for kind, target in targets.items():
        errors, thresholds = later[f"{kind}_error"], later[f"{kind}_threshold"]
        # The bound holds from any start between 0 and 1.
        means.append(round(min(1, fmean(thresholds)), 3))
        standard_error = math.sqrt(target * (1 - target) / len(errors))
        if fmean(errors) < target - standard_error and min(thresholds) == 0:
            idle[kind] = fmean(errors)
    return Settled(Thresholds(*means), fmean(later["set_size"]), idle)
