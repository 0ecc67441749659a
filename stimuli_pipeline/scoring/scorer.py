"""Where logits come from: a model that is run, or a file that the researcher saved."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from stimuli_pipeline.bundle import ModelIdentity
from stimuli_pipeline.datasets.decoding import is_blank
from stimuli_pipeline.datasets.photos import CheckedPhoto

Logits = NDArray[np.float32]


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
        file = io.BytesIO()
        image.save(file, "PNG", compress_level=1)
        return cls(file.getvalue(), *image.size, is_blank(image))


class Scorer(Protocol):
    identity: ModelIdentity
    provenance: dict[str, Any]
    is_saved: bool

    def score(self, photos: Sequence[CheckedPhoto], corruptions: Sequence[str], title: str) -> None:
        """Make sure that `logits` has these photos under all these shifts."""

    def logits(self, photos: Sequence[CheckedPhoto], corruption: str) -> Logits:
        """Return the logits of photos that have been scored, (photos, classes)."""

    def stored(self, pictures: Sequence[Picture]) -> Iterator[tuple[Png, Logits]]:
        """Yield each picture as a bundle stores it, with its logits in full precision."""
