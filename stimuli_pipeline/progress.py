"""Progress bars, on standard error. Under torchrun, the first process shows its own share."""

import os
from collections.abc import Iterable, Iterator
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")
# Its watching thread would be alive whenever workers are forked.
tqdm.monitor_interval = 0


def bar(description: str, total: int) -> tqdm:
    silent = not total or ("TORCHELASTIC_RUN_ID" in os.environ and os.environ["RANK"] != "0")
    title = f"{description:<24}"
    return tqdm(desc=title, total=total, unit=" items", mininterval=1, disable=silent)


def track(items: Iterable[T], description: str, total: int) -> Iterator[T]:
    with bar(description, total) as progress:
        for item in items:
            progress.update()
            yield item
