"""What a picture holds, drawn from a seed."""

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
# The share of the AI's pixels that are noise: for the built-in counter, and for a vision model.
BUILT_IN_NOISE, VISION_NOISE = 0.98, 0.7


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
    """`target` is the kind to count. There is always one of it or more."""

    shapes: tuple[Shape, ...]
    target: str

    @property
    def count(self) -> int:
        return sum(shape.kind == self.target for shape in self.shapes)


def draw_scene(draws: random.Random, bucket: int, difficulty: str) -> Scene:
    """The bucket is the number of kinds, and the difficulty sets the number of shapes."""
    kinds = draws.sample(sorted(OUTLINES), bucket)
    total = draws.randint(*DIFFICULTIES[difficulty])
    shapes: list[Shape] = []
    for kind in kinds + draws.choices(kinds, k=total - bucket):
        radius = draws.randint(*RADII)
        x, y = _free_place(draws, radius, shapes)
        shapes.append(Shape(kind, x, y, radius, draws.randrange(360), _colour(draws)))
    return Scene(tuple(shapes), kinds[0])


def _free_place(draws: random.Random, radius: int, shapes: list[Shape]) -> tuple[int, int]:
    """Fifty shapes cover about a quarter of the picture, so one is soon found."""
    while True:
        x, y = (draws.randint(radius + GAP, side - radius - GAP) for side in (WIDTH, HEIGHT))
        if all(math.hypot(x - s.x, y - s.y) >= radius + s.radius + GAP for s in shapes):
            return x, y


def _colour(draws: random.Random) -> str:
    darkest, brightest = draws.randint(*DARK_CHANNEL), draws.randint(140, 210)
    channels = colorsys.hsv_to_rgb(draws.random(), 1 - darkest / brightest, brightest)
    return "#" + "".join(f"{round(channel):02x}" for channel in channels)
