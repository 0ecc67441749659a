"""The bundle format: all that a web host needs. Nothing here imports torch or NumPy."""

from stimuli_pipeline.bundle import table3
from stimuli_pipeline.bundle.design import (
    CELLS,
    CLEAN,
    SECOND_FOLDER,
    Cell,
    CellCounts,
    StoredSettings,
    Stratum,
)
from stimuli_pipeline.bundle.folder import Bundle, BundleWriter, unpack_bundle
from stimuli_pipeline.bundle.manifest import (
    FORMAT_VERSION,
    BundleError,
    Candidate,
    Manifest,
    ModelIdentity,
    PoolFigures,
    Prediction,
    SetSize,
)
from stimuli_pipeline.bundle.selection import TooFewPhotosError, select_stimuli

__all__ = [
    "CELLS",
    "CLEAN",
    "FORMAT_VERSION",
    "SECOND_FOLDER",
    "Bundle",
    "BundleError",
    "BundleWriter",
    "Candidate",
    "Cell",
    "CellCounts",
    "Manifest",
    "ModelIdentity",
    "PoolFigures",
    "Prediction",
    "SetSize",
    "StoredSettings",
    "Stratum",
    "TooFewPhotosError",
    "select_stimuli",
    "table3",
    "unpack_bundle",
]
