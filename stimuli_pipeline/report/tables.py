"""The report's tables. A numbered one has its number in the paper."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv

from stimuli_pipeline.bundle import Bundle, table3
from stimuli_pipeline.conformal.outcomes import Outcomes
from stimuli_pipeline.sampling.held_out import HeldOut
from stimuli_pipeline.sampling.pools import Sample

# The bands of the paper's Table 1, and 61 to 100, which it omits.
SIZE_BANDS = ((1, 1), (2, 15), (16, 30), (31, 45), (46, 60), (61, 100), (101, np.inf))
# Where the paper's would hold nearly every set in their first two.
FEW_CLASSES_BANDS = ((1, 1), (2, 2), (3, 3), (4, 6), (7, 15))
INTERVALS = "Intervals are 95% Clopper–Pearson, for this calibration."
Row = Sequence[object]


@dataclass(frozen=True)
class Table:
    """A table. The first `keys` columns name a row, and the others hold its numbers."""

    title: str
    caption: str
    headings: Sequence[str]
    rows: list[Row]
    keys: int = 1
    bold: Sequence[object] = ()


def mean(values: Any, digits: int = 3) -> str:
    return f"{np.mean(values):.{digits}f}" if len(values) else "–"


def _median(values: Any) -> str:
    return f"{np.median(values):g}" if len(values) else "–"


def with_interval(hits: NDArray[np.bool_]) -> str:
    n, k = len(hits), int(hits.sum())
    if not n:
        return "–"
    low = betaincinv(k, n - k + 1, 0.025) if k else 0
    high = betaincinv(k + 1, n - k, 0.975) if k < n else 1
    return f"{k / n:.3f} [{low:.3f}, {high:.3f}]"


def _bands(sizes: NDArray[Any], largest: int) -> dict[str, NDArray[np.bool_]]:
    bands = {}
    for low, high in SIZE_BANDS if largest > 15 else FEW_CLASSES_BANDS:
        if low <= largest:
            name = f"{low} to {high}" if high < np.inf else f"over {low - 1}"
            bands[str(low) if low == high else name] = (low <= sizes) & (sizes <= high)
    return bands


def coverage_by_size(clean: Outcomes) -> Table:
    bands = _bands(clean.set_size, clean.set_size.max()) | {"All": clean.set_size > 0}
    return Table(
        "Table 1. Coverage by set size",
        "Clean held-out photos. A shown set always holds the top label; an exact set may be "
        f"empty. {INTERVALS}",
        ("Size", "Count", "Coverage, shown", "Coverage, exact"),
        [
            (
                name,
                f"{rows.sum():,}",
                with_interval(clean.covered[rows]),
                with_interval(clean.covered_exactly[rows]),
            )
            for name, rows in bands.items()
        ],
    )


def median_sizes(held_out: HeldOut) -> Table:
    thresholds = held_out.calibration.thresholds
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
        f"Held-out photos. Easy is a loss of at most {thresholds.loss:.3f}.",
        ("Corruption", "Easy", "Hard", *without, "Small is at most (easy / hard)"),
        rows,
    )


def stimuli_by_cell(bundle: Bundle) -> Table:
    return Table(
        "Table 3. The stimuli",
        "Shift is in for clean photos, and out for the others. A cell's few stimuli can cover "
        "more or less than the pools that they were drawn from.",
        table3.HEADINGS,
        list(table3.rows(bundle.manifest, bundle.stimuli)),
        keys=3,
    )


def _accuracy_rows(by_corruption: dict[str, Outcomes]) -> list[Row]:
    return [
        (
            corruption,
            f"{len(outcomes.loss):,}",
            mean(outcomes.true_rank == 1),
            mean(outcomes.true_rank <= 10),
            with_interval(outcomes.covered),
            with_interval(outcomes.covered_exactly),
            mean(outcomes.set_size, 1),
        )
        for corruption, outcomes in by_corruption.items()
    ]


_ACCURACY_HEADINGS = (
    *("Corruption", "Photos", "Top-1", "Top-10"),
    *("Coverage, shown", "Coverage, exact", "Mean set size"),
)


def accuracy_by_shift(held_out: HeldOut) -> Table:
    return Table(
        ("" if held_out.survey else "Table S1. ") + "Accuracy and coverage by shift",
        f"All held-out photos. No coverage is guaranteed under a shift. {INTERVALS}"
        + ("" if held_out.survey else " With stimuli.survey, all 15 corruptions are listed."),
        _ACCURACY_HEADINGS,
        _accuracy_rows(held_out.outcomes),
    )


def survey(held_out: HeldOut) -> Table:
    best_first = sorted(held_out.survey.items(), key=lambda item: -(item[1].true_rank == 1).sum())
    return Table(
        "Table S1. Survey of the corruptions",
        f"Held-out photos at severity {held_out.settings.severity}. Those in use are bold.",
        _ACCURACY_HEADINGS,
        _accuracy_rows(dict(best_first)),
        bold=held_out.settings.corruptions,
    )


def sampling_correction(samples: list[Sample]) -> Table:
    return Table(
        "Table S2. Sampling correction for sets of size 1",
        "In each small stratum's pool, sets of size 1 stand to the larger ones as in the stratum.",
        ("Corruption", "Difficulty", "Size 1", "Larger", "Ratio", "Larger, kept", "Size 1, added"),
        [
            (
                sample.stratum.corruption,
                sample.stratum.difficulty,
                f"{pool.singles:,}",
                f"{pool.others:,}",
                f"{pool.singles / pool.others:.2f}" if pool.others else "–",
                f"{pool.others_kept:,}",
                f"{len(pool.rows) - pool.others_kept:,}",
            )
            for sample in samples
            if sample.stratum.size == "small"
            for pool in [sample.pool]
        ],
        keys=2,
    )


def coverage_by_shift_and_size(held_out: HeldOut) -> Table:
    largest = max(outcomes.set_size.max() for outcomes in held_out.outcomes.values())
    return Table(
        "Coverage by shift and set size",
        f"Sets as shown, on all held-out photos. {INTERVALS}",
        ("Corruption", "Size", "Count", "Coverage"),
        [
            (corruption, name, f"{rows.sum():,}", with_interval(outcomes.covered[rows]))
            for corruption, outcomes in held_out.outcomes.items()
            for name, rows in _bands(outcomes.set_size, largest).items()
            if rows.any()
        ],
        keys=2,
    )


def methods(held_out: HeldOut) -> Table:
    return Table(
        "Set methods",
        f"Every kind of set that the bundle holds, on all held-out photos. {INTERVALS}",
        ("Corruption", "Method", "α", "Coverage, shown", "Coverage, exact", "Mean set size"),
        [
            (
                corruption,
                held.method.upper(),
                held.fitted.alpha,
                with_interval(outcomes.covered),
                with_interval(outcomes.covered_exactly),
                mean(outcomes.set_size, 1),
            )
            for corruption, each in held_out.by_method.items()
            for held, outcomes in zip(held_out.calibration.sets, each, strict=True)
        ],
        keys=3,
    )


def strata(bundle: Bundle, samples: list[Sample]) -> Table:
    return Table(
        "Strata",
        "A pool spans the 45th to the 55th percentile of set size, or more where photos are few.",
        ("Stratum", "Pictures", "Percentiles", "Pool", "Candidates", "Stimuli"),
        [
            (
                sample.stratum,
                f"{sample.pool.singles + sample.pool.others:,}",
                "{} to {}".format(*sample.pool.band),
                f"{len(sample.pool.rows):,}",
                sum(c.pool == str(sample.stratum) for c in bundle.manifest.candidates),
                sum(s.pool == str(sample.stratum) for s in bundle.stimuli),
            )
            for sample in samples
        ],
    )
