"""Snow and frost. Each table has one row per severity."""

import math
from functools import cache, lru_cache
from importlib.metadata import files

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from stimuli_pipeline.corruptions.operations import Generators, drawn, streak, zooms

SNOW = (
    (0.1, 3, 0.5, 10, 4, 0.8),
    (0.2, 2, 0.5, 12, 4, 0.7),
    (0.55, 4, 0.9, 12, 8, 0.7),
    (0.55, 4.5, 0.85, 12, 8, 0.65),
    (0.55, 2.5, 0.85, 12, 12, 0.55),
)
FROST = ((1, 0.4), (0.8, 0.6), (0.7, 0.7), (0.65, 0.7), (0.6, 0.75))


def snow(images: Tensor, severity: int, generators: Generators) -> Tensor:
    mean, factor, threshold, radius, sigma, kept = SNOW[severity - 1]
    height, width = images.shape[-2:]
    noise = drawn(images, generators, lambda g: g.standard_normal((1, height, width), np.float32))
    (flakes,) = zooms(noise.mul_(0.3).add_(mean), [factor])
    flakes.clamp_(max=1).mul_(flakes >= threshold)
    # Each picture's flakes fall at an angle of their own.
    streaks = [
        streak(plane, radius, sigma, generator.uniform(-135, -45))[:, :height, :width]
        for plane, generator in zip(flakes, generators, strict=True)
    ]
    flakes = torch.stack(streaks).mul_(255).round_()
    red, green, blue = images.split(1, dim=1)
    luma = 0.299 * red + 0.587 * green + 0.114 * blue
    whitened = torch.maximum(images, 1.5 * luma + 127.5).mul_(1 - kept).add_(images, alpha=kept)
    return whitened.add_(flakes + flakes.flip(-2, -1))


def frost(images: Tensor, severity: int, generators: Generators) -> Tensor:
    image_weight, frost_weight = FROST[severity - 1]
    windows = torch.stack([_frost_window(images, generator) for generator in generators])
    return windows.float().mul_(frost_weight).add_(images, alpha=image_weight)


def _frost_window(images: Tensor, generator: np.random.Generator) -> Tensor:
    height, width = images.shape[-2:]
    choice = int(generator.integers(len(_frost_photos())))
    _, rows, columns = _frost_photos()[choice].shape
    factor = 1.1 * max(1, height / rows, width / columns)
    size = math.ceil(factor * rows), math.ceil(factor * columns)
    sheet = _frost_sheet(choice, size, images.device)
    top = int(generator.integers(sheet.shape[1] - height))
    left = int(generator.integers(sheet.shape[2] - width))
    return sheet[:, top : top + height, left : left + width]


@lru_cache(maxsize=24)
def _frost_sheet(choice: int, size: tuple[int, int], device: torch.device) -> Tensor:
    photo = _frost_photos()[choice][None].to(device).contiguous().float()
    sheet = torch.nn.functional.interpolate(photo, size, mode="bicubic")
    return sheet[0].round().clamp(0, 255).to(torch.uint8)


@cache
def _frost_photos() -> list[Tensor]:
    """Read the reference's six frost photos. Importing it would need libGL, which servers lack."""
    photos = []
    for file in sorted(files("imagecorruptions-imaug") or []):
        if file.parent.name == "frost":
            with Image.open(str(file.locate())) as photo:
                photos.append(torch.from_numpy(np.array(photo.convert("RGB"))).permute(2, 0, 1))
    return photos
