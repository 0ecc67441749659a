import numpy as np
import pytest
from scipy.special import softmax

from stimuli_pipeline.conformal import Lac
from stimuli_pipeline.scoring.score_kinds import log_of


@pytest.mark.parametrize(("classes", "decimals"), [(3, 2), (10, 2), (10, 3)])
def test_rounded_probabilities_give_the_temperature_and_sets_of_full_ones(classes, decimals):
    generator = np.random.default_rng(0)
    logits = generator.normal(0, 2, (4000, classes))
    logits[:, 0] += 5
    labels = (logits / 1.2 + generator.gumbel(size=logits.shape)).argmax(axis=1)
    rounded = log_of(softmax(logits, axis=1).round(decimals).astype(np.float32))
    full, rough = (Lac.fit(scores, labels, 0.1) for scores in (logits, rounded))
    assert rough.temperature == pytest.approx(full.temperature, rel=0.05)
    assert rough.predict(rounded).sum() == pytest.approx(full.predict(logits).sum(), rel=0.05)
