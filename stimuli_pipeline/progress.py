"""Progress bars, on standard error. Under torchrun, the first process shows its own share."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")
# Whoever sets this gets the stage, the number done and the total, in place of a bar.
listener: ContextVar[Callable[[str, int, int], None] | None] = ContextVar("listener", default=None)
# The thread with which tqdm watches its bars would be alive whenever workers are forked.
tqdm.monitor_interval = 0


def track(results: Iterable[T], stage: str, total: int, unit: str = "items") -> Iterator[T]:
    """Yield the results, and show their rate and the time left."""
    tell = listener.get()
    bar = tqdm(
        results,
        f"{stage:<24}",
        total,
        unit=f" {unit}",
        bar_format="{l_bar}{bar}| {n:,} of {total:,}, {rate_noinv_fmt}, {remaining} left",
        mininterval=1,
        # Results come in bursts, so the rate is the stage's mean.
        smoothing=0,
        disable=bool(tell) or not total or os.environ.get("RANK", "0") != "0",
    )
    for done, result in enumerate(bar, 1):
        if tell:
            tell(stage, done, total)
        yield result
