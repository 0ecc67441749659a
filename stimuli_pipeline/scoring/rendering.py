"""Make the pictures that are scored, and that participants may see."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor

from stimuli_pipeline.bundle import StoredSettings
from stimuli_pipeline.corruptions import SHIFTS
from stimuli_pipeline.scoring.models.classifier import Classifier, Cropper
from stimuli_pipeline.scoring.scorer import Picture, Png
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
    """Makes pictures. Shifts in `on_device` run on the classifier's device, others on the CPU.

    Only attacks and `finish` need the classifier, so other work can be sent to a worker without it.
    """

    crop: Cropper
    settings: StoredSettings
    on_device: frozenset[str]
    classifier: Classifier | None

    def png_and_crop(self, picture: Picture) -> tuple[Png, NDArray[np.uint8]]:
        image = self._image(picture, picture.photo.read())
        return Png.of(image), self.crop(image)

    def begin(self, pictures: Sequence[Picture]) -> Batch:
        """Make as much of a batch as a worker process can. Each photo is decoded once."""
        batch = Batch(torch.zeros(len(pictures), *self.crop.shape, dtype=torch.uint8), {})
        decoded = None
        for row, picture in enumerate(pictures):
            if picture.photo is not decoded:
                decoded, photo = picture.photo, picture.photo.read()
            if picture.corruption not in self.on_device:
                batch.crops[row] = torch.from_numpy(self.crop(self._image(picture, photo)))
            elif picture.photo.checksum not in batch.unfinished:
                batch.unfinished[picture.photo.checksum] = _pixels(photo)
        return batch

    def finish(self, pictures: Sequence[Picture], batch: Batch) -> Tensor:
        """Return a batch's crops on the device. Photos of one size are shifted there together."""
        assert self.classifier
        crops, photos, alike = self.classifier.moved(batch.crops), {}, defaultdict(list)
        for row, (photo, corruption) in enumerate(pictures):
            if corruption in self.on_device:
                if photo not in photos:
                    photos[photo] = self.classifier.moved(batch.unfinished[photo.checksum])
                alike[corruption, photos[photo].shape].append(row)
        for rows in alike.values():
            group = [pictures[row] for row in rows]
            pixels = torch.stack([photos[picture.photo] for picture in group])
            crops[rows] = self.crop.on_device(self._shifted(group, pixels))
        return crops

    def _image(self, picture: Picture, photo: Image.Image) -> Image.Image:
        if picture.corruption not in SHIFTS:
            return photo
        planes = self._shifted([picture], _pixels(photo)[None])[0].cpu().contiguous().numpy()
        return Image.merge("RGB", [Image.fromarray(plane) for plane in planes])

    def _shifted(self, pictures: Sequence[Picture], pixels: Tensor) -> Tensor:
        """Apply the one shift that these pictures share."""
        name, photos = pictures[0].corruption, [picture.photo for picture in pictures]
        shift, severity = SHIFTS[name], self.settings.severity
        seeds = [seed_for(self.settings.seed, "corrupt", name, photo.checksum) for photo in photos]
        if shift.kind != "attack":
            return shift.apply(pixels, severity, seeds)
        assert self.classifier
        target = {"classifier": self.classifier, "labels": [photo.label for photo in photos]}
        return shift.apply(self.classifier.moved(pixels), severity, seeds, **target)


def _pixels(photo: Image.Image) -> Tensor:
    return torch.from_numpy(np.stack([np.asarray(plane) for plane in photo.split()]))
