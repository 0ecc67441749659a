"""Progress bars, on standard error."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")


def bar(description: str, total: int) -> tqdm:
    return tqdm(desc=f"{description:<24}", total=total, unit=" pictures", mininterval=1)


def track(items: Iterable[T], description: str, total: int) -> Iterator[T]:
    with bar(description, total) as progress:
        for item in items:
            progress.update()
            yield item
