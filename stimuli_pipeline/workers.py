"""Run tasks in worker processes, each on one core."""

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
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from itertools import islice
from typing import TypeVar

from stimuli_pipeline.errors import PipelineError
from stimuli_pipeline.processes import SINGLE_PROCESS

Task = TypeVar("Task")
Result = TypeVar("Result")
# Forking is safe only on Linux. Elsewhere the workers are threads, which share Python's one lock.
CAN_FORK = sys.platform == "linux"
MAX_FORKED, MAX_THREADS = 32, 4
# Only the pages that are written take up memory.
SLOT_BYTES = 2**27
LARGEST_REUSED_BYTES = 31 * 2**20
# A result's pickle, and where its arrays lie in the task's slot of shared memory.
Parcel = tuple[bytes, list[slice]]


def useful_workers(cores: int) -> int:
    return min(cores, MAX_FORKED if CAN_FORK else MAX_THREADS)


@contextmanager
def garbage_kept() -> Iterator[None]:
    """Pause Python's garbage collector."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


@contextmanager
def in_workers(
    function: Callable[[Task], Result],
    tasks: Sequence[Task],
    workers: int | None = None,
    *,
    ahead: int | None = None,
    lend_arrays: bool = False,
) -> Iterator[Iterator[Result]]:
    """Start on the tasks at once, and give their results in order.

    By default there is a worker for each core. With 0 workers, this process does the work. The
    workers stay `ahead` of the reader by so many tasks, by default two each. With `lend_arrays`, a
    result's arrays are not copied, and last only until the next result is read.
    """
    workers = min(len(tasks), useful_workers(SINGLE_PROCESS.cores) if workers is None else workers)
    if not workers or len(tasks) < 2:
        yield map(function, tasks)
        return
    ahead = min(ahead or 2 * workers, len(tasks))
    # Memory without a name is shared by forking, and takes nothing of a container's /dev/shm.
    slots = [
        memoryview(mmap.mmap(-1, SLOT_BYTES) if lend_arrays else b"") for _ in range(ahead + 1)
    ]

    def run(index: int) -> Parcel:
        return _packed(function(tasks[index]), slots[index % len(slots)])

    def results(started: deque[Future[Parcel]]) -> Iterator[Result]:
        for index in range(len(tasks)):
            # The next task takes the slot of the result that was read last.
            started.extend(islice(futures, 1))
            content, places = started.popleft().result()
            yield pickle.loads(content, buffers=[slots[index % len(slots)][at] for at in places])

    pool = (
        ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _start_worker, (run,))
        if CAN_FORK
        else ThreadPoolExecutor(workers)
    )
    futures = (pool.submit(_run_forked if CAN_FORK else run, index) for index in range(len(tasks)))
    try:
        # The first task forks all the workers. None may collect this process's garbage, as
        # freeing a CUDA tensor in a forked process can abort it.
        with garbage_kept():
            started = deque(islice(futures, ahead))
        yield results(started)
    except BrokenProcessPool:
        raise PipelineError(
            "A worker was killed, probably for lack of memory. Run the command again with fewer "
            "--workers, and it will resume."
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)


def _packed(result: object, slot: memoryview) -> Parcel:
    """Pickle a result, and put as many of its arrays in the slot as fit there."""
    places = [slice(0, 0)]

    def stays_in_pickle(buffer: pickle.PickleBuffer) -> bool:
        place = slice(places[-1].stop, places[-1].stop + buffer.raw().nbytes)
        if fits := place.start < place.stop <= len(slot):
            slot[place] = buffer.raw()
            places.append(place)
        return not fits

    return pickle.dumps(result, 5, buffer_callback=stays_in_pickle), places[1:]


_run: Callable[[int], Parcel]


def _start_worker(run: Callable[[int], Parcel]) -> None:
    global _run
    _run = run
    # Collecting garbage would touch, and so copy, all of the parent's objects.
    gc.freeze()
    gc.enable()
    # Once glibc has freed so large a block, it reuses smaller ones instead of asking for new pages.
    bytes(LARGEST_REUSED_BYTES)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)


def _end_with_parent() -> None:
    """End this worker if its parent is killed, as it would keep the run folder locked."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _run_forked(index: int) -> Parcel:
    return _run(index)
