"""Write results to a folder without replacing another study's results, or anyone's own files."""

import hashlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple, Self

from study_analysis.errors import AnalysisError
from study_analysis.reading.description import Description

EARLIER = "earlier"
_SOURCE_KEY = ".source"


class Source(NamedTuple):
    """The study and cohort that some results come from. What is not known is empty."""

    name: str
    cohort: str
    study_id: str = ""
    protocol: str = ""

    @classmethod
    def of(cls, description: Description, cohort: str, folder: Path, out: Path) -> Self:
        """Identify the export in `folder`. Without a study.json, its path identifies it."""
        if description.task == "diagnosis":
            # A run with more patients goes on with the same experiment.
            design = [description.settings | {"patients": 0}, description.provenance.get("agents")]
            protocol = _checksum(json.dumps(design, sort_keys=True).encode())
            return cls("diagnosis", cohort, description.study_id, protocol)
        if description.slug:
            return cls(description.slug, cohort, description.study_id, description.protocol_sha256)
        path = os.path.relpath(folder.resolve(), out.resolve())
        return cls(folder.resolve().name, cohort, description.study_id or path)

    def may_replace(self, earlier: "Source") -> bool:
        if self.study_id and earlier.study_id:
            return (self.study_id, self.cohort) == (earlier.study_id, earlier.cohort)
        # An export of version 0.1 has no study_id. An upgrade changes the protocol of a draft.
        may_be_draft = bool(self.study_id) and self.cohort != "real" and self.name != "diagnosis"
        may_be_same = may_be_draft or len({self.protocol, earlier.protocol} - {""}) < 2
        return may_be_same and (self.name, self.cohort) == (earlier.name, earlier.cohort)


class ResultsFolder:
    """A folder in which `.COMMAND.json` records the source and checksums of a command's files."""

    def __init__(self, path: Path, command: str, main_file: str, source: Source) -> None:
        path.mkdir(parents=True, exist_ok=True)
        self.path, self._record, self._source = path, path / f".{command}.json", source
        self._checksums = json.loads(self._record.read_bytes()) if self._record.exists() else {}
        recorded = self._checksums.pop(_SOURCE_KEY, None)
        for name in (main_file, *self._checksums):
            self._refuse_if_edited(name)
        if recorded == [] or not any((path / name).exists() for name in self._checksums):
            recorded = source
        # Version 0.1 recorded no source.
        self._earlier = Source(*recorded) if recorded else None
        if self._earlier and not source.may_replace(self._earlier):
            raise AnalysisError(
                f'{path} holds the results of another study or cohort ("{self._earlier.name}", '
                f"{self._earlier.cohort}). Give --out another folder, or delete those results."
            )

    def write(self, files: Mapping[str, bytes], has_results: bool = True) -> None:
        """Replace the earlier files, or move them to `EARLIER` if their study is not known.

        Files without results, such as a list of failures, may be replaced by any study's.
        """
        for name in files:
            self._refuse_if_edited(name)
        for file in [file for file in self.path.iterdir() if file.name in self._checksums]:
            if self._earlier:
                file.unlink()
            else:
                (self.path / EARLIER).mkdir(exist_ok=True)
                file.rename(self.path / EARLIER / file.name)
        self._checksums = {name: _checksum(content) for name, content in files.items()}
        record = {_SOURCE_KEY: self._source if has_results else []} | self._checksums
        self._record.write_text(json.dumps(record, indent=1), encoding="utf-8")
        for name, content in files.items():
            (self.path / name).write_bytes(content)

    def _refuse_if_edited(self, name: str) -> None:
        file = self.path / name
        if file.exists() and _checksum(file.read_bytes()) != self._checksums.get(name):
            raise AnalysisError(
                f"{file} was edited, or is not from this command, and is left as it is. Move it, "
                "or give --out another folder."
            )


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
