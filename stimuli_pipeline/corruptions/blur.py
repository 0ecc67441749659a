"""Defocus, glass and zoom blur. Each table has one row per severity."""

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.fft import next_fast_len
from torch import Tensor

from stimuli_pipeline.corruptions.operations import gaussian, pad_clamp, pad_mirror, to_bytes, zoom

DEFOCUS = ((3, 0.1), (4, 0.5), (6, 0.5), (8, 0.5), (10, 0.5))
GLASS = ((0.7, 1, 2), (0.9, 2, 1), (1.0, 2, 3), (1.1, 3, 2), (1.5, 4, 2))
ZOOM = ((0.01, 12), (0.01, 16), (0.02, 11), (0.02, 13), (0.03, 11))


def defocus_blur(image: Tensor, severity: int, generator: np.random.Generator) -> Tensor:
    radius, softening = DEFOCUS[severity - 1]
    reach = max(8, radius)
    offsets = torch.arange(-reach, reach + 1)
    disc = (offsets[:, None] ** 2 + offsets**2 <= radius**2).double()
    taps = 2 if radius > 8 else 1
    # Where the disc touches the grid's edge this sums to over 1, and the reference leaves it so.
    kernel = gaussian(pad_mirror(disc / disc.sum(), taps), softening, taps)

    padded = pad_mirror(image, reach).double()
    size = [next_fast_len(side, real=True) for side in padded.shape[-2:]]
    blurred = torch.fft.irfft2(torch.fft.rfft2(padded, size) * torch.fft.rfft2(kernel, size), size)
    return blurred[:, 2 * reach : padded.shape[1], 2 * reach : padded.shape[2]].float()


def glass_blur(image: Tensor, severity: int, generator: np.random.Generator) -> Tensor:
    sigma, reach, passes = GLASS[severity - 1]
    radius = int(4 * sigma + 0.5)
    pixels = to_bytes(gaussian(pad_clamp(image, radius), sigma, radius)).flatten(1)
    for _ in range(passes):
        sources = _glass_sources(image.shape[1], image.shape[2], reach, generator)
        pixels = pixels.index_select(1, torch.from_numpy(sources))
    return gaussian(pad_clamp(pixels.reshape(image.shape) / 255, radius), sigma, radius)


def _glass_sources(
    height: int, width: int, reach: int, generator: np.random.Generator
) -> NDArray[np.int64]:
    """For each pixel, flattened, the pixel whose old value it holds after one pass.

    The reference walks backwards and copies a random neighbour in place, so a neighbour that was
    visited earlier hands on what it received. Pointer doubling follows all such chains at once.
    """
    own = np.arange(height * width)
    visited = own.reshape(height, width)[
        reach + 1 : max(0, height - reach + 1), reach + 1 : max(0, width - reach + 1)
    ].ravel()
    down, right = generator.integers(-reach, reach, size=(2, len(visited)))
    source = own.copy()
    source[visited] += down * width + right
    chain_end = np.maximum(source, own)
    while not np.array_equal(further := chain_end[chain_end], chain_end):
        chain_end = further
    return source[chain_end]


def zoom_blur(image: Tensor, severity: int, generator: np.random.Generator) -> Tensor:
    step, count = ZOOM[severity - 1]
    # The reference's factors come from a float range, whose rounding changes some crop sizes.
    step = (1 + step) - 1
    total = torch.zeros_like(image)
    for layer in range(count):
        total += zoom(image, 1 + layer * step)[:, : image.shape[1], : image.shape[2]]
    return (image + total) / (count + 1)
