"""Operations that the corruptions share, on planes of (pictures, channels, height, width)."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import scipy.fft
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from stimuli_pipeline.corruptions.batches import Batch

# The places along an axis that each new place reads, and their weights. Both have the shape
# (layers, pictures, places, taps).
Taps = tuple[Tensor, Tensor]


def clamp(places: Tensor, lengths: Tensor) -> Tensor:
    """Continue a b c d as a a | a b c d | d d."""
    return torch.minimum(places.clamp(min=0), lengths - 1)


def mirror(places: Tensor, lengths: Tensor) -> Tensor:
    """Continue a b c d as c b | a b c d | c b, however short it is."""
    last = lengths - 1
    return last - (places % (2 * last).clamp(min=1) - last).abs()


def gaussian(sigma: float, offsets: NDArray[np.int64]) -> NDArray[np.float64]:
    weights = np.exp(-(offsets**2) / (2 * sigma**2))
    return weights / weights.sum()


class Kernel:
    """Square weights to convolve with by FFT. Their transform is kept for a few sizes."""

    def __init__(self, weights: Tensor) -> None:
        self.side = weights.shape[-1]
        # On AMD's CPUs, torch's transforms take three times as long as SciPy's.
        fft: Any = scipy.fft if weights.is_cpu else torch.fft
        self._fft = fft
        # Scaling the small kernel saves a pass over the result. A reference to `self` here would
        # make a cycle, and keep each of snow's kernels until the garbage is collected.
        self._spectrum = lru_cache(16)(lambda h, w: fft.rfft2(weights / (h * w), (h, w)))

    def convolved(self, padded: Tensor) -> Tensor:
        """Return planes that are smaller than these by the kernel's side less one."""
        height, width = padded.shape[2:]
        spectrum = self._fft.rfft2(padded.float(), size := (_fast(height), _fast(width)))
        spectrum *= self._spectrum(*size)
        result = torch.as_tensor(self._fft.irfft2(spectrum, size, norm="forward"))
        return result[..., self.side - 1 : height, self.side - 1 : width]


def filtered(planes: Tensor, kernel: Kernel, batch: Batch) -> Tensor:
    """Convolve each picture with one square kernel, mirroring it at its own edges."""
    margin = kernel.side // 2
    rows, columns = (
        mirror(batch.places(-margin, _fast(side + 2 * margin) - margin), lengths)
        for side, lengths in zip(planes.shape[2:], batch.lengths, strict=True)
    )
    pictures, channels, height, width = planes.shape
    # Whole rows are copied far faster than single values.
    first_rows = batch.places(0, pictures * channels).view(pictures, channels, 1) * height
    padded = planes.reshape(-1, width).index_select(0, (first_rows + rows[:, None]).flatten())
    padded = padded.view(pictures, -1, width)
    padded = padded.gather(2, columns[:, None].expand(-1, padded.shape[1], -1))
    padded = padded.view(pictures, channels, -1, columns.shape[1])
    return kernel.convolved(padded)[..., :height, :width]


def _fast(length: int) -> int:
    return scipy.fft.next_fast_len(length, real=True)


def blurred(planes: Tensor, sigma: float, batch: Batch) -> Tensor:
    """Apply a Gaussian blur to each picture, repeating its own edges."""
    reach = int(4 * sigma + 0.5)
    weights = batch.beside(gaussian(sigma, np.arange(-reach, reach + 1)).astype(np.float32))
    rows, columns = (
        clamp(batch.places(-reach, side + reach), lengths).unfold(1, len(weights), 1)[None]
        for side, lengths in zip(planes.shape[2:], batch.lengths, strict=True)
    )
    down, across = ((places, weights.expand_as(places)) for places in (rows, columns))
    return next(_resampled(planes.float(), down, across, batch))


def zooms(
    planes: Tensor, factors: Sequence[float], batch: Batch, margin: int = 0
) -> Iterator[Tensor]:
    """Enlarge each picture's centre by each factor, by linear interpolation.

    A result reaches `margin` further on every side than the planes, and repeats its edges there.
    """
    on_device = batch.beside(np.array(factors, float))
    down, across = (
        _zoom_taps(batch.places(-margin, side + margin), lengths, on_device)
        for side, lengths in zip(planes.shape[2:], batch.lengths, strict=True)
    )
    return _resampled(planes, down, across, batch)


def _resampled(planes: Tensor, down: Taps, across: Taps, batch: Batch) -> Iterator[Tensor]:
    """Yield the planes once for each layer of the taps, resampled along both axes."""
    pictures, channels, height, width = planes.shape
    (rows, row_weights), (columns, column_weights) = down, across
    # Each axis is resampled by weighted sums of whole rows, which is twice as fast as
    # `interpolate`. The rows of `turned` are the pictures' columns, by (column, picture).
    turned = planes.reshape(-1, width).t().contiguous().view(width * pictures, -1)
    picture = batch.places(0, pictures).view(-1, 1, 1)
    columns = columns * pictures + picture
    # The rows of `wide` are by (channel, row, picture).
    first_rows = batch.places(0, channels).view(-1, 1, 1) * (height * pictures)
    rows = (rows * pictures + picture)[:, :, None] + first_rows
    for layer in range(len(rows)):
        wide = _weighted_sums(turned, columns[layer], column_weights[layer])
        wide = wide.t().contiguous().view(-1, columns.shape[2])
        both = _weighted_sums(wide, rows[layer], row_weights[layer][:, None])
        yield both.view(pictures, channels, -1, columns.shape[2])


def _weighted_sums(table: Tensor, rows: Tensor, weights: Tensor) -> Tensor:
    rows, weights = rows.flatten(0, -2), weights.expand_as(rows).flatten(0, -2).contiguous()
    return functional.embedding_bag(rows, table, per_sample_weights=weights, mode="sum")


def _zoom_taps(places: Tensor, lengths: Tensor, factors: Tensor) -> Taps:
    """Return the two sources and weights of each zoomed place, with a layer for each factor."""
    lengths, factors = lengths.double(), factors[:, None, None]
    kept = (lengths / factors).ceil()
    stretched = (kept * factors).round()
    exact = clamp(places, stretched) * ((kept - 1) / (stretched - 1).clamp(min=1))
    below = torch.minimum(exact.floor(), kept - 1)
    share = exact - below
    # The reference reads a place that rounding has put past the last sample as black.
    weights = torch.stack([1 - share, share], dim=-1) * (exact <= kept - 1)[..., None]
    sources = torch.stack([below, torch.minimum(below + 1, kept - 1)], dim=-1)
    return (sources + ((lengths - kept) // 2)[..., None]).long(), weights.float()
