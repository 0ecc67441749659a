"""Conformal prediction sets. Every method has `fit` and `predict`."""

from stimuli_pipeline.conformal.methods import Aps, Lac, Raps
from stimuli_pipeline.conformal.split import SetMethod, fewest_rows

__all__ = ["Aps", "Lac", "Raps", "SetMethod", "fewest_rows"]
