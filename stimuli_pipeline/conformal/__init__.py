"""Conformal prediction sets. Every method has `fit` and `predict`."""

from stimuli_pipeline.conformal.methods import Aps, Lac, Raps, Saps
from stimuli_pipeline.conformal.rows import fewest_rows
from stimuli_pipeline.conformal.split import SetMethod

__all__ = ["Aps", "Lac", "Raps", "Saps", "SetMethod", "fewest_rows"]
