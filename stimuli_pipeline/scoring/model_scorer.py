"""Keep a classifier fed with pictures, and run it on none that the run folder has scored."""

import time
import zlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from stimuli_pipeline.bundle import CLEAN, StoredSettings
from stimuli_pipeline.corruptions import SHIFTS
from stimuli_pipeline.datasets.photos import CheckedPhoto
from stimuli_pipeline.processes import ProcessGroup
from stimuli_pipeline.progress import track
from stimuli_pipeline.scoring import workers
from stimuli_pipeline.scoring.halving import Halving
from stimuli_pipeline.scoring.logit_store import LogitStore
from stimuli_pipeline.scoring.models.classifier import Classifier
from stimuli_pipeline.scoring.models.devices import describe
from stimuli_pipeline.scoring.rendering import RENDERING_VERSION, Batch, Renderer
from stimuli_pipeline.scoring.scorer import Logits, Picture, Png, Precision, Speed

SAVE_EVERY_SECONDS = 5
Scored = tuple[Logits, list[int]]


class Row(NamedTuple):
    """A picture's logits, and the CRC-32 of the crop that was scored."""

    picture: Picture
    logits: Logits
    crc: int


class ModelScorer:
    """A `Scorer` that runs a classifier, and keeps its logits in the run folder."""

    is_saved = False

    def __init__(
        self,
        classifier: Classifier,
        settings: StoredSettings,
        run: Path,
        speed: Speed,
        processes: ProcessGroup,
        say: Callable[[str], None] = lambda _: None,
    ) -> None:
        self._classifier, self._settings = classifier, settings
        self._run, self._processes, self._workers = run, processes, speed.workers
        device = classifier.device
        self._batch_size = speed.batch_size or (128 if device.type == "cuda" else 8)
        self._halving = Halving(self._batch_size, say)
        self._precision = speed.precision or ("mixed" if device.type == "cuda" else "full")
        # Forked workers share a model on the CPU, and running it on one core each is fastest.
        self._workers_have_model = device.type == "cpu" and workers.CAN_FORK
        corrupt_on = speed.corrupt_on or "workers"
        has_device = device.type != "cpu" or corrupt_on == "device"
        kinds = ["attack"] * has_device + ["torch"] * (corrupt_on == "device")
        on_device = frozenset(name for name, shift in SHIFTS.items() if shift.kind in kinds)
        self._renderer = Renderer(classifier.crop, settings, on_device, classifier)
        self._stores: dict[tuple[str, Precision, bool], LogitStore] = {}
        self.identity = classifier.identity
        self.provenance = {
            "device": device.type,
            "precision": self._precision,
            "corrupt_on": corrupt_on,
        }
        say(f"The model runs on {describe(device)}, in {self._precision} precision.")

    def score(self, photos: Sequence[CheckedPhoto], corruptions: Sequence[str], title: str) -> None:
        # Batches are cut before what is stored is left out, so that a resumed run has the same.
        step = max(1, self._batch_size // len(corruptions))
        photos = sorted(photos, key=lambda photo: photo.rough_size)
        batches = [
            missing
            for start in self._processes.share(range(0, len(photos), step))
            if (missing := self._missing(photos[start : start + step], corruptions))
        ]
        rows = (
            Row(*row)
            for batch, scored in zip(batches, self._scored(batches), strict=True)
            for row in zip(batch, *scored, strict=True)
        )
        unsaved, saved_at = list[Row](), time.monotonic()
        try:
            for row in track(rows, title, sum(map(len, batches)), "pictures"):
                unsaved.append(row)
                if time.monotonic() - saved_at > SAVE_EVERY_SECONDS:
                    self._save(unsaved)
                    unsaved, saved_at = [], time.monotonic()
        finally:
            self._save(unsaved)
        self._processes.gathered(None)
        for corruption in corruptions:
            self._store(corruption).refresh()

    def logits(self, photos: Sequence[CheckedPhoto], corruption: str) -> Logits:
        names = [_row_name(Picture(photo, corruption)) for photo in photos]
        return self._store(corruption).logits(names)

    def stored(self, pictures: Sequence[Picture]) -> Iterator[tuple[Png, Logits]]:
        """Yield each picture and its logits. Stored ones serve only if exact, and of this crop."""
        renderer, count = self._for_workers(pictures)
        made = workers.in_workers(renderer.png_and_crop, pictures, count)
        known = self._exact_rows(pictures)
        try:
            for start in range(0, len(pictures), self._batch_size):
                batch = pictures[start : start + self._batch_size]
                pngs, crops = zip(*islice(made, len(batch)), strict=True)
                keys = list(zip(batch, map(zlib.crc32, crops), strict=True))
                if new := {k: crop for k, crop in zip(keys, crops, strict=True) if k not in known}:
                    known.update(zip(new, self._exact_logits([*new.values()]), strict=True))
                yield from zip(pngs, (known[key] for key in keys), strict=True)
        finally:
            rows = [Row(picture, logits, crc) for (picture, crc), logits in known.items()]
            self._save([row for row in rows if not self._has(row.picture, True)], exact=True)

    def _exact_rows(self, pictures: Sequence[Picture]) -> dict[tuple[Picture, int], Logits]:
        """Read the logits that are stored in full precision, by picture and the crop's CRC."""
        known: dict[tuple[Picture, int], Logits] = {}
        for corruption in {picture.corruption for picture in pictures}:
            store = self._store(corruption, exact=True)
            if held := [p for p in pictures if p.corruption == corruption and self._has(p, True)]:
                names = list(map(_row_name, held))
                keys = zip(held, map(store.crop_crc, names), strict=True)
                known.update(zip(keys, store.logits(names), strict=True))
        return known

    def _exact_logits(self, crops: Sequence[NDArray[np.uint8]]) -> Logits:
        batch, logits = torch.from_numpy(np.stack(crops)), self._classifier.logits
        return np.concatenate(self._halving.map(lambda part: logits(batch[part]), len(batch)))

    def _has(self, picture: Picture, exact: bool = False) -> bool:
        return _row_name(picture) in self._store(picture.corruption, exact)

    def _missing(self, photos: Sequence[CheckedPhoto], corruptions: Sequence[str]) -> list[Picture]:
        pictures = (Picture(photo, corruption) for photo in photos for corruption in corruptions)
        return [p for p in pictures if not self._has(p)]

    def _for_workers(
        self, pictures: Sequence[Picture], left_undone: Collection[str] = ()
    ) -> tuple[Renderer, int]:
        """Return the renderer that workers are given for these pictures, and how many to start."""
        renderer, cores = self._renderer, self._processes.cores
        if not self._workers_have_model:
            if any(_is_attack(name) and name not in left_undone for _, name in pictures):
                return renderer, 0
            renderer, cores = replace(renderer, classifier=None), cores - 1
        return renderer, self._workers or workers.useful_workers(cores, len(pictures))

    def _scored(self, batches: Sequence[Sequence[Picture]]) -> Iterator[Scored]:
        """Score the batches, with the model in this process or in each worker."""
        if not batches:
            return iter([])
        renderer, count = self._for_workers([*chain(*batches)], self._renderer.on_device)
        if self._workers_have_model:
            # Made before the workers are forked, so that they share it.
            self._classifier.fast_module(self._precision)
            return workers.in_workers(lambda b: self._finish(b, renderer.begin(b)), batches, count)
        pin = self._classifier.device.type == "cuda"
        return map(self._finish, batches, workers.in_workers(renderer.begin, batches, count, pin))

    def _finish(self, pictures: Sequence[Picture], batch: Batch) -> Scored:
        def score(part: slice) -> Logits:
            crops = self._renderer.finish(pictures[part], batch._replace(crops=batch.crops[part]))
            return self._classifier.logits(crops, self._precision)

        logits = np.concatenate(self._halving.map(score, len(pictures)))
        if self._precision == "mixed":
            return logits, [0] * len(pictures)
        return logits, list(map(zlib.crc32, batch.crops.numpy()))

    def _save(self, done: Sequence[Row], exact: bool = False) -> None:
        by_shift = defaultdict(list)
        for picture, logits, crc in done:
            by_shift[picture.corruption].append((_row_name(picture), logits, crc))
        for corruption, rows in by_shift.items():
            names, values, checks = map(list, zip(*rows, strict=True))
            self._store(corruption, exact).add(names, np.stack(values), checks)

    def _store(self, corruption: str, exact: bool = False) -> LogitStore:
        shift = corruption if corruption in SHIFTS else CLEAN
        precision = "full" if exact else self._precision
        on_device = not exact and shift in self._renderer.on_device
        if (key := (shift, precision, on_device)) not in self._stores:
            depends_on = self.identity.model_dump() | {
                "rendering": RENDERING_VERSION,
                "precision": precision,
                "on_device": on_device,
            }
            if shift != CLEAN:
                depends_on |= {"severity": self._settings.severity, "seed": self._settings.seed}
            self._stores[key] = LogitStore(self._run, shift, depends_on)
        return self._stores[key]


def _is_attack(corruption: str) -> bool:
    return corruption in SHIFTS and SHIFTS[corruption].kind == "attack"


def _row_name(picture: Picture) -> str:
    """Name a stored row by the file, how it was decoded and, for an attack, its label."""
    photo = picture.photo
    label = [str(photo.label)] if _is_attack(picture.corruption) else []
    decoding = [*(treatment.name for treatment in photo.treatments), *map(str, photo.scale or ())]
    return " ".join([photo.checksum, *label, *decoding])
