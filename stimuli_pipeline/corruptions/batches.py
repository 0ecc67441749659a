"""A batch of pictures of several sizes, with each picture's own random numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

# How many pixels are corrupted at once. A CPU is fastest on what stays in its cache.
PIXELS_ON_CPU, PIXELS_ON_GPU = 2**16, 2**23
# Less than any real difference, and more than rounding takes from a whole grey level.
_ROUNDING = 1e-3


@dataclass(frozen=True)
class Batch:
    """Pictures as floats of 0 to 255, (pictures, 3, height, width), with a seed for each.

    A picture lies in the top left corner, and `sizes` has its own height and width, (pictures, 2).
    The padding around it may hold anything, and no result inside the picture depends on that.
    """

    pixels: Tensor
    sizes: NDArray[np.int64]
    seeds: Sequence[int]

    @classmethod
    def of(cls, pixels: Tensor, seeds: Sequence[int], sizes: Any) -> Self:
        """Make a batch of uint8 pictures. Without `sizes`, they have no padding."""
        floats = pixels.to(torch.float32, memory_format=torch.contiguous_format)
        return cls(floats, np.array(sizes or [pixels.shape[2:]] * len(pixels)), seeds)

    @cached_property
    def generators(self) -> list[np.random.Generator]:
        return [np.random.default_rng(seed) for seed in self.seeds]

    @cached_property
    def lengths(self) -> tuple[Tensor, ...]:
        """The pictures' heights and their widths on the device, each as (pictures, 1)."""
        return self.beside(self.sizes).split(1, dim=1)

    def beside(self, values: NDArray[Any]) -> Tensor:
        """Put a few values on the pictures' device, without waiting for the work queued there."""
        tensor = torch.from_numpy(values)
        if self.pixels.is_cuda:
            return tensor.pin_memory().to(self.pixels.device, non_blocking=True)
        return tensor.to(self.pixels.device)

    def places(self, start: int, stop: int, dtype: torch.dtype = torch.int64) -> Tensor:
        return torch.arange(start, stop, dtype=dtype, device=self.pixels.device)

    def random_bits(self) -> Tensor:
        """Draw 32 bits for every pixel, as int32 (pictures, height, width).

        A pixel's bits are a hash of a key for its row and one for its column. So the host draws
        only the keys, and every device and every padding give a picture the same bits.
        """
        pictures, _, *shape = self.pixels.shape
        keys = np.zeros((2, pictures, max(shape)), np.int32)
        for row, (height, width) in enumerate(self.sizes.tolist()):
            drawn = self.generators[row].bit_generator.random_raw(height + width).astype(np.int32)
            keys[0, row, :height], keys[1, row, :width] = drawn[:height], drawn[height:]
        rows, columns = self.beside(keys)
        bits = rows[:, : shape[0], None] + columns[:, None, : shape[1]]
        # The finaliser of MurmurHash3. The masks make torch's signed shifts unsigned.
        for shift, factor in ((16, 0x85EBCA6B - 2**32), (13, 0xC2B2AE35 - 2**32)):
            bits.bitwise_xor_((bits >> shift).bitwise_and_(2 ** (32 - shift) - 1)).mul_(factor)
        return bits.bitwise_xor_((bits >> 16).bitwise_and_(0xFFFF))


def apply_channels_last(apply: Any, pixels: Any, severity: int, seeds: Sequence[int]) -> Any:
    """Shift an array or a tensor of (pictures, height, width, 3), however many they are."""
    batch = pixels.clone() if torch.is_tensor(pixels) else torch.from_numpy(pixels.copy())
    step = max(1, (PIXELS_ON_CPU if batch.is_cpu else PIXELS_ON_GPU) // batch.shape[1:3].numel())
    for start in range(0, len(batch), step):
        part = slice(start, start + step)
        shifted = apply(batch[part].permute(0, 3, 1, 2), severity, seeds[part])
        torch.stack(shifted.unbind(1), dim=-1, out=batch[part])
    return batch if torch.is_tensor(pixels) else batch.numpy()


def to_bytes(image: Tensor) -> Tensor:
    """Convert to whole grey levels, using up the image. This truncates, as the reference does."""
    return image.add_(_ROUNDING).clamp_(0, 255).to(torch.uint8)
