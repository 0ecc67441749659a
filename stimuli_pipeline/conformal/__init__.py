"""Conformal prediction sets. Every method has `fit` and `predict`."""

from stimuli_pipeline.conformal.methods import Aps, Lac, Raps, Saps, SetMethod
from stimuli_pipeline.conformal.rows import fewest_rows

__all__ = ["Aps", "Lac", "Raps", "Saps", "SetMethod", "fewest_rows"]
