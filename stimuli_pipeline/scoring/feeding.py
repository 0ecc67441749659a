"""Keep a classifier busy: workers prepare pictures while its device scores those before them."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from itertools import chain, groupby, pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from stimuli_pipeline import workers
from stimuli_pipeline.corruptions import SHIFTS
from stimuli_pipeline.scoring.halving import Halving
from stimuli_pipeline.scoring.rendering import Pixels, Renderer, is_attack
from stimuli_pipeline.scoring.scorer import Logits, Picture, Png, Precision

# A worker prepares the pictures of so many photos at a time, and a device shifts them together.
PHOTOS_PER_PART = 32
# A worker is not forked for fewer candidates than this, as forking a large process is slow.
PICTURES_PER_WORKER = 8
Pictures = Sequence[Picture]


class Row(NamedTuple):
    """A picture's logits, and the CRC-32 of the crop if a worker made it."""

    picture: Picture
    crc: int
    logits: Logits


class Feeder:
    """Makes and scores batches of pictures, in smaller steps if they do not fit in memory."""

    def __init__(
        self,
        renderer: Renderer,
        batch_size: int,
        worker_count: int | None,
        cores: int,
        say: Callable[[str], None],
    ) -> None:
        self._renderer, self._classifier = renderer, renderer.classifier
        self._shifting, self._scoring = Halving(batch_size, say), Halving(batch_size, say)
        # Forked workers share a model on the CPU, and running it on one core each is fastest.
        self._workers_have_model = self._classifier.device.type == "cpu" and workers.CAN_FORK
        self._workers = worker_count or workers.useful_workers(cores)
        # Imported here once, the shifts' code is not imported again by every worker.
        for name in SHIFTS.keys() & renderer.settings.corruptions:
            SHIFTS[name].load()
        torch.set_num_threads(min(cores, torch.get_num_threads()))

    @contextmanager
    def scoring(self, batches: Sequence[Pictures], precision: Precision) -> Iterator[Iterator[Row]]:
        """Start to score the batches, and give a row for each picture, in any order."""
        begin, parts = self._renderer.begin, list(map(_parts, batches))
        if self._workers_have_model:

            def score(own: list[Pictures]) -> list[Row]:
                return list(self._start(own, map(begin, own), precision))

            with workers.in_workers(score, parts, self._workers) as scored:
                yield chain.from_iterable(scored)
            return
        with workers.in_workers(begin, [*chain(*parts)], self._workers, lend_arrays=True) as begun:
            started = (self._start(own, begun, precision) for own in parts)
            # A batch's rows are read only once the next batch is queued behind it.
            yield (row for rows, _ in pairwise(chain(started, [iter(())])) for row in rows)

    def rendering(self, pictures: Pictures) -> AbstractContextManager[Iterator[tuple[Png, Pixels]]]:
        """Start to make each picture as a bundle stores it, with its crop."""
        has_attack = any(is_attack(picture.corruption) for picture in pictures)
        count = self._workers if self._workers_have_model or not has_attack else 0
        count = min(count, len(pictures) // PICTURES_PER_WORKER)
        return workers.in_workers(self._renderer.png_and_crop, pictures, count, ahead=16 * count)

    def exact_logits(self, crops: Sequence[Pixels]) -> Iterator[Logits]:
        """Score crops in full precision."""
        return self._start_model(torch.from_numpy(np.array(crops)), "full")

    def _start(
        self, parts: Sequence[Pictures], begun: Iterator[list[Pixels]], precision: Precision
    ) -> Iterator[Row]:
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
        logits = self._start_model(torch.cat([crops for _, crops in groups]), precision)
        return (Row(p, crcs.get(p, 0), row) for p, row in zip(pictures, logits, strict=True))

    def _start_model(self, crops: Tensor, precision: Precision) -> Iterator[Logits]:
        waits = self._scoring.map(partial(self._classifier.start, precision=precision), crops)
        return (row for wait in waits for row in wait())


def _parts(batch: Pictures) -> list[Pictures]:
    by_photo = [list(own) for _, own in groupby(batch, lambda picture: picture.photo)]
    starts = range(0, len(by_photo), PHOTOS_PER_PART)
    return [[*chain(*by_photo[start : start + PHOTOS_PER_PART])] for start in starts]
