"""A model with its preprocessing, ready to score pictures."""

from stimuli_pipeline.classifiers.classifier import Classifier, Precision
from stimuli_pipeline.classifiers.loading import PAPER_MODEL, find_device, load_classifier

__all__ = ["PAPER_MODEL", "Classifier", "Precision", "find_device", "load_classifier"]
