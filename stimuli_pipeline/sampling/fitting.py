"""Fit every set method on the calibration half."""

import numpy as np

from stimuli_pipeline.bundle import CLEAN, StoredSettings
from stimuli_pipeline.conformal import fewest_rows
from stimuli_pipeline.conformal.outcomes import losses
from stimuli_pipeline.conformal.temperature import COLDEST, HOTTEST
from stimuli_pipeline.datasets.photos import CheckedPhoto, labels_of
from stimuli_pipeline.datasets.split import Split
from stimuli_pipeline.errors import PipelineError, counted
from stimuli_pipeline.notes import Notes
from stimuli_pipeline.sampling.calibration import SavedSets, reuse_advice, set_method
from stimuli_pipeline.scoring.scorer import Logits, Scorer
from stimuli_pipeline.seeds import seed_for

# Cosine similarities, as CLIP gives before its scale, are at most this far apart.
MAX_SIMILARITY_SPREAD = 2


def fit_sets(
    split: Split, scorer: Scorer, settings: StoredSettings, notes: Notes
) -> tuple[list[SavedSets], list[CheckedPhoto]]:
    """Return each method's sets at each α, and the calibration photos, lowest loss first."""
    photos, seed = split.calibrating, seed_for(settings.seed, "calibrate")
    scorer.score(photos, (CLEAN,), "Scoring calibration half")
    logits, labels = scorer.logits(photos, CLEAN), labels_of(photos)
    sets = [
        SavedSets.of(
            name, set_method(name).fit(logits, labels, a, seed, tune_for=settings.tune_for)
        )
        for name, a, _ in settings.set_kinds
    ]
    _check_temperature(sets[0].fitted.temperature, logits, notes)
    return sets, [photos[row] for row in np.argsort(losses(logits, labels), kind="stable")]


def check_enough_photos(split: Split, alpha: float, model: str) -> None:
    """Stop unless the calibration half is large enough for α."""
    needed, calibrating = fewest_rows(alpha), len(split.calibrating)
    if (photos := calibrating + len(split.held_out)) < 2 * needed:
        larger = [a for a in (0.05, 0.1, 0.2) if 2 * fewest_rows(a) <= photos]
        other_alpha = f" Or set stimuli.alpha = {larger[0]}." if larger else ""
        raise PipelineError(
            f"alpha = {alpha} needs at least {2 * needed} photos, half of them to calibrate on, "
            f"and there are {photos}. Add photos.{other_alpha}{reuse_advice(model)}"
        )
    if calibrating < needed:
        raise PipelineError(
            f"alpha = {alpha} needs at least {needed} photos to calibrate on, but the {photos} "
            f"photos fall into {counted(split.group_count, 'group')} that can't be split, which "
            f"leaves {calibrating}. Use more groups, or smaller ones."
        )


def _check_temperature(temperature: float, logits: Logits, notes: Notes) -> None:
    """Stop or warn if the temperature ended at a limit, where the scores may not be logits."""
    limit = f"The temperature stopped at its limit of {temperature:g}"
    if temperature == COLDEST and np.median(np.ptp(logits, axis=1)) <= MAX_SIMILARITY_SPREAD:
        raise PipelineError(
            f"{limit}: the scores are too even to be logits, and participants would be shown "
            "wrong confidences. If they are similarities, as CLIP's are, multiply them by the "
            "model's scale, often 100. If they are probabilities, give them with --probabilities."
        )
    if temperature == COLDEST:
        notes.add(f"{limit}: the model made next to no error on the photos that tune it.")
    if temperature == HOTTEST:
        notes.add(
            f"{limit}: the scores are far surer than the model is right. The sets still cover, but "
            "may be large, and any scores on show mislead. Check that these are the model's logits."
        )
