"""Run a command for the console, in a process that gives way to the participants' requests."""

import json
import math
import mmap
import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from threading import Thread

from django.http import FileResponse, Http404
from filelock import BaseFileLock, FileLock, Timeout

from labeling_study.errors import StudyError
from labeling_study.hosting.data_folder import require_room
from labeling_study.hosting.scratch import scratch
from user_errors import Message

REPORT = "report.html"
REPORT_POLICY = "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:"
MAX_CORES = 4
_DISK_FULL, _TOO_LARGE = "disk full", "too large"
# With this variable set, a command writes its messages as data, and a refusal has this exit code.
FOR_PAGE, REFUSED = "LABELING_STUDY_FOR_PAGE", 3
_RECORD = "message: "


def as_record(message: Message) -> str:
    """Return a message as a line of the log. A progress bar may not have ended its own line."""
    return f"\n{_RECORD}{json.dumps(asdict(message))}"


@dataclass(frozen=True)
class BackgroundCommand:
    """The latest run of a command that writes a report, and other results, to its --out.

    `folder` holds the results, and `.exit-code`, which is empty until the run has ended. An
    erasure may delete the folder at any time. `max_memory` is in bytes.
    """

    folder: Path
    max_memory: float = math.inf

    @property
    def data_taken_at(self) -> datetime | None:
        """When the run that wrote the report began, if there is a report."""
        if not (report := self.folder / REPORT).exists():
            return None
        return datetime.fromtimestamp(report.stat().st_mtime, UTC)

    @property
    def is_running(self) -> bool:
        try:
            with self._lock():
                return False
        except Timeout:
            return True

    @property
    def log(self) -> str:
        path = self.folder.with_suffix(".log")
        return path.read_text("utf-8", "replace").strip() if path.exists() else ""

    @property
    def last_log_line(self) -> str:
        return self.log.rpartition("\n")[2]

    @property
    def messages(self) -> list[Message]:
        """The command's notes so far, and last its refusal, if it has refused."""
        lines = (line for line in self.log.split("\n") if line.startswith(_RECORD))
        return [Message(**json.loads(n.removeprefix(_RECORD))) for n in lines if n.endswith("}")]

    def failure(self, labels: Mapping[str, str] = {}) -> str:
        """Return why the run failed, if it did, for a page whose fields have these `labels`."""
        if self.is_running or not self._exit_code.exists():
            return ""
        if (code := self._exit_code.read_text()) == str(REFUSED):
            return self.messages[-1].on_page(labels)
        messages = {
            "0": "",
            "1": self.last_log_line or "It gave no reason.",
            _DISK_FULL: "It was stopped before it filled the server's disk. Make room there.",
            _TOO_LARGE: f"It was stopped at the limit of {self.max_memory / 2**30:g} GB of memory. "
            "Upload fewer items or smaller pictures, or a bundle that you have built elsewhere.",
        }
        return messages.get(code, "It was stopped before its end.")

    @property
    def _exit_code(self) -> Path:
        return self.folder / ".exit-code"

    def serve_report(self) -> FileResponse:
        if not self.data_taken_at:
            raise Http404
        file = (self.folder / REPORT).open("rb")
        return FileResponse(file, headers={"Content-Security-Policy": REPORT_POLICY})

    def start(
        self, prepare: Callable[[Path], Sequence[str]], cwd: Path | None = None, quick: bool = False
    ) -> None:
        """Start the command that `prepare` returns, once it has filled a scratch folder.

        The command runs in `cwd`, or else in that folder. With `quick`, it first runs with --quick,
        and those results are there to read until the full ones replace them.
        """
        require_room(0)
        with ExitStack() as held:
            try:
                held.enter_context(self._lock())
            except Timeout:
                raise StudyError("It is running already.") from None
            self.folder.mkdir(exist_ok=True)
            self._exit_code.write_text("")
            work = held.enter_context(scratch())
            arguments, results, cwd = prepare(work), work / "results", cwd or work
            log = held.enter_context(self.folder.with_suffix(".log").open("wb"))
            # Without -P, Python would import from the folder that it runs in.
            program = [sys.executable, "-P", "-X", "utf8", "-m", "labeling_study"]
            environment = os.environ | {
                "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)),
                FOR_PAGE: "1",
                # The command decodes files that anyone may have made, and pays nobody.
                "LABELING_STUDY_PROLIFIC_TOKEN": "",
            }

            def launch(*more: str) -> "subprocess.Popen[bytes]":
                command = [*program, *arguments, *more, "--out", os.path.relpath(results, cwd)]
                child = subprocess.Popen(command, cwd=cwd, env=environment, stdout=log, stderr=log)
                os.setpriority(os.PRIO_PROCESS, child.pid, 19)
                if sys.platform == "linux":
                    # A build decodes a picture on each core, and must fit its memory on any server.
                    os.sched_setaffinity(child.pid, sorted(os.sched_getaffinity(0))[-MAX_CORES:])
                return child

            first, then = (launch("--quick"), launch) if quick else (launch(), None)
            held.callback(self._collect, first, results, time.time(), then)
            Thread(target=held.pop_all().close, daemon=True).start()

    def _collect(
        self,
        child: subprocess.Popen[bytes],
        results: Path,
        began: float,
        then: Callable[[], subprocess.Popen[bytes]] | None = None,
    ) -> None:
        """Wait for the command, and keep its results unless the folder has been deleted."""
        exit_code = _wait_while_there_is_room(child, self.max_memory)
        with suppress(FileNotFoundError):
            if exit_code not in (_DISK_FULL, _TOO_LARGE) and (report := results / REPORT).exists():
                os.utime(report, (began, began))
                for file in self.folder.glob("[!.]*"):
                    file.unlink()
                for file in results.glob("[!.]*"):
                    file.rename(self.folder / file.name)
            if then and exit_code == "0":
                self._collect(then(), results, began)
            else:
                self._exit_code.write_text(exit_code)

    def _lock(self) -> BaseFileLock:
        return FileLock(self.folder.with_suffix(".lock"), timeout=0.1, thread_local=False)


def _wait_while_there_is_room(child: subprocess.Popen[bytes], max_memory: float) -> str:
    """Return a command's exit code, or stop it before it takes the room that answers need."""
    reason = _TOO_LARGE
    try:
        while _memory_of(child.pid) <= max_memory:
            require_room(0)
            with suppress(subprocess.TimeoutExpired):
                return str(child.wait(timeout=0.05))
    except StudyError:
        reason = _DISK_FULL
    child.kill()
    child.wait()
    return reason


def _memory_of(pid: int) -> int:
    """Return the bytes that a process holds. Only Linux tells them."""
    with suppress(FileNotFoundError):
        return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * mmap.PAGESIZE
    return 0
