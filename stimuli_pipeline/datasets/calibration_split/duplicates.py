"""Find the items that are not independent: copies of each other, or of one group."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import networkx as nx
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from stimuli_pipeline.datasets.items import Item
from stimuli_pipeline.datasets.photos import MINIATURE_SIDE, CheckedPhoto

# In grey levels: how far two copies may differ in any one place, and on average.
MAX_DIFFERENCE, MAX_MEAN_DIFFERENCE = 20, 3.0
NEIGHBOURS = 8
DETAIL_SIDE = 128
Pixels = NDArray[np.uint8]


class DuplicateGroups:
    """The groups that items make by their `group`, and as copies among the `photos`."""

    def __init__(self, items: Sequence[Item], photos: Sequence[CheckedPhoto]) -> None:
        self._copies: nx.utils.UnionFind[str] = nx.utils.UnionFind()
        groups: nx.utils.UnionFind[str] = nx.utils.UnionFind()
        for first, second in _copies(photos):
            self._copies.union(first.checksum, second.checksum)
            groups.union(first.checksum, second.checksum)
        first_of_group: dict[str, str] = {}
        for item in items:
            first_checksum = first_of_group.setdefault(item.group, item.checksum)
            groups.union(item.checksum, first_checksum if item.group else item.checksum)
        self._names = {c: name for s in groups.to_sets() for name in [min(s)] for c in s}

    def original(self, item: Item) -> str:
        """Return a name that an item shares with its copies, also if resized or saved again."""
        return self._copies[item.checksum]

    def group(self, item: Item) -> str:
        """Return the least checksum of the items that copies and groups tie to this one."""
        return self._names[item.checksum]


def _copies(photos: Sequence[CheckedPhoto]) -> Iterator[tuple[CheckedPhoto, CheckedPhoto]]:
    """Yield pairs of copies. Miniatures find the suspects, which are then compared in detail."""
    photos = sorted({p.checksum: p for p in photos}.values(), key=lambda photo: photo.checksum)
    if len(photos) < 2:
        return
    miniatures = np.frombuffer(b"".join(photo.miniature for photo in photos), np.uint8)
    miniatures = miniatures.reshape(len(photos), -1)
    suspects = _with_lookalike(miniatures)
    with ThreadPoolExecutor(8) as pool:
        details = list(pool.map(_detail, (photos[row] for row in suspects)))
    for a, b in _nearest_pairs([pixels for pixels, _ in details]):
        first, second = suspects[a], suspects[b]
        if _look_alike(miniatures[first], miniatures[second]) and _match(details[a], details[b]):
            yield photos[first], photos[second]


def _look_alike(first: Pixels, second: Pixels) -> NDArray[np.bool_]:
    gaps = np.abs(first.astype(np.int16) - second)
    return (gaps.max(axis=-1) <= MAX_DIFFERENCE) & (gaps.mean(axis=-1) <= MAX_MEAN_DIFFERENCE)


def _with_lookalike(miniatures: Pixels) -> list[int]:
    """Return the rows of the miniatures that look like another, or have too many near to tell."""
    count, block = len(miniatures), MINIATURE_SIDE // 4
    coarse = miniatures.reshape(-1, 4, block, 4, block * 3).mean(axis=(2, 4)).reshape(count, -1)
    # Only those of nearly the same brightness can be near, and in this order they lie together.
    order = np.argsort(brightness := coarse.mean(axis=1))
    coarse, brightness, is_suspect = coarse[order], brightness[order], np.zeros(count, dtype=bool)
    lengths = np.square(coarse).sum(axis=1)
    for start in range(0, count, 256):
        these = slice(start, start + 256)
        least, most = brightness[these][[0, -1]] + [-MAX_MEAN_DIFFERENCE, MAX_MEAN_DIFFERENCE]
        those = slice(*np.searchsorted(brightness, [least, most]))
        squares = lengths[these, None] + lengths[those] - 2 * coarse[these] @ coarse[those].T
        is_near = squares < (4 * MAX_MEAN_DIFFERENCE) ** 2
        is_suspect[order[these]] = is_crowded = is_near.sum(axis=1) >= NEIGHBOURS
        near_rows, near_others = np.nonzero(is_near & ~is_crowded[:, None])
        rows, others = order[these][near_rows], order[those][near_others]
        is_suspect[rows[(rows != others) & _look_alike(miniatures[rows], miniatures[others])]] = (
            True
        )
    return np.flatnonzero(is_suspect).tolist()


def _detail(photo: CheckedPhoto) -> tuple[Pixels, int]:
    """Return the photo as a grey square, and how many pixels a side of that can be trusted."""
    image = photo.read().convert("L")
    square = image.resize((DETAIL_SIDE, DETAIL_SIDE), Image.Resampling.BILINEAR)
    return np.asarray(square), max(1, min(DETAIL_SIDE, min(image.size) // 2))


def _nearest_pairs(squares: list[Pixels]) -> set[tuple[int, int]]:
    """Pair each square with its nearest few, at a size that tells pages of text apart."""
    if not squares:
        return set()
    points = np.stack([np.asarray(Image.fromarray(s).reduce(4)).ravel() for s in squares])
    points = points - points.mean(axis=0, dtype=np.float32)
    lengths, count = np.square(points).sum(axis=1), min(NEIGHBOURS, len(points))
    pairs = set()
    for start in range(0, len(points), 512):
        distances = lengths - 2 * points[start : start + 512] @ points.T
        for row, others in enumerate(np.argpartition(distances, count - 1)[:, :count], start):
            pairs |= {(min(row, other), max(row, other)) for other in others if other != row}
    return pairs


def _match(first: tuple[Pixels, int], second: tuple[Pixels, int]) -> bool:
    """Tell whether two pictures agree everywhere, and in their fine detail too."""
    side = min(first[1], second[1])
    a, b = (
        np.asarray(Image.fromarray(pixels).resize((side, side), Image.Resampling.BILINEAR), float)
        for pixels, _ in (first, second)
    )
    if (gaps := np.abs(a - b)).max() > MAX_DIFFERENCE:
        return False
    # Scans of two people differ only in faint detail. In a smooth photo, that is all JPEG's noise.
    a, b = a - _blurred(a), b - _blurred(b)
    return bool(gaps.mean() <= 1 or np.linalg.norm(a - b) <= np.linalg.norm(a + b) / 2)


def _blurred(square: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the mean of the 5 × 5 pixels around each, with the edges mirrored."""
    padded, side = np.pad(square, 2, mode="symmetric"), len(square)
    columns = np.mean([padded[shift : shift + side] for shift in range(5)], axis=0)
    return np.mean([columns[:, shift : shift + side] for shift in range(5)], axis=0)
