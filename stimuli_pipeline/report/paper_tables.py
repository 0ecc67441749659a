"""The paper's tables about its strata, each with its number in the paper."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from stimuli_pipeline.bundle import Bundle
from stimuli_pipeline.report.table import Row, Table
from stimuli_pipeline.sampling.by_strata import StratumSample
from stimuli_pipeline.sampling.held_out import HeldOut
from stimuli_pipeline.sampling.strata import Thresholds


def _median(values: Any) -> str:
    return f"{np.median(values):g}" if len(values) else "–"


def median_sizes(held_out: HeldOut, thresholds: Thresholds) -> Table:
    rows: list[Row] = []
    for corruption, outcomes in held_out.outcomes.items():
        easy = outcomes.loss <= thresholds.loss
        groups = outcomes.set_size[easy], outcomes.set_size[~easy]
        limits = thresholds.sizes[corruption]
        rows.append(
            (
                corruption,
                *(_median(sizes) for sizes in groups),
                *(_median(sizes[sizes > 1]) for sizes in groups),
                f"{limits['easy']:g} / {limits['hard']:g}",
            )
        )
    without = ("Easy, without size 1", "Hard, without size 1")
    return Table(
        "Table 2. Median set size by difficulty",
        f"Held-out items. Easy is a loss of at most {thresholds.loss:.3f}.",
        ("Corruption", "Easy", "Hard", *without, "Small is at most (easy / hard)"),
        rows,
    )


def sampling_correction(samples: Sequence[StratumSample]) -> Table:
    return Table(
        "Table S2. Sampling correction for sets of size 1",
        "In each small stratum's pool, sets of size 1 stand to the larger ones as in the stratum.",
        ("Corruption", "Difficulty", "Size 1", "Larger", "Ratio", "Larger, kept", "Size 1, added"),
        [
            (
                sample.stratum.corruption,
                sample.stratum.difficulty,
                f"{band.singles:,}",
                f"{band.others:,}",
                f"{band.singles / band.others:.2f}" if band.others else "–",
                f"{band.others_kept:,}",
                f"{len(band.rows) - band.others_kept:,}",
            )
            for sample in samples
            if sample.stratum.size == "small"
            for band in [sample.band]
        ],
        keys=2,
    )


def strata(bundle: Bundle, samples: Sequence[StratumSample]) -> Table:
    return Table(
        "Strata",
        "A pool spans the 45th to the 55th percentile of set size, or more where items are few.",
        ("Stratum", "Items", "Percentiles", "Pool", "Candidates", "Stimuli"),
        [
            (
                sample.stratum,
                f"{sample.band.singles + sample.band.others:,}",
                "{} to {}".format(*sample.band.span),
                f"{sample.pool.items:,}",
                sum(c.pool == sample.pool.name for c in bundle.manifest.candidates),
                sample.pool.quota,
            )
            for sample in samples
        ],
    )
