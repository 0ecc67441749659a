"""Run a classifier on the pictures that the run folder has not scored, and keep their logits."""

import time
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import islice
from pathlib import Path

from stimuli_pipeline.bundle import CLEAN, SECOND_FOLDER, StoredSettings
from stimuli_pipeline.corruptions import SHIFTS
from stimuli_pipeline.datasets.photos import CheckedPhoto
from stimuli_pipeline.errors import PipelineError
from stimuli_pipeline.processes import ProcessGroup
from stimuli_pipeline.progress import track
from stimuli_pipeline.scoring.feeding import Feeder, Row
from stimuli_pipeline.scoring.logit_store import LogitStore
from stimuli_pipeline.scoring.models.classifier import Classifier
from stimuli_pipeline.scoring.models.devices import describe
from stimuli_pipeline.scoring.rendering import RENDERING_VERSION, Renderer, is_attack, padded
from stimuli_pipeline.scoring.scorer import Logits, Picture, Png, Precision, Speed

SAVE_EVERY_SECONDS = 5
BATCH_ON_CUDA, BATCH_ELSEWHERE = 384, 8
# Candidates are few, so they are scored in small batches while the workers make the next.
CANDIDATES_AT_ONCE = 32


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
        self._settings, self._run, self._processes = settings, run, processes
        device, is_cuda = classifier.device, classifier.device.type == "cuda"
        self._batch_size = speed.batch_size or (BATCH_ON_CUDA if is_cuda else BATCH_ELSEWHERE)
        self._precision = speed.precision or ("mixed" if is_cuda else "full")
        is_faster_there = is_cuda and classifier.crop.works_on_device
        corrupt_on = speed.corrupt_on or ("device" if is_faster_there else "workers")
        self._on_device = {name for name in SHIFTS if is_attack(name) and device.type != "cpu"}
        if corrupt_on == "device":
            movable = (name for name, shift in SHIFTS.items() if shift.kind != "reference")
            self._on_device = {CLEAN, SECOND_FOLDER, *movable}
        renderer = Renderer(classifier, settings, frozenset(self._on_device))
        self._feeder = Feeder(renderer, self._batch_size, speed.workers, processes.cores, say)
        self._stores = cache(self._open_store)
        # The model is prepared while photos are still being checked, and then shared by workers.
        for precision in (self._precision, "full"):
            classifier.fast_module(precision)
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
        photos = sorted(photos, key=lambda photo: (padded(photo.size), photo.size))
        batches = [
            missing
            for start in self._processes.share(range(0, len(photos), step))
            if (missing := self._missing(photos[start : start + step], corruptions))
        ]
        with self._feeder.scoring(batches, self._precision) as rows:
            self._save_as_they_come(track(rows, title, sum(map(len, batches)), "pictures"))
        self._processes.gathered(None)
        for corruption in corruptions:
            self._store(corruption).refresh()
        if self._processes.size > 1 and self._missing(photos, corruptions):
            raise PipelineError(f"Not every machine sees {self._run}. Give --out a shared folder.")

    def logits(self, photos: Sequence[CheckedPhoto], corruption: str) -> Logits:
        names = [_row_name(Picture(photo, corruption)) for photo in photos]
        return self._store(corruption).logits(names)

    def stored(self, pictures: Sequence[Picture]) -> Iterator[tuple[Png, Logits]]:
        """Yield each picture and its logits. Stored ones serve only if exact, and of this crop."""
        with self._feeder.rendering(pictures) as made:
            pairs = zip(pictures, made, strict=True)
            while batch := list(islice(pairs, CANDIDATES_AT_ONCE)):
                crops = {(picture, zlib.crc32(crop.data)): crop for picture, (_, crop) in batch}
                new = [(picture, crc) for picture, crc in crops if self._crc(picture, True) != crc]
                logits = self._feeder.exact_logits([crops[key] for key in new])
                self._save([Row(*key, row) for key, row in zip(new, logits, strict=True)], True)
                for picture, (png, _) in batch:
                    yield png, self._store(picture.corruption, True).logits([_row_name(picture)])[0]

    def _crc(self, picture: Picture, exact: bool = False) -> int | None:
        """Return the CRC of the crop whose logits are stored for a picture, if any are."""
        return self._store(picture.corruption, exact).crcs.get(_row_name(picture))

    def _missing(self, photos: Sequence[CheckedPhoto], corruptions: Sequence[str]) -> list[Picture]:
        pictures = (Picture(photo, corruption) for photo in photos for corruption in corruptions)
        return [picture for picture in pictures if self._crc(picture) is None]

    def _save_as_they_come(self, rows: Iterable[Row]) -> None:
        """Save rows every few seconds, in a thread so that the device is not kept waiting."""
        unsaved, saved_at = list[Row](), time.monotonic()
        with ThreadPoolExecutor(1) as saver:
            saving = saver.submit(self._save, [])
            try:
                for row in rows:
                    unsaved.append(row)
                    if time.monotonic() - saved_at > SAVE_EVERY_SECONDS:
                        saving.result()
                        saving = saver.submit(self._save, unsaved)
                        unsaved, saved_at = [], time.monotonic()
            finally:
                saving.result()
                self._save(unsaved)

    def _save(self, done: Sequence[Row], exact: bool = False) -> None:
        by_shift = defaultdict(list)
        for picture, crc, logits in done:
            by_shift[picture.corruption].append((_row_name(picture), crc, logits))
        for corruption, rows in by_shift.items():
            self._store(corruption, exact).add(rows)

    def _store(self, corruption: str, exact: bool = False) -> LogitStore:
        shift = corruption if corruption in SHIFTS else CLEAN
        precision = "full" if exact else self._precision
        return self._stores(shift, precision, not exact and shift in self._on_device)

    def _open_store(self, shift: str, precision: Precision, on_device: bool) -> LogitStore:
        depends_on = self.identity.model_dump() | {"rendering": RENDERING_VERSION}
        depends_on |= {"precision": precision, "on_device": on_device}
        if shift != CLEAN:
            depends_on |= {"severity": self._settings.severity, "seed": self._settings.seed}
        return LogitStore(self._run, shift, depends_on)


def _row_name(picture: Picture) -> str:
    """Name a stored row by the file, how it was decoded and, for an attack, its label."""
    photo = picture.photo
    label = [str(photo.label)] if is_attack(picture.corruption) else []
    decoding = [*(treatment.name for treatment in photo.treatments), *map(str, photo.scale or ())]
    return " ".join([photo.checksum, *label, *decoding])
