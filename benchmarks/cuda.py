"""Run every check of a GPU, and time the paper's whole job on it against each target.

    python -m benchmarks.cuda PHOTOS [--steps STEP ...] [--keep FOLDER]

PHOTOS is any labelled folder. JPEGs like ImageNet's are made from it, in 6 GB of disk, and stay in
--keep for the next time. The model has random weights. It needs Linux, the dev extra, and TorchCP
for the plain script. Each step is sized for under ten minutes, and one that fails does not stop
the others. To rehearse without a GPU, add:

    --device cpu --model test_resnet --photos 200 --peer-photos 60
"""

import argparse
import os
import subprocess
import sys
import traceback
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import numpy as np
import torch

from benchmarks.materials import IMAGENET_SHAPE, seconds, write_like_imagenet
from benchmarks.model_speed import random_weights
from benchmarks.run_speed import timed
from stimuli_pipeline.corruptions import PAPER_CORRUPTIONS, SHIFTS, corrupt
from stimuli_pipeline.datasets.decoding import read_photo
from stimuli_pipeline.scoring.models.classifier import Classifier
from stimuli_pipeline.scoring.models.devices import describe, find_device, stacked_on
from stimuli_pipeline.scoring.models.loading import PAPER_MODEL, load_classifier
from stimuli_pipeline.scoring.rendering import padded

# Random weights know no labels, so the accuracy check is off and all strata's quotas but one are 0.
SETTINGS = """[stimuli]
least_accuracy = 0
corrupted = 0
clean = { easy_small = 1, easy_large = 0, hard_small = 0, hard_large = 0 }
"""
CORES = sorted(os.sched_getaffinity(0))
# Half of the photos calibrate, and the others are scored clean and under five corruptions.
PICTURES_PER_PHOTO = 3.5
# What was measured, its value, and the most that meets the target.
Results = Iterator[tuple[str, float, float]]


@dataclass
class Steps:
    """The steps on one machine, each of which yields its results."""

    source: Path
    folder: Path
    kept: Path
    device: torch.device
    model: str
    photos: int
    peer_photos: int

    def tests(self) -> Results:
        """Among these are a kill and resume, torchrun, and a batch that does not fit in memory."""
        command = [sys.executable, "-m", "pytest", "-q", "tests/stimuli_pipeline/test_runs.py"]
        environment = os.environ | {"PIPELINE_TEST_DEVICE": self.device.type}
        yield "The exit status of the tests", subprocess.call(command, env=environment), 0

    def corruptions(self) -> Results:
        """Photos of many sizes are padded into one batch there, and corrupted one by one here."""
        photos = [np.array(read_photo(self._photos(16) / f"{n}.jpg")) for n in range(16)]
        sizes, seeds = [photo.shape[:2] for photo in photos], range(len(photos))
        batch = stacked_on(self.device, photos, padded(np.max(sizes, axis=0))).permute(0, 3, 1, 2)
        for name in PAPER_CORRUPTIONS:
            worst = 0.0
            for severity in range(1, 6):
                there = SHIFTS[name].apply(batch, severity, seeds, sizes).permute(0, 2, 3, 1)
                gaps = [
                    (made[:height, :width] - corrupt(photos[seed], name, severity, seed)).ravel()
                    for seed, made in enumerate(there.cpu().int().numpy())
                    for height, width in [sizes[seed]]
                ]
                worst = max(worst, (np.abs(np.concatenate(gaps)) > 1).mean())
            yield f"{name}: % of values over one grey level from the CPU's", 100 * worst, 0.1

    def logits(self) -> Results:
        cpu, planes = self._classifier(torch.device("cpu")), self._pixels.permute(0, 3, 1, 2)
        other, crops = self._classifier(self.device), cpu.crop.on_device(planes)
        expected = cpu.logits(crops)
        for precision, most in (("full", 1e-3), ("mixed", 1e-1)):
            error = np.abs(other.logits(crops, precision) - expected).max() / expected.std()
            yield f"Logits in {precision} precision: error in standard deviations", error, most
        labels = expected.argmax(axis=1).tolist()
        for name in ("fgsm", "pgd"):
            target = {"classifier": other, "labels": labels}
            with other.exactly():
                attacked, again = (
                    SHIFTS[name].apply(planes.to(self.device), 5, range(len(labels)), **target)
                    for _ in range(2)
                )
            yield f"{name}: values that differ in a second run", int((attacked != again).sum()), 0
            after = torch.from_numpy(other.logits(other.crop.on_device(attacked)))
            gains = after.log_softmax(1) - torch.from_numpy(expected).log_softmax(1)
            unharmed = (gains[range(len(labels)), labels] >= 0).sum().item()
            yield f"{name}: pictures of a batch whose loss did not rise", unharmed, 0

    def whole_job(self) -> Results:
        alone = self._seconds_per_picture() * PICTURES_PER_PHOTO * self.photos
        yield f"{len(CORES[:16])} cores: seconds", (taken := self._build(self.photos)), 60
        yield f"That, in times the classifier's own {alone:.1f} s", taken / alone, 2.5

    def four_cores(self) -> Results:
        self._photos(self.photos)
        os.sched_setaffinity(0, CORES[:4])
        yield f"{len(CORES[:4])} cores: seconds", self._build(self.photos), 120

    def plain_script(self) -> Results:
        ours = self._build(self.peer_photos)
        peer = timed(
            *("benchmarks.plain_script", self._photos(self.peer_photos), self._new_folder() / "o"),
            *(*self._model_options, "--workers", len(CORES[:16])),
        )
        name = f"{self.peer_photos:,} photos in {ours:.0f} s"
        yield f"{name}: share of the plain script's {peer:.0f} s", ours / peer, 1 / 5

    def _build(self, count: int) -> float:
        (config := self.folder / "study.toml").write_text(SETTINGS)
        files = "--config", config, "--images", self._photos(count), "--out", self._new_folder()
        return timed("labeling_study", "build_stimuli", *files, *self._model_options)

    @torch.inference_mode()
    def _seconds_per_picture(self) -> float:
        """Time the folded classifier in half precision, on a batch that is on its device."""
        classifier = self._classifier(self.device)
        half, size = (torch.bfloat16, 4) if self.device.type == "cpu" else (torch.float16, 384)
        module = classifier.fast_module("mixed")
        batch = torch.randn(size, *classifier.crop.shape).to(self.device, half).permute(0, 3, 1, 2)
        with torch.backends.cudnn.flags(enabled=True, benchmark=True):
            rounds = [
                seconds(lambda: [module(batch) for _ in range(10)][-1].cpu()) for _ in range(3)
            ]
        return min(rounds) / (10 * size)

    def _classifier(self, device: torch.device) -> Classifier:
        return load_classifier(self.model, self._weights, device)

    def _photos(self, count: int) -> Path:
        return write_like_imagenet(self.source, self.kept / f"photos-{count}", count)

    def _new_folder(self) -> Path:
        return Path(mkdtemp(dir=self.folder))

    @property
    def _model_options(self) -> tuple[object, ...]:
        return "--model", self.model, "--weights", self._weights, "--device", self.device

    @cached_property
    def _weights(self) -> Path:
        random_weights(path := self.folder / "weights.pth", self.model)
        return path

    @cached_property
    def _pixels(self) -> torch.Tensor:
        photos = [read_photo(self._photos(16) / f"{number}.jpg") for number in range(4)]
        return torch.from_numpy(np.stack([photo.resize(IMAGENET_SHAPE) for photo in photos]))


STEPS = ("tests", "corruptions", "logits", "whole_job", "four_cores", "plain_script")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--model", default=PAPER_MODEL)
    parser.add_argument("--photos", type=int, default=50_000)
    parser.add_argument("--peer-photos", type=int, default=10_000)
    parser.add_argument("--steps", nargs="+", choices=STEPS, default=STEPS)
    parser.add_argument("--keep", type=Path)
    options, lines = vars(parser.parse_args()), []
    steps, options["device"] = options.pop("steps"), find_device(options["device"])
    with TemporaryDirectory() as name:
        box = Steps(folder=Path(name), kept=options.pop("keep") or Path(name), **options)
        for step in steps:
            os.sched_setaffinity(0, CORES[:16])
            try:
                for what, value, most in getattr(box, step)():
                    verdict = "met" if value <= most else "MISSED"
                    lines.append(f"{verdict:<7}{what}: {value:.3g} (at most {most:g})")
                    print(lines[-1], flush=True)
            except Exception:
                traceback.print_exc()
                lines.append(f"FAILED {step}")
    print(f"\n{box.model} on {describe(box.device)}, {box.photos:,} photos", *lines, sep="\n")
    sys.exit(not all(line.startswith("met") for line in lines))


if __name__ == "__main__":
    main()
