"""The bundle format: all that a web host needs. Nothing here imports torch or NumPy."""

# ruff: noqa: F401
from stimuli_pipeline.bundle import table3
from stimuli_pipeline.bundle.blocks import (
    BLOCKS,
    Block,
    FieldsBlock,
    OverlayBlock,
    PictureBlock,
    TextBlock,
)
from stimuli_pipeline.bundle.design import (
    CELLS,
    CLEAN,
    SECOND_FOLDER,
    CellCounts,
    SetKind,
    StoredSettings,
    Stratum,
)
from stimuli_pipeline.bundle.folder import Bundle, BundleWriter, unpack_bundle
from stimuli_pipeline.bundle.manifest import (
    MAIN_ADVISER,
    NOTE,
    Advice,
    Adviser,
    BundleError,
    Candidate,
    Manifest,
    ModelIdentity,
    Pool,
    Prediction,
)
from stimuli_pipeline.bundle.migrations import FORMAT_VERSION
from stimuli_pipeline.bundle.selection import TooFewItemsError, select_stimuli
from stimuli_pipeline.bundle.stimuli_table import stimulus_columns
