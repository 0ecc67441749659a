"""A simulated person, who misjudges a count as people do and often heeds the AI.

The rates are invented. They exercise the software, and tune a stream's first thresholds.
"""

import math
from collections.abc import Collection, Iterable
from random import Random

from labeling_study.counting.models import LOOKS, RANGE
from multi_round import Dialogue
from multi_round.shapes.scenes import BUCKETS, COUNTS, DIFFICULTIES


def guess(
    person: Random, rng: Random, truth: int, ai_sets: Iterable[Collection[int] | None]
) -> int:
    """Return the low end of a range. `person` draws their traits, and `rng` this trial's luck."""
    error, trust = person.uniform(0.2, 0.5), person.uniform(0.3, 0.9)
    belief = truth * rng.lognormvariate(-0.05, error)
    for ai_set in ai_sets:
        if ai_set and rng.random() < trust:
            belief = min(ai_set, key=lambda count: abs(count - belief))
        elif ai_set is not None and not ai_set and rng.random() < trust / 2:
            belief = truth * rng.lognormvariate(-0.05, error)
    return min(max(COUNTS[0], round(belief) - 1), COUNTS[-RANGE])


def simulate_dialogue(counter: str, dialogue: Dialogue, rng: Random) -> int:
    """Play a dialogue with a quick stand-in for the AI, and return the true count.

    The stand-in is about as sure as the built-in counter that is named.
    """
    bucket, total = rng.choice(BUCKETS), rng.randint(*rng.choice(list(DIFFICULTIES.values())))
    truth = 1 + sum(rng.random() < 1 / bucket for _ in range(total - bucket))
    spread = 0.5 * math.sqrt(truth)
    if counter == "whole":
        spread = 0.5 if bucket == 1 else 0.7 * math.sqrt(truth)
    estimate = rng.gauss(truth, spread)
    chances = [math.exp(-(((count - estimate) / spread) ** 2) / 2) for count in COUNTS]
    seed = rng.random()
    for _ in LOOKS:
        # Every round repeats the same draws, so a guess changes only by what the AI has said.
        draws = Random(seed)
        low = guess(draws, draws, truth, dialogue.ai_sets)
        dialogue.respond(range(low, low + RANGE), chances)
    return truth
