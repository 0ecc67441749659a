"""The processes that share a run: one, or those that torchrun starts."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

import joblib  # type: ignore[import-untyped]

T = TypeVar("T")
# One may finish its share long before another. torchrun stops them all if any one dies.
TIMEOUT = timedelta(days=7)


@dataclass(frozen=True)
class ProcessGroup:
    """This process's place: `rank` of `size` in all, and `local_rank` of `local_size` here."""

    rank: int = 0
    size: int = 1
    local_rank: int = 0
    local_size: int = 1

    @property
    def is_first(self) -> bool:
        return self.rank == 0

    @property
    def cores(self) -> int:
        """This process's share of the cores, which Slurm, taskset or a container may limit."""
        return max(1, joblib.cpu_count() // self.local_size)

    def share(self, items: Sequence[T]) -> Sequence[T]:
        return items[self.rank :: self.size]

    def merged(self, results: list[T]) -> list[T]:
        """Gather the results of every process's `share`, in the items' order."""
        shares = self.gathered(results)
        return [shares[i % self.size][i // self.size] for i in range(sum(map(len, shares)))]

    def gathered(self, value: T) -> list[T]:
        """Wait for every process, and return each one's value."""
        values: list[Any] = [value] * self.size
        if self.size > 1:
            from torch import distributed

            distributed.all_gather_object(values, value)
        return values


SINGLE_PROCESS = ProcessGroup()


@contextmanager
def join_processes() -> Iterator[ProcessGroup]:
    if "TORCHELASTIC_RUN_ID" not in os.environ:
        yield SINGLE_PROCESS
        return
    from torch import distributed

    distributed.init_process_group("gloo", timeout=TIMEOUT)
    names = ("RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE")
    try:
        yield ProcessGroup(*(int(os.environ[name]) for name in names))
    finally:
        distributed.destroy_process_group()
