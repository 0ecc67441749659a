"""`LABELING_STUDY_HOME`, the folder that holds the database, the bundles and the secret key."""

import secrets
from functools import cache
from pathlib import Path

from django.conf import settings
from django.core.management import call_command
from filelock import BaseFileLock, FileLock, Timeout

from labeling_study.hosting.scratch import sweep


def make_home() -> None:
    # It holds participants' answers and the key that signs links, so only its owner may look in.
    settings.HOME.mkdir(mode=0o700, parents=True, exist_ok=True)


def prepare_home() -> None:
    make_home()
    # Two commands may start at once, and both find the same migration to apply.
    with FileLock(settings.HOME / "setup.lock"):
        call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
    sweep()


def serving() -> BaseFileLock:
    """Each server holds one of these while it runs."""
    (settings.HOME / "servers").mkdir(exist_ok=True)
    return FileLock(settings.HOME / "servers" / f"{secrets.token_hex(8)}.lock")


def is_being_served() -> bool:
    for path in settings.HOME.glob("servers/*.lock"):
        try:
            with FileLock(path, timeout=0):
                path.unlink(missing_ok=True)
        except Timeout:
            return True
    return False


@cache
def stored_secret_key(home: Path) -> str:
    make_home()
    path = home / "secret_key"
    with FileLock(home / "secret_key.lock"):
        if not path.exists() or not path.read_text():
            path.touch(mode=0o600)
            path.write_text(secrets.token_urlsafe(50))
        return path.read_text()
