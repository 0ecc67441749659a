"""A made-up lab's files: smooth pictures in class folders, with a model's saved logits."""

import csv
import re
import shlex

import numpy as np
from PIL import Image, ImageCms

from tests.commands import refusal, run

NAMES = ["ant", "bee", "cat", "dog", "eel"]
SRGB_PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
# Still named sRGB, but its red is green and its green is red.
SWAPPED_PROFILE = re.sub(
    b"[rg]XYZ", lambda m: b"gXYZ" if m[0] == b"rXYZ" else b"rXYZ", SRGB_PROFILE
)
DESIGN = """[stimuli]
candidates = 3
clean = { easy_small = 2, easy_large = 0, hard_small = 2, hard_large = 0 }
"""


def smooth_picture(seed, side=32):
    corners = np.random.default_rng(seed).integers(0, 256, (4, 4, 3), dtype=np.uint8)
    return Image.fromarray(corners).resize((side, side), Image.Resampling.BICUBIC)


def write_csv(path, header, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return path


class Lab:
    """`files` are the photos' paths, with their `labels` and `logits`."""

    def __init__(self, folder, count=160, names=NAMES, place="{label}/{number}.png"):
        self.folder, self.photos, self.run = folder, folder / "photos", folder / "run"
        self.labels = [names[number % len(names)] for number in range(count)]
        self.files = [place.format(label=x, number=n) for n, x in enumerate(self.labels)]
        truth = np.eye(len(names))[np.arange(count) % len(names)]
        self.logits = (np.random.default_rng(0).normal(0, 2, truth.shape) + 3 * truth).round(3)
        for number, file in enumerate(self.files):
            (self.photos / file).parent.mkdir(parents=True, exist_ok=True)
            smooth_picture(number).save(self.photos / file)
        self.config = folder / "study.toml"
        self.config.write_text(DESIGN)
        self.scores = self.write_scores(names, self.logits, "logits.csv")

    def write_scores(self, headings, rows, name="scores.csv"):
        rows = [[file, *row] for file, row in zip(self.files, rows, strict=True)]
        return write_csv(self.folder / name, ["file", *headings], rows)

    def _command(self, options):
        usual = ["--images", self.photos, "--out", self.run, "--config", self.config]
        return ["build_stimuli", *usual, *options]

    def build(self, *options):
        """Return what the command says."""
        return run(*self._command(options))

    def refusal(self, *options):
        return refusal(*self._command(options))

    def stimuli(self):
        with (self.run / "stimuli.csv").open() as file:
            columns = ("source", "true_name", "top1_label", "difficulty", "size", "set_size")
            return [[row[name] for name in columns] for row in csv.DictReader(file)]


def offered(message, option):
    """Return an option with its value, as a message spells it out."""
    return shlex.split(re.search(f"{option} .*", message)[0])
