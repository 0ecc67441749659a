"""The types that scoring shares with the stages that need no torch."""

import zlib
from dataclasses import dataclass
from typing import Literal, NamedTuple

import imagecodecs
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from stimuli_pipeline.datasets.decoding import is_blank
from stimuli_pipeline.datasets.photos import CheckedPhoto

Logits = NDArray[np.float32]
Precision = Literal["full", "mixed"]


@dataclass(frozen=True)
class Speed:
    """The options that set a run's speed. Any that is left out is chosen for the machine."""

    batch_size: int | None = None
    workers: int | None = None
    precision: Precision | None = None
    corrupt_on: Literal["workers", "device"] | None = None


class Picture(NamedTuple):
    """A photo under a shift."""

    photo: CheckedPhoto
    corruption: str


@dataclass(frozen=True)
class Png:
    content: bytes
    width: int
    height: int
    is_blank: bool

    @classmethod
    def of(cls, image: Image.Image) -> "Png":
        # This is twice as fast as Pillow at its fastest, and the file is no larger.
        content = imagecodecs.png_encode(
            np.asarray(image), level=1, strategy=zlib.Z_RLE, filter=imagecodecs.PNG.FILTER.PAETH
        )
        return cls(bytes(content), *image.size, is_blank(image))
