"""Run the console's long jobs in the background, and tell a page how far each has come."""

import json
import math
import mmap
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import asdict
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from threading import Thread
from typing import Any, NamedTuple

from django.conf import settings
from django.db import connections
from django.http import FileResponse, Http404
from filelock import FileLock, Timeout

from labeling_study.errors import StudyError
from labeling_study.hosting.data_folder import draft_folder, require_room
from labeling_study.hosting.scratch import scratch
from user_errors import Message, UserError

REPORT_POLICY = "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:"
MAX_CORES = 4
# A command that a job has started finds the job's folder in this variable, and reports to it.
JOB_VARIABLE = "LABELING_STUDY_JOB"
_STOPPED = "It was stopped before its end."


class Status(NamedTuple):
    progress: dict[str, Any] | None = None
    notes: list[str] = []
    failure: str = ""


class Job:
    """The latest run of some work, such as a build or an analysis, and the results that it kept.

    An erasure may delete the `folder` of results at any time. `max_memory` is in bytes.
    """

    def __init__(self, folder: Path, max_memory: float = math.inf) -> None:
        self.folder, self.max_memory = folder, max_memory
        self.report, self._records = folder / "report.html", folder / ".records"
        self._lock = partial(FileLock, folder.with_suffix(".lock"), 0.1, thread_local=False)

    @property
    def data_taken_at(self) -> datetime | None:
        """When the command that wrote the report began, if there is a report."""
        with suppress(FileNotFoundError):
            return datetime.fromtimestamp(self.report.stat().st_mtime, UTC)
        return None

    def serve_report(self) -> FileResponse:
        if not self.report.exists():
            raise Http404
        headers = {"Content-Security-Policy": REPORT_POLICY}
        return FileResponse(self.report.open("rb"), headers=headers)

    def delete(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def status(self, labels: Mapping[str, str] = {}) -> Status:
        """Return how the job stands, in the words of a page whose fields have these `labels`."""
        if not self._records.exists():
            return Status()
        # The lock is tried first, so that a job which ends meanwhile is not taken for a dead one.
        is_running = True
        with suppress(Timeout), self._lock():
            is_running = False
        # The last line may be half written.
        records = [json.loads(line) for line in self._records.read_text().split("\n")[:-1]]
        notes = [Message(**r["note"]).on_page(labels) for r in records if "note" in r]
        if is_running:
            return Status(next(r for r in reversed(records) if "stage" in r), notes)
        end = next((r["end"] for r in records if "end" in r), asdict(Message.of(_STOPPED)))
        return Status(None, notes, Message(**end).on_page(labels) if end else "")

    def tell_progress(self, stage: str, done: int = 0, total: int = 0) -> None:
        """Record how far a stage has come, at most once for each percent."""
        if done % max(1, total // 100) == 0:
            self.record(stage=stage, done=done, total=total)

    def record(self, **fields: object) -> None:
        """Add progress, a `note`, or the `end`, which is None or the message of a failure."""
        with self._records.open("a") as file:
            file.write(json.dumps(fields, default=asdict) + "\n")

    def start(self, work: Callable[[Path], object]) -> None:
        """Call `work` with a scratch folder, in a thread. A `UserError` becomes the failure."""
        require_room(0)
        with ExitStack() as held:
            try:
                held.enter_context(self._lock())
            except Timeout:
                raise StudyError("It is running already.") from None
            self.folder.mkdir(exist_ok=True)
            self._records.write_text('{"stage": "Starting"}\n')
            Thread(target=self._do, args=(work, held.pop_all()), daemon=True).start()

    def _do(self, work: Callable[[Path], object], held: ExitStack) -> None:
        with held, suppress(FileNotFoundError):
            held.callback(connections.close_all)
            try:
                work(held.enter_context(scratch()))
                self.record(end=None)
            except UserError as error:
                self.record(end=error.message)

    def make_report(self, stage: str, arguments: Sequence[str], work: Path, cwd: Path) -> None:
        """Run a command that has --out, and keep what it wrote if that includes a report."""
        began, results = time.time(), work / "results"
        try:
            self.run(stage, [*arguments, "--out", os.path.relpath(results, cwd)], cwd)
        finally:
            # An analysis that withholds one result fails, and still writes the others.
            if (report := results / self.report.name).exists():
                os.utime(report, (began, began))
                for file in self.folder.glob("[!.]*"):
                    file.unlink()
                for file in results.glob("[!.]*"):
                    file.rename(self.folder / file.name)

    def run(self, stage: str, arguments: Sequence[str], cwd: Path | None = None) -> None:
        """Run one of our commands to its end, or raise `StudyError`.

        With `cwd`, it works on files alone, and gives way to the participants' requests. Any other
        may hold the database's lock, which participants would wait for if it were slowed down.
        """
        self.tell_progress(stage)
        # Without -P, Python would import from the folder that it runs in.
        command = [sys.executable, "-P", "-X", "utf8", "-m", "labeling_study", *arguments]
        environment = os.environ | {
            "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)),
            "LABELING_STUDY_HOME": str(settings.HOME),
            JOB_VARIABLE: str(self.folder),
            # The command decodes files that anyone may have made, and pays nobody.
            "LABELING_STUDY_PROLIFIC_TOKEN": "",
        }
        with (output := self.folder / ".output").open("wb") as log:
            child = subprocess.Popen(command, cwd=cwd, env=environment, stdout=log, stderr=log)
        if cwd:
            os.setpriority(os.PRIO_PROCESS, child.pid, 19)
        if sys.platform == "linux":
            # A build decodes a picture on each core, and must fit its memory on any server.
            os.sched_setaffinity(child.pid, sorted(os.sched_getaffinity(0))[-MAX_CORES:])
        if code := self._wait_while_there_is_room(child):
            # A refusal has been recorded by the command. This is for a crash.
            last_line = output.read_text("utf-8", "replace").strip().rpartition("\n")[2]
            raise StudyError(last_line if last_line and code > 0 else _STOPPED)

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


def rebuild_job(study_token: str) -> Job:
    """Return the latest rebuild of a draft's stimuli."""
    return Job(draft_folder(study_token) / "build")


def _memory_of(pid: int) -> int:
    """Return the bytes that a process holds. Only Linux tells them."""
    with suppress(FileNotFoundError):
        return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * mmap.PAGESIZE
    return 0
