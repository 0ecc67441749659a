"""How often each arm's replies put a simulated person right, with the built-in counter.

python -m benchmarks.counting_help [SEED]

Each of 27 first participants starts from the tuned thresholds. Then the same 540 pictures are
played as one stream. The defaults were chosen with the seed "tuning", so use any other.
"""

import os
import sys
from itertools import product
from random import Random
from typing import Any

import django
import pandas as pd

from multi_round import Calibrator, Policy
from multi_round.calibration.tuning import tune
from multi_round.shapes.counter import count_distribution, with_guesses
from multi_round.shapes.pictures import ai_view
from multi_round.shapes.scenes import BUCKETS, COUNTS, DIFFICULTIES, SIGHTS, random_scene

EACH, TRIALS = 60, 20
# A person's error as a share of the count, and how often they move to the middle of the AI's set.
PEOPLE = {"careful": (0.15, 0.6), "rough": (0.35, 0.6), "stubborn": (0.25, 0)}


def pictures(seed: str, counter: str) -> list[tuple]:
    (noise, share), rng, rows = SIGHTS[counter], Random(seed), []
    for bucket, difficulty, _ in product(BUCKETS, DIFFICULTIES, range(EACH)):
        scene = random_scene(rng, bucket, difficulty)
        view = ai_view(scene, noise, rng.getrandbits(32))
        rows.append((bucket, scene.count, count_distribution(view.picture, scene.target, share)))
    return rng.sample(rows, len(rows))


def play(calibrator: Calibrator, picture: tuple, person: str, rng: Random) -> dict:
    (bucket, truth, chances), (error, trust) = picture, PEOPLE[person]
    dialogue, belief, guesses = calibrator.begin(), truth * rng.lognormvariate(0, error), []
    for number in range(3):
        low = min(max(1, round(belief) - 1), 48)
        guesses.append(frozenset(range(low, low + 3)))
        if number < 2:
            reply = dialogue.respond(guesses[-1], with_guesses(chances, guesses[: 2 * number]))
            if rng.random() < trust:
                belief = sorted(reply)[len(reply) // 2]
    first, last = dialogue.ai_sets
    was_wrong, errors = bucket > 1 and truth not in guesses[0], dialogue.finish(truth)[:2]
    return {
        "harm": errors[0],
        "complementarity": errors[1],
        "first reply held": (truth in first) if was_wrong else None,
        "last reply held": (truth in last) if was_wrong else None,
        "echo": first <= guesses[0] if was_wrong else None,
        "counts": (len(first) + len(last)) / 2,
        "first guess right": truth in guesses[0],
        "final right": truth in guesses[2],
    }


def measure(design: Any, seen: list[tuple], seed: str) -> pd.DataFrame:
    from labeling_study.counting.trials.simulated import simulate_dialogue

    rows, rng = [], Random(seed)
    for arm in design.conditions:
        method = design.trials.model_dump(include={"step", "allow_empty", "log_scale"})
        policy = Policy(COUNTS, arm.harm, arm.complementarity, **method)
        start = tune(policy, lambda d: simulate_dialogue(design.ai.counter, d, rng)).thresholds
        for (who, length), person in product({"first": TRIALS, "all": len(seen)}.items(), PEOPLE):
            for place, picture in enumerate(seen):
                if place % length == 0:
                    calibrator = Calibrator(COUNTS, arm.harm, arm.complementarity, start=start)
                    calibrator.policy = policy
                names = {"participants": who, "arm": arm.name, "person": person}
                rows.append(names | play(calibrator, picture, person, rng))
    return pd.DataFrame(rows).set_index([*names]).astype(float).groupby([*names]).mean()


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "labeling_study.settings"
    django.setup()
    from labeling_study.counting.settings import CountingFile

    chosen, defaults = sys.argv[1] if sys.argv[1:] else "held out", CountingFile()
    print('"Held" and "echo" are of the wrong first guesses on pictures with several kinds.')
    print(measure(defaults, pictures(chosen, defaults.ai.counter), chosen).round(2).to_string())
