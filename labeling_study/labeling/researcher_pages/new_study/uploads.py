"""The files that a researcher has uploaded for a new study, until that study is opened."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any
from uuid import UUID

from django.conf import settings
from django.http import HttpRequest, UnreadablePostError
from django.urls import reverse
from django.utils.crypto import salted_hmac
from filelock import FileLock

from labeling_study.errors import StudyError
from labeling_study.hosting.background import Job
from labeling_study.hosting.data_folder import draft_folder, require_room
from labeling_study.hosting.scratch import scratch
from labeling_study.labeling.design.settings import StudyFile
from labeling_study.labeling.researcher_pages.new_study import reading
from labeling_study.studies.models import Study
from user_errors import UserError

if TYPE_CHECKING:
    from labeling_study.labeling.researcher_pages.new_study.outline import Outline

MAX_FILES = 20
MAX_BUILD_MEMORY = 2 * 2**30


@dataclass(frozen=True)
class Upload:
    """A folder with the `files`, their `contents`, the researcher's `choices`, and the `build`."""

    folder: Path

    @classmethod
    def named(cls, key: UUID) -> "Upload":
        return cls(settings.HOME / "uploads" / str(key))

    @classmethod
    def of(cls, study: Study) -> "Upload":
        return cls(draft_folder(study.token))

    @classmethod
    def unfinished(cls) -> list["Upload"]:
        """Return the uploads that have files and no study yet, the latest first."""
        found = settings.HOME.glob("uploads/*/contents.json")
        paths = sorted(found, key=lambda path: -path.stat().st_mtime)
        return [upload for path in paths if (upload := cls(path.parent)).contents]

    def get_absolute_url(self) -> str:
        return reverse("upload", args=[self.folder.name])

    @property
    def files(self) -> Path:
        return self.folder / "files"

    @property
    def build(self) -> Job:
        return Job(self.folder / "build", MAX_BUILD_MEMORY)

    @property
    def study_token(self) -> str:
        """The token of the study that this upload becomes. The database lets only one have it."""
        return salted_hmac("study token", self.folder.name, algorithm="sha256").hexdigest()[:32]

    @property
    def study(self) -> Study | None:
        return Study.objects.filter(token=self.study_token).first()

    @cached_property
    def contents(self) -> dict[str, reading.Contents]:
        return self.read("contents")

    @cached_property
    def tables(self) -> dict[str, "Outline"]:
        return {
            p: table for c in self.contents.values() for p, table in c.get("tables", {}).items()
        }

    @property
    def score_files(self) -> list[str]:
        """The files that could hold the predictions, the likeliest first."""
        arrays = [path for held in self.contents.values() for path in held.get("arrays", [])]
        return arrays + sorted(self.tables, key=lambda path: -len(self.tables[path]["scores"]))

    @cached_property
    def pictures(self) -> dict[str, int]:
        """How many pictures there are in each folder."""
        return {p: n for c in self.contents.values() for p, n in c.get("pictures", {}).items()}

    @property
    def item_folders(self) -> list[str]:
        """The folders of pictures, without those that a table names for its explanations."""
        named = {
            Path(cell).parent.name
            for table in self.tables.values()
            for row in table["first_rows"]
            for heading, cell in zip(table["headings"], row, strict=False)
            if heading != table["roles"].get("file", heading)
        }
        return [folder for folder in self.pictures if Path(folder).name not in named]

    @property
    def own_design(self) -> StudyFile | None:
        path = self._latest("is_design")
        return reading.read_design(path) if path else None

    @property
    def own_bundle(self) -> Path | None:
        return self._latest("is_bundle")

    def _latest(self, kind: str) -> Path | None:
        return next((self.files / n for n, c in reversed(self.contents.items()) if kind in c), None)

    def read(self, name: str) -> dict[str, Any]:
        try:
            return json.loads((self.folder / f"{name}.json").read_bytes())
        except FileNotFoundError:
            return {}

    def write(self, name: str, values: dict[str, Any]) -> None:
        (partial := self.folder / f"{name}.partial").write_text(json.dumps(values))
        partial.replace(partial.with_suffix(".json"))

    @contextmanager
    def changing(self) -> Iterator[None]:
        """Keep a second click or tab waiting, and refuse a change while the files are in use."""
        # One lock serves all uploads, as one inside the folder would be deleted with it.
        with FileLock(settings.HOME / "uploads.lock"):
            if self.study:
                raise StudyError(
                    "This study was made from those files already. No second one was made."
                )
            if self.build.status().progress:
                raise StudyError("The stimuli are being built already. Wait for that to end.")
            yield

    def receive(self, name: str, source: HttpRequest | IO[bytes], length: int) -> None:
        """Stream a file to disk, check it, and add it in place of a file of its name."""
        if not name.lower().endswith(reading.SUFFIXES):
            raise StudyError(reading.WRONG_KIND)
        if name[0] == "." or "/" in name or not name.isprintable() or len(name.encode()) > 200:
            raise StudyError("Give the file a shorter or plainer name, and upload it again.")
        require_room(length)
        with scratch() as folder:
            try:
                with (path := folder / name).open("wb") as file, suppress(UnreadablePostError):
                    shutil.copyfileobj(source, file, 2**20)
                if path.stat().st_size < length:
                    raise StudyError(f"Only a part of {name} arrived. Upload it again.")
                held = reading.read_file(path)
            except UserError as error:
                message = str(error).replace(f"{folder}/{reading.UNPACKED}", name)
                raise StudyError(message.replace(f"{folder}/", "")) from None
            except OSError as error:
                raise StudyError(f"{name} could not be stored: {error.strerror}.") from None
            with self.changing():
                if len(contents := self.remove(name)) >= MAX_FILES:
                    raise StudyError(f"This is over the limit of {MAX_FILES} files. Zip them.")
                self.files.mkdir(parents=True, exist_ok=True)
                path.rename(self.files / name)
                self.write("contents", contents | {name: held})

    def remove(self, name: str) -> dict[str, reading.Contents]:
        """Delete a file, if there is one of this name, and the build. Return what is left."""
        contents = self.read("contents")
        self.delete_build()
        if contents.pop(name, None):
            self.write("contents", contents)
            (shutil.rmtree if (self.files / name).is_dir() else Path.unlink)(self.files / name)
        return contents

    def hand_to(self, study: Study) -> None:
        """Keep the files for the draft that was built from them, and nothing else."""
        self.delete_build()
        if not self.own_bundle:
            self.folder.rename(draft_folder(study.token))
        self.delete()

    def delete_build(self) -> None:
        shutil.rmtree(self.build.folder, ignore_errors=True)

    def delete(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
