"""The columns of dialogues.csv that every task has."""

from collections.abc import Sequence

from multi_round.calibration.policy import Outcome, Policy, Thresholds
from multi_round.calibration.rules import Label, LabelSet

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


def stream_cells(policy: Policy, used: Thresholds, outcome: Outcome) -> dict[str, float]:
    return {
        "harm_target": policy.harm,
        "complementarity_target": policy.complementarity,
        "step": policy.step,
        "harm_threshold": used.harm,
        "complementarity_threshold": used.complementarity,
        **{name: int(value) for name, value in outcome._asdict().items()},
    }


def result_cells(truth: Label, sets: Sequence[LabelSet]) -> dict[str, object]:
    """Return a row's `RESULT_COLUMNS`, from the human's first, the AI's last and the final set."""
    return dict(zip(RESULT_COLUMNS, [truth, *(int(truth in s) for s in sets)], strict=True))
