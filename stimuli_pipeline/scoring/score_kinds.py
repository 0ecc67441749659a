"""Tell logits from probabilities, and turn probabilities into logits."""

import numpy as np

from stimuli_pipeline.scoring.scorer import Logits

MIN_PROBABILITY = 1e-30
# Rounded probabilities add up to within this share of their total.
SUM_TOLERANCE = 0.05
MAX_USUAL_LOGIT = 30


def adds_up_to(total: float, scores: Logits) -> bool:
    return bool(
        (scores >= 0).all() and np.allclose(scores.sum(axis=1) / total, 1, 0, SUM_TOLERANCE)
    )


def log_of(probabilities: Logits) -> Logits:
    """Return logits whose softmax is each row divided by its sum."""
    if not adds_up_to(1, probabilities):
        probabilities = probabilities / probabilities.sum(axis=1, keepdims=True)
    return np.log(np.maximum(probabilities, MIN_PROBABILITY))


def why_not_logits(scores: Logits) -> str | None:
    """Say what shows that scores (photos, classes) are not logits, if anything does.

    Taken for logits, such scores would give wrong confidences and sets, and no error.
    """
    # A few rows may hold a mark such as -1 for a photo that failed.
    rows = scores[(scores >= 0).all(axis=1)]
    if len(rows) < 0.95 * len(scores):
        return None
    sums = rows.sum(axis=1)
    signs = {
        "they lie between 0 and 1": np.quantile(rows.max(axis=1), 0.95) <= 1,
        "they are counts or percentages": (rows == rows.round()).all()
        or (rows.max() > MAX_USUAL_LOGIT and np.median(rows.min(axis=1)) < 1),
        f"their rows add up to {np.median(sums):.3g}": (
            np.isclose(sums, np.median(sums), rtol=0.002).mean() > 0.5
        ),
    }
    return next((sign for sign, is_there in signs.items() if is_there), None)
