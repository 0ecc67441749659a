"""The files that a researcher has uploaded for a new study, until that study is opened."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import IO, Any

from django.conf import settings
from django.http import HttpRequest, UnreadablePostError
from django.urls import reverse
from django.utils.crypto import salted_hmac
from filelock import FileLock

from labeling_study.errors import StudyError
from labeling_study.hosting.background import Job
from labeling_study.hosting.data_folder import require_room
from labeling_study.hosting.scratch import scratch
from labeling_study.labeling.design.settings import StudyFile
from labeling_study.studies.design.settings_file import MAX_BYTES, parse_settings
from labeling_study.studies.models import Study
from user_errors import UserError

MAX_FILES = 20
MAX_BUILD_MEMORY = 2 * 2**30
TABLES = (".csv", ".tsv", ".jsonl", ".xlsx", ".parquet")
SUFFIXES = (".zip", *TABLES, ".npz", ".toml")
WRONG_KIND = (
    "This kind of file is not read. Put pictures in a zip, and save a table as CSV or .xlsx. A "
    "model can't be run here, so upload its predictions."
)


class Upload:
    """A folder with the `files`, their `contents`, the researcher's `choices`, and the `build`.

    The contents have, for each file, its "tables", "arrays", "pictures", "designs" and "bundles".
    Those go by their paths in `files`. Pictures are counted by their folder.
    """

    def __init__(self, folder: Path) -> None:
        self.folder, self.files = folder, folder / "files"
        self.build = Job(folder / "build", MAX_BUILD_MEMORY)
        # The database lets only one study have this token, so an upload becomes at most one.
        self.study_token = salted_hmac("study", folder.name, algorithm="sha256").hexdigest()[:32]
        self.contents = self.read("contents")
        self.tables, self.pictures = self.held("tables"), self.held("pictures")

    def get_absolute_url(self) -> str:
        return reverse("upload", args=[self.folder.name])

    @property
    def study(self) -> Study | None:
        return Study.objects.filter(token=self.study_token).first()

    def held(self, kind: str) -> dict[str, Any]:
        return {p: it for file in self.contents.values() for p, it in file.get(kind, {}).items()}

    @cached_property
    def score_files(self) -> list[str]:
        """The files that could hold predictions, the likeliest first."""
        by_scores = sorted(self.tables, key=lambda path: -len(self.tables[path]["scores"]))
        return [*self.held("arrays"), *by_scores]

    @property
    def own_design(self) -> StudyFile | None:
        return next((_read_design(self.files / n) for n in reversed(self.held("designs"))), None)

    @property
    def own_bundle(self) -> Path | None:
        return next((self.files / name for name in reversed(self.held("bundles"))), None)

    def read(self, name: str) -> dict[str, Any]:
        with suppress(FileNotFoundError):
            return json.loads((self.folder / f"{name}.json").read_bytes())
        return {}

    def write(self, name: str, values: dict[str, Any]) -> None:
        (partial := self.folder / f"{name}.partial").write_text(json.dumps(values))
        partial.replace(partial.with_suffix(".json"))

    @contextmanager
    def changing(self) -> Iterator["Upload"]:
        """Yield the upload as it is now, and keep a second click or tab waiting."""
        # One lock serves all uploads, as one inside the folder would be deleted with it.
        with FileLock(settings.HOME / "uploads.lock"):
            if self.study:
                raise StudyError("A study was made from those files already, so no second one was.")
            if self.build.status().progress:
                raise StudyError("The stimuli are being built already. Wait for that to end.")
            yield Upload(self.folder)

    def receive(self, name: str, source: HttpRequest | IO[bytes], length: int) -> None:
        """Stream a file to disk, check it, and add it in place of any file of its name."""
        if not name.lower().endswith(SUFFIXES):
            raise StudyError(WRONG_KIND)
        if name[0] == "." or "/" in name or not name.isprintable() or len(name.encode()) > 200:
            raise StudyError("Give the file a shorter or plainer name, and upload it again.")
        require_room(length)
        with scratch() as folder:
            try:
                with (path := folder / name).open("wb") as file, suppress(UnreadablePostError):
                    shutil.copyfileobj(source, file, 2**20)
                if path.stat().st_size < length:
                    raise StudyError(f"Only a part of {name} arrived. Upload it again.")
                held = _read_file(path)
            except UserError as error:
                raise StudyError(str(error).replace(f"{folder}/", "")) from None
            except OSError as error:
                raise StudyError(f"{name} could not be stored: {error.strerror}.") from None
            with self.changing() as upload:
                upload.remove(name)
                if len(upload.contents) >= MAX_FILES:
                    raise StudyError(f"This is over the limit of {MAX_FILES} files. Zip them.")
                self.files.mkdir(parents=True, exist_ok=True)
                path.rename(self.files / name)
                self.write("contents", upload.contents | {name: held})

    def remove(self, name: str) -> None:
        """Delete the build, and the file of this name if there is one."""
        self.build.delete()
        if self.contents.pop(name, None):
            self.write("contents", self.contents)
            (shutil.rmtree if (self.files / name).is_dir() else Path.unlink)(self.files / name)


def _read_file(path: Path) -> dict[str, Any]:
    # Imported here, so that a server loads the pipeline's readers only for an upload.
    from labeling_study.labeling.researcher_pages.new_study import reading

    match path.suffix.lower():
        case ".zip":
            return reading.read_zip(path, TABLES)
        case ".npz":
            return {"arrays": {path.name: reading.check_arrays(path)}}
        case ".toml":
            return {"designs": {path.name: len(_read_design(path).conditions)}}
    return {"tables": {path.name: reading.outline_table(path)}}


def _read_design(path: Path) -> StudyFile:
    """Read a study.toml, which may name no file of this server."""
    with path.open("rb") as file:
        return parse_settings(StudyFile, path.name, file.read(MAX_BYTES + 1))
