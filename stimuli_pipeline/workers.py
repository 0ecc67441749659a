"""Work ahead in other processes, each on one core."""

import gc
import mmap
import multiprocessing
import os
import pickle
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeVar

from stimuli_pipeline.errors import PipelineError

Task = TypeVar("Task")
Result = TypeVar("Result")
# Forking is safe only on Linux. Elsewhere the workers are threads, which share Python's one lock.
CAN_FORK = sys.platform == "linux"
MAX_FORKED, MAX_THREADS = 32, 4
# Only the pages that are written take up memory.
SLOT_BYTES = 2**27
# A result's pickle, and where its arrays lie in the task's slot.
Parcel = tuple[bytes, list[slice]]


def useful_workers(cores: int) -> int:
    return min(cores, MAX_FORKED if CAN_FORK else MAX_THREADS)


@contextmanager
def in_workers(
    function: Callable[[Task], Result],
    tasks: Sequence[Task],
    workers: int,
    *,
    ahead: int | None = None,
    lend_arrays: bool = False,
) -> Iterator[Iterator[Result]]:
    """Start on the tasks at once, and give their results in order. With no workers, work here.

    The workers stay `ahead` of the reader by so many tasks, by default two each. With
    `lend_arrays`, a result's arrays are not copied, and last only until the next result is read.
    """
    if not workers or len(tasks) < 2:
        yield map(function, tasks)
        return
    workers = min(workers, len(tasks))
    ahead = min(ahead or 2 * workers, len(tasks))
    # Memory without a name is shared by forking, and takes nothing of a container's /dev/shm.
    slots = [mmap.mmap(-1, SLOT_BYTES) for _ in range(ahead + 1 if lend_arrays else 0)]
    work = _Work(function, tasks, slots)
    pool: Executor = (
        ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _start_worker, (work,))
        if CAN_FORK
        else ThreadPoolExecutor(workers)
    )
    futures = (pool.submit(_run if CAN_FORK else work.run, index) for index in range(len(tasks)))
    try:
        yield _results(work, deque(islice(futures, ahead)), futures)
    except BrokenProcessPool:
        raise PipelineError(
            "A worker was killed, probably for lack of memory. Run the command again with fewer "
            "--workers, and it will resume."
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)


@dataclass(frozen=True)
class _Work:
    """The tasks, and the shared memory that their results take turns in."""

    function: Callable[[Any], Any]
    tasks: Sequence[Any]
    slots: list[mmap.mmap]

    def run(self, index: int) -> Parcel:
        slot, places = self._slot(index), [slice(0, 0)]

        def is_left_in_pickle(buffer: pickle.PickleBuffer) -> bool:
            place = slice(places[-1].stop, places[-1].stop + buffer.raw().nbytes)
            if is_fitting := place.stop <= len(slot):
                slot[place] = buffer.raw()
                places.append(place)
            return not is_fitting

        result = self.function(self.tasks[index])
        return pickle.dumps(result, 5, buffer_callback=is_left_in_pickle), places[1:]

    def result(self, index: int, parcel: Parcel) -> Any:
        slot = self._slot(index)
        return pickle.loads(parcel[0], buffers=[slot[place] for place in parcel[1]])

    def _slot(self, index: int) -> memoryview:
        return memoryview(self.slots[index % len(self.slots)] if self.slots else bytearray())


def _results(
    work: _Work, started: deque[Future[Parcel]], waiting: Iterator[Future[Parcel]]
) -> Iterator[Any]:
    for index in range(len(work.tasks)):
        # The next task takes the slot of the result that was read last.
        started.extend(islice(waiting, 1))
        yield work.result(index, started.popleft().result())


_work: _Work


def _start_worker(work: _Work) -> None:
    global _work
    _work = work
    # Collecting garbage would touch, and so copy, all of the parent's objects.
    gc.freeze()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)


def _end_with_parent() -> None:
    """End this worker if its parent is killed, as it would keep the run folder locked."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _run(index: int) -> Parcel:
    return _work.run(index)
