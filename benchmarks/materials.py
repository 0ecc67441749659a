"""Inputs and a stopwatch for the pipeline's benchmarks."""

import csv
import random
import time
from collections.abc import Callable
from pathlib import Path

from PIL import Image, ImageOps

from stimuli_pipeline.datasets import open_dataset
from stimuli_pipeline.datasets.decoding import read_photo

IMAGENET_SHAPE = (500, 375)


def write_crops(source: Path, folder: Path, count: int) -> Path:
    """Distinct JPEGs of 500 × 375, ImageNet's commonest size, cut from the source's photos."""
    photos, draws = open_dataset(source), random.Random(0)
    folder.mkdir(parents=True)
    with (folder / "labels.csv").open("w", newline="") as file:
        labels = csv.writer(file)
        labels.writerow(["file", "label"])
        for number in range(count):
            photo = photos[number % len(photos)]
            image = read_photo(photo.path)
            left, top, right, bottom = (draws.uniform(0, 0.15) * side for side in image.size * 2)
            box = (left, top, image.width - right, image.height - bottom)
            crop = image.resize(IMAGENET_SHAPE, Image.Resampling.BICUBIC, box)
            crop = ImageOps.mirror(crop) if draws.random() < 0.5 else crop
            crop.save(folder / f"{number}.jpg", quality=92)
            labels.writerow([f"{number}.jpg", photo.label])
    return folder


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def compare(name: str, ours: Callable[[], object], peer: Callable[[], object], rounds: int) -> None:
    """Take turns, and print each one's median."""
    times = [(seconds(ours), seconds(peer)) for _ in range(rounds)]
    mine, theirs = (sorted(side)[rounds // 2] for side in zip(*times, strict=True))
    print(f"{name}: ours {mine:.3f} s, peer {theirs:.3f} s, ratio {theirs / mine:.2f}", flush=True)
