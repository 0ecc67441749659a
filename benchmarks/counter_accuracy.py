"""How well the built-in counters count alone, beside a person who is off by 15% of the count.

python -m benchmarks.counter_accuracy
"""

from random import Random

import numpy as np
import pandas as pd

from benchmarks.counting_help import PEOPLE, pictures
from multi_round.shapes.scenes import SIGHTS

if __name__ == "__main__":
    rng, rows = Random(0), []
    for counter in SIGHTS:
        for bucket, truth, chances in pictures("held out", counter):
            ranges = np.convolve(chances, np.ones(3), "valid")
            guess = round(truth * rng.lognormvariate(0, PEOPLE["careful"][0]))
            hits = 1 + chances.argmax() == truth, abs(2 + ranges.argmax() - truth) <= 1
            rows.append((counter, bucket, *hits, ranges.max(), abs(guess - truth) <= 1))
    table = pd.DataFrame(rows, columns=["counter", "kinds", "exact", "three", "says", "person"])
    print(table.groupby(["counter", "kinds"]).mean().round(2).to_string())
