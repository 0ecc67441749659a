"""The tables that a run of any design has, on all held-out items."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from stimuli_pipeline.bundle import CLEAN, Bundle, table3
from stimuli_pipeline.conformal.arrays import Ints
from stimuli_pipeline.conformal.outcomes import Outcomes
from stimuli_pipeline.datasets.items import labels_of
from stimuli_pipeline.report.table import INTERVALS, Row, Table, mean, with_interval
from stimuli_pipeline.sampling.held_out import HeldOut

# The bands of the paper's Table 1, and 61 to 100, which it omits.
SIZE_BANDS = ((1, 1), (2, 15), (16, 30), (31, 45), (46, 60), (61, 100), (101, np.inf))
# Where the paper's would hold nearly every set in their first two.
FEW_CLASSES_BANDS = ((1, 1), (2, 2), (3, 3), (4, 6), (7, 15))
SET_HEADINGS = ("Coverage, shown", "Coverage, exact", "Mean set size")
Mask = NDArray[np.bool_]


def on_held_out(held_out: HeldOut, names: Sequence[str], ks: Sequence[int]) -> Iterator[Table]:
    """Yield the tables about one adviser with scores."""
    if held_out.outcomes:
        yield coverage_by_size(held_out)
    yield accuracy_by_shift(held_out, ks)
    if held_out.survey:
        yield survey(held_out, ks)
    yield from by_class_and_factor(held_out, names, ks)
    if len(held_out.outcomes) > 1:
        yield coverage_by_shift_and_size(held_out)
    if len(held_out.sets.kinds) > 1:
        yield methods(held_out)


def _bands(sizes: Ints, largest: int) -> dict[str, Mask]:
    bands = {}
    for low, high in SIZE_BANDS if largest > 15 else FEW_CLASSES_BANDS:
        if low <= largest:
            name = f"{low} to {high}" if high < np.inf else f"over {low - 1}"
            bands[str(low) if low == high else name] = (low <= sizes) & (sizes <= high)
    return bands


def _numbered(title: str, number: str, held_out: HeldOut) -> str:
    """Give a table its number in the paper, if the run has the paper's strata."""
    return f"Table {number}. {title}" if held_out.settings.has_strata else title


def _clean_items(held_out: HeldOut) -> str:
    return "Held-out photos under no shift." if held_out.settings.corruptions else "Held-out items."


def coverage_by_size(held_out: HeldOut) -> Table:
    clean = held_out.outcomes[CLEAN]
    bands = _bands(clean.set_size, clean.set_size.max()) | {"All": clean.set_size > 0}
    return Table(
        _numbered("Coverage by set size", "1", held_out),
        f"{_clean_items(held_out)} A shown set always holds the top label; an exact set may be "
        f"empty. {INTERVALS}",
        ("Size", "Count", *SET_HEADINGS[:2]),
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


def stimuli(bundle: Bundle, ks: Sequence[int]) -> Table:
    summary = table3.summary(bundle.manifest, bundle.stimuli, ks)
    caption = "A few stimuli can cover more or less than the pools that they were drawn from."
    caption = caption if bundle.manifest.adviser().set_kinds else ""
    caption = f"The main adviser, with each stimulus counted once. {caption}"
    return Table(summary.title, caption, summary.headings, summary.rows, summary.keys)


def _top_k(ranks: Ints, ks: Sequence[int]) -> list[str]:
    return [f"{len(ranks):,}", *(mean(ranks <= k) for k in ks)]


def _of_sets(outcomes: Outcomes | None) -> list[str]:
    if not outcomes:
        return []
    covered = map(with_interval, (outcomes.covered, outcomes.covered_exactly))
    return [*covered, mean(outcomes.set_size, 2)]


def accuracy_by_shift(held_out: HeldOut, ks: Sequence[int]) -> Table:
    is_shifted, title = (
        len(held_out.ranks) > 1,
        "Accuracy" + " and coverage" * bool(held_out.outcomes),
    )
    title += " by shift" if is_shifted else ""
    return Table(
        title if held_out.survey else _numbered(title, "S1", held_out),
        "All held-out items."
        + " No coverage is guaranteed under a shift." * (is_shifted and bool(held_out.outcomes))
        + f" {INTERVALS}" * bool(held_out.outcomes),
        ("Shift", "Items", *(f"Top-{k}" for k in ks), *SET_HEADINGS * bool(held_out.outcomes)),
        [
            (name, *_top_k(ranks, ks), *_of_sets(held_out.outcomes.get(name)))
            for name, ranks in held_out.ranks.items()
        ],
    )


def survey(held_out: HeldOut, ks: Sequence[int]) -> Table:
    best_first = sorted(held_out.survey.items(), key=lambda item: -(item[1].true_rank == 1).sum())
    return Table(
        _numbered("Survey of the corruptions", "S1", held_out),
        f"Held-out photos at severity {held_out.settings.severity}. Those in use are bold.",
        ("Corruption", "Photos", *(f"Top-{k}" for k in ks), *SET_HEADINGS),
        [(name, *_top_k(o.true_rank, ks), *_of_sets(o)) for name, o in best_first],
        bold=held_out.settings.corruptions,
    )


def by_class_and_factor(
    held_out: HeldOut, names: Sequence[str], ks: Sequence[int]
) -> Iterator[Table]:
    """Yield a table by class, and one for each of the researcher's factors."""
    items = held_out.split.held_out
    labels = labels_of(items)
    parts = {"class": {name: labels == label for label, name in enumerate(names)}}
    for factor, levels in held_out.details.levels.items():
        own = np.array(held_out.details.levels_of(factor, items))
        parts[factor] = {level: own == level for level in levels}
    # Each method and kind of coverage, at its main α.
    pairs = zip((sets.kind for sets in held_out.sets.kinds), held_out.by_method[CLEAN], strict=True)
    kinds = [next(group) for _, group in groupby(pairs, lambda p: (p[0].method, p[0].coverage_for))]
    headings = [f"Top-{k}" for k in ks]
    for kind, _ in kinds:
        title = kind.method.upper() + f" for each {kind.coverage_for}" * (
            kind.coverage_for != "all"
        )
        headings += [f"{title}: coverage", "Mean size"]
    for part, members in parts.items():
        rows: list[Row] = [
            [name, *_top_k(held_out.ranks[CLEAN][rows], ks)]
            + [
                c
                for _, o in kinds
                for c in (with_interval(o.covered[rows]), mean(o.set_size[rows], 2))
            ]
            for name, rows in members.items()
            if rows.any()
        ]
        yield Table(
            f"{'Coverage and size' if kinds else 'Accuracy'} by {part}",
            _clean_items(held_out) + f" Sets as shown. {INTERVALS}" * bool(kinds),
            (part.capitalize(), "Items", *headings),
            rows,
        )


def coverage_by_shift_and_size(held_out: HeldOut) -> Table:
    largest = max(outcomes.set_size.max() for outcomes in held_out.outcomes.values())
    return Table(
        "Coverage by shift and set size",
        f"Sets as shown, on all held-out photos. {INTERVALS}",
        ("Shift", "Size", "Count", "Coverage"),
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
        f"Every kind of set that the bundle holds, on all held-out items. {INTERVALS}",
        ("Shift", "Method", "Coverage for", "α", *SET_HEADINGS),
        [
            (shift, s.method.upper(), s.coverage_for, f"{s.fitted.alpha:g}", *_of_sets(outcomes))
            for shift, each in held_out.by_method.items()
            for s, outcomes in zip(held_out.sets.kinds, each, strict=True)
        ],
        keys=4,
    )
