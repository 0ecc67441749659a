"""Progress bars, on standard error. Under torchrun, the first process shows its own share."""

import os
from collections.abc import Iterable, Iterator
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")
# Its watching thread would be alive whenever workers are forked.
tqdm.monitor_interval = 0


def track(results: Iterable[T], stage: str, total: int, unit: str = "items") -> Iterator[T]:
    """Yield the results, and show their rate and the time left."""
    silent = not total or ("TORCHELASTIC_RUN_ID" in os.environ and os.environ["RANK"] != "0")
    yield from tqdm(
        results,
        f"{stage:<24}",
        total,
        unit=f" {unit}",
        bar_format="{l_bar}{bar}| {n:,} of {total:,}, {rate_noinv_fmt}, {remaining} left",
        mininterval=1,
        # Results come in bursts, so the rate is the stage's mean.
        smoothing=0,
        disable=silent,
    )
