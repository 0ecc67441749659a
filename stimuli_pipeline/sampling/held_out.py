"""Measure the classifier and its sets on the held-out photos, under every shift."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stimuli_pipeline.bundle import CLEAN, SECOND_FOLDER, StoredSettings
from stimuli_pipeline.conformal.arrays import Floats
from stimuli_pipeline.conformal.outcomes import Outcomes, measure
from stimuli_pipeline.corruptions import CORRUPTIONS, SHIFTS
from stimuli_pipeline.datasets.photos import CheckedPhoto, labels_of
from stimuli_pipeline.datasets.split import Split
from stimuli_pipeline.notes import Notes
from stimuli_pipeline.sampling.calibration import Calibration
from stimuli_pipeline.sampling.fitting import fit_sets
from stimuli_pipeline.sampling.strata import find_thresholds
from stimuli_pipeline.scoring.logit_store import fingerprint
from stimuli_pipeline.scoring.scorer import Scorer
from stimuli_pipeline.seeds import uniform


@dataclass(frozen=True)
class HeldOut:
    """How the classifier and its sets did on the held-out photos.

    `by_method[corruption]` is in the order of `calibration.sets`, with rows as in `split.under`.
    `settings` names the corruptions that were picked. `exemplars` is the calibration half, lowest
    loss first, and `survey` is empty unless one was asked for.
    """

    settings: StoredSettings
    split: Split
    by_method: dict[str, list[Outcomes]]
    survey: dict[str, Outcomes]
    calibration: Calibration
    exemplars: list[CheckedPhoto]

    @property
    def outcomes(self) -> dict[str, Outcomes]:
        """The outcomes of the sets that the strata are made from, by corruption."""
        return {corruption: each[0] for corruption, each in self.by_method.items()}


def dataset_checksum(photos: Sequence[CheckedPhoto]) -> str:
    return fingerprint(sorted((photo.checksum, photo.label) for photo in photos))


def uniforms(photos: Sequence[CheckedPhoto], seed: int, purpose: str, corruption: str) -> Floats:
    """Return one uniform number per picture."""
    return np.array([uniform(seed, purpose, corruption, photo.checksum) for photo in photos])


def measure_held_out(
    split: Split, scorer: Scorer, settings: StoredSettings, saved: Calibration | None, notes: Notes
) -> HeldOut:
    """Fit the sets unless they are `saved`, and measure the held-out photos under every shift."""
    photos = [*split.calibrating, *split.held_out]
    sets, exemplars = (saved.sets, []) if saved else fit_sets(split, scorer, settings, notes)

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
