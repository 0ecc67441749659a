"""Run a classifier on the pictures that the run folder has not scored, and keep their logits.

Workers prepare pictures while the device scores those before them.
"""

import time
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from itertools import chain, groupby, islice, pairwise
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from stimuli_pipeline import workers
from stimuli_pipeline.bundle import CLEAN, SECOND_FOLDER, StoredSettings
from stimuli_pipeline.corruptions import ATTACKS, FROM_REFERENCE, SHIFTS
from stimuli_pipeline.datasets.photos import CheckedPhoto
from stimuli_pipeline.errors import PipelineError
from stimuli_pipeline.processes import ProcessGroup
from stimuli_pipeline.progress import track
from stimuli_pipeline.scoring.halving import Halving
from stimuli_pipeline.scoring.logit_store import LogitStore, Row
from stimuli_pipeline.scoring.models.classifier import Classifier
from stimuli_pipeline.scoring.models.devices import describe
from stimuli_pipeline.scoring.rendering import RENDERING_VERSION, Pixels, Renderer, padded
from stimuli_pipeline.scoring.scorer import Logits, Picture, Png, Precision, Speed

SAVE_EVERY_SECONDS = 5
BATCH_ON_CUDA, BATCH_ON_CPU = 384, 8
# A worker prepares the pictures of so many photos at a time, and a device shifts them together.
PHOTOS_PER_PART = 32
# Candidates are few. They are scored in small batches, and a worker is forked only for several.
CANDIDATES_PER_BATCH, CANDIDATES_PER_WORKER = 32, 8
Pictures = Sequence[Picture]


class ModelScorer:
    """Runs a classifier, and keeps its logits in the run folder."""

    def __init__(
        self,
        classifier: Classifier,
        settings: StoredSettings,
        run: Path,
        speed: Speed,
        processes: ProcessGroup,
        say: Callable[[str], None] = lambda _: None,
    ) -> None:
        self._classifier, self._processes = classifier, processes
        device, is_cuda = classifier.device, classifier.device.type == "cuda"
        self._batch_size = size = speed.batch_size or (BATCH_ON_CUDA if is_cuda else BATCH_ON_CPU)
        self._shifting, self._scoring = Halving(size, say), Halving(size, say)
        self._precision = precision = speed.precision or ("mixed" if is_cuda else "full")
        self._workers = speed.workers or workers.useful_workers(processes.cores)
        # Forked workers share a model on the CPU, and running it on one core each is fastest.
        self._workers_have_model = device.type == "cpu" and workers.CAN_FORK
        torch.set_num_threads(min(processes.cores, torch.get_num_threads()))

        is_faster_there = is_cuda and classifier.crop.works_on_device
        corrupt_on = speed.corrupt_on or ("device" if is_faster_there else "workers")
        on_device = set() if device.type == "cpu" else {*ATTACKS}
        if corrupt_on == "device":
            on_device = {CLEAN, SECOND_FOLDER, *SHIFTS} - {*FROM_REFERENCE}
        self._renderer = Renderer(classifier, settings, frozenset(on_device))
        self.identity = classifier.identity
        self._store = self._open(run, precision, on_device)
        self._exact = self._open(run, "full", on_device=())
        self.provenance = {"device": device.type, "precision": precision, "corrupt_on": corrupt_on}
        say(f"The model runs on {describe(device)}, in {precision} precision.")
        # This is done while photos are still being checked, and only once for all the workers.
        for each in (precision, "full"):
            classifier.fast_module(each)
        for name in SHIFTS.keys() & settings.corruptions:
            SHIFTS[name].load()

    def score(self, photos: Sequence[CheckedPhoto], shifts: Sequence[str], title: str) -> None:
        """Make sure that `logits` has these photos under all these shifts."""
        self._store.refresh()
        # Batches are cut before what is stored is left out, so that a resumed run has the same.
        step = max(1, self._batch_size // len(shifts))
        photos = sorted(photos, key=lambda photo: (padded(photo.size), photo.size))
        starts = self._processes.share(range(0, len(photos), step))
        batches = [self._missing(photos[start : start + step], shifts) for start in starts]
        rows = self._rows([_parts(batch) for batch in batches if batch])
        self._save_as_they_come(track(rows, title, sum(map(len, batches)), "pictures"))
        self._processes.gathered(None)
        self._store.refresh()
        if self._processes.size > 1 and self._missing(photos, shifts):
            raise PipelineError("Not every machine sees the run folder. Give --out a shared one.")

    def logits(self, photos: Sequence[CheckedPhoto], shift: str) -> Logits:
        return self._store.logits(Picture(photo, shift) for photo in photos)

    def stored(self, pictures: Pictures) -> Iterator[tuple[Png, Logits]]:
        """Yield each picture as a bundle stores it, with the exact logits of its very pixels."""
        self._exact.refresh()
        needs_device = not self._workers_have_model and any(s in ATTACKS for _, s in pictures)
        count = 0 if needs_device else min(self._workers, len(pictures) // CANDIDATES_PER_WORKER)
        render, ahead = self._renderer.png_and_crop, CANDIDATES_PER_BATCH + 16 * count
        with workers.in_workers(render, pictures, count, ahead=ahead) as made:
            pairs = zip(pictures, made, strict=True)
            while batch := list(islice(pairs, CANDIDATES_PER_BATCH)):
                crops = {(picture, zlib.crc32(crop.data)): crop for picture, (_, crop) in batch}
                new = [(picture, crc) for picture, crc in crops if self._exact.crc(picture) != crc]
                logits = self._start_model(torch.tensor(np.array([crops[k] for k in new])), "full")
                self._exact.add([Row(*key, row) for key, row in zip(new, logits, strict=True)])
                pngs = (png for _, (png, _) in batch)
                yield from zip(pngs, self._exact.logits(p for p, _ in batch), strict=True)

    def _open(self, run: Path, precision: Precision, on_device: Iterable[str]) -> LogitStore:
        clean = dict(self.identity, rendering=RENDERING_VERSION, precision=precision)
        shifted = clean | self._renderer.settings.model_dump(include={"severity", "seed"})
        facts = {CLEAN: clean} | dict.fromkeys(SHIFTS, shifted)
        return LogitStore(run, {s: facts[s] | {"on_device": s in on_device} for s in facts})

    def _missing(self, photos: Sequence[CheckedPhoto], shifts: Sequence[str]) -> Pictures:
        pictures = (Picture(photo, shift) for photo in photos for shift in shifts)
        return [picture for picture in pictures if self._store.crc(picture) is None]

    def _rows(self, batches: list[list[Pictures]]) -> Iterator[Row]:
        """Score batches that are cut into parts, and yield each picture's row, in any order."""
        begin, count = self._renderer.begin, self._workers
        if self._workers_have_model:

            def score(parts: list[Pictures]) -> list[Row]:
                return list(self._start(parts, map(begin, parts)))

            with workers.in_workers(score, batches, count) as scored:
                yield from chain.from_iterable(scored)
            return
        with workers.in_workers(begin, [*chain(*batches)], count, lend_arrays=True) as begun:
            # A batch's rows are read only once the next batch is queued behind it.
            for rows, _ in pairwise(chain((self._start(parts, begun) for parts in batches), [()])):
                yield from rows

    def _start(self, parts: list[Pictures], begun: Iterator[list[Pixels]]) -> Iterable[Row]:
        """Queue a batch on the device. Reading its rows waits for them."""
        crcs: dict[Picture, int] = {}
        groups: list[tuple[list[Picture], Tensor]] = []
        for part in parts:
            pixels = next(begun)
            for picture, crop in zip(part, pixels, strict=True):
                if picture.corruption not in self._renderer.on_device:
                    crcs[picture] = zlib.crc32(crop.data)
            groups += chain(*self._shifting.map(self._renderer.finish, part, pixels))
        pictures = [picture for group, _ in groups for picture in group]
        logits = self._start_model(torch.cat([crops for _, crops in groups]), self._precision)
        return (Row(p, crcs.get(p, 0), row) for p, row in zip(pictures, logits, strict=True))

    def _start_model(self, crops: Tensor, precision: Precision) -> Iterator[Logits]:
        waits = self._scoring.map(partial(self._classifier.start, precision=precision), crops)
        return (row for wait in waits for row in wait())

    def _save_as_they_come(self, rows: Iterable[Row]) -> None:
        """Save rows every few seconds, in a thread so that the device is not kept waiting."""
        unsaved, saved_at, saving = list[Row](), time.monotonic(), Future[None]()
        saving.set_result(None)
        with ThreadPoolExecutor(1) as saver:
            try:
                for row in rows:
                    unsaved.append(row)
                    if time.monotonic() - saved_at > SAVE_EVERY_SECONDS:
                        saving.result()
                        saving = saver.submit(self._store.add, unsaved)
                        unsaved, saved_at = [], time.monotonic()
            finally:
                saving.result()
                self._store.add(unsaved)


def _parts(batch: Pictures) -> list[Pictures]:
    by_photo = [list(own) for _, own in groupby(batch, lambda picture: picture.photo)]
    starts = range(0, len(by_photo), PHOTOS_PER_PART)
    return [[*chain(*by_photo[start : start + PHOTOS_PER_PART])] for start in starts]
