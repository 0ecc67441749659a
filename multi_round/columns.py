"""The columns of dialogues.csv and error_rates.csv that every task has."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import accumulate
from statistics import fmean, mode
from typing import Any

from multi_round.calibration.guarantee import error_bound, max_open_at_once
from multi_round.calibration.rules import Label
from multi_round.calibration.tuning import MIN_DIALOGUES_TO_JUDGE, History, settled

ERRORS = {"harm": "Counterfactual harm", "complementarity": "Complementarity error"}
DIALOGUE_COLUMNS = {
    "condition": "The condition. Each has its own stream of thresholds.",
    "dialogue": "The dialogue's name.",
    "update": "The order in which it updated its stream's thresholds, from 1.",
    "began_after": "How many updates the stream had made when the dialogue began.",
    "harm_target": "The target rate of counterfactual harm, ε.",
    "complementarity_target": "The target rate of complementarity errors, δ.",
    "step": "The step size, η.",
    "harm_threshold": "The threshold τ that the dialogue used throughout.",
    "complementarity_threshold": "The threshold λ that the dialogue used throughout.",
    "harm_fired": "1 if the harm rule fired for the truth in some round.",
    "harm_error": "1 if the AI's set lacked the truth when the harm rule fired.",
    "complementarity_fired": "1 if the complementarity rule fired for the truth in some round.",
    "complementarity_error": "1 if the AI's set lacked the truth when that rule fired.",
    "set_size": "The size of the AI's last set.",
}
RESULT_COLUMNS = {
    "truth": "The true label.",
    "first_had_truth": "1 if the human's first set held the true label.",
    "set_covers": "1 if the AI's last set held the true label.",
    "final_had_truth": "1 if the human's final set held the true label.",
}
RATE_COLUMNS = {
    "kind": "The kind of error: harm or complementarity.",
    "dialogues": "How many updates the stream had made.",
    "errors": "How many of those had this error.",
    "bound": "The bound on the error rate at that point.",
    "open_at_once": "The most dialogues that were ever open at once, D.",
    "within_bound": "1 if the rate was within its bound after every update of the stream.",
    "idle": "1 if people met the target with no help from the AI.",
    "set_size": "The mean size of the AI's last set, over the whole stream.",
}


def result_cells(truth: Label, *sets: Collection[Label]) -> dict[str, object]:
    """Return a row's `RESULT_COLUMNS`, from the human's first, the AI's last and the final set."""
    return dict(zip(RESULT_COLUMNS, [truth, *(int(truth in s) for s in sets)], strict=True))


def comparisons(targets: Mapping[str, Mapping[str, float]]) -> Iterator[tuple[str, str, str]]:
    """Yield a kind of error, a condition, and the strictest one with which that is compared.

    `targets` has each condition's by kind. Those that are compared share the other target.
    """
    for kind, other in zip(ERRORS, reversed(ERRORS), strict=True):
        commonest = mode(targets[name][other] for name in sorted(targets))
        alike = sorted((own[kind], n) for n, own in targets.items() if own[other] == commonest)
        yield from ((kind, name, alike[0][1]) for _, name in alike[1:])


def running_rates(
    history: History, targets: Mapping[str, float], step: float, counts: Sequence[int]
) -> Iterator[dict[str, Any]]:
    """Yield the `RATE_COLUMNS` of a stream after each of `counts` updates, for both errors.

    `history` has the stream's columns of dialogues.csv, in order of update.
    """
    most, sizes = max_open_at_once(history["began_after"]), history["set_size"]
    idle = settled(targets, history).idle_targets if len(sizes) >= MIN_DIALOGUES_TO_JUDGE else {}
    for kind, target in targets.items():
        so_far = enumerate(accumulate(map(int, history[f"{kind}_error"])), start=1)
        points = [(n, errors, error_bound(target, step, n, most)) for n, errors in so_far]
        is_within = all(errors / n <= bound for n, errors, bound in points)
        facts = most, is_within, kind in idle, round(fmean(sizes), 1)
        for count in counts:
            yield dict(zip(RATE_COLUMNS, (kind, *points[count - 1], *facts), strict=True))
