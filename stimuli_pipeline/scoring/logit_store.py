"""The run folder's logits, filed under all that they depend on."""

import hashlib
import json
import zipfile
from collections.abc import Sequence
from pathlib import Path
from uuid import uuid4

import numpy as np
from numpy.typing import NDArray


def fingerprint(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


class LogitStore:
    """One shift's logits, by photo, in files that are only ever added.

    Beside each row is the CRC-32 of the crop that was scored. `depends_on.json` says what else the
    folder's rows depend on.
    """

    def __init__(self, run: Path, shift: str, depends_on: dict[str, object]) -> None:
        self._folder = run / "logits" / f"{shift}-{fingerprint(depends_on)[:16]}"
        self._depends_on = depends_on
        self._places: dict[str, tuple[Path, int, int]] = {}
        self._known: set[Path] = set()
        self.refresh()

    def refresh(self) -> None:
        """Take in the files that other processes have added."""
        for path in sorted(set(self._folder.glob("*.npz")) - self._known):
            try:
                with path.open("rb") as opened, np.load(opened) as file:
                    self._index(path, file["photos"].tolist(), file["crops"].tolist())
            # A power cut can leave a file empty. Its rows are scored again.
            except (zipfile.BadZipFile, EOFError, ValueError):
                path.unlink(missing_ok=True)

    def __contains__(self, photo: str) -> bool:
        return photo in self._places

    def crop_crc(self, photo: str) -> int:
        return self._places[photo][2]

    def add(self, photos: list[str], logits: NDArray[np.float32], crops: list[int]) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        (self._folder / "depends_on.json").write_text(json.dumps(self._depends_on, indent=1))
        path = self._folder / f"{fingerprint(photos)[:16]}.npz"
        partial = self._folder / f"{uuid4().hex}.partial"
        with partial.open("wb") as file:
            np.savez(file, photos=photos, logits=logits, crops=crops)
        partial.replace(path)
        self._index(path, photos, crops)

    def logits(self, photos: Sequence[str]) -> NDArray[np.float32]:
        """Return the photos' logits, (photos, classes), reading each file once."""
        by_file: dict[Path, list[tuple[int, int]]] = {}
        for target, photo in enumerate(photos):
            path, row, _ = self._places[photo]
            by_file.setdefault(path, []).append((target, row))
        logits = None
        for path, moves in by_file.items():
            targets, rows = np.transpose(moves)
            with np.load(path) as file:
                values = file["logits"]
            if logits is None:
                logits = np.empty((len(photos), values.shape[1]), dtype=np.float32)
            logits[targets] = values[rows]
        assert logits is not None
        return logits

    def _index(self, path: Path, photos: list[str], crops: list[int]) -> None:
        self._known.add(path)
        for row, (photo, crc) in enumerate(zip(photos, crops, strict=True)):
            self._places[photo] = path, row, crc
