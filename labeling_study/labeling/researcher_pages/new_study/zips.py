"""Unpack a zip that anyone may have made."""

import io
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath

from labeling_study.errors import StudyError
from labeling_study.hosting.data_folder import require_room
from spreadsheets import MAX_BYTES as MAX_FILE_BYTES
from stimuli_pipeline.bundle.folder import MAX_BYTES, MAX_FILES

MAX_DEPTH = 20
MAX_LIST_BYTES = 32 * 2**20
# Only a small zip may unpack to more than this many times its size.
MAX_RATIO = 100


class _ZipBytes(io.BufferedReader):
    def read(self, size: int | None = -1) -> bytes:
        # zipfile reads the list of a zip's files in one piece, before they can be counted.
        if (size or 0) > MAX_LIST_BYTES:
            raise StudyError(f"{self.name} is over the limit of {MAX_FILES:,} files.")
        return super().read(size)


@contextmanager
def open_zip(path: Path, max_bytes: int = MAX_BYTES) -> Iterator[zipfile.ZipFile]:
    """Open a zip that keeps within the limits. No file of it yields more bytes than it declares."""
    try:
        with _ZipBytes(io.FileIO(str(path))) as file, zipfile.ZipFile(file) as archive:
            _check(path, archive.infolist(), max_bytes)
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeError):
        raise StudyError(f"{path} is damaged, or is not a zip. Make it again.") from None


def _check(path: Path, members: list[zipfile.ZipInfo], max_bytes: int) -> None:
    size = sum(member.file_size for member in members)
    faults = {
        f"is over the limit of {MAX_FILES:,} files": len(members) > MAX_FILES,
        f"unpacks to over the limit of {max_bytes // 2**20:,} MB": size > max_bytes,
        f"unpacks to over the limit of {MAX_RATIO} times its size": (
            size > max(MAX_FILE_BYTES, MAX_RATIO * path.stat().st_size)
        ),
        "has a password. Zip its files again without one": any(m.flag_bits & 1 for m in members),
        # zipfile sets no bound on the memory that bzip2 and LZMA take.
        "is compressed in an unusual way. Zip its files again, with Deflate": any(
            m.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for m in members
        ),
    }
    if fault := next((fault for fault, is_there in faults.items() if is_there), None):
        raise StudyError(f"{path} {fault}.")
    require_room(size)


def unpack(
    archive: zipfile.ZipFile, suffixes: tuple[str, ...], destination: Path
) -> tuple[list[Path], Counter[str]]:
    """Write out the files with these suffixes. Return them, the top ones first, and count the rest.

    Each becomes a plain file, so that no link leads out of the folder.
    """
    names, skipped = [], Counter[str]()
    for member in archive.infolist():
        name = PurePosixPath(written := _name(member))
        where = f'{archive.filename} holds "{written[:200]}"'
        if name.is_absolute() or ".." in name.parts:
            raise StudyError(f"{where}, which leads out of its folder. Make the zip again.")
        if len(name.parts) > MAX_DEPTH:
            raise StudyError(f"{where}, which is over the limit of {MAX_DEPTH} folders deep.")
        if written.endswith("/") or any(p.startswith((".", "__MACOSX")) for p in name.parts):
            continue
        if name.suffix.lower() not in suffixes:
            skipped[name.suffix.lower()[:10] or "with no suffix"] += 1
            continue
        if member.file_size > MAX_FILE_BYTES:
            raise StudyError(f"{where}, which is over the limit of {MAX_FILE_BYTES // 2**20} MB.")
        if (path := destination / name).exists():
            raise StudyError(f"{where} twice. Make the zip again.")
        member.filename = written
        archive.extract(member, destination)
        names.append(path)
    return sorted(names, key=lambda name: (len(name.parts), name)), skipped


def _name(member: zipfile.ZipInfo) -> str:
    """Return a file's path. Windows may write backslashes, and macOS UTF-8 without saying so."""
    name = member.filename.replace("\\", "/")
    with suppress(UnicodeError):
        return name.encode("cp437").decode()
    return name
