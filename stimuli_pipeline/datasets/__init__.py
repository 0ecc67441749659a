"""Find the photos or texts with their labels and classes, check them, and split them in two."""

from stimuli_pipeline.datasets.layouts import open_dataset
from stimuli_pipeline.datasets.photos import Photo

__all__ = ["Photo", "open_dataset"]
