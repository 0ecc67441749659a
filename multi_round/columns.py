"""The columns of dialogues.csv that every task has, in order of update."""

from collections.abc import Sequence

from multi_round.policy import Outcome, Policy, Thresholds
from multi_round.rules import Label, LabelSet

DIALOGUE_COLUMNS = {
    "condition": "The stream of thresholds.",
    "dialogue": "The dialogue's name.",
    "update": "Its place in its stream's order of updates, from 1.",
    "began_after": "How many updates the stream had made when it began.",
    "harm_target": "The target rate of counterfactual harm, ε.",
    "complementarity_target": "The target rate of complementarity errors, δ.",
    "step": "The step size, η.",
    "harm_threshold": "τ, as it began and so throughout.",
    "complementarity_threshold": "λ, likewise.",
    "harm_fired": "1 if the harm rule fired for the truth in some round.",
    "harm_error": "1 if the AI's set lacked the truth in such a round.",
    "complementarity_fired": "1 if the complementarity rule fired for the truth in some round.",
    "complementarity_error": "1 if the AI's set lacked the truth in such a round.",
    "set_size": "The size of the AI's last set.",
}
RESULT_COLUMNS = {
    "truth": "The true label.",
    "first_had_truth": "1 if the human's first set held it.",
    "set_covers": "1 if the AI's last set held it.",
    "final_had_truth": "1 if the human's final set held it.",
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
    """`sets` are the human's first, the AI's last and the human's final one."""
    return dict(zip(RESULT_COLUMNS, [truth, *(int(truth in s) for s in sets)], strict=True))
