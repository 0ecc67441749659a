"""An item, which is a photo or a text, and a list of items before their classes are known."""

import hashlib
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from stimuli_pipeline.bundle import Block
from stimuli_pipeline.datasets.classes import Classes
from stimuli_pipeline.datasets.photos import CheckedPhoto, Photo
from stimuli_pipeline.notes import Notes


@dataclass(frozen=True)
class Text:
    """A text with its class index, `label`. `name` is its id, and `group` is as a photo's.

    `beside` is all else that it shows. A table's row has its id for a text, and does not show that.
    """

    text: str
    label: int
    name: str
    group: str
    beside: str = ""

    @property
    def key(self) -> str:
        return self.name

    @cached_property
    def checksum(self) -> str:
        """The same for texts that differ only in white space."""
        words = unicodedata.normalize("NFC", self.text).split()
        return hashlib.sha256((" ".join(words) + self.beside).encode()).hexdigest()


Item = CheckedPhoto | Text
# What tells an item from all others of a run: a photo's path, or a text's id.
Key = Path | str


def labels_of(items: Sequence[Photo | Text]) -> NDArray[np.int64]:
    return np.array([item.label for item in items], dtype=np.int64)


@dataclass(frozen=True)
class Entry:
    """An item, with the words that may be its label, and its `line` in a labels file."""

    name: str
    labels: tuple[str, ...]
    group: str = ""
    line: int = 0


@dataclass
class Listing(ABC):
    """The items in `folder`, which is a file for some kinds. `source` labels them.

    `missing` and `ambiguous` are the rows of that file that fit no item or several, each with why.
    """

    # For messages: what `folder` is, and how a table names an item of it.
    container: ClassVar[str]
    naming: ClassVar[str]

    folder: Path
    source: Path | None
    entries: list[Entry] = field(default_factory=list)
    missing: list[tuple[str, str]] = field(default_factory=list)
    ambiguous: list[tuple[str, str]] = field(default_factory=list)

    @abstractmethod
    def match(self, written: Sequence[str]) -> list[list[str]]:
        """For each name in a table, list the items that it could mean."""

    @abstractmethod
    def item(self, name: str, label: int, group: str) -> Photo | Text: ...

    def leave_out_training(self, classes: Classes, notes: Notes) -> None:  # noqa: B027
        """Take off the items whose place shows that the model was trained on them."""

    def short_name(self, name: str) -> str:
        return name

    def names_in_order(self) -> Iterable[str]:
        """Return the items' names in the order of their file."""
        return dict.fromkeys(entry.name for entry in self.entries)

    def blocks(self, name: str) -> list[Block]:
        """Return what an item shows, but for its picture."""
        return []
