"""How well the built-in AI counts, alone, on 900 pictures.

python -m benchmarks.counter_accuracy [NOISE ...]
"""

import random
import sys
from itertools import product

import numpy as np

from multi_round.shapes.counter import count_distribution
from multi_round.shapes.pictures import ai_view
from multi_round.shapes.scenes import BUCKETS, BUILT_IN_NOISE, DIFFICULTIES, random_scene

EACH = 100


def scores(noise: float, difficulty: str) -> list[tuple[float, ...]]:
    rows = []
    for bucket, seed in product(BUCKETS, range(EACH)):
        scene = random_scene(random.Random(f"{bucket} {difficulty} {seed}"), bucket, difficulty)
        chances = count_distribution(ai_view(scene, noise, seed).picture, scene.target)
        ranges = np.convolve(chances, np.ones(3), "valid")
        low = 1 + ranges.argmax()
        rows.append(
            (1 + chances.argmax() == scene.count, low <= scene.count < low + 3, ranges.max())
        )
    return rows


if __name__ == "__main__":
    for noise in map(float, sys.argv[1:] or [BUILT_IN_NOISE]):
        results = {difficulty: scores(noise, difficulty) for difficulty in DIFFICULTIES}
        for name, rows in (results | {"all": np.concatenate(list(results.values()))}).items():
            exact, within, claimed = np.mean(rows, axis=0)
            print(
                f"{noise} {name}: exact {exact:.0%}, best three {within:.0%} (says {claimed:.0%})"
            )
