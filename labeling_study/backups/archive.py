"""The backup's zip: `backup.json`, the rows as `database.sqlite3`, the secret key, the bundles."""

import shutil
import zipfile
import zlib
from datetime import datetime
from pathlib import Path
from typing import Literal

from django.conf import settings
from django.db import DEFAULT_DB_ALIAS, DatabaseError, transaction
from django.utils import timezone
from pydantic import BaseModel, ValidationError

from labeling_study.backups.databases import BACKUP_DB, backup_database, copy_rows
from labeling_study.backups.replay import replay_records
from labeling_study.errors import StudyError
from labeling_study.hosting.data_folder import bundles_lock, served_ports
from labeling_study.hosting.scratch import scratch
from labeling_study.studies.export.folder import snapshot
from labeling_study.studies.models import Study
from labeling_study.studies.records import repair_records, save_all_records

DESCRIPTION, DATABASE, SECRET, BUNDLES = "backup.json", "database.sqlite3", "secret_key", "bundles"


class Description(BaseModel):
    format_version: Literal[1] = 1
    made_at: datetime


def back_up(out: Path) -> list[str]:
    """Write a backup of one moment, without holding up anyone. Return the studies' slugs."""
    if not (slugs := list(Study.objects.order_by("slug").values_list("slug", flat=True))):
        raise StudyError(f"There is no study in {settings.HOME}. Set LABELING_STUDY_HOME.")
    if out.exists():
        raise StudyError(f"{out} exists already, and is left as it is. Give --out a new file.")
    out.parent.mkdir(parents=True, exist_ok=True)
    repair_records()
    with bundles_lock(), scratch(out.parent) as folder:
        database, partial = folder / DATABASE, folder / "backup.zip"
        with backup_database(database), transaction.atomic(BACKUP_DB), snapshot():
            description = Description(made_at=timezone.now())
            copy_rows(DEFAULT_DB_ALIAS, BACKUP_DB)
        partial.touch(mode=0o600)
        with zipfile.ZipFile(partial, "w", strict_timestamps=False) as archive:
            archive.writestr(DESCRIPTION, description.model_dump_json())
            archive.writestr(SECRET, str(settings.SECRET_KEY))
            archive.write(database, DATABASE, zipfile.ZIP_DEFLATED)
            for file in sorted(settings.HOME.glob(f"{BUNDLES}/[!.]*/**/*")):
                archive.write(file, file.relative_to(settings.HOME))
        partial.rename(out)
    return slugs


def restore(path: Path, replace: bool) -> list[str]:
    """Restore all of a backup, or nothing. Return the lines to tell the researcher."""
    if served_ports():
        raise StudyError("A server is using this data folder. Stop it first.")
    lines = []
    with scratch() as folder:
        description = _unpack(path, folder)
        if present := ", ".join(Study.objects.order_by("slug").values_list("slug", flat=True)):
            if not replace:
                remedy = "With --replace, they are backed up first and then replaced."
                raise StudyError(f"There are studies here already: {present}.", remedy)
            before = settings.HOME / f"before-restore-{timezone.now():%Y%m%d-%H%M%S-%f}.zip"
            back_up(before)
            lines.append(f"What was here ({present}) is now in {before}, with any newer answers.")
        for bundle in folder.glob(f"{BUNDLES}/*"):
            if not (settings.HOME / BUNDLES / bundle.name).exists():
                bundle.rename(settings.HOME / BUNDLES / bundle.name)
        try:
            with backup_database(folder / DATABASE), transaction.atomic():
                copy_rows(BACKUP_DB, DEFAULT_DB_ALIAS)
                lines += replay_records(description.made_at)
        except DatabaseError as error:
            raise StudyError(f"Nothing was restored from {path}: {error}.") from None
        (settings.HOME / SECRET).touch(mode=0o600)
        shutil.copyfile(folder / SECRET, settings.HOME / SECRET)
    save_all_records()
    return lines


def _unpack(path: Path, folder: Path) -> Description:
    try:
        with zipfile.ZipFile(path) as archive:
            description = Description.model_validate_json(archive.read(DESCRIPTION))
            for name in (DATABASE, SECRET):
                archive.getinfo(name)
            archive.extractall(folder)
    except ValidationError:
        raise StudyError(f"{path} is from a newer release. Upgrade labeling-study.") from None
    except (zipfile.BadZipFile, zlib.error, KeyError, EOFError):
        raise StudyError(f"{path} is damaged, or is not a zip that backup wrote.") from None
    return description
