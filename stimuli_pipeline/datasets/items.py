"""An item, which is a photo, a text or a table's row."""

import hashlib
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stimuli_pipeline.datasets.photos import CheckedPhoto, Photo


class Text(NamedTuple):
    """A text or a row with its class index, `label`. `name` is its id, and `group` as a photo's."""

    label: int
    name: str
    group: str
    checksum: str = ""

    @property
    def key(self) -> str:
        return self.name

    def showing(self, text: str, details: str) -> "Text":
        """Add the checksum of what it shows, which ignores differences in a text's white space."""
        shown = " ".join(unicodedata.normalize("NFC", text).split()) + details
        return Text(self.label, self.name, self.group, hashlib.sha256(shown.encode()).hexdigest())


Item = CheckedPhoto | Text
# What tells an item from all others of a run: a photo's path, or a text's id.
Key = Path | str


def labels_of(items: Sequence[Photo | Text]) -> NDArray[np.int64]:
    return np.array([item.label for item in items], dtype=np.int64)
