"""Tell logits from probabilities, and turn probabilities into logits."""

from pathlib import Path

import numpy as np

from stimuli_pipeline.datasets.items import Item
from stimuli_pipeline.errors import PipelineError
from stimuli_pipeline.notes import Notes
from stimuli_pipeline.scoring.scorer import Logits
from user_errors import phrase

MIN_PROBABILITY = 1e-30
# Rounded probabilities add up to within this share of their total.
SUM_TOLERANCE = 0.05
MAX_USUAL_LOGIT = 30
AS_PROBABILITIES = phrase(
    "give the file with --probabilities in place of --logits",
    page="choose Probabilities as {--probabilities}",
)


def adds_up_to(total: float, scores: Logits) -> bool:
    return bool(scores.min() >= 0 and np.allclose(scores.sum(axis=1) / total, 1, 0, SUM_TOLERANCE))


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


def both_classes(output: Logits, are_probabilities: bool, path: Path) -> Logits:
    """Return (0, z) for a logit z, and (1 − p, p) for a probability p, also in percent."""
    is_probability = are_probabilities or output.min() >= 0
    total = 1 if output.max() <= 1 else 100
    if is_probability and not (output.min() < total / 2 < output.max() <= total):
        raise PipelineError(
            f"The one score in {path} runs from {output.min():.3g} to {output.max():.3g}, so it is "
            "not one class's logit or probability. Save a column for each of the two classes."
        )
    return np.hstack([total - output if is_probability else np.zeros_like(output), output])


def as_logits(
    scores: Logits, are_probabilities: bool, items: list[Item], path: Path, notes: Notes
) -> Logits:
    """Return the saved scores of the items as logits, and note which kind they were."""
    if are_probabilities or adds_up_to(1, scores) or adds_up_to(100, scores):
        if len(faulty := np.flatnonzero((scores < 0).any(axis=1) | ~scores.any(axis=1))):
            raise PipelineError(
                f'In {path}, the scores of "{items[faulty[0]].name}" are negative or all 0, '
                "so they are not probabilities. Correct them.",
                phrase("Or give logits with --logits.", page="Or choose Logits as {--logits}."),
            )
        notes.add(f"The scores in {path.name} are probabilities. Each row is divided by its sum.")
        return log_of(scores)
    if reason := why_not_logits(scores):
        raise PipelineError(
            f"The scores in {path} are not logits: {reason}.",
            phrase("To have each row divided by its sum, {how}.", how=AS_PROBABILITIES),
            "If they are logits after all, subtract each row's largest from it.",
        )
    doubt = phrase("None is negative: if they are not logits, {how}.", how=AS_PROBABILITIES)
    notes.add(f"The scores in {path.name} are logits.", doubt if scores.min() >= 0 else "")
    return scores
