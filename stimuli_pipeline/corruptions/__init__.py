"""The shifts: 15 corruptions (Hendrycks & Dietterich, 2019; Michaelis et al., 2019), 2 attacks."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pkgutil import resolve_name
from typing import Any

from stimuli_pipeline.errors import PipelineError


@dataclass(frozen=True)
class Shift:
    """A corruption or an attack. Its function is named, so that settings are checked without torch.

    The function is `(batch, severity)`, from a `Batch` to a tensor of its pixels' shape, on their
    device. An attack also takes `classifier` and `labels`. The reference's are given no padding.
    """

    function: str
    arguments: tuple[str, ...] = ()

    def load(self) -> Callable[..., Any]:
        return partial(resolve_name(f"{__name__}.{self.function}"), *self.arguments)

    def apply(
        self, pixels: Any, severity: int, seeds: Sequence[int], sizes: Any = None, **target: Any
    ) -> Any:
        """Shift a uint8 tensor (pictures, 3, height, width), and return another.

        If the pictures are padded, `sizes` has each one's own height and width.
        """
        batches = import_module(f"{__name__}.batches")
        shifted = self.load()(batches.Batch.of(pixels, seeds, sizes), severity, **target)
        return batches.to_bytes(shifted)


FROM_REFERENCE = (
    *("gaussian_noise", "shot_noise", "impulse_noise", "motion_blur", "fog"),
    *("brightness", "contrast", "elastic_transform", "pixelate", "jpeg_compression"),
)
SHIFTS = {
    "defocus_blur": Shift("blur:defocus_blur"),
    "snow": Shift("weather:snow"),
    "frost": Shift("weather:frost"),
    "zoom_blur": Shift("blur:zoom_blur"),
    "glass_blur": Shift("blur:glass_blur"),
    **{name: Shift("reference:corrupt", (name,)) for name in FROM_REFERENCE},
    "fgsm": Shift("attacks:fgsm"),
    "pgd": Shift("attacks:pgd"),
}
ATTACKS = ("fgsm", "pgd")
CORRUPTIONS = tuple(name for name in SHIFTS if name not in ATTACKS)
PAPER_CORRUPTIONS = ("defocus_blur", "snow", "frost", "zoom_blur", "glass_blur")


def corrupt(pixels: Any, name: str, severity: int = 5, seed: int | Iterable[int] = 0) -> Any:
    """Corrupt a uint8 array (height, width, 3). The same seed gives the same result.

    A batch (pictures, height, width, 3) takes a list with a seed for each picture. A tensor gives
    a tensor, and is worked on where it is: on the CPU or on CUDA.
    """
    if name not in CORRUPTIONS:
        raise PipelineError(f'"{name}" is not a corruption. Choose from {", ".join(CORRUPTIONS)}.')
    if severity not in range(1, 6):
        raise PipelineError(f"severity must be from 1 to 5, not {severity}.")
    kind, shape = str(pixels.dtype).removeprefix("torch."), tuple(pixels.shape)
    if kind != "uint8" or len(shape) not in (3, 4) or shape[-1] != 3:
        raise PipelineError(
            f"pixels must be uint8 (height, width, 3) or a batch, not {kind} {shape}."
        )
    seeds: Any = seed.tolist() if hasattr(seed, "tolist") else seed
    if pixels.ndim == 3 and not isinstance(seeds, Iterable):
        return corrupt(pixels[None], name, severity, [seeds])[0]
    if pixels.ndim == 3 or not isinstance(seeds, Iterable) or len(seeds := [*seeds]) != len(pixels):
        raise PipelineError("One picture takes one seed, and a batch a list with a seed for each.")
    batches = import_module(f"{__name__}.batches")
    return batches.apply_channels_last(SHIFTS[name].apply, pixels, int(severity), seeds)
