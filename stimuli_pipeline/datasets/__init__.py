"""Find the photos in a folder, and their labels."""

from stimuli_pipeline.datasets.layouts import Photo, open_dataset

__all__ = ["Photo", "open_dataset"]
