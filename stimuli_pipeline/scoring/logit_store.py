"""The run folder's logits, filed under all that they depend on."""

import hashlib
import json
import os
import time
from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from uuid import uuid4

import numpy as np
from numpy.typing import NDArray

from stimuli_pipeline.scoring.scorer import Logits


def fingerprint(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


class LogitStore:
    """One shift's logits, in files that are only ever added.

    Each row has its photo's name, and the CRC-32 of the crop that was scored. `depends_on.json`
    says what else the folder's rows depend on.
    """

    def __init__(self, run: Path, shift: str, depends_on: dict[str, object]) -> None:
        self._folder = run / "logits" / f"{shift}-{fingerprint(depends_on)[:16]}"
        self._depends_on = depends_on
        self.crcs: dict[str, int] = {}
        self._places: dict[str, tuple[str, int]] = {}
        self._known: set[Path] = set()
        self.refresh()

    def refresh(self) -> None:
        """Take in the files that other processes have added."""
        for path in sorted(set(self._folder.glob("*.npy")) - self._known):
            try:
                self._index(path, np.load(path, "r"))
            # The rows of a file that was cut short are scored again.
            except (EOFError, ValueError):
                path.unlink(missing_ok=True)

    def add(self, rows: list[tuple[str, int, Logits]]) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        (self._folder / "depends_on.json").write_text(json.dumps(self._depends_on, indent=1))
        longest, shape = max(len(name) for name, _, _ in rows), rows[0][2].shape
        table = np.array(rows, [("name", f"U{longest}"), ("crc", "u4"), ("logits", "f4", shape)])
        # Of two rows with one name, that of the later file counts.
        path = self._folder / f"{time.time_ns()}-{uuid4().hex}.partial"
        with path.open("wb") as file:
            np.save(file, table)
            # After a power cut, a file must not have its name without all its rows.
            os.fsync(file)
        self._index(path.replace(path.with_suffix(".npy")), table)

    def logits(self, names: Sequence[str]) -> Logits:
        """Return these photos' logits, (photos, classes)."""
        places, found = [self._places[name] for name in names], {}
        for path, own in groupby(sorted(places), itemgetter(0)):
            rows = [row for _, row in own]
            found[path] = dict(zip(rows, np.load(path, "r")["logits"][rows], strict=True))
        return np.array([found[path][row] for path, row in places])

    def _index(self, path: Path, table: NDArray[np.void]) -> None:
        self._known.add(path)
        names = table["name"].tolist()
        self.crcs.update(zip(names, table["crc"].tolist(), strict=True))
        self._places.update((name, (str(path), row)) for row, name in enumerate(names))
