"""Defocus, glass and zoom blur. Each table has one row per severity."""

from functools import lru_cache

import numpy as np
import torch
from scipy.fft import next_fast_len
from torch import Tensor

from stimuli_pipeline.corruptions.operations import (
    Generators,
    drawn,
    gaussian,
    pad_clamp,
    pad_mirror,
    to_bytes,
    zooms,
)

DEFOCUS = ((3, 0.1), (4, 0.5), (6, 0.5), (8, 0.5), (10, 0.5))
GLASS = ((0.7, 1, 2), (0.9, 2, 1), (1.0, 2, 3), (1.1, 3, 2), (1.5, 4, 2))
ZOOM = ((0.01, 12), (0.01, 16), (0.02, 11), (0.02, 13), (0.03, 11))
# A copy goes on to an earlier-visited pixel with a chance under 1/2, so no chain is 2⁶ long.
_DOUBLINGS = 6


def defocus_blur(images: Tensor, severity: int, generators: Generators) -> Tensor:
    radius, softening = DEFOCUS[severity - 1]
    reach = max(8, radius)
    padded = pad_mirror(images, reach)
    height, width = padded.shape[-2:]
    size = next_fast_len(height, real=True), next_fast_len(width, real=True)
    spectrum = torch.fft.rfft2(padded, size).mul_(_disc(radius, softening, size, images.device))
    return torch.fft.irfft2(spectrum, size)[..., 2 * reach : height, 2 * reach : width]


@lru_cache(maxsize=16)
def _disc(radius: int, softening: float, size: tuple[int, int], device: torch.device) -> Tensor:
    offsets = torch.arange(-max(8, radius), max(8, radius) + 1)
    disc = (offsets[:, None] ** 2 + offsets**2 <= radius**2).float()[None]
    taps = 2 if radius > 8 else 1
    # Where the disc touches the grid's edge this sums to over 1, and the reference leaves it so.
    kernel = gaussian(pad_mirror(disc / disc.sum(), taps), softening, taps)
    return torch.fft.rfft2(kernel.to(device), size)


def glass_blur(images: Tensor, severity: int, generators: Generators) -> Tensor:
    sigma, reach, passes = GLASS[severity - 1]
    radius = int(4 * sigma + 0.5)
    pixels = to_bytes(gaussian(pad_clamp(images, radius), sigma, radius))
    sources = _glass_sources(images, reach, generators)
    for _ in range(passes - 1):
        sources = sources.index_select(0, _glass_sources(images, reach, generators))
    planes = [plane.flatten().index_select(0, sources).view_as(plane) for plane in pixels.unbind(1)]
    return gaussian(pad_clamp(torch.stack(planes, dim=1).float(), radius), sigma, radius)


def _glass_sources(images: Tensor, reach: int, generators: Generators) -> Tensor:
    """Return for each pixel of the flattened batch the one whose old value it holds after a pass.

    The reference walks backwards and copies a random neighbour in place, so a neighbour that was
    visited earlier hands on what it received. Pointer doubling follows all such chains at once.
    """
    pictures, _, height, width = images.shape
    own = torch.arange(pictures * height * width, dtype=torch.int32, device=images.device)
    source = own.clone()
    visited = source.view(pictures, height, width)[
        :, reach + 1 : max(0, height - reach + 1), reach + 1 : max(0, width - reach + 1)
    ]
    shape = 2, *visited.shape[1:]
    moves = drawn(images, generators, lambda g: g.integers(-reach, reach, shape, dtype=np.int8))
    down, right = moves.int().unbind(1)
    visited.add_(down, alpha=width).add_(right)
    chain_end = torch.maximum(source, own)
    for _ in range(_DOUBLINGS):
        chain_end = chain_end.index_select(0, chain_end)
    return source.index_select(0, chain_end)


def zoom_blur(images: Tensor, severity: int, generators: Generators) -> Tensor:
    step, count = ZOOM[severity - 1]
    # The reference's factors come from a float range, whose rounding changes some crop sizes.
    step = (1 + step) - 1
    total = 2 * images
    for zoomed in zooms(images, (1 + layer * step for layer in range(1, count))):
        total += zoomed[..., : images.shape[2], : images.shape[3]]
    return total.div_(count + 1)
