"""Working folders in the data folder. They can hold an export, so none may be left behind."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from django.conf import settings
from filelock import BaseFileLock, FileLock, Timeout

_PREFIX = ".scratch-"


@contextmanager
def scratch() -> Iterator[Path]:
    with ExitStack() as held:
        with _sweeping():
            made = TemporaryDirectory(dir=settings.HOME, prefix=_PREFIX, ignore_cleanup_errors=True)
            outer = Path(held.enter_context(made))
            held.enter_context(_in_use(outer))
        (folder := outer / "files").mkdir()
        yield folder


def sweep() -> None:
    """Remove those whose process was killed."""
    with _sweeping():
        for folder in settings.HOME.glob(f"{_PREFIX}*"):
            with suppress(Timeout, FileNotFoundError):
                with _in_use(folder):
                    pass
                shutil.rmtree(folder, ignore_errors=True)


def _sweeping() -> BaseFileLock:
    # Without this, a folder could be swept between its making and its lock.
    return FileLock(settings.HOME / "scratch.lock")


def _in_use(folder: Path) -> BaseFileLock:
    return FileLock(folder / "lock", timeout=0, thread_local=False)
