"""The sections on the planned contrasts, and on the effects of the conditions' factors."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from itertools import combinations
from math import prod

import numpy as np
import pandas as pd

from study_analysis.estimation.intervals import MIN_PEOPLE, Interval
from study_analysis.estimation.means import Mean, Part, holm, joint_p, weighted_sum
from study_analysis.labeling.averages import UNITS, Averages, Overall, overall_averages
from study_analysis.labeling.design import ACCURACY, OUTCOMES, SAME_TRIALS, Contrast, side_name
from study_analysis.labeling.export import Export
from study_analysis.labeling.factors import EMPTY, column_of
from study_analysis.labeling.sections.questionnaires import Results, read_questionnaires
from study_analysis.reporting.report import Report
from study_analysis.reporting.wording import listed, p_value

UNKNOWN = Mean([Part(1, np.array([np.nan]), np.array([0]), None)])
NUMBERS = ["estimate", "low", "high", "p"]
HEADINGS = ["outcome", "comparison", "estimate", "p", "p (Holm)", "Cohen’s d"]


def report_planned(report: Report, export: Export, overall: Overall, given: Results) -> None:
    """Add the planned contrasts, on outcomes in `overall` or on questionnaires' scores."""
    if not (contrasts := export.design.analysis.contrasts):
        return
    report.section("Planned contrasts")
    if not export.design.analysis.is_registered:
        report.warn("This plan was given with --config. It is not in the study’s protocol.")
    used, phases = [(c.outcome, p) for c in contrasts for p in c.phases], {"": (overall, given)}
    for phase in {phase for _, phase in used if phase} & {*export.scored.get("phase", ())}:
        part = replace(export, phase=phase)
        phases[phase] = overall_averages(part), read_questionnaires(part)
    outcomes: dict[tuple[str, str], Averages | None] = {}
    for outcome, phase in used:
        measured, scores = phases.get(phase, ({}, {}))
        outcomes[outcome, phase] = measured.get(outcome) or scores.get((outcome, ""))
    tests = [_compare(c, *(outcomes[c.outcome, phase] for phase in c.phases)) for c in contrasts]
    corrected, rows, shown = holm([difference.p for difference, _ in tests]), [], {}
    for contrast, (difference, d), p_holm in zip(contrasts, tests, corrected, strict=True):
        name, sides, p = contrast.name, (contrast.condition, contrast.reference), difference.p
        found, when = outcomes[contrast.outcome, contrast.phase], contrast.phases
        title = found.outcome.title if found else contrast.outcome
        pair = f" {difference.operator} ".join(map(side_name, sides, when))
        effect = Interval(d, np.nan, np.nan)
        rows.append((name, contrast.outcome, *difference, p, p_holm, d, *sides, *when))
        shown[name] = title, pair, difference, p_value(p), p_value(p_holm), f"{effect:.2f}"
        result = (
            f"For {title}, {pair} is {difference}{' points' * (difference.scale == 'share')}. "
            f"After Holm’s correction, that is {'not ' if p_holm >= 0.05 else ''}significant at 5%."
        )
        untested = f"It can’t be tested: each side needs {MIN_PEOPLE} people, and must vary."
        report.say(f"{name}. {contrast.hypothesis} {untested if np.isnan(p) else result}")
    columns = ["name", "outcome", *NUMBERS, "p_holm", "d", "condition", "reference"]
    columns += ["phase", "reference_phase"]
    report.csv("planned_contrasts.csv", pd.DataFrame(rows, columns=columns))
    table = pd.DataFrame.from_dict(shown, "index", columns=HEADINGS).rename_axis("hypothesis")
    report.table(f"The planned contrasts, with 95% intervals. {UNITS}", table, words=2)
    for number, ((outcome, phase), averages) in enumerate(outcomes.items(), start=1):
        if averages and (phase or outcome != ACCURACY):  # The summary has the figure of accuracy.
            marks = {"cross": phases[phase][0]["first_brier"]} if outcome == "brier" else {}
            end, note = (f"_{number}", f" in the phase {phase}") if phase else ("", "")
            averages.show_figure(report, f"planned_{outcome}{end}", note, **marks)
    report.method(
        f"The planned contrasts ({listed(shown)}) had two-sided t tests, with Holm’s correction "
        "over all of them. Their intervals are not corrected. Cohen’s d is the difference over the "
        "pooled standard deviation of the participants’ means."
    )


def _compare(
    contrast: Contrast, averages: Averages | None, against: Averages | None
) -> tuple[Mean, float]:
    """Return a contrast's difference, and Cohen's d of people's means."""
    if not (averages and against and contrast.condition in averages):
        return UNKNOWN, np.nan
    own, other = averages.groups[contrast.condition], against.groups.get(contrast.reference)
    if other is None and (column := SAME_TRIALS.get(contrast.reference)) in own:
        own = own.dropna(subset=column)
        other = own.assign(value=own[column])
    if other is None or other.empty:
        return UNKNOWN, np.nan
    difference = averages.mean(own) - against.mean(other)
    people = [rows["value"].groupby(level=0).mean() for rows in (own, other)]
    squares = sum(((means - means.mean()) ** 2).sum() for means in people)
    spread = np.sqrt(squares / max(sum(map(len, people)) - 2, 1))
    return difference, difference.estimate / spread if spread > 1e-9 else np.nan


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
    columns = ["outcome", "effect", *NUMBERS, "comparison"]
    report.csv("effects.csv", pd.DataFrame(rows, columns=columns))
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
