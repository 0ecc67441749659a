"""What each condition will show: its coverage and size on the bundle's stimuli."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from stimuli_pipeline.bundle import Bundle, Candidate, table3
from stimuli_pipeline.conformal.arrays import Floats
from stimuli_pipeline.report.table import Row, Table, mean


class Display(NamedTuple):
    """A condition that shows the top `k` labels, or else a set. None asks for the main one."""

    name: str
    k: int | None = None
    method: str | None = None
    alpha: float | None = None
    coverage_for: str | None = None
    random_alpha: bool = False


@dataclass(frozen=True)
class Conditions:
    """A study's displays. With strata, `mix` has a participant's trials in each cell of Table 3."""

    displays: Sequence[Display] = ()
    mix: Mapping[tuple[str, ...], int] = field(default_factory=dict)


def top_ks(bundle: Bundle, conditions: Conditions) -> list[int]:
    """Return 1 and each other k in use."""
    ks = {1, bundle.manifest.settings.match_top_k, *(d.k for d in conditions.displays)}
    return sorted(k for k in ks if k and k <= len(bundle.tree))


def tables(bundle: Bundle, conditions: Conditions) -> Iterator[Table]:
    """Yield the tables of the displays that this bundle can serve."""
    stimuli = bundle.stimuli
    shown = {d.name: found for d in conditions.displays if (found := _shown(bundle, d))}
    if not shown:
        return
    absent = [d.name for d in conditions.displays if d.name not in shown]
    weights = _weights(stimuli, conditions.mix) if bundle.manifest.settings.has_strata else None
    yield Table(
        "The displays, on the stimuli",
        f"How often each condition's labels hold the true one, on the {len(stimuli):,} stimuli "
        "that participants will see. A review can change these."
        + f" This bundle can't serve {', '.join(absent)}."
        * bool(absent),
        ["Condition", "Shows", "Coverage", "Mean labels"]
        + ["Coverage in a participant's mix of trials"] * (weights is not None),
        [
            [name, title, mean(covered), mean(sizes, 2)]
            + ([] if weights is None else [f"{np.average(covered, weights=weights):.3f}"])
            for name, (title, covered, sizes) in shown.items()
        ],
        keys=2,
    )
    rows: list[Row] = [
        [factor, level, len(these), *(mean(covered[these]) for _, covered, _ in shown.values())]
        for factor, levels in bundle.manifest.factors.items()
        for level in levels
        if (these := [row for row, s in enumerate(stimuli) if s.factors[factor] == level])
    ]
    if rows:
        caption = "Each condition's coverage on the stimuli of each level."
        yield Table(
            "The displays, by factor", caption, ["Factor", "Level", "Stimuli", *shown], rows, 2
        )


def _shown(bundle: Bundle, display: Display) -> tuple[str, Floats, Floats] | None:
    """Return a display's description, and for each stimulus its mean coverage and size."""
    stimuli, manifest = bundle.stimuli, bundle.manifest
    if k := display.k:
        covered = np.array([s.advice_of().is_right_within(k) for s in stimuli], dtype=float)
        return (
            (f"Top-{k}", covered, np.full(len(stimuli), k, float))
            if k <= len(bundle.tree)
            else None
        )
    if not (kind := manifest.set_kind(display.method, display.alpha, display.coverage_for)):
        return None
    kinds = [
        other for other in manifest.adviser().set_kinds if other._replace(alpha=kind.alpha) == kind
    ]
    kinds = kinds if display.random_alpha else [kind]
    figures = [
        [
            (s.true_label in labels, len(labels))
            for labels in (bundle.set_labels(s, k) for k in kinds)
        ]
        for s in stimuli
    ]
    alpha = f"one of {len(kinds)} α" if display.random_alpha else f"α = {kind.alpha:g}"
    whom = f", for each {kind.coverage_for}" * (kind.coverage_for != "all")
    covered, sizes = np.mean(figures, axis=1).T
    return f"{kind.method.upper()} at {alpha}{whom}", covered, sizes


def _weights(
    stimuli: Sequence[Candidate], mix: Mapping[tuple[str, ...], int]
) -> list[float] | None:
    """Return how often each stimulus is dealt, if any is."""
    cells = table3.by_cell(stimuli)
    shares = {s.id: mix.get(cell, 0) / len(group) for cell, group in cells for s in group}
    return [shares[s.id] for s in stimuli] if any(shares.values()) else None
