"""Make the pictures that are scored, and that participants may see."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from stimuli_pipeline.bundle import StoredSettings
from stimuli_pipeline.corruptions import SHIFTS
from stimuli_pipeline.scoring.models.classifier import Classifier
from stimuli_pipeline.scoring.scorer import Picture
from stimuli_pipeline.seeds import seed_for

# Raise this when a change to decoding or to a shift changes pixels: stored logits depend on it.
# A new `Treatment` needs no raise, as it is in the names of the rows that it changes.
RENDERING_VERSION = 1


class Batch(NamedTuple):
    """Crops of (pictures, height, width, 3), with the `unfinished` photos still to be shifted."""

    crops: Tensor
    unfinished: dict[str, Tensor]


@dataclass(frozen=True)
class Renderer:
    """Makes pictures. Shifts in `on_device` run on the classifier's device, others on the CPU."""

    classifier: Classifier
    settings: StoredSettings
    on_device: frozenset[str]

    def image(self, picture: Picture) -> Image.Image:
        return self._image(picture, picture.photo.read())

    def begin(self, pictures: Sequence[Picture]) -> Batch:
        """Make as much of a batch as a worker process can. Each photo is decoded once."""
        batch = Batch(
            torch.zeros(len(pictures), *self.classifier.crop_shape, dtype=torch.uint8), {}
        )
        decoded = None
        for row, picture in enumerate(pictures):
            if picture.photo is not decoded:
                decoded, photo = picture.photo, picture.photo.read()
            if picture.corruption not in self.on_device:
                crop = self.classifier.crop(self._image(picture, photo))
                batch.crops[row] = torch.from_numpy(crop)
            elif picture.photo.checksum not in batch.unfinished:
                batch.unfinished[picture.photo.checksum] = _pixels(photo)
        return batch

    def finish(self, pictures: Sequence[Picture], batch: Batch) -> Tensor:
        """Finish a batch, and return its crops on the classifier's device."""
        device = self.classifier.device
        crops = batch.crops.to(device, non_blocking=True)
        photos = {name: pixels.to(device, non_blocking=True) for name, pixels in batch[1].items()}
        for row, picture in enumerate(pictures):
            if picture.corruption in self.on_device:
                shifted = self._shifted(picture, photos[picture.photo.checksum])
                crops[row] = self.classifier.crop_tensor(shifted)
        return crops

    def _image(self, picture: Picture, photo: Image.Image) -> Image.Image:
        if picture.corruption not in SHIFTS:
            return photo
        planes = self._shifted(picture, _pixels(photo)).cpu().contiguous().numpy()
        return Image.merge("RGB", [Image.fromarray(plane) for plane in planes])

    def _shifted(self, picture: Picture, pixels: Tensor) -> Tensor:
        shift, severity = SHIFTS[picture.corruption], self.settings.severity
        seed = seed_for(self.settings.seed, "corrupt", picture.corruption, picture.photo.checksum)
        if shift.kind != "attack":
            return shift.apply(pixels, severity, seed)
        target = {"classifier": self.classifier, "label": picture.photo.label}
        return shift.apply(pixels.to(self.classifier.device), severity, seed, **target)


def _pixels(photo: Image.Image) -> Tensor:
    return torch.from_numpy(np.stack([np.asarray(plane) for plane in photo.split()]))
