"""Operations that the corruptions share, on tensors whose last two axes are rows and columns."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from stimuli_pipeline.corruptions import Shift

Generators = Sequence[np.random.Generator]
# How many pixels are corrupted at once. A CPU is fastest on what stays in its cache.
PIXELS_ON_CPU, PIXELS_ON_GPU = 2**16, 2**25


def apply(
    function: Callable[..., Tensor],
    pixels: Tensor,
    severity: int,
    seeds: Sequence[int],
    **target: Any,
) -> Tensor:
    """Apply a shift. Its random numbers come from the CPU, so every device gives one picture."""
    generators = [np.random.default_rng(seed) for seed in seeds]
    return to_bytes(function(pixels.contiguous().float(), severity, generators, **target))


def apply_channels_last(shift: Shift, pixels: Any, severity: int, seeds: Sequence[int]) -> Any:
    """Shift an array or a tensor of (pictures, height, width, 3), however many they are."""
    batch = pixels.clone() if torch.is_tensor(pixels) else torch.from_numpy(pixels.copy())
    step = max(1, (PIXELS_ON_CPU if batch.is_cpu else PIXELS_ON_GPU) // batch.shape[1:3].numel())
    for start in range(0, len(batch), step):
        part = slice(start, start + step)
        shifted = shift.apply(batch[part].permute(0, 3, 1, 2), severity, seeds[part])
        torch.stack(shifted.unbind(1), dim=-1, out=batch[part])
    return batch if torch.is_tensor(pixels) else batch.numpy()


def drawn(
    images: Tensor, generators: Generators, draw: Callable[[np.random.Generator], NDArray[Any]]
) -> Tensor:
    """Stack each picture's random numbers on the images' device."""
    if images.is_cpu:
        return beside(images, np.stack([draw(generator) for generator in generators]))
    # A GPU would wait for one core to draw them all.
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        return beside(images, np.stack(list(pool.map(draw, generators))))


def to_bytes(image: Tensor) -> Tensor:
    """Convert to whole grey levels. This truncates, as the reference does."""
    return image.clamp(0, 255).to(torch.uint8)


def beside(image: Tensor, values: NDArray[Any]) -> Tensor:
    """Put the values on the image's device."""
    return torch.from_numpy(values).to(image.device, non_blocking=image.is_cuda)


def pad_mirror(image: Tensor, margin: int) -> Tensor:
    """Continue a b c d as c b | a b c d | c b, however short it is."""
    if margin < min(image.shape[-2:]):
        return functional.pad(image, (margin,) * 4, mode="reflect")
    for axis in (-2, -1):
        places = np.pad(np.arange(image.shape[axis]), margin, mode="reflect")
        image = image.index_select(axis, beside(image, places))
    return image


def pad_clamp(image: Tensor, margin: int) -> Tensor:
    return functional.pad(image, (margin,) * 4, mode="replicate")


def gaussian(padded: Tensor, sigma: float, radius: int) -> Tensor:
    """Blur along both axes. The result is smaller by `radius` on every side."""
    weights = np.exp(-(np.arange(-radius, radius + 1) ** 2) / (2 * sigma**2))
    first, *others = (weights / weights.sum()).tolist()
    for axis in (-2, -1):
        length = padded.shape[axis] - 2 * radius
        total = padded.narrow(axis, 0, length) * first
        for tap, weight in enumerate(others, start=1):
            total.add_(padded.narrow(axis, tap, length), alpha=weight)
        padded = total
    return padded


def zooms(images: Tensor, factors: Iterable[float]) -> Iterator[Tensor]:
    """Enlarge the centre by each factor, by linear interpolation. No side comes out shorter."""
    pictures, channels, height, width = images.shape
    columns = images.permute(2, 0, 1, 3).reshape(-1, width).t().contiguous()
    for factor in factors:
        rows = _mixed(columns, *_taps(width, factor, images.device)).t().contiguous()
        zoomed = _mixed(rows.view(height, -1), *_taps(height, factor, images.device))
        yield zoomed.view(len(zoomed), pictures, channels, -1).permute(1, 2, 0, 3)


def _mixed(rows: Tensor, places: Tensor, weights: Tensor) -> Tensor:
    """Resample by weighted sums of rows. This is twice as fast as `interpolate`."""
    return functional.embedding_bag(places, rows, per_sample_weights=weights, mode="sum")


@lru_cache(maxsize=2048)
def _taps(length: int, factor: float, device: torch.device) -> tuple[Tensor, Tensor]:
    """Return the two sources and weights of each sample of the zoomed axis."""
    kept = math.ceil(length / factor)
    stretched = round(kept * factor)
    places = np.arange(stretched) * ((kept - 1) / max(stretched - 1, 1))
    below = np.minimum(places.astype(np.int64), kept - 1)
    share = places - below
    # The reference reads a place that rounding has put past the last sample as black.
    weights = np.stack([1 - share, share], axis=1) * (places <= kept - 1)[:, None]
    sources = np.stack([below, np.minimum(below + 1, kept - 1)], axis=1) + (length - kept) // 2
    weights = weights.astype(np.float32)
    return torch.from_numpy(sources).to(device), torch.from_numpy(weights).to(device)


def streak(image: Tensor, radius: int, sigma: float, degrees: float) -> Tensor:
    """Smear in one direction, by whole pixels."""
    height, width = image.shape[-2:]
    reach = 2 * radius
    weights = np.exp(-(np.arange(reach + 1) ** 2) / (2 * sigma**2))
    padded, total = pad_clamp(image, reach), torch.zeros_like(image)
    for tap, weight in enumerate((weights / weights.sum()).tolist()):
        down = math.ceil(tap * math.sin(math.radians(degrees)) - 0.5)
        right = math.ceil(tap * math.cos(math.radians(degrees)) - 0.5)
        if abs(down) >= height or abs(right) >= width:
            break
        window = padded.narrow(-2, reach + down, height).narrow(-1, reach + right, width)
        total.add_(window, alpha=weight)
    return total
