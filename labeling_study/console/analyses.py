"""Run `analyze` on this host, in a process that gives way to the participants' requests."""

import os
import subprocess
import sys
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from threading import Thread

from django.conf import settings
from filelock import BaseFileLock, FileLock, Timeout

from labeling_study.errors import StudyError
from labeling_study.hosting.scratch import scratch
from labeling_study.studies.export.folder import export_study
from labeling_study.studies.models import Study

_FAILURE = "CommandError: "


@dataclass(frozen=True)
class Analysis:
    """The latest one of a cohort. Its results are sums over people, and hold nobody's own data."""

    study: Study
    cohort: str

    @property
    def results(self) -> Path:
        return settings.HOME / "analyses" / f"{self.study.token}-{self.cohort}"

    @property
    def report(self) -> Path:
        return self.results / "report.html"

    @property
    def made_at(self) -> datetime | None:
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
    def last_words(self) -> str:
        log = self.results.with_suffix(".log")
        lines = log.read_text("utf-8", "replace").strip().splitlines() if log.exists() else []
        return lines[-1] if lines else ""

    @property
    def failure(self) -> str:
        if self.is_running or (words := self.last_words).startswith("Wrote "):
            return ""
        return (
            words.removeprefix(_FAILURE) if words.startswith(_FAILURE) else words and "It stopped."
        )

    def start(self) -> None:
        with ExitStack() as held:
            try:
                held.enter_context(self._lock())
            except Timeout:
                raise StudyError("This analysis is running already.") from None
            folder = held.enter_context(scratch())
            export_study(self.study, folder / "export", [self.cohort])
            log = held.enter_context(self.results.with_suffix(".log").open("wb"))
            command = [sys.executable, "-m", "labeling_study", "analyze", "export"]
            child = subprocess.Popen(
                [*command, "--out", self.results, "--cohort", self.cohort],
                cwd=folder,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
                stdout=log,
                stderr=log,
            )
            os.setpriority(os.PRIO_PROCESS, child.pid, 19)
            held.callback(child.wait)
            Thread(target=held.pop_all().close, daemon=True).start()

    def _lock(self) -> BaseFileLock:
        self.results.parent.mkdir(exist_ok=True)
        return FileLock(self.results.with_suffix(".lock"), timeout=0.1, thread_local=False)
