"""Operations that the corruptions share, on planes of (pictures, channels, height, width)."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import scipy.fft
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from stimuli_pipeline.corruptions.batches import Batch

# From places along an axis, and each picture's length, to the places inside it that they read.
Border = Callable[[Tensor, Tensor], Tensor]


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
        self._fft: Any = scipy.fft if weights.is_cpu else torch.fft
        # Scaling the small kernel saves a pass over the result.
        self._spectrum = lru_cache(16)(lambda h, w: self._fft.rfft2(weights / (h * w), (h, w)))

    def convolved(self, padded: Tensor) -> Tensor:
        """Return planes that are smaller than these by the kernel's side less one."""
        height, width = padded.shape[2:]
        spectrum = self._fft.rfft2(padded.float(), size := (_fast(height), _fast(width)))
        spectrum *= self._spectrum(*size)
        result = torch.as_tensor(self._fft.irfft2(spectrum, size, norm="forward"))
        return result[..., self.side - 1 : height, self.side - 1 : width]


def filtered(planes: Tensor, kernel: Kernel, border: Border, batch: Batch) -> Tensor:
    """Convolve each picture with one square kernel, continuing it past its own edges."""
    margin = kernel.side // 2
    rows, columns = (
        border(batch.places(-margin, _fast(side + 2 * margin) - margin), lengths)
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


def zooms(
    planes: Tensor, factors: Sequence[float], batch: Batch, margin: int = 0
) -> Iterator[Tensor]:
    """Enlarge each picture's centre by each factor, by linear interpolation.

    A result reaches `margin` further on every side than the planes, and repeats its edges there.
    """
    pictures, channels, height, width = planes.shape
    (rows, row_weights), (columns, column_weights) = (
        _taps(batch.places(-margin, side + margin), lengths, batch.beside(np.array(factors, float)))
        for side, lengths in zip((height, width), batch.lengths, strict=True)
    )
    # Each axis is resampled by weighted sums of whole rows, which is twice as fast as
    # `interpolate`. The rows of `turned` are the pictures' columns, by (column, picture).
    turned = planes.reshape(-1, width).t().contiguous().view(width * pictures, -1)
    picture = batch.places(0, pictures).view(-1, 1, 1)
    columns = columns * pictures + picture
    # The rows of `wide` are by (channel, row, picture).
    first_rows = batch.places(0, channels).view(-1, 1, 1) * (height * pictures)
    rows = (rows * pictures + picture)[:, :, None] + first_rows
    row_weights = row_weights[:, :, None].expand_as(rows).contiguous()
    for layer in range(len(factors)):
        wide = _weighted_sums(turned, columns[layer], column_weights[layer])
        wide = wide.t().contiguous().view(-1, width + 2 * margin)
        zoomed = _weighted_sums(wide, rows[layer], row_weights[layer])
        yield zoomed.view(pictures, channels, -1, width + 2 * margin)


def _weighted_sums(table: Tensor, rows: Tensor, weights: Tensor) -> Tensor:
    return functional.embedding_bag(
        rows.view(-1, 2), table, per_sample_weights=weights.view(-1, 2), mode="sum"
    )


def _taps(places: Tensor, lengths: Tensor, factors: Tensor) -> tuple[Tensor, Tensor]:
    """Return the two sources and weights of each zoomed place, (factors, pictures, places, 2)."""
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
