"""Show a run's progress: as bars on standard error, or to a listener such as a web page."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")
Listener = Callable[[str, int, int], None]
_LISTENER: ContextVar[Listener | None] = ContextVar("listener", default=None)
# Its watching thread would be alive whenever workers are forked.
tqdm.monitor_interval = 0


@contextmanager
def progress_to(listener: Listener) -> Iterator[None]:
    """Call `listener(stage, done, total)` as each stage starts and goes on, and draw no bars."""
    token = _LISTENER.set(listener)
    try:
        yield
    finally:
        _LISTENER.reset(token)


def track(results: Iterable[T], stage: str, total: int, unit: str = "items") -> Iterator[T]:
    """Yield the results, and show their rate and the time left.

    Under torchrun, the first process shows its own share.
    """
    listener = _LISTENER.get() if total else None
    is_first = "TORCHELASTIC_RUN_ID" not in os.environ or os.environ["RANK"] == "0"
    silent = bool(listener) or not (total and is_first)
    if listener:
        listener(stage, 0, total)
    with tqdm(
        desc=f"{stage:<25}",
        total=total,
        unit=f" {unit}",
        bar_format="{l_bar}{bar}| {n:,} of {total:,}, {rate_noinv_fmt}, {remaining} left",
        mininterval=1,
        # Results come in bursts, so the rate is the stage's mean.
        smoothing=0,
        disable=silent,
    ) as bar:
        for done, result in enumerate(results, start=1):
            bar.update()
            if listener:
                listener(stage, done, total)
            yield result
