"""The default AI: a Bayesian count of the shapes, from the pixels that the noise left intact.

The intact pixels of one colour are a sample of one shape. A kind is likely if a small shape of
that kind can hold them all. The shapes' chances of being the target then add up to a distribution
of counts, with room for shapes that the noise hid completely.

With one kind of shape, counting colours is nearly exact, and no person is. So the counter can be
held to a share of the picture, from which it estimates the rest. Its error then grows with the
count, as a person's does, however many kinds there are.
"""

import io
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from multi_round.agents import Advice, Proposal, Round, View
from multi_round.calibration.rules import Transcript
from multi_round.shapes.scenes import COUNTS, DARK_CHANNEL, GAP, OUTLINES, RADII, WIDTH

Array = NDArray[np.floating]
KINDS = list(OUTLINES)
MAX_POINTS, TURNS, SLACK = 40, 8, 0.5
_RADII = np.arange(RADII[0], RADII[1] + 1)
_GRID = np.array([complex(x, y) for x in range(-2, 3) for y in range(-2, 3)])
# People misjudge a count by about the Weber fraction of it, and in a lapse by any amount.
WEBER, LAPSES = 0.2, 0.1


@dataclass
class PixelCounter:
    share_seen: float = 1
    name = "the built-in pixel counter"

    def advise(self, view: View, rounds: Sequence[Round], proposal: Proposal | None) -> Advice:
        """Return each count's probability. With a proposal, also weigh the human's guesses."""
        assert view.picture
        weights = count_distribution(view.picture, view.facts[0], self.share_seen)
        if proposal:
            weights = with_guesses(weights, [*(r.proposal.labels for r in rounds), proposal.labels])
        return Advice(dict(zip(COUNTS, (weights / weights.sum()).tolist(), strict=True)))


def with_guesses(weights: Array, guesses: Transcript) -> Array:
    """Weigh the counts by the human's guesses, which are so alike that they count as one."""
    for guess in guesses:
        weights = weights * _plausibility(sum(guess) / len(guess)) ** (1 / len(guesses))
    return weights


def count_distribution(png: bytes, target: str, share_seen: float = 1) -> Array:
    """Return the probability of each of `COUNTS` for the number of target shapes in a picture."""
    samples, intact = _samples(np.asarray(Image.open(io.BytesIO(png)).convert("RGB")))
    if share_seen < 1:
        margin = GAP + _RADII.mean()
        edge = margin + share_seen * (WIDTH - 2 * margin)
        samples = [points for points in samples if points.real.mean() < edge]
    fits = np.array([_likelihoods(points, intact) for points in samples]).reshape(-1, len(KINDS))
    unseen = np.array([np.exp(-intact * _area(kind) * _RADII**2).mean() for kind in KINDS])
    wanted, logs, distributions = KINDS.index(target), [], []
    others = [kind for kind in range(len(KINDS)) if kind != wanted]
    # Which other kinds the picture has is unknown. Each number of them is equally likely.
    for present in ([wanted, *more] for size in range(3) for more in combinations(others, size)):
        missed = min(0.9, unseen[present].mean())
        evidence = np.log(fits[:, present].mean(axis=1) / (1 - missed)).sum()
        logs.append(evidence - math.log(math.comb(2, len(present) - 1)))
        overlooked = min(0.9, unseen[wanted]) + (1 / share_seen - 1)
        counts = _poisson((len(fits) + 1) * overlooked / len(present) / (1 - missed))
        for chance in fits[:, wanted] / fits[:, present].sum(axis=1):
            counts = np.convolve(counts, [1 - chance, chance])
        distributions.append(counts[COUNTS.start : COUNTS.stop])
    weights = np.exp(np.array(logs) - max(logs)) @ np.array(distributions) + 1e-9
    return weights / weights.sum()


def _samples(pixels: NDArray[np.uint8]) -> tuple[list[NDArray[np.complexfloating]], float]:
    """Return the positions of each colour's pixels, and the share of pixels that are intact."""
    red, green, blue = pixels.astype(np.int32).transpose(2, 0, 1)
    colours = red << 16 | green << 8 | blue
    # Half of the noise is black, and nothing else is.
    intact = max(1e-4, 1 - 2 * float((colours == 0).mean()))
    darkest = np.minimum(np.minimum(red, green), blue)
    ys, xs = np.nonzero((darkest <= DARK_CHANNEL[1]) & (colours > 0))
    found, places = colours[ys, xs], xs + 1j * ys
    return [places[found == colour] for colour in np.unique(found)], intact


def _likelihoods(points: NDArray[np.complexfloating], intact: float) -> list[float]:
    """Return each kind's likelihood, averaged over a grid of centres, turns and radii."""
    if len(points) > MAX_POINTS:
        intact *= MAX_POINTS / len(points)
        points = np.random.default_rng(0).choice(points, MAX_POINTS, replace=False)
    spacing = min(6, 7 / math.sqrt(len(points)))
    offsets = points - (points.mean() + spacing * _GRID)[:, None]
    distances, degrees = abs(offsets) - SLACK, np.angle(offsets, deg=True).round().astype(int) % 360
    likelihoods = []
    for kind in KINDS:
        least_radius = (distances / _edge_distance(kind)[:, degrees]).max(axis=-1)
        holds = (least_radius[..., None] <= _RADII).mean(axis=(0, 1))
        likelihoods.append(holds @ np.exp(-intact * _area(kind) * _RADII**2) / len(_RADII))
    return [value + 1e-3 * max(likelihoods) + 1e-200 for value in likelihoods]


@cache
def _area(kind: str) -> float:
    """Return the area of a shape of radius 1."""
    outline = np.array(OUTLINES[kind])
    return float(outline @ np.roll(outline, 1) * math.sin(math.tau / len(outline)) / 2)


@cache
def _edge_distance(kind: str) -> Array:
    """Return the distance from the centre to the edge at radius 1, as (turns, degrees)."""
    outline = np.array(OUTLINES[kind])
    wedge = math.tau / len(outline)
    period = wedge * len(set(outline))
    angles = (np.radians(np.arange(360)) + period * np.arange(TURNS)[:, None] / TURNS) % math.tau
    corner, past = np.divmod(angles, wedge)
    a, b = (outline[(corner.astype(int) + step) % len(outline)] for step in (0, 1))
    return a * b * math.sin(wedge) / (a * np.sin(past) + b * np.sin(wedge - past))


def _poisson(mean: float) -> Array:
    return np.cumprod([math.exp(-mean), *(mean / np.arange(1, COUNTS.stop))])


def _plausibility(guess: float) -> Array:
    counts = np.array(COUNTS)
    spread = 1 + WEBER * counts
    near = np.exp(-(((guess - counts) / spread) ** 2) / 2) / (spread * math.sqrt(math.tau))
    return (1 - LAPSES) * near + LAPSES / len(counts)
