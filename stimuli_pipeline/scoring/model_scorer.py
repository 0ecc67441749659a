"""Keep a classifier fed with pictures, and run it on none that the run folder has scored."""

import sys
import time
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from stimuli_pipeline.bundle import CLEAN, StoredSettings
from stimuli_pipeline.corruptions import SHIFTS
from stimuli_pipeline.datasets.photos import CheckedPhoto
from stimuli_pipeline.processes import ProcessGroup
from stimuli_pipeline.progress import track
from stimuli_pipeline.scoring.logit_store import LogitStore
from stimuli_pipeline.scoring.models.classifier import Classifier
from stimuli_pipeline.scoring.rendering import RENDERING_VERSION, Batch, Renderer
from stimuli_pipeline.scoring.scorer import Logits, Picture, Png, Precision, Speed
from stimuli_pipeline.scoring.workers import in_workers

SAVE_EVERY_SECONDS = 5
MAX_WORKERS = 32
# With fewer cores than this, they are expected to corrupt pictures more slowly than a GPU does.
CORES_TO_FEED_A_GPU = 8
Scored = tuple[Logits, list[int]]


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
    ) -> None:
        self._classifier, self._settings = classifier, settings
        self._run, self._processes = run, processes
        self._on_cpu = on_cpu = classifier.device.type == "cpu"
        self._batch_size = speed.batch_size or (8 if on_cpu else 128)
        self._precision: Precision = speed.precision or ("full" if on_cpu else "mixed")
        # Workers are forked, which is safe only on Linux.
        cores = min(MAX_WORKERS, processes.cores) if sys.platform == "linux" else 0
        self._workers = speed.workers or (cores if on_cpu else max(0, cores - 1))
        starved = not on_cpu and cores < CORES_TO_FEED_A_GPU
        corrupt_on = speed.corrupt_on or ("device" if starved else "workers")
        kinds = ["attack"] * (not on_cpu) + ["torch"] * (corrupt_on == "device")
        on_device = frozenset(name for name, shift in SHIFTS.items() if shift.kind in kinds)
        self._renderer = Renderer(classifier, settings, on_device)
        self._stores: dict[tuple[str, Precision, bool], LogitStore] = {}
        self.identity = classifier.identity
        self.provenance = {
            "device": classifier.device.type,
            "precision": self._precision,
            "corrupt_on": corrupt_on,
        }

    def score(self, photos: Sequence[CheckedPhoto], corruptions: Sequence[str], title: str) -> None:
        # Batches are cut before what is stored is left out, so that a resumed run has the same.
        step = max(1, self._batch_size // len(corruptions))
        batches = [
            missing
            for start in self._processes.share(range(0, len(photos), step))
            if (missing := self._missing(photos[start : start + step], corruptions))
        ]
        unsaved: list[tuple[Sequence[Picture], Scored]] = []
        saved_at = time.monotonic()
        results, total = zip(batches, self._scored(batches), strict=True), sum(map(len, batches))
        try:
            for result in track(results, title, total, "pictures", lambda result: len(result[0])):
                unsaved.append(result)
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
        needs_gpu = not self._on_cpu and any(_is_attack(p.corruption) for p in pictures)
        rendered = in_workers(self._png_and_crop, pictures, 0 if needs_gpu else self._workers)
        new = []
        try:
            for (png, crop), picture in zip(rendered, pictures, strict=True):
                store, name = self._store(picture.corruption, exact=True), _row_name(picture)
                if store.crop_crc(name) == (crc := zlib.crc32(crop.data)):
                    yield png, store.logits([name])[0]
                    continue
                logits = self._classifier.logits(torch.from_numpy(crop)[None])
                if name not in store:
                    new.append(([picture], (logits, [crc])))
                yield png, logits[0]
        finally:
            self._save(new, exact=True)

    def _missing(self, photos: Sequence[CheckedPhoto], corruptions: Sequence[str]) -> list[Picture]:
        pictures = (Picture(photo, corruption) for photo in photos for corruption in corruptions)
        return [p for p in pictures if _row_name(p) not in self._store(p.corruption)]

    def _scored(self, batches: Sequence[Sequence[Picture]]) -> Iterator[Scored]:
        """Score the batches. On a CPU each worker runs the model too, which is faster."""
        if not batches:
            return iter([])
        # Made before the workers are forked, so that they share it.
        _ = self._classifier.fast_module
        begin = self._renderer.begin
        if self._on_cpu:
            return in_workers(lambda b: self._finish(b, begin(b)), batches, self._workers)
        return map(self._finish, batches, in_workers(begin, batches, self._workers, pin=True))

    def _finish(self, pictures: Sequence[Picture], batch: Batch) -> Scored:
        crops = self._renderer.finish(pictures, batch)
        logits = self._classifier.logits(crops, self._precision)
        if self._precision == "mixed":
            return logits, [0] * len(pictures)
        return logits, [zlib.crc32(crop.data) for crop in batch.crops.numpy()]

    def _png_and_crop(self, picture: Picture) -> tuple[Png, NDArray[np.uint8]]:
        image = self._renderer.image(picture)
        return Png.of(image), self._classifier.crop(image)

    def _save(self, done: Sequence[tuple[Sequence[Picture], Scored]], exact: bool = False) -> None:
        by_shift = defaultdict(list)
        for pictures, (logits, crcs) in done:
            for picture, row, crc in zip(pictures, logits, crcs, strict=True):
                by_shift[picture.corruption].append((_row_name(picture), row, crc))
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
    return " ".join([photo.checksum, *label, *(treatment.name for treatment in photo.treatments)])
