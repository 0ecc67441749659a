"""Operations that the corruptions share, on tensors whose last two axes are rows and columns."""

import math
from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from stimuli_pipeline.errors import PipelineError

Corruption = Callable[[Tensor, int, np.random.Generator], Tensor]


def apply(
    corruption: Corruption, pixels: NDArray[np.uint8], severity: int, seed: int
) -> NDArray[np.uint8]:
    if pixels.dtype != np.uint8 or pixels.ndim != 3 or pixels.shape[2] != 3:
        raise PipelineError(
            f"pixels must be uint8 (height, width, 3), not {pixels.dtype} {pixels.shape}."
        )
    image = torch.from_numpy(pixels.transpose(2, 0, 1).astype(np.float32, order="C")) / 255
    result = corruption(image, severity, np.random.default_rng(seed))
    return to_bytes(result).permute(1, 2, 0).contiguous().numpy()


def to_bytes(image: Tensor) -> Tensor:
    """Truncate, as the reference does, and do not round."""
    return (image.clamp(0, 1) * 255).to(torch.uint8)


def pad_mirror(image: Tensor, margin: int) -> Tensor:
    """Continue a b c d as c b | a b c d | c b, however short it is."""
    for axis in (-2, -1):
        places = np.pad(np.arange(image.shape[axis]), margin, mode="reflect")
        image = image.index_select(axis, torch.from_numpy(places))
    return image


def pad_clamp(image: Tensor, margin: int) -> Tensor:
    return torch.nn.functional.pad(image, (margin,) * 4, mode="replicate")


def gaussian(padded: Tensor, sigma: float, radius: int) -> Tensor:
    """Blur along both axes. The result is smaller by `radius` on every side."""
    weights = np.exp(-(np.arange(-radius, radius + 1) ** 2) / (2 * sigma**2))
    weights /= weights.sum()
    for axis in (-2, -1):
        length = padded.shape[axis] - 2 * radius
        total = torch.zeros_like(padded.narrow(axis, 0, length))
        for tap, weight in enumerate(weights):
            # A fused multiply-add would round differently with the number of threads.
            total += padded.narrow(axis, tap, length) * float(weight)
        padded = total
    return padded


def zoom(image: Tensor, factor: float) -> Tensor:
    """Enlarge the centre by linear interpolation. No side comes out shorter than it was."""
    for _ in range(2):
        length = image.shape[-2]
        kept = math.ceil(length / factor)
        stretched = round(kept * factor)
        places = np.arange(stretched) * ((kept - 1) / max(stretched - 1, 1))
        below = np.minimum(places.astype(np.int64), kept - 1)
        share = places - below
        # The reference reads a place that rounding has put past the last sample as black.
        weights = np.stack([1 - share, share]) * (places <= kept - 1)
        rows = np.stack([below, np.minimum(below + 1, kept - 1)]) + (length - kept) // 2
        first, second = (
            image.index_select(-2, torch.from_numpy(row)) * torch.tensor(weight[:, None]).float()
            for row, weight in zip(rows, weights, strict=True)
        )
        image = (first + second).transpose(-2, -1).contiguous()
    return image


def streak(image: Tensor, radius: int, sigma: float, degrees: float) -> Tensor:
    """Smear in one direction, by whole pixels."""
    height, width = image.shape[-2:]
    reach = 2 * radius
    weights = np.exp(-(np.arange(reach + 1) ** 2) / (2 * sigma**2))
    padded, total = pad_clamp(image, reach), torch.zeros_like(image)
    for tap, weight in enumerate(weights / weights.sum()):
        down = math.ceil(tap * math.sin(math.radians(degrees)) - 0.5)
        right = math.ceil(tap * math.cos(math.radians(degrees)) - 0.5)
        if abs(down) >= height or abs(right) >= width:
            break
        window = padded.narrow(-2, reach + down, height).narrow(-1, reach + right, width)
        total += window * float(weight)
    return total
