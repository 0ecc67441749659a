"""Work ahead in other processes, each on one core."""

import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import torch
from torch.utils.data import DataLoader, Dataset

from stimuli_pipeline.errors import PipelineError

Task = TypeVar("Task")
Result = TypeVar("Result")
# Forking is safe only on Linux. Elsewhere a worker is spawned, and its function is pickled.
CAN_FORK = sys.platform == "linux"
MAX_FORKED = 32
# A spawned worker imports torch anew, which takes seconds and its own memory.
MAX_SPAWNED, PICTURES_PER_SPAWNED = 4, 500


def useful_workers(cores: int, pictures: int) -> int:
    """Return how many workers are worth starting for this many pictures."""
    most = MAX_FORKED if CAN_FORK else min(MAX_SPAWNED, pictures // PICTURES_PER_SPAWNED)
    return min(cores, most)


def in_workers(
    function: Callable[[Task], Result], tasks: Sequence[Task], workers: int, pin: bool = False
) -> Iterator[Result]:
    """Yield the tasks' results in order, made only a few ahead. With no workers, make them here."""
    workers = min(workers, len(tasks))
    loader = DataLoader(
        _Results(function),
        # As the sampler, the tasks go to a worker one at a time.
        sampler=tasks,
        batch_size=None,
        collate_fn=_unchanged,
        num_workers=workers,
        pin_memory=pin,
        multiprocessing_context=("fork" if CAN_FORK else "spawn") if workers else None,
        generator=torch.Generator(),
    )
    for result in loader:
        if isinstance(result, PipelineError):
            raise result
        yield result


class _Results(Dataset[Any]):
    def __init__(self, function: Callable[[Any], Any]) -> None:
        self._function = function

    def __getitem__(self, task: Any) -> Any:
        try:
            return self._function(task)
        except PipelineError as error:
            # Raised in a worker, it would reach the user with a traceback in its text.
            return error


def _unchanged(result: Any) -> Any:
    return result
