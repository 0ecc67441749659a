"""Each set method beside TorchCP, on 25,000 + 25,000 made-up rows of 1,000 logits.

It times tuning, calibration and prediction, and counts the sets that agree. Name methods, such as
lac, to run only those.

python -m benchmarks.set_speed [METHOD ...]
"""

import sys
import time
from collections.abc import Callable
from functools import partial
from itertools import product

import numpy as np
import torch
from torchcp.classification import score

from benchmarks import torchcp_peer
from benchmarks.torchcp_peer import ALPHA, SapsWithoutRandomness
from stimuli_pipeline.conformal import Aps, Lac, Raps, Saps, SetMethod
from stimuli_pipeline.conformal.set_method import Fitter

ROWS, CLASSES, GROUPS = 25_000, 1000, 4
SHARED = {"alpha": ALPHA, "temperature": 0.7, "allow_empty": True}
PAIRS = (
    (Raps(**SHARED, k_reg=5, penalty=2**-10), score.RAPS("softmax", False, 2**-10, 5)),
    (Saps(**SHARED, weight=0.25), SapsWithoutRandomness(randomized=False, weight=0.25)),
    (Aps(**SHARED), score.APS(randomized=False)),
    (Lac(**SHARED), score.LAC()),
)


def least_cpu_seconds(work: Callable[[], object]) -> float:
    """Return the lesser of two runs, as the first pays for new memory. A long one runs once."""
    times: list[float] = []
    while len(times) < 2 and sum(times) < 5:
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def main(names: list[str]) -> None:
    generator = np.random.default_rng(0)
    logits = generator.normal(size=(2 * ROWS, CLASSES)) * generator.uniform(3, 14, (2 * ROWS, 1))
    drawn = (logits + generator.gumbel(size=logits.shape)).argmax(axis=1)
    # Swap columns so that every class is the label of 25 rows, which its own threshold needs.
    rows, even = np.arange(2 * ROWS), np.arange(2 * ROWS) % CLASSES
    logits[rows, drawn], logits[rows, even] = logits[rows, even], logits[rows, drawn]
    labels, groups = torch.from_numpy(even[:ROWS]), torch.randint(GROUPS, (ROWS,))
    exact, exact_new = torch.from_numpy(logits * 0.7).tensor_split(2)
    known, new = exact.float(), exact_new.float()

    def fit_and_predict(method: type[SetMethod], options: dict[str, object]) -> None:
        method.fit(known, labels, ALPHA, **options).predict(new, groups=groups)

    parts = {"all": {}, "class": {"coverage_for": "class"}, "group": {"groups": groups}}
    for (ours, theirs), (part, options) in product(PAIRS, parts.items()):
        if (name := type(ours).__name__).lower() not in (names or [name.lower()]):
            continue
        mine = least_cpu_seconds(partial(fit_and_predict, type(ours), options))
        peer = least_cpu_seconds(
            partial(torchcp_peer.fit_and_predict, name, known, labels, new, part, groups)
        )
        # TorchCP keeps its thresholds for each class in the default precision.
        torch.set_default_dtype(torch.float64)
        expected = torchcp_peer.predict(theirs, exact / 0.7, labels, exact_new / 0.7, part, groups)
        torch.set_default_dtype(torch.float32)
        fitter, every = Fitter(type(ours), exact, labels, 0, **options), np.arange(ROWS)
        fitter.u[:] = 1
        fitted = fitter.with_thresholds(ours, every, fitter.true_scores(ours, every))
        sets = fitted.predict(exact_new, 1, groups=groups)
        print(
            f"{name}, coverage for {part}: ours {mine:.2f} s of CPU, peer {peer:.2f} s, ratio "
            f"{peer / mine:.1f}. {(sets == expected.numpy()).all(axis=1).sum():,} of {ROWS:,} "
            "sets are equal.",
            flush=True,
        )


if __name__ == "__main__":
    main(sys.argv[1:])
