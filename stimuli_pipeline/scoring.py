"""Run the classifier over photos under a shift, a batch at a time."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch.utils.data import DataLoader, Dataset

from stimuli_pipeline.bundle import CLEAN, StimuliSettings
from stimuli_pipeline.classifiers import Classifier, Preprocess
from stimuli_pipeline.corruptions import corrupt
from stimuli_pipeline.datasets import Photo
from stimuli_pipeline.draws import seed_for
from stimuli_pipeline.photos import read_photo


@dataclass(frozen=True)
class CheckedPhoto(Photo):
    """Draws are keyed by `checksum`, so that renaming a photo changes none of them."""

    checksum: str


def render(photo: CheckedPhoto, corruption: str, settings: StimuliSettings) -> Image.Image:
    """The picture that is scored, and that a participant may see."""
    image = read_photo(photo.path)
    if corruption == CLEAN:
        return image
    seed = seed_for(settings.seed, "corrupt", corruption, photo.checksum)
    return Image.fromarray(corrupt(np.asarray(image), corruption, settings.severity, seed))


@dataclass
class _Pictures(Dataset[torch.Tensor]):
    photos: Sequence[CheckedPhoto]
    corruption: str
    settings: StimuliSettings
    preprocess: Preprocess

    def __len__(self) -> int:
        return len(self.photos)

    def __getitem__(self, index: int) -> torch.Tensor:
        return self.preprocess(render(self.photos[index], self.corruption, self.settings))


@dataclass(frozen=True)
class Scorer:
    classifier: Classifier
    settings: StimuliSettings
    batch_size: int
    workers: int | None

    def batches(
        self, photos: Sequence[CheckedPhoto], corruption: str
    ) -> Iterator[NDArray[np.float32]]:
        """Logits (batch, classes), in the photos' order."""
        pictures = _Pictures(photos, corruption, self.settings, self.classifier.preprocess)
        for batch in DataLoader(pictures, self.batch_size, num_workers=self._workers()):
            yield self.classifier.logits(batch)

    def alone(self, picture: Image.Image) -> NDArray[np.float32]:
        """Logits (1, classes) that owe nothing to the other pictures in a batch."""
        return self.classifier.logits(self.classifier.preprocess(picture)[None])

    def _workers(self) -> int:
        if self.workers is not None:
            return self.workers
        cores = os.cpu_count() or 1
        # On a CPU the model needs most of the cores for itself.
        return min(16, cores // 4 if self.classifier.device.type == "cpu" else cores - 1)
