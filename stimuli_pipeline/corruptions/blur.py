"""Defocus, glass and zoom blur. Each table has one row per severity."""

from functools import cache

import numpy as np
import torch
from scipy.ndimage import convolve
from torch import Tensor

from stimuli_pipeline.corruptions.batches import Batch, to_bytes
from stimuli_pipeline.corruptions.operations import Kernel, blurred, filtered, gaussian, zooms

DEFOCUS = ((3, 0.1), (4, 0.5), (6, 0.5), (8, 0.5), (10, 0.5))
GLASS = ((0.7, 1, 2), (0.9, 2, 1), (1.0, 2, 3), (1.1, 3, 2), (1.5, 4, 2))
ZOOM = ((0.01, 12), (0.01, 16), (0.02, 11), (0.02, 13), (0.03, 11))
# A copy goes on to an earlier-visited pixel with a chance under 1/2, so no chain is 2⁶ long.
_DOUBLINGS = 6


def defocus_blur(batch: Batch, severity: int) -> Tensor:
    return filtered(batch.pixels, _disc(*DEFOCUS[severity - 1], batch.pixels.device), batch)


@cache
def _disc(radius: int, softening: float, device: torch.device) -> Kernel:
    offsets = np.arange(-max(8, radius), max(8, radius) + 1)
    disc = offsets[:, None] ** 2 + offsets**2 <= radius**2
    bell = gaussian(softening, np.arange(-2, 3) if radius > 8 else np.arange(-1, 2))
    # Where the disc touches the grid's edge this sums to over 1, and the reference leaves it so.
    kernel = convolve(disc / disc.sum(), np.outer(bell, bell).astype(np.float32), mode="mirror")
    return Kernel(torch.tensor(kernel, dtype=torch.float32, device=device))


def glass_blur(batch: Batch, severity: int) -> Tensor:
    sigma, reach, passes = GLASS[severity - 1]
    pixels = to_bytes(blurred(batch.pixels, sigma, batch))
    sources = _glass_sources(batch, *_glass_moves(batch, reach))
    for _ in range(passes - 1):
        sources = sources.index_select(0, _glass_sources(batch, *_glass_moves(batch, reach)))
    planes = [plane.flatten().index_select(0, sources).view_as(plane) for plane in pixels.unbind(1)]
    return blurred(torch.stack(planes, dim=1), sigma, batch)


def _glass_moves(batch: Batch, reach: int) -> tuple[Tensor, Tensor]:
    """Draw how far down and right each pixel's source lies. Those near an edge stay as they are."""
    rows, columns = (
        (places > reach) & (places <= lengths - reach)
        for side, lengths in zip(batch.pixels.shape[2:], batch.lengths, strict=True)
        for places in [batch.places(0, side)]
    )
    is_visited, bits = (rows[:, :, None] & columns[:, None]).int(), batch.random_bits()
    down, right = (
        (half & 0xFFFF).mul_(2 * reach).bitwise_right_shift_(16).sub_(reach).mul_(is_visited)
        for half in (bits, bits >> 16)
    )
    return down, right


def _glass_sources(batch: Batch, down: Tensor, right: Tensor) -> Tensor:
    """Return for each pixel of the flattened batch the one whose old value it holds after a pass.

    The reference walks backwards and copies a random neighbour in place, so a neighbour that was
    visited earlier hands on what it received. Pointer doubling follows all such chains at once.
    """
    own = batch.places(0, down.numel(), torch.int32)
    source = right.add(down, alpha=down.shape[2]).flatten().add_(own)
    chain_end = torch.maximum(source, own)
    for _ in range(_DOUBLINGS):
        chain_end = chain_end.index_select(0, chain_end)
    return source.index_select(0, chain_end)


def zoom_blur(batch: Batch, severity: int) -> Tensor:
    step, count = ZOOM[severity - 1]
    # The reference's factors come from a float range, whose rounding changes some crop sizes.
    step = (1 + step) - 1
    total = 2 * batch.pixels
    for zoomed in zooms(batch.pixels, [1 + layer * step for layer in range(1, count)], batch):
        total += zoomed
    return total.div_(count + 1)
