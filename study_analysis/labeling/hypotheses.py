"""Test the planned contrasts, and the main effects and interactions of the conditions' factors."""

from collections.abc import Sequence
from functools import reduce
from itertools import combinations
from math import prod

import numpy as np
import pandas as pd

from study_analysis.estimation.intervals import Interval
from study_analysis.estimation.means import holm, joint_p, weighted_sum
from study_analysis.labeling.design import OUTCOMES, SAME_TRIALS, Contrast
from study_analysis.labeling.factors import EMPTY, column_of
from study_analysis.labeling.overall import Overall

UNKNOWN = Interval(np.nan, np.nan, np.nan)
NUMBERS = ["estimate", "low", "high", "p"]


def planned_contrasts(overall: Overall) -> pd.DataFrame:
    """Return a row for each planned contrast. One that has no data has no numbers."""
    export, rows = overall.export, []
    for contrast in export.design.analysis.contrasts:
        reference = contrast.reference or export.reference
        found = _test(overall, contrast, reference)
        rows.append((contrast.name, contrast.outcome, *found, contrast.condition, reference))
    table = pd.DataFrame(rows, columns=["name", "outcome", *NUMBERS, "d", "condition", "reference"])
    table.insert(6, "p_holm", holm(table["p"].tolist()))
    return table


def _test(overall: Overall, contrast: Contrast, reference: str) -> tuple[float, ...]:
    """Return a contrast's estimate and interval, its p-value, and Cohen's d of people's means."""
    groups = overall.by_condition(contrast.outcome)
    own, other = groups.get(contrast.condition), groups.get(reference)
    if own is not None and other is None and (column := SAME_TRIALS.get(reference)) in own:
        own = own.dropna(subset=column)
        other = own.assign(value=own[column])
    if own is None or other is None or own.empty:
        return *UNKNOWN, np.nan, np.nan
    difference = overall.mean(own) - overall.mean(other)
    people = [rows["value"].groupby(level=0).mean() for rows in (own, other)]
    squares = sum(((means - means.mean()) ** 2).sum() for means in people)
    spread = np.sqrt(squares / max(sum(map(len, people)) - 2, 1))
    d = difference.estimate / spread if spread > 1e-9 else np.nan
    return *overall.difference(contrast.outcome, difference), difference.p, d


def effects(overall: Overall) -> pd.DataFrame:
    """Return each effect on each outcome for which all combinations of the levels have answers."""
    rows = [row for name in OUTCOMES if name in overall.rows for row in _effects(overall, name)]
    return pd.DataFrame(rows, columns=["outcome", "effect", *NUMBERS, "comparison"])


def _effects(overall: Overall, outcome: str) -> list[tuple[object, ...]]:
    export, rows = overall.export, overall.rows[outcome]
    columns = [*map(column_of, export.condition_factors)]
    rows = rows[(rows[columns] != EMPTY).all(axis=1)]
    # A control condition often stands beside the others' grid.
    if not _is_crossed(rows, columns):
        rows = rows[~rows["condition"].isin(export.unaided or [export.reference])]
    if rows.empty or not _is_crossed(rows, columns):
        return []
    first = rows[rows["condition"] == export.reference]
    levels = [_levels(rows[column], first[column]) for column in columns]
    cells = dict(iter(rows.groupby(columns, observed=True)))
    means = [overall.mean(cells[cell]) for cell in pd.MultiIndex.from_product(levels)]
    varied = [n for n, own in enumerate(levels) if len(own) > 1]
    found: list[tuple[object, ...]] = []
    for term in (term for n in range(len(varied)) for term in combinations(varied, n + 1)):
        # A factor in the term compares each level with its first, and any other is averaged over.
        parts = [
            np.eye(len(own))[1:] - np.eye(len(own))[0]
            if n in term
            else np.full((1, len(own)), 1 / len(own))
            for n, own in enumerate(levels)
        ]
        weights, interval, comparison = reduce(np.kron, parts), UNKNOWN, ""
        if len(weights) == 1:
            total = weighted_sum(means, weights[0])
            is_log = overall.outcomes[outcome].scale == "log"
            interval = overall.difference(outcome, total) if is_log else total.interval()
            steps = [f"{levels[n][1]} {'÷' if is_log else '−'} {levels[n][0]}" for n in term]
            comparison = " × ".join(f"({step})" for step in steps) if steps[1:] else steps[0]
        name = ":".join(export.condition_factors[n] for n in term)
        found.append((outcome, name, *interval, joint_p(means, weights), comparison))
    return found


def _is_crossed(rows: pd.DataFrame, columns: Sequence[str]) -> bool:
    return len(rows[[*columns]].drop_duplicates()) == prod(rows[c].nunique() for c in columns)


def _levels(values: "pd.Series[str]", of_reference: "pd.Series[str]") -> list[str]:
    """Return a factor's levels in their order, but with the reference's first."""
    first = set(of_reference)
    return sorted(
        values.cat.remove_unused_categories().cat.categories, key=lambda v: v not in first
    )
