"""Calibrate on one half of the photos, and measure the other under every shift."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stimuli_pipeline.bundle import CLEAN, SECOND_FOLDER
from stimuli_pipeline.conformal.arrays import Floats, Ints
from stimuli_pipeline.conformal.outcomes import Outcomes, losses, measure
from stimuli_pipeline.corruptions import CORRUPTIONS, SHIFTS
from stimuli_pipeline.datasets.photos import CheckedPhoto
from stimuli_pipeline.datasets.split import Split
from stimuli_pipeline.errors import PipelineError
from stimuli_pipeline.sampling.calibration import Calibration, SavedSets, set_method
from stimuli_pipeline.sampling.strata import find_thresholds
from stimuli_pipeline.scoring.logit_store import fingerprint
from stimuli_pipeline.scoring.scorer import Scorer
from stimuli_pipeline.seeds import seed_for, uniform
from stimuli_pipeline.settings import StimuliSettings

ACCURACY_SAMPLE = 200


@dataclass(frozen=True)
class HeldOut:
    """`by_method[corruption]` follows `calibration.sets`, and each of those `split.under`.

    `settings` names the corruptions that were picked. `exemplars` is the calibration half, lowest
    loss first, and `survey` is empty unless one was asked for.
    """

    settings: StimuliSettings
    split: Split
    by_method: dict[str, list[Outcomes]]
    survey: dict[str, Outcomes]
    calibration: Calibration
    exemplars: list[CheckedPhoto]

    @property
    def outcomes(self) -> dict[str, Outcomes]:
        """By corruption, of the sets that the strata are made from."""
        return {corruption: each[0] for corruption, each in self.by_method.items()}


def dataset_checksum(photos: Sequence[CheckedPhoto]) -> str:
    return fingerprint(sorted((photo.checksum, photo.label) for photo in photos))


def labels_of(photos: Sequence[CheckedPhoto]) -> Ints:
    return np.array([photo.label for photo in photos])


def uniforms(photos: Sequence[CheckedPhoto], seed: int, purpose: str, corruption: str) -> Floats:
    """One uniform number per picture."""
    return np.array([uniform(seed, purpose, corruption, photo.checksum) for photo in photos])


def measure_held_out(
    split: Split, scorer: Scorer, settings: StimuliSettings, saved: Calibration | None
) -> HeldOut:
    photos = [*split.calibrating, *split.held_out]
    _check_accuracy(photos[:ACCURACY_SAMPLE], scorer, settings)
    sets, exemplars = (saved.sets, []) if saved else _calibrate(split, scorer, settings)

    def measured(photos: list[CheckedPhoto], corruption: str, count: int) -> list[Outcomes]:
        logits, u = (
            scorer.logits(photos, corruption),
            uniforms(photos, settings.seed, "u", corruption),
        )
        return [measure(logits, labels_of(photos), held.fitted, u) for held in sets[:count]]

    survey = {}
    if settings.survey or settings.pick_worst:
        sample = split.held_out[: settings.survey_photos]
        scorer.score(sample, (CLEAN, *CORRUPTIONS), "Surveying corruptions")
        survey = {name: measured(sample, name, 1)[0] for name in (CLEAN, *CORRUPTIONS)}
    if settings.pick_worst:
        worst = sorted(CORRUPTIONS, key=lambda name: (survey[name].true_rank == 1).sum())
        settings = settings.model_copy(update={"corruptions": (*worst[: settings.pick_worst],)})

    made = [name for name in settings.corruptions if name in SHIFTS]
    scorer.score(split.held_out, (CLEAN, *made), "Scoring held-out photos")
    scorer.score(split.second, (SECOND_FOLDER,), "Scoring second folder")
    by_method = {
        name: measured(split.under(name), name, len(sets))
        for name in (CLEAN, *settings.corruptions)
    }
    calibration = saved or Calibration(
        identity=scorer.identity,
        photos=dataset_checksum(photos),
        calibrated_on=len(split.calibrating),
        severity=settings.severity,
        tune_for=settings.tune_for,
        sets=sets,
        thresholds=find_thresholds({name: each[0] for name, each in by_method.items()}),
    )
    return HeldOut(settings, split, by_method, survey, calibration, exemplars)


def _calibrate(
    split: Split, scorer: Scorer, settings: StimuliSettings
) -> tuple[list[SavedSets], list[CheckedPhoto]]:
    photos, seed = split.calibrating, seed_for(settings.seed, "calibrate")
    scorer.score(photos, (CLEAN,), "Scoring calibration half")
    logits, labels = scorer.logits(photos, CLEAN), labels_of(photos)
    sets = [
        SavedSets.of(
            name, set_method(name).fit(logits, labels, a, seed, tune_for=settings.tune_for)
        )
        for name, a in settings.sets
    ]
    return sets, [photos[row] for row in np.argsort(losses(logits, labels), kind="stable")]


def _check_accuracy(sample: list[CheckedPhoto], scorer: Scorer, settings: StimuliSettings) -> None:
    scorer.score(sample, (CLEAN,), "Checking accuracy")
    logits = scorer.logits(sample, CLEAN)
    right, chance = int((logits.argmax(axis=1) == labels_of(sample)).sum()), 1 / logits.shape[1]
    least = settings.least_accuracy
    if least and right < (chance + least * (1 - chance)) * len(sample):
        raise PipelineError(
            f"With {scorer.identity.model}, {right} of {len(sample)} clean photos are right: "
            "accuracy is near chance. The labels are probably off by one, or in another order than "
            "the model's classes. Give labels as synset ids or names, and check the order of any "
            "--classes. If the model really is this weak, set stimuli.least_accuracy = 0."
        )
