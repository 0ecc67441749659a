"""The run folder's logits, filed under all that they depend on."""

import hashlib
import json
import os
import time
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

import numpy as np

from stimuli_pipeline.bundle import CLEAN
from stimuli_pipeline.corruptions import ATTACKS, SHIFTS
from stimuli_pipeline.scoring.scorer import Logits, Picture


def fingerprint(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


class Row(NamedTuple):
    """A picture's logits, and the CRC-32 of the crop that was scored, if a worker made it."""

    picture: Picture
    crc: int
    logits: Logits


class LogitStore:
    """Logits in files that are only ever added, with a folder for each shift.

    `depends_on` says for each shift what its logits depend on, besides the photo.
    """

    def __init__(self, run: Path, depends_on: Mapping[str, object]) -> None:
        self._depends_on = depends_on
        names = {shift: f"{shift}-{fingerprint(facts)[:16]}" for shift, facts in depends_on.items()}
        self._folders = {shift: run / "logits" / name for shift, name in names.items()}
        # Each row's file, its place there and its CRC, by its shift and name.
        self._index: dict[tuple[str, str], tuple[str, int, int]] = {}
        self._known: set[Path] = set()

    def refresh(self) -> None:
        """Take in the files that earlier runs and other processes have added."""
        for shift, folder in self._folders.items():
            for path in sorted(set(folder.glob("*.npy")) - self._known):
                try:
                    self._take_in(shift, path)
                # The rows of a file that was cut short are scored again.
                except (EOFError, ValueError):
                    path.unlink(missing_ok=True)

    def crc(self, picture: Picture) -> int | None:
        """Return the CRC of the crop whose logits are stored for a picture, if any are."""
        return self._index.get(_key(picture), (None,))[-1]

    def logits(self, pictures: Iterable[Picture]) -> Logits:
        """Return the logits of pictures that are stored, (pictures, classes)."""
        places, found = [self._index[_key(picture)] for picture in pictures], {}
        for path, own in groupby(sorted(places), lambda place: place[0]):
            rows = [row for _, row, _ in own]
            found[path] = dict(zip(rows, np.load(path, "r")["logits"][rows], strict=True))
        return np.array([found[path][row] for path, row, _ in places])

    def add(self, rows: Sequence[Row]) -> None:
        keyed = [(*_key(picture), crc, logits) for picture, crc, logits in rows]
        for shift in {row[0] for row in keyed}:
            own, folder = [row[1:] for row in keyed if row[0] == shift], self._folders[shift]
            longest, shape = max(len(name) for name, _, _ in own), rows[0].logits.shape
            table = np.array(own, [("name", f"U{longest}"), ("crc", "u4"), ("logits", "f4", shape)])
            folder.mkdir(parents=True, exist_ok=True)
            (folder / "depends_on.json").write_text(json.dumps(self._depends_on[shift], indent=1))
            # Of two rows with one name, that of the later file counts.
            path = folder / f"{time.time_ns()}-{uuid4().hex}.partial"
            with path.open("wb") as file:
                np.save(file, table)
                # After a power cut, a file must not have its name without all its rows.
                os.fsync(file)
            self._take_in(shift, path.replace(path.with_suffix(".npy")))

    def _take_in(self, shift: str, path: Path) -> None:
        for row, (name, crc) in enumerate(np.load(path, "r")[["name", "crc"]].tolist()):
            self._index[shift, name] = str(path), row, crc
        self._known.add(path)


def _key(picture: Picture) -> tuple[str, str]:
    """Return a row's shift, and its name: the file, how it was decoded, and an attack's label."""
    photo, shift = picture
    label = [str(photo.label)] if shift in ATTACKS else []
    decoding = [*(treatment.name for treatment in photo.treatments), *map(str, photo.scale or ())]
    return shift if shift in SHIFTS else CLEAN, " ".join([photo.checksum, *label, *decoding])
