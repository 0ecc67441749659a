"""Find the items that are not independent: copies of each other, or of one group."""

from collections.abc import Iterator, Sequence
from typing import Any

import networkx as nx
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from stimuli_pipeline.datasets.items import Item
from stimuli_pipeline.datasets.photos import CheckedPhoto
from stimuli_pipeline.workers import in_workers

# In grey levels: how far two copies may differ in any one place, and on average.
MAX_DIFFERENCE, MAX_MEAN_DIFFERENCE = 20, 3
NEIGHBOURS, DETAIL_SIDE = 8, 128
Detail = tuple[Image.Image, int]


class DuplicateGroups:
    """The groups that items make by their `group`, and as copies among the `photos`."""

    def __init__(self, items: Sequence[Item], photos: Sequence[CheckedPhoto]) -> None:
        copies, firsts = [*_copies(photos)], dict[str, str]()
        ties = [(i.checksum, firsts.setdefault(i.group, i.checksum)) for i in items if i.group]
        self._originals, self._groups = _least_of_each(copies), _least_of_each(copies + ties)

    def original(self, item: Item) -> str:
        """Return a name that an item shares with its copies, also if resized or saved again."""
        return self._originals.get(item.checksum, item.checksum)

    def group(self, item: Item) -> str:
        """Return the least checksum of the items that copies and groups tie to this one."""
        return self._groups.get(item.checksum, item.checksum)


def _least_of_each(pairs: list[tuple[str, str]]) -> dict[str, str]:
    groups: Any = map(sorted, nx.connected_components(nx.Graph(pairs)))
    return {checksum: group[0] for group in groups for checksum in group}


def _copies(photos: Sequence[CheckedPhoto]) -> Iterator[tuple[str, str]]:
    """Yield the checksums of copies. Miniatures find suspects, which are compared in detail."""
    photos = sorted({p.checksum: p for p in photos}.values(), key=lambda photo: photo.checksum)
    miniatures = np.frombuffer(b"".join(photo.miniature for photo in photos), np.uint8)
    coarse = miniatures.reshape(-1, 4, 4, 4, 4, 3).mean(axis=(2, 4)).reshape(-1, 48)
    suspects = [photos[row] for row in np.unique([*_near_pairs(coarse, 1, MAX_MEAN_DIFFERENCE)])]
    if not suspects:
        return
    with in_workers(_detail, suspects) as results:
        details = list(results)
    # A quarter of the side still tells pages of text apart.
    points = np.array([np.asarray(square.reduce(4)).ravel() for square, _ in details])
    for a, b in _near_pairs(points, NEIGHBOURS, MAX_DIFFERENCE):
        first, second = (np.frombuffer(suspects[n].miniature, np.uint8) for n in (a, b))
        gaps = np.abs(first.astype(int) - second)
        is_alike = gaps.max() <= MAX_DIFFERENCE and gaps.mean() <= MAX_MEAN_DIFFERENCE
        if is_alike and _agree_in_detail(details[a], details[b]):
            yield suspects[a].checksum, suspects[b].checksum


def _near_pairs(points: NDArray[Any], count: int, radius: float) -> set[tuple[int, int]]:
    """Pair each row with its `count` nearest others, within a root mean square of `radius`."""
    # Only rows of nearly the same brightness can be copies, and in this order they lie together.
    order, pairs = np.argsort(brightness := points.mean(axis=1)), set()
    points, brightness = points[order].astype(np.float32) - 128, brightness[order]
    lengths = np.square(points).sum(axis=1)
    for start in range(0, len(points), 256):
        these = np.arange(start, min(start + 256, len(points)))
        low, high = np.searchsorted(brightness, brightness[these[[0, -1]]] + [-radius, radius])
        squares = lengths[low:high] - 2 * points[these] @ points[low:high].T
        squares[these - start, these - low] = np.inf
        for _ in range(count):
            nearest = these - start, squares.argmin(axis=1)
            is_near = squares[nearest] + lengths[these] < radius**2 * points.shape[1]
            pairs |= {*map(tuple, np.sort(order[np.c_[these, low + nearest[1]][is_near]]).tolist())}
            squares[nearest] = np.inf
    return pairs


def _detail(photo: CheckedPhoto) -> Detail:
    """Return the photo as a grey square, and how many pixels a side of that can be trusted."""
    image = photo.read().convert("L")
    square = image.resize((DETAIL_SIDE, DETAIL_SIDE), Image.Resampling.BILINEAR)
    return square, max(1, min(DETAIL_SIDE, min(image.size) // 2))


def _agree_in_detail(*details: Detail) -> bool:
    """Tell whether two pictures agree everywhere, and in their fine detail too."""
    side = min(side for _, side in details)
    pair = np.array([s.resize((side, side), Image.Resampling.BILINEAR) for s, _ in details], float)
    if (gaps := np.abs(pair[0] - pair[1])).max() > MAX_DIFFERENCE:
        return False
    # Scans of two people differ only in faint detail, which is what a 5 × 5 blur takes away.
    padded = np.pad(pair, [(0, 0), (2, 2), (2, 2)], mode="symmetric")
    rows = np.sum([padded[:, shift : shift + side] for shift in range(5)], axis=0)
    a, b = pair - sum(rows[..., shift : shift + side] for shift in range(5)) / 25
    return bool(gaps.mean() <= 1 or np.linalg.norm(a - b) <= np.linalg.norm(a + b) / 2)
