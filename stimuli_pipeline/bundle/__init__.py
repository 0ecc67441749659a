"""The bundle format: all that a web host needs. Nothing here imports torch or NumPy."""

from stimuli_pipeline.bundle.design import (
    CELLS,
    CLEAN,
    Cell,
    CellCounts,
    StimuliSettings,
    Stratum,
    counts_setting,
)
from stimuli_pipeline.bundle.folder import Bundle, BundleWriter, unpack_bundle
from stimuli_pipeline.bundle.manifest import (
    FORMAT_VERSION,
    BundleError,
    Candidate,
    Manifest,
    ModelIdentity,
    Prediction,
    SetSize,
)
from stimuli_pipeline.bundle.selection import select_stimuli

__all__ = [
    "CELLS",
    "CLEAN",
    "FORMAT_VERSION",
    "Bundle",
    "BundleError",
    "BundleWriter",
    "Candidate",
    "Cell",
    "CellCounts",
    "Manifest",
    "ModelIdentity",
    "Prediction",
    "SetSize",
    "StimuliSettings",
    "Stratum",
    "counts_setting",
    "select_stimuli",
    "unpack_bundle",
]
