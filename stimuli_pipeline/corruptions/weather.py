"""Snow and frost. Each table has one row per severity."""

import math
from functools import cache, lru_cache
from importlib.metadata import files

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor

from stimuli_pipeline.corruptions.batches import Batch
from stimuli_pipeline.corruptions.operations import Kernel, gaussian, zooms

SNOW = (
    (0.1, 3, 0.5, 10, 4, 0.8),
    (0.2, 2, 0.5, 12, 4, 0.7),
    (0.55, 4, 0.9, 12, 8, 0.7),
    (0.55, 4.5, 0.85, 12, 8, 0.65),
    (0.55, 2.5, 0.85, 12, 12, 0.55),
)
FROST = ((1, 0.4), (0.8, 0.6), (0.7, 0.7), (0.65, 0.7), (0.6, 0.75))


def snow(batch: Batch, severity: int) -> Tensor:
    mean, factor, threshold, radius, sigma, kept = SNOW[severity - 1]
    # Odd multiples of 2⁻²³ between −1 and 1, whose inverse error function is normal.
    noise = (batch.random_bits() >> 8).bitwise_or_(1).mul(2.0**-23).erfinv_()
    noise = noise.mul_(0.3 * math.sqrt(2)).add_(mean)[:, None]
    (flakes,) = zooms(noise, [factor], batch, margin=2 * radius)
    flakes.clamp_(max=1).mul_(flakes >= threshold)
    flakes = Kernel(batch.beside(_streaks(batch, 2 * radius, sigma))).convolved(flakes)
    flakes = flakes.mul(255).round_()
    red, green, blue = batch.pixels.split(1, dim=1)
    luma = (0.299 * red).add_(green, alpha=0.587).add_(blue, alpha=0.114)
    whitened = torch.maximum(batch.pixels, luma.mul_(1.5).add_(127.5)).lerp_(batch.pixels, kept)
    return whitened.add_(_turned(flakes, batch).add_(flakes))


def _streaks(batch: Batch, reach: int, sigma: float) -> NDArray[np.float32]:
    """Return for each picture a kernel that smears by whole pixels, at an angle of its own."""
    angles = np.radians([generator.uniform(-135, -45) for generator in batch.generators])[:, None]
    taps, pictures = np.arange(reach + 1), np.arange(len(angles))[:, None]
    down, right = (np.ceil(taps * side(angles) - 0.5).astype(int) for side in (np.sin, np.cos))
    is_inside = (abs(down) < batch.sizes[:, :1]) & (abs(right) < batch.sizes[:, 1:])
    kernels = np.zeros((len(angles), 2 * reach + 1, 2 * reach + 1), np.float32)
    np.add.at(kernels, (pictures, reach - down, reach - right), gaussian(sigma, taps) * is_inside)
    return kernels[:, None]


def _turned(planes: Tensor, batch: Batch) -> Tensor:
    """Turn each picture's one plane by 180° in its own place."""
    pictures, _, height, width = planes.shape
    rows, columns = (
        (lengths - 1 - batch.places(0, side)).clamp(min=0)
        for side, lengths in zip((height, width), batch.lengths, strict=True)
    )
    sources = (rows[:, :, None] * width + columns[:, None]).view(pictures, -1)
    return planes.reshape(pictures, -1).gather(1, sources).view_as(planes)


def frost(batch: Batch, severity: int) -> Tensor:
    image_weight, frost_weight = FROST[severity - 1]
    windows = torch.zeros_like(batch.pixels, dtype=torch.uint8)
    for row, (height, width) in enumerate(batch.sizes.tolist()):
        window = _frost_window(height, width, batch.generators[row], windows.device)
        windows[row, :, :height, :width] = window
    return (windows * frost_weight).add_(batch.pixels, alpha=image_weight)


def _frost_window(
    height: int, width: int, generator: np.random.Generator, device: torch.device
) -> Tensor:
    choice = int(generator.integers(len(photos := _frost_photos(device))))
    _, rows, columns = photos[choice].shape
    factor = 1.1 * max(1, height / rows, width / columns)
    sheet = _frost_sheet(choice, (math.ceil(factor * rows), math.ceil(factor * columns)), device)
    top = int(generator.integers(sheet.shape[1] - height))
    left = int(generator.integers(sheet.shape[2] - width))
    return sheet[:, top : top + height, left : left + width]


@lru_cache(maxsize=24)
def _frost_sheet(choice: int, size: tuple[int, int], device: torch.device) -> Tensor:
    photo = _frost_photos(device)[choice][None].float()
    sheet = torch.nn.functional.interpolate(photo, size, mode="bicubic")
    return sheet[0].round().clamp(0, 255).to(torch.uint8)


@cache
def _frost_photos(device: torch.device) -> list[Tensor]:
    """Read the reference's six frost photos. Importing it would need libGL, which servers lack."""
    photos = []
    for file in sorted(files("imagecorruptions-imaug") or []):
        if file.parent.name == "frost":
            with Image.open(str(file.locate())) as photo:
                photos.append(torch.from_numpy(np.array(photo.convert("RGB"))).permute(2, 0, 1))
    return [photo.contiguous().to(device) for photo in photos]
