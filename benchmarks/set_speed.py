"""RAPS beside TorchCP, on 25,000 + 25,000 made-up rows of 1,000 logits, and whether sets agree.

python -m benchmarks.set_speed
"""

import numpy as np
import torch
from torchcp.classification import score
from torchcp.classification.predictor import SplitPredictor

from benchmarks import torchcp_peer
from benchmarks.materials import compare
from stimuli_pipeline.conformal import Aps, Lac, Raps

ROWS, CLASSES = 25_000, 1000


def main() -> None:
    generator = np.random.default_rng(0)
    logits = generator.normal(size=(2 * ROWS, CLASSES)) * generator.uniform(3, 14, (2 * ROWS, 1))
    labels = torch.from_numpy((logits + generator.gumbel(size=logits.shape)).argmax(axis=1))[:ROWS]
    exact, exact_new = torch.from_numpy(logits * 0.7).tensor_split(2)
    known, new = exact.float(), exact_new.float()

    def peer() -> None:
        predictor, temperature = torchcp_peer.fit(known, labels)
        predictor.predict_with_logits(new / temperature)

    compare("Tune, calibrate, predict", lambda: Raps.fit(known, labels).predict(new), peer, 3)

    shared = {"alpha": 0.05, "temperature": 0.7, "allow_empty": True}
    for ours, theirs in (
        (Raps(**shared, k_reg=5, penalty=2**-10), score.RAPS("softmax", False, 2**-10, 5)),
        (Aps(**shared), score.APS(randomized=False)),
        (Lac(**shared), score.LAC()),
    ):
        predictor = SplitPredictor(theirs, alpha=0.05)
        predictor.calculate_threshold(exact / 0.7, labels)
        expected = predictor.predict_with_logits(exact_new / 0.7).bool().numpy()
        sets = ours.calibrated(exact, labels, u=1).predict(exact_new, u=1)
        same = (sets == expected).all(axis=1).sum()
        print(f"{type(ours).__name__}: {same:,} of {ROWS:,} sets are equal")


if __name__ == "__main__":
    main()
