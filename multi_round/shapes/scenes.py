"""Random scenes of shapes, for the pictures of the counting task."""

import colorsys
import math
import random
from dataclasses import dataclass
from typing import NamedTuple

WIDTH, HEIGHT = 600, 450
RADII, GAP = (12, 24), 4
COUNTS = range(1, 51)
BUCKETS = (1, 2, 3)
DIFFICULTIES = {"easy": (3, 15), "medium": (16, 30), "hard": (31, 50)}
# Each kind's corners, evenly spaced around its centre, as shares of its radius.
OUTLINES = {"triangle": (1.0,) * 3, "square": (1.0,) * 4, "star": (1.0, 0.45) * 5}
# Every colour has a channel this dark, so that it stands out on white.
DARK_CHANNEL = (10, 40)
# The share of a vision model's pixels that are noise.
VISION_NOISE = 0.7


class Sight(NamedTuple):
    """The built-in counter's share of noisy pixels, and the share of the picture that it sees."""

    noise: float
    share_seen: float


SIGHTS = {"part": Sight(0.85, 0.8), "whole": Sight(0.98, 1)}


class Shape(NamedTuple):
    kind: str
    x: int
    y: int
    radius: int
    degrees: int
    colour: str

    def corners(self) -> list[tuple[float, float]]:
        outline = OUTLINES[self.kind]
        angles = (math.radians(self.degrees) + math.tau * n / len(outline) for n in range(99))
        return [
            (self.x + share * self.radius * math.cos(a), self.y + share * self.radius * math.sin(a))
            for share, a in zip(outline, angles, strict=False)
        ]


@dataclass(frozen=True)
class Scene:
    """The shapes in a picture. `target` is the kind to count, and at least one shape is of it."""

    shapes: tuple[Shape, ...]
    target: str

    @property
    def count(self) -> int:
        return sum(shape.kind == self.target for shape in self.shapes)


def random_scene(rng: random.Random, bucket: int, difficulty: str) -> Scene:
    """Make a scene with `bucket` kinds of shape. The difficulty sets the number of shapes."""
    kinds = rng.sample(sorted(OUTLINES), bucket)
    total = rng.randint(*DIFFICULTIES[difficulty])
    shapes: list[Shape] = []
    for kind in kinds + rng.choices(kinds, k=total - bucket):
        radius = rng.randint(*RADII)
        x, y = _free_place(rng, radius, shapes)
        shapes.append(Shape(kind, x, y, radius, rng.randrange(360), _colour(rng)))
    return Scene(tuple(shapes), kinds[0])


def _free_place(rng: random.Random, radius: int, shapes: list[Shape]) -> tuple[int, int]:
    """Find a place that touches no shape. Fifty shapes cover only a quarter of the picture."""
    while True:
        x, y = (rng.randint(radius + GAP, side - radius - GAP) for side in (WIDTH, HEIGHT))
        if all(math.hypot(x - s.x, y - s.y) >= radius + s.radius + GAP for s in shapes):
            return x, y


def _colour(rng: random.Random) -> str:
    darkest, brightest = rng.randint(*DARK_CHANNEL), rng.randint(140, 210)
    channels = colorsys.hsv_to_rgb(rng.random(), 1 - darkest / brightest, brightest)
    return "#" + "".join(f"{round(channel):02x}" for channel in channels)
