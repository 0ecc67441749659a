"""An item, which is a photo or a text, and a list of items before their classes are known."""

import hashlib
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from stimuli_pipeline.datasets.classes import canonical
from stimuli_pipeline.datasets.file_names import match_files
from stimuli_pipeline.datasets.photos import CheckedPhoto, Photo


@dataclass(frozen=True)
class Text:
    """A text with its class index, `label`. `name` is its id, and `group` is as a photo's."""

    text: str
    label: int
    name: str
    group: str

    @property
    def key(self) -> str:
        return self.name

    @cached_property
    def checksum(self) -> str:
        """The same for texts that differ only in white space."""
        words = unicodedata.normalize("NFC", self.text).split()
        return hashlib.sha256(" ".join(words).encode()).hexdigest()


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
class Listing:
    """The photos of a `folder`, or the `texts` of a file by their ids. `source` labels them.

    `missing` and `ambiguous` are the rows of that file that fit no item or several, each with why.
    """

    folder: Path
    source: Path | None
    entries: list[Entry] = field(default_factory=list)
    missing: list[tuple[str, str]] = field(default_factory=list)
    ambiguous: list[tuple[str, str]] = field(default_factory=list)
    texts: dict[str, str] = field(default_factory=dict)

    @property
    def naming(self) -> str:
        """Say how a table names an item, for a message."""
        return f"its id in {self.folder}" if self.texts else f"its path inside {self.folder}"

    def add_row(self, row: Entry, found: Sequence[str], place: Path, prefix: str = "") -> None:
        """Add the one item `found` in `place` for a row, or note that it fits none or several."""
        where = f'line {row.line}: "{row.name}"'
        if len(found) > 1:
            self.ambiguous.append((row.name, f"{where} could be {found[0]} or {found[1]}"))
        elif found:
            self.entries.append(Entry(prefix + found[0], row.labels, row.group, row.line))
        else:
            self.missing.append((prefix + row.name, f"{where} is not in {place}"))

    def match(self, written: Sequence[str]) -> list[list[str]]:
        """For each name in a table, list the items that it could mean."""
        names = dict.fromkeys(entry.name for entry in self.entries)
        if not self.texts:
            return match_files(written, names, self.folder)
        alike = defaultdict(list)
        for name in () if self.texts.keys() >= {*written} else names:
            alike[canonical(name)].append(name)
        return [[text] if text in self.texts else alike[canonical(text)] for text in written]
