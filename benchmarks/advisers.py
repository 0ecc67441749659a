"""What a second adviser adds to a build, and Grad-CAM maps beside their library alone.

python -m benchmarks.advisers PHOTOS [--model resnet18.a1_in1k]
"""

import argparse
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from PIL import Image

from stimuli_pipeline.build import build_stimuli
from stimuli_pipeline.bundle import BundleWriter
from stimuli_pipeline.datasets import open_dataset
from stimuli_pipeline.datasets.decoding import read_photo
from stimuli_pipeline.datasets.tables.explanations import add_picture
from stimuli_pipeline.job import Job, Source
from stimuli_pipeline.scoring.models.devices import find_device
from stimuli_pipeline.scoring.models.loading import load_classifier
from stimuli_pipeline.scoring.models.maps import BATCH_SIZE, Mapper
from stimuli_pipeline.scoring.scorer import Png
from stimuli_pipeline.settings import MAP_METHODS, StimuliSettings

TEXTS, TOPICS, CANDIDATES, REPEATS = 20_000, 20, 1000, 5


def timed_build(job: dict[str, Any]) -> float:
    start = time.process_time()
    build_stimuli(Job(**job))
    return time.process_time() - start


def cpu_seconds(job: dict[str, Any]) -> float:
    """Time a build in a process of its own, so that no cache is warm."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(timed_build, job).result()


def second_adviser(
    title: str, names: list[str], truths: np.ndarray, folder: Path, **job: object
) -> None:
    files = {}
    for seed, adviser in enumerate(("first", "second")):
        logits = np.random.default_rng(seed).normal(
            0, 2, (len(names), len(job.get("classes", range(1000))))
        )
        logits[np.arange(len(names)), truths] += 7 - seed
        files[adviser] = folder / f"{adviser}.npz"
        np.savez(files[adviser], files=names, logits=logits.astype(np.float32))
    settings = StimuliSettings(sampling="random", count=100)
    jobs = [
        {"out": folder / "run", "settings": settings, "sources": sources[:count], **job}
        for sources in [[Source("logits", file, name) for name, file in files.items()]]
        for count in (1, 2)
    ]
    times = [[*map(cpu_seconds, jobs)] for _ in range(REPEATS)]
    one, two = map(median, zip(*times, strict=True))
    print(
        f"{title}: {one:.2f} s of CPU, and {two:.2f} s with a second adviser: {two / one - 1:+.0%}"
    )


def maps(paths: list[Path], model: str, folder: Path) -> None:
    """Time both on each batch in turn, so that a busy machine slows them alike."""
    mapper = Mapper(load_classifier(model, device=find_device("cpu")), MAP_METHODS["gradcam"])
    writer, ours, alone = BundleWriter(folder), 0.0, 0.0
    for start in range(0, CANDIDATES, BATCH_SIZE):
        files = []
        for place in range(start, min(CANDIDATES, start + BATCH_SIZE)):
            writer.add(
                name := f"{place}.png", Png.of(read_photo(paths[place % len(paths)])).content
            )
            files.append(folder / name)
        labels, inputs = [0] * len(files), mapper.inputs([*map(Image.open, files)])
        before = time.process_time()
        mapper.attribution.attribute(inputs, labels, relu_attributions=True)
        between = time.process_time()
        for png, _ in mapper.maps(files, labels):
            add_picture(png, writer)
        alone, ours = alone + between - before, ours + time.process_time() - between
    print(f"{CANDIDATES:,} maps: {ours:.1f} s of CPU, Captum {alone:.1f} s: {ours / alone:.2f}×")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--model", default="resnet18.a1_in1k")
    options = parser.parse_args()
    photos = open_dataset(options.photos)
    with TemporaryDirectory() as name:
        folder, ids, topics = Path(name), list(map(str, range(TEXTS))), np.arange(TEXTS) % TOPICS
        rows = (f"{n},This is the text with the number {n}.,t{topics[n]}\n" for n in range(TEXTS))
        (texts := folder / "texts.csv").write_text("id,text,label\n" + "".join(rows))
        classes = [f"t{topic}" for topic in range(TOPICS)]
        second_adviser(
            f"{TEXTS:,} texts", ids, topics, folder, images=None, texts=texts, classes=classes
        )
        names, labels = [p.name for p in photos], np.array([p.label for p in photos])
        second_adviser(f"{len(photos):,} photos", names, labels, folder, images=options.photos)
        maps([photo.path for photo in photos], options.model, folder)


if __name__ == "__main__":
    main()
