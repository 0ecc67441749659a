"""Make the pictures that are scored, and that participants may see."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor

from stimuli_pipeline.bundle import StoredSettings
from stimuli_pipeline.corruptions import ATTACKS, SHIFTS
from stimuli_pipeline.datasets.photos import CheckedPhoto
from stimuli_pipeline.scoring.models.classifier import Classifier
from stimuli_pipeline.scoring.models.devices import stacked_on
from stimuli_pipeline.scoring.scorer import Picture, Png
from stimuli_pipeline.seeds import seed_for

# Raise this when a change to decoding or to a shift changes pixels: stored logits depend on it.
# A new `Treatment` needs no raise, as it is in the names of the rows that it changes.
RENDERING_VERSION = 2
# On a device, photos are padded to multiples of this. Each size costs a GPU some preparation.
PADDING_STEP = 128
Pixels = NDArray[np.uint8]
Size = tuple[int, int]


def padded(size: Size) -> Size:
    height, width = (-(-side // PADDING_STEP) * PADDING_STEP for side in size)
    return height, width


@dataclass(frozen=True)
class Renderer:
    """Makes pictures. Those under a shift in `on_device` are made on the classifier's device."""

    classifier: Classifier
    settings: StoredSettings
    on_device: frozenset[str]

    def png_and_crop(self, picture: Picture) -> tuple[Png, Pixels]:
        image = self._image(picture, picture.photo.read())
        return Png.of(image), self.classifier.crop(image)

    def begin(self, pictures: Sequence[Picture]) -> list[Pixels]:
        """Do a worker's part, and return for each picture its crop, or else its whole photo.

        Each photo is decoded once.
        """
        begun = []
        for photo, own in groupby(pictures, lambda picture: picture.photo):
            image, whole = photo.read(), None
            for picture in own:
                if picture.corruption in self.on_device:
                    begun.append(whole := np.asarray(image) if whole is None else whole)
                else:
                    begun.append(self.classifier.crop(self._image(picture, image)))
        return begun

    def finish(
        self, pictures: Sequence[Picture], begun: Sequence[Pixels]
    ) -> list[tuple[list[Picture], Tensor]]:
        """Return groups of the pictures, each with its crops on the device."""
        finished: dict[Picture, Pixels] = {}
        photos: dict[CheckedPhoto, Pixels] = {}
        shifts: dict[tuple[CheckedPhoto, Size], list[str]] = defaultdict(list)
        for picture, pixels in zip(pictures, begun, strict=True):
            if picture.corruption not in self.on_device:
                finished[picture] = pixels
                continue
            photos[picture.photo], size = pixels, _size(pixels)
            # An attack goes through the model's own resize, which knows nothing of padding.
            canvas = size if picture.corruption in ATTACKS else padded(size)
            shifts[picture.photo, canvas].append(picture.corruption)
        alike: dict[tuple[Size, tuple[str, ...]], dict[CheckedPhoto, Pixels]] = defaultdict(dict)
        for (photo, canvas), names in shifts.items():
            alike[canvas, tuple(names)][photo] = photos[photo]
        groups = [made for key, own in alike.items() for made in self._made_on_device(own, *key)]
        if crops := list(finished.values()):
            groups.append(([*finished], stacked_on(self.classifier.device, crops, _size(crops[0]))))
        return groups

    def _made_on_device(
        self, group: dict[CheckedPhoto, Pixels], canvas: Size, corruptions: Sequence[str]
    ) -> Iterator[tuple[list[Picture], Tensor]]:
        """Shift photos that are padded to one size together, and crop those of each own size."""
        photos, sizes = list(group), list(map(_size, group.values()))
        pixels = stacked_on(self.classifier.device, list(group.values()), canvas)
        pixels = pixels.permute(0, 3, 1, 2).contiguous()
        shifted = torch.stack([self._shifted(n, photos, pixels, sizes) for n in corruptions], dim=1)
        for (height, width), run in groupby(range(len(photos)), sizes.__getitem__):
            rows = list(run)
            own = shifted[rows[0] : rows[-1] + 1, :, :, :height, :width].flatten(0, 1)
            pictures = [Picture(photos[row], name) for row in rows for name in corruptions]
            yield pictures, self.classifier.crop.on_device(own)

    def _image(self, picture: Picture, photo: Image.Image) -> Image.Image:
        if picture.corruption not in SHIFTS:
            return photo
        pixels = torch.from_numpy(np.stack([np.asarray(plane) for plane in photo.split()]))
        planes = self._shifted(picture.corruption, [picture.photo], pixels[None])[0]
        return Image.merge("RGB", [Image.fromarray(p) for p in planes.cpu().contiguous().numpy()])

    def _shifted(
        self, name: str, photos: Sequence[CheckedPhoto], pixels: Tensor, sizes: Sequence[Size] = ()
    ) -> Tensor:
        if name not in SHIFTS:
            return pixels
        shift, severity = SHIFTS[name], self.settings.severity
        seeds = [seed_for(self.settings.seed, "corrupt", name, photo.checksum) for photo in photos]
        if name not in ATTACKS:
            return shift.apply(pixels, severity, seeds, sizes)
        target = {"classifier": self.classifier, "labels": [photo.label for photo in photos]}
        with self.classifier.exactly():
            return shift.apply(pixels.to(self.classifier.device), severity, seeds, **target)


def _size(pixels: Pixels) -> Size:
    return pixels.shape[0], pixels.shape[1]
