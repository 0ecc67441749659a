"""An item, which is a photo, a text or a table's row."""

import hashlib
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from stimuli_pipeline.datasets.photos import CheckedPhoto, Photo


@dataclass(slots=True, eq=False)
class Text:
    """A text or a row with its class index, `label`. `name` is its id, and `group` as a photo's."""

    label: int
    name: str
    group: str
    checksum: str = ""

    @property
    def key(self) -> str:
        return self.name

    def set_checksum(self, text: str, details: str) -> None:
        """Identify the item by what it shows. Texts that differ only in white space are one."""
        shown = " ".join(unicodedata.normalize("NFC", text).split()) + details
        self.checksum = hashlib.sha256(shown.encode()).hexdigest()


Item = CheckedPhoto | Text
# What tells an item from all others of a run: a photo's path, or a text's id.
Key = Path | str


def labels_of(items: Sequence[Photo | Text]) -> NDArray[np.int64]:
    return np.array([item.label for item in items], dtype=np.int64)
