"""Run `analyze` on this host, in a process that gives way to the participants' requests."""

import os
import shutil
import subprocess
import sys
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from threading import Thread

from filelock import BaseFileLock, FileLock, Timeout

from labeling_study.errors import StudyError
from labeling_study.hosting.data_folder import analysis_folder
from labeling_study.hosting.scratch import scratch
from labeling_study.studies.export.folder import export_study
from labeling_study.studies.models import Study

REPORT = "report.html"


@dataclass(frozen=True)
class Analysis:
    """The latest analysis of a cohort. Its folder holds the results, and `.exit-code`.

    That file is empty until the analysis has ended. An erasure may delete the folder at any time.
    """

    study: Study
    cohort: str

    @property
    def folder(self) -> Path:
        return analysis_folder(self.study.token, self.cohort)

    @property
    def report(self) -> Path:
        return self.folder / REPORT

    @property
    def data_taken_at(self) -> datetime | None:
        if not self.report.exists():
            return None
        return datetime.fromtimestamp(self.report.stat().st_mtime, UTC)

    @property
    def is_running(self) -> bool:
        try:
            with self._lock():
                return False
        except Timeout:
            return True

    @property
    def last_log_line(self) -> str:
        log = self.folder.with_suffix(".log")
        lines = log.read_text("utf-8", "replace").strip().splitlines() if log.exists() else []
        return lines[-1].removeprefix("CommandError: ") if lines else ""

    @property
    def failure(self) -> str:
        if self.is_running or not self._exit_code.exists():
            return ""
        messages = {"0": "", "1": self.last_log_line or "It gave no reason."}
        return messages.get(self._exit_code.read_text(), "It was stopped before its end.")

    @property
    def _exit_code(self) -> Path:
        return self.folder / ".exit-code"

    def start(self) -> None:
        with ExitStack() as held:
            try:
                held.enter_context(self._lock())
            except Timeout:
                raise StudyError("This analysis is running already.") from None
            self.folder.mkdir(exist_ok=True)
            self._exit_code.write_text("")
            work = held.enter_context(scratch())
            export_study(self.study, work / "export", [self.cohort])
            log = held.enter_context(self.folder.with_suffix(".log").open("wb"))
            command = [sys.executable, "-m", "labeling_study", "analyze", "export"]
            child = subprocess.Popen(
                [*command, "--out", "results", "--cohort", self.cohort],
                cwd=work,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
                stdout=log,
                stderr=log,
            )
            os.setpriority(os.PRIO_PROCESS, child.pid, 19)
            held.callback(self._collect, child, work)
            Thread(target=held.pop_all().close, daemon=True).start()

    def _collect(self, child: subprocess.Popen[bytes], work: Path) -> None:
        """Wait for the analysis, and keep its results unless an erasure has deleted the folder."""
        exit_code = child.wait()
        with suppress(FileNotFoundError):
            if (report := work / "results" / REPORT).exists():
                shutil.copystat(work / "export" / "study.json", report)
                for file in self.folder.glob("[!.]*"):
                    file.unlink()
                for file in report.parent.glob("[!.]*"):
                    file.rename(self.folder / file.name)
            self._exit_code.write_text(str(exit_code))

    def _lock(self) -> BaseFileLock:
        return FileLock(self.folder.with_suffix(".lock"), timeout=0.1, thread_local=False)
