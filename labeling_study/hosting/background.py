"""Run the console's long jobs in the background, and tell a page how far each has come."""

import json
import math
import mmap
import os
import shutil
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from threading import Thread
from typing import Any, Literal, NamedTuple

from django.conf import settings
from django.db import connections
from django.http import FileResponse, Http404
from filelock import BaseFileLock, FileLock, Timeout

from labeling_study.errors import StudyError
from labeling_study.hosting.data_folder import require_room
from labeling_study.hosting.scratch import scratch
from user_errors import Message, UserError

REPORT = "report.html"
REPORT_POLICY = "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:"
MAX_CORES = 4
# With this variable set, a command writes its progress, notes and refusal as records.
FOR_PAGE = "LABELING_STUDY_FOR_PAGE"
RecordKind = Literal["progress", "note", "failure", "end"]
_RECORD = "record: "
_STOPPED = "It was stopped before its end."


@dataclass(frozen=True)
class Progress:
    """How far a stage has come. `total` is 0 if that is not known."""

    stage: str = "Starting"
    done: int = 0
    total: int = 0


class Status(NamedTuple):
    """What a page shows of a job. It has `progress` while it runs, and then perhaps a `failure`."""

    progress: Progress | None
    notes: list[Message]
    failure: Message | None


def as_record(kind: RecordKind, value: Progress | Message) -> str:
    """Return a line for a job's log, which also holds whatever else a command prints."""
    return f"\n{_RECORD}{json.dumps([kind, asdict(value)])}\n"


@dataclass(frozen=True)
class Job:
    """The latest run of some work, such as a build or an analysis, and the results that it kept.

    An erasure may delete the `folder` of results at any time. `max_memory` is in bytes.
    """

    folder: Path
    max_memory: float = math.inf

    @property
    def data_taken_at(self) -> datetime | None:
        """When the command that wrote the report began, if there is a report."""
        if not (report := self.folder / REPORT).exists():
            return None
        return datetime.fromtimestamp(report.stat().st_mtime, UTC)

    def serve_report(self) -> FileResponse:
        if not self.data_taken_at:
            raise Http404
        file = (self.folder / REPORT).open("rb")
        return FileResponse(file, headers={"Content-Security-Policy": REPORT_POLICY})

    def delete(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def status(self) -> Status:
        if not self.folder.exists():
            return Status(None, [], None)
        # The lock is tried first, so that a job which ends meanwhile is not taken for a dead one.
        is_running, records = self._is_running(), defaultdict[str, list[Any]](list)
        for line in self._log():
            if line.startswith(_RECORD) and line.endswith("}]"):
                kind, fields = json.loads(line.removeprefix(_RECORD))
                records[kind].append((Progress if kind == "progress" else Message)(**fields))
        if is_running:
            return Status([Progress(), *records["progress"]][-1], records["note"], None)
        failures = [*records["failure"], None if records["end"] else Message.of(_STOPPED)]
        return Status(None, records["note"], failures[0])

    def start(self, work: Callable[[Path], object]) -> None:
        """Call `work` with a scratch folder, in a thread. A `UserError` becomes the failure."""
        require_room(0)
        with ExitStack() as held:
            try:
                held.enter_context(self._lock())
            except Timeout:
                raise StudyError("It is running already.") from None
            self.folder.mkdir(exist_ok=True)
            self.folder.with_suffix(".log").write_text("")
            Thread(target=self._do, args=(work, held.pop_all()), daemon=True).start()

    def _do(self, work: Callable[[Path], object], held: ExitStack) -> None:
        with held, suppress(FileNotFoundError):
            held.callback(connections.close_all)
            try:
                work(held.enter_context(scratch()))
            except UserError as error:
                self.record("failure", error.message)
            self.record("end", Message.of(""))

    def record(self, kind: RecordKind, value: Progress | Message) -> None:
        with self.folder.with_suffix(".log").open("a") as log:
            log.write(as_record(kind, value))

    def make_report(self, stage: str, arguments: Sequence[str], work: Path, cwd: Path) -> None:
        """Run a command that has --out, and keep what it wrote if that includes a report."""
        began, results = time.time(), work / "results"
        try:
            self.run(stage, [*arguments, "--out", os.path.relpath(results, cwd)], cwd)
        finally:
            # An analysis that withholds one result fails, and still writes the others.
            if (results / REPORT).exists():
                os.utime(results / REPORT, (began, began))
                for file in self.folder.glob("[!.]*"):
                    file.unlink()
                for file in results.glob("[!.]*"):
                    file.rename(self.folder / file.name)

    def run(self, stage: str, arguments: Sequence[str], cwd: Path | None = None) -> None:
        """Run one of our commands to its end, or raise `StudyError`.

        With `cwd`, it works on files alone, and gives way to the participants' requests. Any other
        may hold the database's lock, which participants would wait for if it were slowed down.
        """
        self.record("progress", Progress(stage))
        # Without -P, Python would import from the folder that it runs in.
        command = [sys.executable, "-P", "-X", "utf8", "-m", "labeling_study", *arguments]
        environment = os.environ | {
            "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)),
            "LABELING_STUDY_HOME": str(settings.HOME),
            FOR_PAGE: "1",
            # The command decodes files that anyone may have made, and pays nobody.
            "LABELING_STUDY_PROLIFIC_TOKEN": "",
        }
        with self.folder.with_suffix(".log").open("ab") as log:
            child = subprocess.Popen(command, cwd=cwd, env=environment, stdout=log, stderr=log)
        if cwd:
            os.setpriority(os.PRIO_PROCESS, child.pid, 19)
        if sys.platform == "linux":
            # A build decodes a picture on each core, and must fit its memory on any server.
            os.sched_setaffinity(child.pid, sorted(os.sched_getaffinity(0))[-MAX_CORES:])
        if code := self._wait_while_there_is_room(child):
            printed = [line for line in self._log() if line and not line.startswith(_RECORD)]
            raise StudyError(printed[-1] if printed and code > 0 else _STOPPED)

    def _wait_while_there_is_room(self, child: subprocess.Popen[bytes]) -> int:
        """Return a command's exit code, or stop it before it takes the room that answers need."""
        problem = (
            f"It was stopped at the limit of {self.max_memory / 2**30:g} GB of memory. Upload "
            "fewer items, or smaller pictures."
        )
        try:
            while _memory_of(child.pid) <= self.max_memory:
                require_room(0)
                with suppress(subprocess.TimeoutExpired):
                    return child.wait(timeout=0.05)
        except StudyError:
            problem = "It was stopped before it filled the server's disk. Make room there."
        child.kill()
        child.wait()
        raise StudyError(problem)

    def _log(self) -> list[str]:
        path = self.folder.with_suffix(".log")
        return path.read_text("utf-8", "replace").split("\n") if path.exists() else []

    def _is_running(self) -> bool:
        with suppress(Timeout), self._lock():
            return False
        return True

    def _lock(self) -> BaseFileLock:
        return FileLock(self.folder.with_suffix(".lock"), timeout=0.1, thread_local=False)


def _memory_of(pid: int) -> int:
    """Return the bytes that a process holds. Only Linux tells them."""
    with suppress(FileNotFoundError):
        return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * mmap.PAGESIZE
    return 0
