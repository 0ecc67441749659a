"""The run folder's store of logits, each under a name made from all that it depends on."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from stimuli_pipeline.bundle import CLEAN
from stimuli_pipeline.progress import bar
from stimuli_pipeline.scoring import CheckedPhoto, Scorer

# Raise this when a change to decoding or to a corruption changes pixels.
RENDERING_VERSION = 1


def fingerprint(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def stored_logits(
    run: Path, scorer: Scorer, photos: Sequence[CheckedPhoto], corruption: str, title: str
) -> NDArray[np.float32]:
    """Logits (photos, classes), computed only if an earlier run into this folder has not."""
    key = fingerprint(
        [
            RENDERING_VERSION,
            scorer.classifier.identity.model_dump(),
            [photo.checksum for photo in photos],
            corruption == CLEAN or [scorer.settings.severity, scorer.settings.seed],
        ]
    )
    path = run / "logits" / f"{corruption}-{key[:16]}.npy"
    if not path.exists():
        batches = []
        with bar(f"Scoring {title}", len(photos)) as progress:
            for batch in scorer.batches(photos, corruption):
                batches.append(batch)
                progress.update(len(batch))
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(".partial.npy")
        np.save(partial, np.concatenate(batches))
        partial.replace(path)
    return np.load(path)
