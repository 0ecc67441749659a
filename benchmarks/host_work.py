"""What the host must do for the paper's job on a GPU, measured without one.

    python -m benchmarks.host_work PHOTOS [--photos 50000] [--keep FOLDER]

PHOTOS is any labelled folder, from which JPEGs like ImageNet's are made, in 4 GB and several
minutes. They stay in --keep for the next time. The device is torch's "meta", which takes every
operation and computes nothing, and the logits are made up. A stage's time excludes those inside it.
Handing an operation to Python stands in for launching it. Working out its shape is not counted.
"""

import argparse
import os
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
import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

from benchmarks.materials import write_like_imagenet
from benchmarks.model_speed import random_weights
from stimuli_pipeline.build import build_stimuli
from stimuli_pipeline.job import Job, Source
from stimuli_pipeline.sampling.advisers import ModelAdviser
from stimuli_pipeline.scoring.model_scorer import BATCH_ON_CUDA
from stimuli_pipeline.scoring.scorer import Speed
from stimuli_pipeline.settings import StimuliSettings

STAGES = {
    "build.read_inputs": "Reading inputs, and checking photos",
    "inputs.photos.DuplicateGroups": "Finding copies",
    "build.split_items": "Splitting",
    "scoring.model_scorer.ModelScorer.score": "Scoring",
    "sampling.advisers.ScoredAdviser.measure": "Fitting and measuring sets",
    "build.write_candidates": "Writing candidates",
    "inputs.photos.write_label_pictures": "Writing label pictures",
    "build.report_html": "Writing the report",
}


class Device(TorchDispatchMode):
    """Counts the operations on the meta device, and the time that it takes to find their shapes."""

    def __init__(self) -> None:
        super().__init__()
        self.operations, self.seconds, self._layouts = 0, 0.0, dict[str, Any]()

    def __torch_dispatch__(self, operation: Any, _: Any, arguments: Any, options: Any) -> Any:
        first = arguments[0] if arguments else None
        if not getattr(first, "is_meta", False):
            return operation(*arguments, **options)
        start = time.thread_time()
        result = first if operation._schema.is_mutable else self._run(operation, arguments, options)
        self.operations += not operation.is_view
        self.seconds += time.thread_time() - start
        return result

    def _run(self, operation: Any, arguments: Any, options: Any) -> Any:
        """Remember each result's layout, as torch works it out slowly, in Python."""
        if operation.is_view or "device" in options:
            return operation(*arguments, **options)
        shown = [(a.shape, a.stride(), a.dtype) if torch.is_tensor(a) else a for a in arguments]
        if (key := f"{operation} {shown} {options}") not in self._layouts:
            self._layouts[key] = operation(*arguments, **options)
        if not torch.is_tensor(result := self._layouts[key]):
            return result
        return torch.empty_strided(result.shape, result.stride(), dtype=result.dtype, device="meta")


class Stopwatch:
    """Adds up each stage's seconds: on the clock, of this process, and of its workers."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self.stages: dict[str, Any] = defaultdict(lambda: np.zeros(3))

    def timed(self, stage: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def run(*arguments: Any, **options: Any) -> Any:
            start = self._outside_stages()
            result = function(*arguments, **options)
            spent = self._outside_stages() - start
            self.stages[stage] += spent
            return result

        return run

    def _outside_stages(self) -> Any:
        now = time.perf_counter(), time.process_time() - self._device.seconds, sum(os.times()[2:4])
        return np.array(now) - sum(self.stages.values())


def measure(photos: Path, folder: Path) -> None:
    generator, watch = np.random.default_rng(0), Stopwatch(device := Device())
    made_up = generator.standard_normal((5000, 1000), np.float32) * 2

    def fetching(logits: Tensor) -> Callable[[], Any]:
        return lambda: made_up[generator.integers(len(made_up), size=len(logits))]

    random_weights(weights := folder / "weights.pth")
    settings = StimuliSettings(least_accuracy=0, clean=1, corrupted=0)
    speed = Speed(BATCH_ON_CUDA, precision="mixed", corrupt_on="device")
    job = Job(
        photos, folder / "run", settings, [Source("weights", weights)], device="meta", speed=speed
    )
    with device, ExitStack() as stack:
        stack.enter_context(patch("stimuli_pipeline.scoring.models.classifier.fetching", fetching))
        # Made-up logits differ each time, which would move most candidates out of their strata.
        holds = ModelAdviser.still_holds
        stack.enter_context(patch.object(ModelAdviser, "still_holds", lambda *a: holds(*a) or True))
        for name, stage in STAGES.items():
            name = f"stimuli_pipeline.{name}"
            stack.enter_context(patch(name, watch.timed(stage, resolve_name(name))))
        watch.timed("The rest", build_stimuli)(job)
    print(f"{'Seconds':<40}{'clock':>8}{'main':>8}{'workers':>8}")
    for stage, times in (watch.stages | {"In all": sum(watch.stages.values())}).items():
        print(f"{stage:<40}", *(f"{taken:7.1f}" for taken in times))
    print(f"{device.operations:,} operations were sent to the device.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("--photos", type=int, default=50_000)
    parser.add_argument("--keep", type=Path)
    options = parser.parse_args()
    with TemporaryDirectory() as name:
        place = (options.keep or Path(name)) / f"photos-{options.photos}"
        measure(write_like_imagenet(options.source, place, options.photos), Path(name))


if __name__ == "__main__":
    main()
