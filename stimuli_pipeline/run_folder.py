"""A run folder's results, which appear together and are never overwritten."""

import filecmp
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock, Timeout

from stimuli_pipeline.errors import PipelineError

# The bundle comes last, so that a run folder that has one is complete.
RESULTS = ("calibration.json", "stimuli.csv", "report.html", "bundle")


@contextmanager
def locked_run_folder(run: Path, photo_folders: list[Path]) -> Iterator[None]:
    """Hold the folder for one run. A new one that stays empty is removed again."""
    if run.exists() and not run.is_dir():
        raise PipelineError(f"{run} is a file. Give --out a folder.")
    if any(run.resolve().is_relative_to(folder.resolve()) for folder in photo_folders):
        raise PipelineError(f"{run} is inside the photos' folder. Give --out another place.")
    is_new = not run.exists()
    run.mkdir(parents=True, exist_ok=True)
    # Two runs at once would remove each other's unfinished files, and mix their results.
    lock = FileLock(run / ".lock", blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise PipelineError(f"Another build_stimuli is writing to {run}. Let it end.") from None
    try:
        for leftover in run.glob(".partial-*"):
            shutil.rmtree(leftover)
        yield
    finally:
        (run / ".lock").unlink(missing_ok=True)
        lock.release()
        if is_new:
            with suppress(OSError):
                run.rmdir()


@contextmanager
def new_results(run: Path) -> Iterator[Path]:
    """Yield a folder to write `RESULTS` in, then move them into the run. Earlier ones are kept."""
    with TemporaryDirectory(dir=run, prefix=".partial-") as name:
        staging = Path(name)
        yield staging
        # A run that changed nothing leaves the results as they are.
        names = [name for name in (*RESULTS[:-1], "bundle/SHA256SUMS") if (staging / name).exists()]
        if filecmp.cmpfiles(staging, run, names, shallow=False)[0] == names:
            return
        if present := [result for result in reversed(RESULTS) if (run / result).exists()]:
            aside = next(p for n in count(1) if not (p := run / "earlier" / str(n)).exists())
            aside.mkdir(parents=True)
            for result in present:
                (run / result).rename(aside / result)
        for result in RESULTS:
            if (staging / result).exists():
                (staging / result).rename(run / result)
