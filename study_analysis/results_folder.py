"""Where results go. A second run replaces the first one's files, and never anyone else's."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path

from study_analysis.errors import AnalysisError


class ResultsFolder:
    """`.NAME.json` in the folder holds the checksums of what the command NAME wrote there."""

    def __init__(self, path: Path, command: str, main_file: str) -> None:
        path.mkdir(parents=True, exist_ok=True)
        self.path, self._record = path, path / f".{command}.json"
        self._ours = json.loads(self._record.read_bytes()) if self._record.exists() else {}
        for name in (main_file, *self._ours):
            self._check(name)

    def write(self, files: Mapping[str, bytes]) -> None:
        for name in files:
            self._check(name)
        for file in list(self.path.iterdir()):
            if file.name in self._ours:
                file.unlink()
        self._ours = {name: _checksum(content) for name, content in files.items()}
        self._record.write_text(json.dumps(self._ours, indent=1), encoding="utf-8")
        for name, content in files.items():
            (self.path / name).write_bytes(content)

    def _check(self, name: str) -> None:
        file = self.path / name
        if file.exists() and _checksum(file.read_bytes()) != self._ours.get(name):
            raise AnalysisError(
                f"{file} was edited, or is not from this command, and is left as it is. Move it, "
                "or give --out another folder."
            )


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
