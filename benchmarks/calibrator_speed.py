"""Dialogues a second over 49 labels, beside the paper's formulas written out plainly.

python -m benchmarks.calibrator_speed
"""

import random
from functools import partial

from benchmarks.materials import seconds
from multi_round import Calibrator

LABELS, DIALOGUES = [f"diagnosis {number}" for number in range(49)], 20_000
Script = list[tuple[list[tuple[set[str], dict[str, float]]], str]]


def script(rounds: int) -> Script:
    rng = random.Random(0)
    replies = [{label: rng.random() ** 8 for label in LABELS} for _ in range(500)]
    return [
        ([(set(rng.sample(LABELS, 2)), rng.choice(replies)) for _ in range(rounds)], truth)
        for truth in rng.choices(LABELS, k=DIALOGUES)
    ]


def ours(dialogues: Script) -> None:
    calibrator = Calibrator(LABELS, 0.05, 0.5)
    for rounds, truth in dialogues:
        dialogue = calibrator.begin()
        for human_set, probabilities in rounds:
            dialogue.respond(human_set, probabilities)
        dialogue.finish(truth)


def plain(dialogues: Script) -> None:
    """With no checks, no rules to choose from, and no log."""
    tau = lam = 0.0
    for rounds, truth in dialogues:
        harm = False
        for human, raw in rounds:
            total = sum(raw.values())
            ai_set = {y for y in LABELS if 1 - raw[y] / total <= (tau if y in human else lam)}
            harm |= truth in human and truth not in ai_set
        tau = max(0, tau + 0.1 * (harm - 0.05))
        lam = max(0, lam + 0.1 * ((truth not in human and truth not in ai_set) - 0.5))


if __name__ == "__main__":
    for count in (1, 2, 6):
        dialogues = script(count)
        mine, theirs = (
            min(seconds(partial(f, dialogues)) for _ in range(3)) for f in (ours, plain)
        )
        rates = f"ours {DIALOGUES / mine:,.0f} a second, plain {DIALOGUES / theirs:,.0f}"
        print(f"{count} rounds: {rates}, ratio {theirs / mine:.2f}")
