"""Temporary folders. They can hold participants' data, so none may be left behind."""

import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from django.conf import settings
from filelock import BaseFileLock, FileLock

# The first release used both names.
_NAMES = (".scratch-????????", ".partial-????????")
# Its input ends when this process does, even by `kill -9`.
_REMOVER = ["sh", "-c", 'read _; rm -rf -- "$1"', "sh"]


@contextmanager
def scratch(parent: Path | None = None) -> Iterator[Path]:
    """Yield a private, empty folder inside `parent`, which is the data folder by default."""
    sweep(parent := parent or settings.HOME)
    with (
        TemporaryDirectory(dir=parent, prefix=".scratch-", ignore_cleanup_errors=True) as name,
        subprocess.Popen([*_REMOVER, name], stdin=subprocess.PIPE, start_new_session=True),
        _lock(Path(name)),
    ):
        (folder := Path(name) / "files").mkdir()
        yield folder


def is_scratch(path: Path) -> bool:
    return any(map(path.match, _NAMES))


def sweep(parent: Path) -> None:
    """Remove the temporary folders that a power cut or a crash left in `parent`."""
    for folder in filter(is_scratch, parent.glob(".*")):
        # A folder that is in use is locked, or is new and still empty. Timeout is an OSError.
        with suppress(OSError):
            if any(entry.name != "lock" for entry in folder.iterdir()):
                with _lock(folder):
                    shutil.rmtree(folder)


def _lock(folder: Path) -> BaseFileLock:
    return FileLock(folder / "lock", timeout=0, thread_local=False)
