"""Split the photos, calibrate on one half, and measure the other under every shift."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from stimuli_pipeline.bundle import CLEAN, StimuliSettings
from stimuli_pipeline.calibration import SHIPPED, Calibration
from stimuli_pipeline.conformal import Floats, Ints, Raps, fewest_rows
from stimuli_pipeline.draws import seed_for, uniform
from stimuli_pipeline.errors import PipelineError
from stimuli_pipeline.outcomes import Outcomes, losses, measure
from stimuli_pipeline.run_folder import fingerprint, stored_logits
from stimuli_pipeline.scoring import CheckedPhoto, Scorer
from stimuli_pipeline.strata import find_thresholds

ACCURACY_SAMPLE = 200


@dataclass(frozen=True)
class HeldOut:
    """`outcomes[corruption]` follows `photos`. `exemplars` is the other half, lowest loss first."""

    photos: list[CheckedPhoto]
    outcomes: dict[str, Outcomes]
    calibration: Calibration
    exemplars: list[CheckedPhoto]


def dataset_checksum(photos: Sequence[CheckedPhoto]) -> str:
    return fingerprint(sorted((photo.checksum, photo.label) for photo in photos))


def labels_of(photos: Sequence[CheckedPhoto]) -> Ints:
    return np.array([photo.label for photo in photos])


def lots(photos: Sequence[CheckedPhoto], seed: int, purpose: str, corruption: str) -> Floats:
    """One uniform number per picture."""
    return np.array([uniform(seed, purpose, corruption, photo.checksum) for photo in photos])


def split(
    photos: Sequence[CheckedPhoto], settings: StimuliSettings, saved: Calibration | None
) -> tuple[list[CheckedPhoto], list[CheckedPhoto]]:
    """The calibration photos and the held-out ones. With a saved calibration, all are held out."""
    shuffled = sorted(photos, key=lambda photo: uniform(settings.seed, "split", photo.checksum))
    half = 0 if saved else len(photos) // 2
    alpha = min(settings.alphas)
    if not saved and half < fewest_rows(alpha):
        raise PipelineError(
            f"alpha = {alpha} needs at least {2 * fewest_rows(alpha)} photos, "
            f"half of them to calibrate on, and there are {len(photos)}. Add photos, or reuse a "
            f"calibration: --calibration {SHIPPED} --model resnet18.a1_in1k."
        )
    return shuffled[:half], shuffled[half:]


def measure_held_out(
    photos: Sequence[CheckedPhoto], scorer: Scorer, saved: Calibration | None, run: Path
) -> HeldOut:
    settings = scorer.settings
    calibrating, held_out = split(photos, settings, saved)
    _check_accuracy([*calibrating, *held_out][:ACCURACY_SAMPLE], scorer)

    exemplars = []
    if saved:
        sets = saved.sets
    else:
        logits = stored_logits(run, scorer, calibrating, CLEAN, "calibration half")
        labels = labels_of(calibrating)
        seed = seed_for(settings.seed, "calibrate")
        sets = [
            Raps.fit(logits, labels, a, seed, tune_for=settings.tune_for) for a in settings.alphas
        ]
        exemplars = [calibrating[row] for row in np.argsort(losses(logits, labels), kind="stable")]

    outcomes = {}
    for corruption in (CLEAN, *settings.corruptions):
        title = "clean" if corruption == CLEAN else corruption
        logits = stored_logits(run, scorer, held_out, corruption, title)
        u = lots(held_out, settings.seed, "u", corruption)
        outcomes[corruption] = measure(logits, labels_of(held_out), sets[0], u)

    calibration = saved or Calibration(
        identity=scorer.classifier.identity,
        photos=dataset_checksum(photos),
        calibrated_on=len(calibrating),
        severity=settings.severity,
        tune_for=settings.tune_for,
        sets=sets,
        thresholds=find_thresholds(outcomes),
    )
    return HeldOut(held_out, outcomes, calibration, exemplars)


def _check_accuracy(sample: Sequence[CheckedPhoto], scorer: Scorer) -> None:
    guesses = np.concatenate([batch.argmax(axis=1) for batch in scorer.batches(sample, CLEAN)])
    right = int((guesses == labels_of(sample)).sum())
    if right < scorer.settings.least_accuracy * len(sample):
        raise PipelineError(
            f"{scorer.classifier.identity.model} gets {right} of {len(sample)} clean photos right: "
            "its accuracy is near chance. The labels are probably off by one or in another order "
            "than torchvision's, so give them as synset ids. If the model really is this weak on "
            "these photos, lower stimuli.least_accuracy in study.toml."
        )
