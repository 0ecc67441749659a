"""The advisers that have scores: saved ones, or those of a model that is run."""

import hashlib
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np

from stimuli_pipeline.bundle import (
    CLEAN,
    SECOND_FOLDER,
    Advice,
    Block,
    BundleWriter,
    ModelIdentity,
    OverlayBlock,
    Prediction,
    StoredSettings,
)
from stimuli_pipeline.conformal.arrays import Ints, Mask
from stimuli_pipeline.conformal.outcomes import Results, losses, results_of, with_top_labels
from stimuli_pipeline.corruptions import CORRUPTIONS, SHIFTS
from stimuli_pipeline.datasets.calibration_split.split import Split
from stimuli_pipeline.datasets.items import Item, Key, labels_of
from stimuli_pipeline.datasets.tables.explanations import add_picture
from stimuli_pipeline.errors import PipelineError
from stimuli_pipeline.notes import Notes
from stimuli_pipeline.progress import track
from stimuli_pipeline.sampling.advice_source import AdviceSource, Drawn
from stimuli_pipeline.sampling.calibration import Calibration, dataset_checksum
from stimuli_pipeline.sampling.fitting import check_enough_items, fit_sets
from stimuli_pipeline.sampling.strata import find_thresholds
from stimuli_pipeline.scoring.accuracy import check_accuracy
from stimuli_pipeline.scoring.score_kinds import why_not_logits
from stimuli_pipeline.scoring.scorer import Logits, Picture, Png
from stimuli_pipeline.workers import in_workers

# A model's accuracy is checked on so many photos before the long run.
EARLY_SAMPLE = 200


class ScoredAdviser(AdviceSource):
    """An adviser with saved scores, as each item's `logits` by its key.

    `numbered_headings` are its columns of scores, if their order gave the labels' numbers a class.
    """

    numbered_headings: Sequence[str] = ()

    def __init__(self, logits: dict[Key, Logits], *shared: Any) -> None:
        super().__init__(*shared)
        self._exact = defaultdict(dict, {CLEAN: logits, SECOND_FOLDER: dict(logits)})
        digests = sorted(hashlib.sha256(row.tobytes()).digest() for row in logits.values())
        self.identity = ModelIdentity(
            model="saved logits",
            weights=hashlib.sha256(b"".join(digests)).hexdigest(),
            preprocessing="unknown",
            classes=self.classes.checksum,
        )

    def exact_logits(self, items: Sequence[Item], shift: str) -> Logits:
        """Return the logits that a bundle stores, without the labels that are not options."""
        rows = np.array([self._exact[shift][item.key] for item in items])
        return self.details.within_options(items, rows)

    def logits(self, items: Sequence[Item], shift: str) -> Logits:
        return self.exact_logits(items, shift)

    def score(self, items: Sequence[Item], shifts: Sequence[str], title: str) -> None:
        """Make sure that `logits` has these items under these shifts, as saved scores do."""

    def _to_check(self, items: list[Item]) -> list[Item]:
        """Return the items on which accuracy is checked."""
        return items

    def measure(
        self, split: Split, settings: StoredSettings, saved: Calibration | None, notes: Notes
    ) -> None:
        super().measure(split, settings, saved, notes)
        if settings.calibration_share and not saved:
            check_enough_items(split, settings, self.identity.model, notes.noun)
        sample = self._to_check(items := [*split.calibrating, *split.held_out])
        rest = self.details.blocks_of, self.classes, self.numbered_headings, settings.least_accuracy
        check_accuracy(sample, self.logits(sample, CLEAN), *rest, notes)

        self.calibration, self._kinds = saved, saved.sets if saved else []
        if split.calibrating:
            self.score(split.calibrating, (CLEAN,), "Scoring calibration items")
            self._kinds, self.exemplars = fit_sets(self, self.logits(split.calibrating, CLEAN))
        if self._kinds:
            self.settings = settings.model_copy(update={"alpha": self._kinds[0].fitted.alpha})
        self._measure_shifts()
        self.ranks = self.results[CLEAN].ranks
        if split.calibrating:
            self.calibration = Calibration(
                format_version=1,
                identity=self.identity,
                photos=dataset_checksum(items),
                calibrated_on=len(split.calibrating),
                sets=self._kinds,
                thresholds=find_thresholds(self.outcomes) if settings.has_strata else None,
                **settings.model_dump(include={"severity", "tune_for", "match_top_k"}),
            )

    def _measure_shifts(self) -> None:
        split, settings = self.split, self.settings
        if settings.survey or settings.pick_worst:
            sample = split.held_out[: settings.survey_photos]
            self.score(sample, (CLEAN, *CORRUPTIONS), "Surveying corruptions")
            self.survey = self._measured(dict.fromkeys((CLEAN, *CORRUPTIONS), sample))
        if count := settings.pick_worst:
            worst = sorted(CORRUPTIONS, key=lambda name: (self.survey[name].ranks == 1).sum())
            self.settings = settings.model_copy(update={"corruptions": tuple(worst[:count])})
        shifts = CLEAN, *self.settings.corruptions
        made = [shift for shift in shifts if shift in (CLEAN, *SHIFTS)]
        self.score(split.held_out, made, "Scoring held-out photos")
        self.score(split.second, (SECOND_FOLDER,), "Scoring second folder")
        self.results = self._measured({shift: split.under(shift) for shift in shifts})

    def _measured(self, items: Mapping[str, Sequence[Item]]) -> dict[str, Results]:
        """Return the results under each shift on its items, which have been scored."""

        def under(shift: str) -> Results:
            return self._results(items[shift], self.logits(items[shift], shift), shift)

        with in_workers(under, list(items)) as results:
            return dict(zip(items, results, strict=True))

    def _results(self, items: Sequence[Item], logits: Logits, shift: str) -> Results:
        return results_of(logits, labels_of(items), self._exact_sets(items, logits, shift))

    def _exact_sets(self, items: Sequence[Item], logits: Logits, shift: str) -> Iterator[Mask]:
        """Yield each kind of set. A label whose logit is -inf is no option, and so is in none."""
        u = self.uniforms(items, "u", shift)
        for kind in self._kinds:
            method = replace(kind.fitted, allow_empty=True)
            groups = self.details.levels_of(kind.coverage_for, items)
            yield method.predict(logits, u, groups=groups) & (logits > -np.inf)

    def advise(self, drawn: Sequence[Drawn], prefix: str, writer: BundleWriter) -> Iterator[Advice]:
        for shift, group in groupby(drawn, lambda each: each.shift):
            ids, items, *_ = zip(*group, strict=True)
            logits = self.exact_logits(items, shift)
            loss, orders = losses(logits, labels_of(items)), np.argsort(-logits, kind="stable")
            exact = self._exact_sets(items, logits, shift)
            sets = [_as_stored(with_top_labels(kind, logits), orders) for kind in exact]
            for row, order in enumerate(orders):
                weights = np.exp(logits[row, order].astype(np.float64) - logits[row].max())
                scores = [float(f"{score:.6g}") for score in (weights / weights.sum()).tolist()]
                prediction = Prediction(ranking=order.tolist(), scores=scores)
                file = f"{prefix}{ids[row]}.json"
                writer.add(file, prediction.model_dump_json().encode())
                yield Advice(
                    prediction_file=file,
                    sets=[kind[row] for kind in sets],
                    true_rank=prediction.ranking.index(items[row].label) + 1,
                    loss=float(loss[row]),
                )


class ModelAdviser(ScoredAdviser):
    """A model that is run. It makes the shifted pictures, and a map with each of its `mappers`."""

    def __init__(self, scorer: Any, mappers: Mapping[str, Any], *shared: Any) -> None:
        super().__init__({}, *shared)
        self._scorer, self._mappers = scorer, mappers
        self.identity, self.provenance = scorer.identity, scorer.provenance
        self.libraries = ("torch", "torchvision", "timm") + ("captum",) * bool(mappers)

    def logits(self, items: Sequence[Item], shift: str) -> Logits:
        return self.details.within_options(items, self._scorer.logits(items, shift))

    def score(self, items: Sequence[Item], shifts: Sequence[str], title: str) -> None:
        self._scorer.score(items, shifts, title)

    def _to_check(self, items: list[Item]) -> list[Item]:
        self.score(sample := items[:EARLY_SAMPLE], (CLEAN,), "Checking accuracy")
        if reason := why_not_logits(self._scorer.logits(sample, CLEAN)):
            raise PipelineError(
                f"The outputs of {self.identity.model} are not logits: {reason}. Remove a last "
                "step such as a sigmoid, or save the outputs and give them with --probabilities."
            )
        return sample

    def render(self, drawn: Sequence[Drawn], plain: object = None) -> Iterator[Png]:
        """Yield each picture, and keep its logits in full precision."""
        pictures = [Picture(each.item, each.shift) for each in drawn]
        stored = self._scorer.stored(pictures)
        for (png, logits), (photo, shift) in zip(stored, pictures, strict=True):
            self._exact[shift][photo.key] = logits
            yield png

    def still_holds(self, drawn: Drawn) -> bool:
        _, item, shift, stratum = drawn
        if not (stratum and self.calibration and self.calibration.thresholds):
            return True
        outcomes = self._results([item], self.exact_logits([item], shift), shift).sets[0]
        return bool(self.calibration.thresholds.holds(stratum, outcomes)[0])

    def advise(self, drawn: Sequence[Drawn], prefix: str, writer: BundleWriter) -> Iterator[Advice]:
        if not any(self._exact.values()):
            deque(track(self.render(drawn), "Scoring candidates", len(drawn)), maxlen=0)
        return super().advise(drawn, prefix, writer)

    def explain(self, drawn: Sequence[Drawn], writer: BundleWriter) -> list[dict[str, Block]]:
        """Add a map for the top label, made from the picture's file in the bundle."""
        explained, files = super().explain(drawn, writer), [writer.folder / d.file for d in drawn]
        for name, mapper in self._mappers.items():
            tops = [int(self.exact_logits([each.item], each.shift).argmax()) for each in drawn]
            maps = track(mapper.maps(files, tops), "Making maps", len(drawn))
            for blocks, (png, box) in zip(explained, maps, strict=True):
                blocks[name] = OverlayBlock(files=[add_picture(png, writer)], box=box)
        return explained


def _as_stored(sets: Mask, orders: Ints) -> list[int | list[int]]:
    """Return each set's labels, best first, or just their number if they start the ranking."""
    ranked = np.take_along_axis(sets, orders, axis=1)
    stored = ranked.sum(axis=1).tolist()
    for row in np.flatnonzero((ranked[:, 1:] > ranked[:, :-1]).any(axis=1)):
        stored[row] = orders[row, ranked[row]].tolist()
    return stored
