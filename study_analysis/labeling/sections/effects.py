"""The section on the main effects and interactions of the conditions' factors."""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import combinations
from math import prod

import numpy as np
import pandas as pd

from study_analysis.estimation.means import Mean, joint_p, weighted_sum
from study_analysis.labeling.averages import Averages, Overall
from study_analysis.labeling.design import OUTCOMES
from study_analysis.labeling.export import Export
from study_analysis.labeling.factors import EMPTY, column_of
from study_analysis.labeling.sections.planned import UNKNOWN
from study_analysis.labeling.sections.showing import UNITS
from study_analysis.reporting.report import Report
from study_analysis.reporting.wording import listed, p_value

COLUMNS = ["outcome", "effect", "estimate", "low", "high", "p", "comparison"]


def report_effects(report: Report, export: Export, overall: Overall) -> None:
    if not export.condition_factors:
        return
    factors, rows, shown = listed(export.condition_factors), [], {}
    for name, outcome in OUTCOMES.items():
        for term, effect, p, comparison in _effects(overall[name]) if overall.get(name) else ():
            rows.append((name, ":".join(term), *effect, p, comparison))
            shown[outcome.title, " × ".join(term)] = comparison or None, effect, p_value(p)
    if not rows:
        report.left_out(f"the effects of {factors}", "the conditions do not cross their levels")
        return
    report.section(f"Effects of {factors}")
    report.csv("effects.csv", pd.DataFrame(rows, columns=COLUMNS))
    report.say(
        "These tests are exploratory, and not corrected for their number. A main effect gives "
        "each combination of the other factors’ levels the same weight. An interaction is a "
        "difference of differences. An effect of three levels or more has only a p-value."
    )
    table = pd.DataFrame(shown, ["comparison", "estimate", "p"]).T
    caption = f"The effects, with 95% intervals. {UNITS}"
    report.table(caption, table.rename_axis(["outcome", "effect"]), words=1)
    report.method(
        f"The effects of {factors} had Wald tests on the cells’ averages, with equal weights, the "
        "same standard errors, and Hotelling’s correction."
    )


def _effects(averages: Averages) -> Iterator[tuple[list[str], Mean, float, str]]:
    """Yield each effect's factors, size, p-value and comparison, if all cells have answers."""
    export, rows = averages.export, averages.rows
    columns = [*map(column_of, export.condition_factors)]
    rows = rows[(rows[columns] != EMPTY).all(axis=1)]
    # A control condition often stands beside the others' grid.
    if not _is_crossed(rows, columns):
        rows = rows[~rows["condition"].isin(export.unaided or [export.reference])]
    if rows.empty or not _is_crossed(rows, columns):
        return
    # The reference's level of each factor comes first.
    first, levels = rows[rows["condition"] == export.reference], []
    for column in columns:
        in_order = rows[column].drop_duplicates().sort_values()
        levels.append(sorted(in_order, key=set(first[column]).__contains__, reverse=True))
    cells = dict(iter(rows.groupby(columns, observed=True)))
    means = [averages.mean(cells[cell]) for cell in pd.MultiIndex.from_product(levels)]
    varied = [n for n, own in enumerate(levels) if len(own) > 1]
    for term in (term for n in range(len(varied)) for term in combinations(varied, n + 1)):
        # A factor in the term compares each level with its first, and any other is averaged over.
        each = enumerate(np.eye(len(own)) for own in levels)
        parts = [eye[1:] - eye[0] if n in term else eye.mean(axis=0)[None] for n, eye in each]
        weights, effect, comparison = reduce(np.kron, parts), UNKNOWN, ""
        if len(weights) == 1:
            effect = weighted_sum(means, weights[0])
            steps = [f"{levels[n][1]} {effect.operator} {levels[n][0]}" for n in term]
            comparison = " × ".join(f"({step})" for step in steps) if steps[1:] else steps[0]
        factors = [export.condition_factors[n] for n in term]
        yield factors, effect, joint_p(means, weights), comparison


def _is_crossed(rows: pd.DataFrame, columns: Sequence[str]) -> bool:
    return len(rows[[*columns]].drop_duplicates()) == prod(rows[c].nunique() for c in columns)
