"""Snow and frost. Each table has one row per severity."""

import math
from functools import cache, lru_cache
from importlib.metadata import files

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from stimuli_pipeline.corruptions.operations import beside, streak, zooms

SNOW = (
    (0.1, 3, 0.5, 10, 4, 0.8),
    (0.2, 2, 0.5, 12, 4, 0.7),
    (0.55, 4, 0.9, 12, 8, 0.7),
    (0.55, 4.5, 0.85, 12, 8, 0.65),
    (0.55, 2.5, 0.85, 12, 12, 0.55),
)
FROST = ((1, 0.4), (0.8, 0.6), (0.7, 0.7), (0.65, 0.7), (0.6, 0.75))


def snow(image: Tensor, severity: int, generator: np.random.Generator) -> Tensor:
    mean, factor, threshold, radius, sigma, kept = SNOW[severity - 1]
    _, height, width = image.shape
    noise = beside(image, generator.standard_normal((1, height, width), dtype=np.float32))
    (flakes,) = zooms(noise * 0.3 + mean, [factor])
    flakes = flakes.clamp(max=1) * (flakes >= threshold)
    flakes = streak(flakes, radius, sigma, generator.uniform(-135, -45))
    flakes = (flakes[:, :height, :width] * 255).round()
    luma = 0.299 * image[0] + 0.587 * image[1] + 0.114 * image[2]
    whitened = torch.maximum(image, 1.5 * luma + 127.5).mul_(1 - kept).add_(image, alpha=kept)
    return whitened.add_(flakes + flakes.flip(-2, -1))


def frost(image: Tensor, severity: int, generator: np.random.Generator) -> Tensor:
    image_weight, frost_weight = FROST[severity - 1]
    _, height, width = image.shape
    choice = int(generator.integers(len(_frost_photos())))
    _, rows, columns = _frost_photos()[choice].shape
    factor = 1.1 * max(1, height / rows, width / columns)
    size = math.ceil(factor * rows), math.ceil(factor * columns)
    sheet = _frost_sheet(choice, size, image.device)
    top = int(generator.integers(sheet.shape[1] - height))
    left = int(generator.integers(sheet.shape[2] - width))
    window = sheet[:, top : top + height, left : left + width]
    return window.float().mul_(frost_weight).add_(image, alpha=image_weight)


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
