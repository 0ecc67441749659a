"""All of a run but the model: 50,000 photos in 1,000 classes, with saved logits.

    python -m benchmarks.serial_stages PHOTOS [--photos 50000] [--keep FOLDER]

PHOTOS is any labelled folder, from which JPEGs like ImageNet's are made, in 4 GB and several
minutes. They stay in --keep for the next time. A stage's time excludes the stages inside it.
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import numpy as np

from benchmarks.materials import cpu_seconds, write_like_imagenet
from stimuli_pipeline.build import build_stimuli
from stimuli_pipeline.job import Job
from stimuli_pipeline.scoring.logit_store import LogitStore
from stimuli_pipeline.settings import StimuliSettings

TARGET_SECONDS = 20
CHECKING, LABEL_PICTURES = "Checking photos", "Writing label pictures"
STAGES = {
    "build.read_inputs": "Reading labels and logits",
    "inputs.check_photos": CHECKING,
    "inputs.DuplicateGroups": "Finding copies",
    "build.split_items": "Splitting",
    "build.measure_held_out": "Fitting and measuring sets",
    "build.write_candidates": "Writing candidates",
    "build.write_label_pictures": LABEL_PICTURES,
    "build.write_report": "Writing the report",
}


class Stopwatch:
    """Adds up each stage's seconds on the clock and of CPU."""

    def __init__(self) -> None:
        self.stages: dict[str, Any] = defaultdict(lambda: np.zeros(2))

    def timed(self, stage: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def run(*arguments: Any, **options: Any) -> Any:
            start = self._outside_stages()
            result = function(*arguments, **options)
            spent = self._outside_stages() - start
            self.stages[stage] += spent
            return result

        return run

    def _outside_stages(self) -> Any:
        return np.array([time.perf_counter(), cpu_seconds()]) - sum(self.stages.values())


def write_logits(path: Path, count: int) -> Any:
    """Those of a model that is right on about 80% of `write_like_imagenet`'s photos."""
    generator, rows = np.random.default_rng(0), np.arange(count)
    logits = generator.standard_normal((count, 1000), np.float32) * 2
    logits[rows, rows % 1000] = generator.normal(10, 4, count)
    np.savez(path, files=[f"{row}.jpg" for row in rows], logits=logits)
    return logits


def store_and_read(run: Path, logits: Any) -> None:
    """File 3.5 rows for each photo, as the paper's job with a model does, and read them again."""
    for shift, count in enumerate([len(logits), *[len(logits) // 2] * 5]):
        store, names = LogitStore(run, str(shift), {}), [f"{row:064}" for row in range(count)]
        for part in (slice(start, min(count, start + 2500)) for start in range(0, count, 2500)):
            store.add(names[part], logits[part], [0] * len(names[part]))
        store.logits(names[::-1])


def measure(photos: Path, count: int, folder: Path) -> float:
    """Print each stage's time, and return the seconds of those that more cores don't shorten."""
    logits, watch = write_logits(folder / "logits.npz", count), Stopwatch()
    # Few photos would not fill the paper's quotas. The work is the same.
    settings = StimuliSettings(clean=1)
    with ExitStack() as stack:
        for name, stage in STAGES.items():
            name = f"stimuli_pipeline.{name}"
            stack.enter_context(patch(name, watch.timed(stage, resolve_name(name))))
        job = Job(photos, folder / "run", settings, logits=folder / "logits.npz")
        watch.timed("The rest", build_stimuli)(job)
    watch.timed("Storing a model's logits", store_and_read)(folder / "run", logits)
    total = sum(watch.stages.values())
    serial = total - watch.stages[CHECKING] - watch.stages[LABEL_PICTURES]
    sums = {"In all": total, "Without those two that use every core": serial}
    for stage, (clock, cpu) in (watch.stages | sums).items():
        print(f"{stage:<40}{clock:6.1f} s{cpu:8.1f} s of CPU", flush=True)
    return float(serial[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("--photos", type=int, default=50_000)
    parser.add_argument("--keep", type=Path)
    options = parser.parse_args()
    with TemporaryDirectory() as name:
        place = options.keep or Path(name, "photos")
        photos = write_like_imagenet(options.source, place, options.photos)
        measure(photos, options.photos, Path(name))


if __name__ == "__main__":
    main()
