"""Work ahead in other processes, each on one core."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import torch
from torch.utils.data import DataLoader

from stimuli_pipeline.errors import PipelineError

Task = TypeVar("Task")
Result = TypeVar("Result")


def in_workers(
    function: Callable[[Task], Result], tasks: Sequence[Task], workers: int, pin: bool = False
) -> Iterator[Result]:
    """Yield the tasks' results in order, made only a few ahead. With no workers, make them here."""

    def guarded(place: int) -> Result | PipelineError:
        try:
            return function(tasks[place])
        except PipelineError as error:
            # Raised in a worker, it would reach the user with a traceback in its text.
            return error

    places: Any = range(len(tasks))
    workers = min(workers, len(tasks))
    loader = DataLoader(
        places,
        batch_size=None,
        collate_fn=guarded,  # type: ignore[arg-type]
        num_workers=workers,
        pin_memory=pin,
        # A forked worker shares the model's weights, and nothing has to be pickled for it.
        multiprocessing_context="fork" if workers else None,
        generator=torch.Generator(),
    )
    for result in loader:
        if isinstance(result, PipelineError):
            raise result
        yield result
