"""Find the photos that are not independent: copies of each other, or of one group."""

from collections.abc import Sequence

import networkx as nx
import numpy as np
from scipy.spatial import KDTree

from stimuli_pipeline.datasets.photos import MINIATURE_SIDE, CheckedPhoto

# In grey levels: how far two copies' miniatures may differ in any one place, and on average.
LARGEST_DIFFERENCE, MEAN_DIFFERENCE = 20, 3.0
NEIGHBOURS = 8


class DuplicateGroups:
    """Each family is named by the least checksum in it."""

    def __init__(self, photos: Sequence[CheckedPhoto]) -> None:
        self._copies: nx.utils.UnionFind[str] = nx.utils.UnionFind()
        self._families: nx.utils.UnionFind[str] = nx.utils.UnionFind()
        for first, second in _lookalikes(photos):
            self._copies.union(first.checksum, second.checksum)
            self._families.union(first.checksum, second.checksum)
        first_of_group: dict[str, str] = {}
        for photo in photos:
            first_checksum = first_of_group.setdefault(photo.group, photo.checksum)
            self._families.union(photo.checksum, first_checksum if photo.group else photo.checksum)
        self._names = {c: name for s in self._families.to_sets() for name in [min(s)] for c in s}

    def original(self, photo: CheckedPhoto) -> str:
        """The same for a photo and its copies, also those that were resized or saved again."""
        return self._copies[photo.checksum]

    def family(self, photo: CheckedPhoto) -> str:
        """The same for all photos that copies and groups tie together."""
        return self._names[photo.checksum]


def _lookalikes(photos: Sequence[CheckedPhoto]) -> list[tuple[CheckedPhoto, CheckedPhoto]]:
    """A coarse search for each photo's nearest neighbours, and then a close look at those."""
    photos = sorted({p.checksum: p for p in photos}.values(), key=lambda photo: photo.checksum)
    fine = np.frombuffer(b"".join(photo.miniature for photo in photos), np.uint8)
    fine = fine.reshape(len(photos), -1)
    block = MINIATURE_SIDE // 4
    coarse = fine.reshape(-1, 4, block, 4, block * 3).mean(axis=(2, 4), dtype=np.float32)
    coarse = coarse.reshape(len(photos), -1)
    _, nearest = KDTree(coarse).query(coarse, NEIGHBOURS, distance_upper_bound=4 * MEAN_DIFFERENCE)
    pairs = []
    for others in nearest.T:
        rows = np.flatnonzero((others < len(photos)) & (others != np.arange(len(photos))))
        gaps = np.abs(fine[rows].astype(np.int16) - fine[others[rows]])
        alike = (gaps.max(axis=1) <= LARGEST_DIFFERENCE) & (gaps.mean(axis=1) <= MEAN_DIFFERENCE)
        pairs += [(photos[row], photos[others[row]]) for row in rows[alike]]
    return pairs
