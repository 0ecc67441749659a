"""`LABELING_STUDY_HOME`, the folder that holds the database, the bundles and the secret key."""

import json
import secrets
import shutil
import sqlite3
import time
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from filelock import BaseFileLock, FileLock, Timeout

from labeling_study.errors import StudyError
from labeling_study.hosting.scratch import sweep

SUBFOLDERS = ("analyses", "bundles", "calls", "drafts", "records", "uploads")
MIN_FREE_BYTES = 2**20
# What uploads, builds and analyses leave free, for the answers of the studies that are running.
SPARE_BYTES = 256 * 2**20
UPLOAD_KEPT_SECONDS = 24 * 3600


def make_data_folder() -> None:
    """Make the data folder, and let only its owner read what the product stores there.

    A folder that was made beforehand keeps its own mode, because it may hold other things.
    """
    settings.HOME.mkdir(mode=0o700, parents=True, exist_ok=True)
    stored = [settings.HOME / name for name in SUBFOLDERS]
    for folder in stored:
        folder.mkdir(mode=0o700, exist_ok=True)
    stored.append(settings.HOME / "secret_key")
    if connection.vendor == "sqlite":
        database = Path(connection.settings_dict["NAME"])
        # Opening and closing an existing file would release this process's SQLite locks on it.
        if not database.exists():
            database.touch(mode=0o600)
        stored += [Path(f"{database}{suffix}") for suffix in ("", "-wal", "-shm")]
    for path in stored:
        with suppress(FileNotFoundError):
            if (mode := path.stat().st_mode) & 0o077:
                path.chmod(mode & 0o700)


def prepare_data_folder(only_to_read: bool = False) -> bool:
    """Make the data folder, and return whether its database had to be migrated."""
    # The statements in `studies.locks` use RETURNING.
    if connection.vendor == "sqlite" and sqlite3.sqlite_version_info < (3, 35):
        raise StudyError(
            f"This Python has SQLite {sqlite3.sqlite_version}, and 3.35 or newer is needed. Use a "
            "newer Python, or set DATABASE_URL to a PostgreSQL database."
        )
    make_data_folder()
    if only_to_read and connection.vendor == "sqlite" and is_disk_full():
        _read_without_shared_memory()
    # Two commands may start at once, and both find the same migration to apply.
    with FileLock(settings.HOME / "setup.lock"):
        was_migrated = migrate(connection, f"The database in {settings.HOME}")
    for folder in (settings.HOME, settings.HOME / "bundles"):
        sweep(folder)
    sweep_uploads()
    return was_migrated


def sweep_uploads() -> None:
    """Delete the uploads that no study was made from, and that nobody has changed for a day."""
    for folder in settings.HOME.glob("uploads/*"):
        with suppress(OSError):
            if time.time() - folder.stat().st_mtime > UPLOAD_KEPT_SECONDS:
                shutil.rmtree(folder)


def unfinished_uploads() -> dict[str, list[str]]:
    """Return the names of the files in each upload that no study has been made from."""
    found = {}
    for path in settings.HOME.glob("uploads/*/contents.json"):
        with suppress(FileNotFoundError):
            found[path.parent.name] = [*json.loads(path.read_bytes())]
    return {key: names for key, names in found.items() if names}


def is_disk_full() -> bool:
    return shutil.disk_usage(settings.HOME).free < MIN_FREE_BYTES


def require_room(size: int) -> None:
    if size > (spare := shutil.disk_usage(settings.HOME).free - SPARE_BYTES):
        raise StudyError(
            f"The server's disk has {max(0, spare) // 2**20:,} MB to spare, which is too little "
            "for this. Make room on it, or use fewer or smaller files."
        )


def _read_without_shared_memory() -> None:
    """Lock the database for this process alone, if no other has made SQLite's shared memory."""
    shared_memory = Path(f"{connection.settings_dict['NAME']}-shm")
    if not shared_memory.exists() or shared_memory.stat().st_size < 2**15:
        connection.settings_dict["OPTIONS"]["init_command"] = "PRAGMA locking_mode=EXCLUSIVE"


def migrate(database: Any, name: str) -> bool:
    """Apply the migrations that a database lacks, and return whether there were any."""
    executor = MigrationExecutor(database)
    if executor.loader.applied_migrations.keys() - executor.loader.disk_migrations.keys():
        raise StudyError(f"{name} is from a newer release of labeling-study. Upgrade this one.")
    if plan := executor.migration_plan(latest := executor.loader.graph.leaf_nodes()):
        executor.migrate(latest)
    return bool(plan)


def analysis_folder(study_token: str, cohort: str) -> Path:
    """Return the folder in which the console keeps the latest analysis of a cohort."""
    return settings.HOME / "analyses" / f"{study_token}-{cohort}"


def draft_folder(study_token: str) -> Path:
    """Return the folder with the uploads that a draft's stimuli were built from, if it has any."""
    return settings.HOME / "drafts" / study_token


def copy_uploads(study_token: str, copy_token: str) -> None:
    """Give a draft's copy the same uploads, so that its stimuli can be built again too."""
    if (folder := draft_folder(study_token)).exists():
        require_room(sum(file.stat().st_size for file in folder.glob("files/**/*")))
        shutil.copytree(folder / "files", draft_folder(copy_token) / "files")
        for record in folder.glob("*.json"):
            shutil.copy(record, draft_folder(copy_token))


def delete_uploads(study_token: str) -> None:
    shutil.rmtree(draft_folder(study_token), ignore_errors=True)


def bundles_lock() -> BaseFileLock:
    """Return the lock that keeps a bundle from being deleted while it is taken up or backed up."""
    return FileLock(settings.HOME / "bundles.lock")


def server_lock(port: int) -> BaseFileLock:
    """Return a new lock, for a server to hold while it runs."""
    (settings.HOME / "servers").mkdir(exist_ok=True)
    return FileLock(settings.HOME / "servers" / f"{port}-{secrets.token_hex(8)}.lock")


def served_ports() -> list[str]:
    """Return the port of each server that is using the data folder."""
    ports = []
    for path in sorted(settings.HOME.glob("servers/*.lock")):
        try:
            with FileLock(path, timeout=0):
                path.unlink(missing_ok=True)
        except Timeout:
            ports.append(path.stem.partition("-")[0])
    return ports


@cache
def stored_secret_key(home: Path) -> str:
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    path = home / "secret_key"
    with FileLock(home / "secret_key.lock"):
        if not path.exists() or not path.read_text():
            path.touch(mode=0o600)
            path.write_text(secrets.token_urlsafe(50))
        return path.read_text()
