"""Measure the classifier and its sets on the held-out items, under every shift."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from stimuli_pipeline.bundle import CLEAN, SECOND_FOLDER, StoredSettings
from stimuli_pipeline.conformal.arrays import Floats, Ints, shown_ranks
from stimuli_pipeline.conformal.outcomes import Outcomes, measure
from stimuli_pipeline.corruptions import CORRUPTIONS, SHIFTS
from stimuli_pipeline.datasets.calibration_split.split import Split
from stimuli_pipeline.datasets.items import Item, Key, labels_of
from stimuli_pipeline.datasets.tables.details import Details
from stimuli_pipeline.notes import Notes
from stimuli_pipeline.sampling.calibration import FORMAT_VERSION, Calibration, SavedSets
from stimuli_pipeline.sampling.fitting import fit_sets
from stimuli_pipeline.sampling.strata import find_thresholds
from stimuli_pipeline.scoring.logit_store import fingerprint
from stimuli_pipeline.scoring.scorer import Logits, Scorer
from stimuli_pipeline.seeds import uniform

# NumPy lets other threads run. Each holds one shift's logits, 100 MB in the paper's job.
SHIFTS_AT_ONCE = 6
# Every adviser asks for the same numbers.
_uniform = lru_cache(maxsize=2**17)(uniform)


def dataset_checksum(items: Sequence[Item]) -> str:
    return fingerprint(sorted((item.checksum, item.label) for item in items))


def uniforms(items: Sequence[Item], seed: int, purpose: str, corruption: str) -> Floats:
    """Return one uniform number for each item under this shift."""
    return np.array([_uniform(seed, purpose, corruption, item.checksum) for item in items])


@dataclass(frozen=True)
class Sets:
    """A run's kinds of set, the main one first. Its methods yield a result for each kind."""

    kinds: list[SavedSets]
    details: Details
    seed: int

    def measure(self, items: Sequence[Item], logits: Logits, shift: str) -> Iterator[Outcomes]:
        u, labels = uniforms(items, self.seed, "u", shift), labels_of(items)
        for kind in self.kinds:
            groups = self.details.levels_of(kind.coverage_for, items)
            yield measure(logits, labels, kind.fitted, u, groups)

    def shown(
        self, items: Sequence[Item], logits: Logits, shift: str
    ) -> Iterator[NDArray[np.bool_]]:
        u = uniforms(items, self.seed, "u", shift)
        for kind in self.kinds:
            groups = self.details.levels_of(kind.coverage_for, items)
            yield kind.fitted.predict(logits, u, groups=groups) & (logits > -np.inf)


@dataclass(frozen=True)
class HeldOut:
    """How the classifier and its sets did on the held-out items.

    `ranks[corruption]` has the true labels' places, and `by_method[corruption]` each kind of set's
    outcomes, with rows as in `split.under`. `settings` names the corruptions that were picked and
    the α that was matched. `exemplars` is the calibration items, lowest loss first. `survey` is
    empty unless one was asked for, and without sets there is no `calibration`. Without scores there
    are no `ranks` either.
    """

    settings: StoredSettings
    split: Split
    details: Details
    sets: Sets
    ranks: dict[str, Ints]
    by_method: dict[str, list[Outcomes]]
    survey: dict[str, Outcomes]
    calibration: Calibration | None
    exemplars: list[Item]

    @property
    def outcomes(self) -> dict[str, Outcomes]:
        """The outcomes of the main sets, by corruption."""
        return {corruption: each[0] for corruption, each in self.by_method.items() if each}

    def coverage(self, items: Sequence[Item], corruption: str) -> float | None:
        """Return how often the main sets, as shown, cover these held-out items."""
        if not (items and self.sets.kinds):
            return None
        rows = [self._rows[item.key] for item in items]
        return float(self.outcomes[corruption].covered[rows].mean())

    @cached_property
    def _rows(self) -> dict[Key, int]:
        folders = self.split.held_out, self.split.second
        return {item.key: row for items in folders for row, item in enumerate(items)}


def measure_held_out(
    split: Split,
    scorer: Scorer,
    settings: StoredSettings,
    details: Details,
    class_names: Sequence[str],
    saved: Calibration | None,
    notes: Notes,
) -> HeldOut:
    """Fit the sets unless they are `saved`, and measure the held-out items under every shift."""
    kinds, exemplars = saved.sets if saved else [], list[Item]()
    if split.calibrating:
        kinds, exemplars = fit_sets(split, scorer, settings, details, class_names, notes)
    if kinds:
        settings = settings.model_copy(update={"alpha": kinds[0].fitted.alpha})
    sets, survey = Sets(kinds, details, settings.seed), {}
    if settings.survey or settings.pick_worst:
        sample = split.held_out[: settings.survey_photos]
        scorer.score(sample, (CLEAN, *CORRUPTIONS), "Surveying corruptions")
        for name in (CLEAN, *CORRUPTIONS):
            survey[name] = next(sets.measure(sample, scorer.logits(sample, name), name))
    if settings.pick_worst:
        worst = sorted(CORRUPTIONS, key=lambda name: (survey[name].true_rank == 1).sum())
        settings = settings.model_copy(update={"corruptions": (*worst[: settings.pick_worst],)})

    made = [name for name in settings.corruptions if name in SHIFTS]
    scorer.score(split.held_out, (CLEAN, *made), "Scoring held-out photos")
    scorer.score(split.second, (SECOND_FOLDER,), "Scoring second folder")

    def under(shift: str) -> tuple[Ints, list[Outcomes]]:
        logits = scorer.logits(items := split.under(shift), shift)
        return shown_ranks(logits, labels_of(items)), list(sets.measure(items, logits, shift))

    ranks, by_method, shifts = {}, {}, (CLEAN, *settings.corruptions)
    with ThreadPoolExecutor(SHIFTS_AT_ONCE) as pool:
        for name, measured in zip(shifts, pool.map(under, shifts), strict=True):
            ranks[name], by_method[name] = measured
    calibration = _calibration(split, scorer, settings, kinds, by_method) if exemplars else saved
    return HeldOut(settings, split, details, sets, ranks, by_method, survey, calibration, exemplars)


def _calibration(
    split: Split,
    scorer: Scorer,
    settings: StoredSettings,
    kinds: list[SavedSets],
    by_method: dict[str, list[Outcomes]],
) -> Calibration:
    main = {name: each[0] for name, each in by_method.items()}
    return Calibration(
        format_version=FORMAT_VERSION,
        identity=scorer.identity,
        photos=dataset_checksum([*split.calibrating, *split.held_out]),
        calibrated_on=len(split.calibrating),
        severity=settings.severity,
        tune_for=settings.tune_for,
        match_top_k=settings.match_top_k,
        sets=kinds,
        thresholds=find_thresholds(main) if settings.has_strata else None,
    )
