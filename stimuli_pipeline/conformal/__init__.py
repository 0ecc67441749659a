"""Conformal prediction sets. Every method has `fit` and `predict`."""

from stimuli_pipeline.conformal.methods import Aps, Lac, Raps, Saps
from stimuli_pipeline.conformal.set_method import SetMethod

__all__ = ["Aps", "Lac", "Raps", "Saps", "SetMethod"]
