"""Inputs and a stopwatch for the pipeline's benchmarks."""

import csv
import os
import random
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from stimuli_pipeline.datasets import open_dataset
from stimuli_pipeline.datasets.decoding import read_photo

IMAGENET_SHAPE = (500, 375)
COMMON_SHAPES = (IMAGENET_SHAPE, (500, 333), (375, 500))


def write_crops(source: Path, folder: Path, count: int) -> Path:
    """Distinct JPEGs of 500 × 375, ImageNet's commonest size, cut from the source's photos."""
    photos, draws = open_dataset(source), random.Random(0)
    folder.mkdir(parents=True)
    with (folder / "labels.csv").open("w", newline="") as file:
        labels = csv.writer(file)
        labels.writerow(["file", "label"])
        for number in range(count):
            photo = photos[number % len(photos)]
            crop = _random_crop(read_photo(photo.path), IMAGENET_SHAPE, draws, margin=0.15)
            crop = ImageOps.mirror(crop) if draws.random() < 0.5 else crop
            crop.save(folder / f"{number}.jpg", quality=92)
            labels.writerow([f"{number}.jpg", photo.label])
    return folder


def write_like_imagenet(source: Path, folder: Path, count: int) -> Path:
    """Distinct JPEGs in 1,000 classes, of about ImageNet's sizes and bytes. It reuses a folder."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = [photo.path for photo in open_dataset(source)]
    with ProcessPoolExecutor() as pool:
        list(pool.map(partial(_write_one, paths, folder), range(count), chunksize=250))
    rows = "".join(f"{number}.jpg,{number % 1000}\n" for number in range(count))
    (folder / "labels.csv").write_text(f"file,label\n{rows}")
    return folder


def _write_one(sources: list[Path], folder: Path, number: int) -> None:
    if (path := folder / f"{number}.jpg").exists():
        return
    image, draws = read_photo(sources[number % len(sources)]), random.Random(number)
    side = draws.randint(200, 500)
    others = [(500, side), (side, 500), (side + 140, draws.randint(200, 500))]
    size = draws.choices([*COMMON_SHAPES, *others], weights=[28, 14, 8, 25, 12, 13])[0]
    # Turned and recoloured, the crops of one photo are not taken for each other's copies.
    image = image.transpose(draws.choice(list(Image.Transpose)))
    image = Image.merge("RGB", draws.sample(image.split(), 3))
    crop = _random_crop(image, size, draws, margin=0.2)
    crop.save(path, quality=97, subsampling=0)


def _random_crop(
    image: Image.Image, size: tuple[int, int], draws: random.Random, margin: float
) -> Image.Image:
    left, top, right, bottom = (draws.uniform(0, margin) * side for side in image.size * 2)
    box = (left, top, image.width - right, image.height - bottom)
    return image.resize(size, Image.Resampling.BICUBIC, box)


def cpu_seconds() -> float:
    """Return the CPU time of this process and of its finished workers."""
    return sum(os.times()[:4])


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def compare(name: str, ours: Callable[[], object], peer: Callable[[], object], rounds: int) -> None:
    """Take turns, and print each one's median: on the clock, and in CPU time."""

    def both(work: Callable[[], object]) -> tuple[float, float]:
        start = cpu_seconds()
        return seconds(work), cpu_seconds() - start

    mine, theirs = np.median([(both(ours), both(peer)) for _ in range(rounds)], axis=0)
    ratio, cpu_ratio = theirs / mine
    print(
        f"{name}: ours {mine[0]:.3f} s, peer {theirs[0]:.3f} s, ratio {ratio:.2f} "
        f"({cpu_ratio:.2f} in CPU time)",
        flush=True,
    )
