"""A made-up dataset of ten classes, with a classifier that takes no time: a photo's colour."""

import csv

import numpy as np
from PIL import Image

NAMES = [*("red", "green", "blue", "yellow", "pink"), *("teal", "black", "white", "grey", "=brown")]
CENTRES = np.array(
    [
        *([200, 50, 50], [50, 200, 50], [50, 50, 200], [200, 200, 50], [200, 50, 200]),
        *([50, 200, 200], [50, 50, 50], [200, 200, 200], [125, 125, 125], [150, 90, 30]),
    ]
)
MODEL = f"""
import os, pathlib, signal, torch
PREPROCESSING = {{"input_size": (3, 16, 16), "mean": (0, 0, 0), "std": (1, 1, 1), "crop_pct": 1}}

class Colour(torch.nn.Module):
    def forward(self, pictures):
        if len(pictures) > int(os.environ.get("FITS", 10**9)):
            pictures.new_empty(2**50)
        log = pathlib.Path(__file__).with_name("scored.log")
        if pictures.any():
            with log.open("a") as file:
                file.write(f"{{os.environ.get('RANK', 0)}}" * len(pictures))
        if log.exists() and log.stat().st_size > int(os.environ.get("DIE_AFTER", 10**9)):
            os.killpg(0, signal.SIGKILL)
        centres = pictures.new_tensor({CENTRES.tolist()})
        colours = pictures.mean((2, 3)) @ torch.eye(3).to(pictures) * 255
        return -(colours[:, None] - centres).square().sum(2) / 4000

model = Colour
"""


def write_photos(folder, count, seed, spread=45, group=lambda number: ""):
    """With labels.csv inside, and beside it FOLDER.csv with the logits."""
    folder.mkdir(parents=True)
    generator = np.random.default_rng(seed)
    labels, logits = [["file", "label", "group"]], [["file", *NAMES]]
    for number in range(count):
        colour = CENTRES[number % 10] + generator.normal(0, spread, 3)
        texture = generator.normal(0, 25, (8, 8, 1)).repeat(5, 0).repeat(6, 1)
        pixels = (colour + texture).clip(0, 255).astype(np.uint8)
        Image.fromarray(pixels).save(folder / f"{number}.png")
        labels.append([f"{number}.png", NAMES[number % 10], group(number)])
        distances = ((pixels.mean((0, 1)) - CENTRES) ** 2).sum(1)
        logits.append([f"{number}.png", *(-distances / 4000).round(4)])
    for path, rows in ((folder / "labels.csv", labels), (folder.with_suffix(".csv"), logits)):
        with path.open("w", newline="") as file:
            csv.writer(file).writerows(rows)
    return folder


def write_model(folder):
    (folder / "model.py").write_text(MODEL)
    (folder / "classes.txt").write_text("\n".join(NAMES))


def scored(folder):
    """One character for each picture that the model has scored since the last call: the rank."""
    log = folder / "scored.log"
    ranks = log.read_text() if log.exists() else ""
    log.unlink(missing_ok=True)
    return ranks
