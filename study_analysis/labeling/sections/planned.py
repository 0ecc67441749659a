"""The section on the planned contrasts."""

import numpy as np
import pandas as pd

from study_analysis.estimation.intervals import MIN_PEOPLE, Interval
from study_analysis.estimation.means import Mean, Part, holm
from study_analysis.labeling.averages import Averages, Overall
from study_analysis.labeling.design import ACCURACY, SAME_TRIALS, Contrast
from study_analysis.labeling.export import Export
from study_analysis.labeling.sections.showing import UNITS, show_people
from study_analysis.reporting.report import Report
from study_analysis.reporting.wording import listed, p_value

UNKNOWN = Mean([Part(1, np.array([np.nan]), np.array([0]), None)])
COLUMNS = ["name", "outcome", "estimate", "low", "high", "p", "p_holm", "d"]
HEADINGS = ["outcome", "comparison", "estimate", "p", "p (Holm)", "Cohen’s d"]


def report_planned(report: Report, export: Export, overall: Overall, scores: Overall) -> None:
    """Add the planned contrasts, on outcomes in `overall` or on questionnaires' `scores`."""
    if not (contrasts := export.design.analysis.contrasts):
        return
    report.section("Planned contrasts")
    if not export.design.analysis.is_registered:
        report.warn("This plan was given with --config. It is not in the study’s protocol.")
    outcomes = {c.outcome: overall.get(c.outcome) or scores.get(c.outcome) for c in contrasts}
    tests = [_compare(outcomes[contrast.outcome], contrast) for contrast in contrasts]
    corrected, rows, shown = holm([difference.p for difference, _ in tests]), [], {}
    for contrast, (difference, d), p_holm in zip(contrasts, tests, corrected, strict=True):
        name, sides, p = contrast.name, (contrast.condition, contrast.reference), difference.p
        title = found.outcome.title if (found := outcomes[contrast.outcome]) else contrast.outcome
        pair, effect = f" {difference.operator} ".join(sides), Interval(d, np.nan, np.nan)
        rows.append((name, contrast.outcome, *difference, p, p_holm, d, *sides))
        shown[name] = title, pair, difference, p_value(p), p_value(p_holm), f"{effect:.2f}"
        result = (
            f"For {title}, {pair} is {difference}{' points' * (difference.scale == 'share')}. "
            f"After Holm’s correction, that is {'not ' if p_holm >= 0.05 else ''}significant at 5%."
        )
        untested = f"It can’t be tested: each side needs {MIN_PEOPLE} people, and must vary."
        report.say(f"{name}. {contrast.hypothesis} {untested if np.isnan(p) else result}")
    report.csv(
        "planned_contrasts.csv", pd.DataFrame(rows, columns=[*COLUMNS, "condition", "reference"])
    )
    table = pd.DataFrame.from_dict(shown, "index", columns=HEADINGS).rename_axis("hypothesis")
    report.table(f"The planned contrasts, with 95% intervals. {UNITS}", table, words=2)
    for outcome, averages in outcomes.items():
        if averages and outcome != ACCURACY:  # The summary has the figure of accuracy.
            show_people(report, f"planned_{outcome}", averages)
    report.method(
        f"The planned contrasts ({listed(shown)}) had two-sided t tests, with Holm’s correction "
        "over all of them. Their intervals are not corrected. Cohen’s d is the difference over the "
        "pooled standard deviation of the participants’ means."
    )


def _compare(averages: Averages | None, contrast: Contrast) -> tuple[Mean, float]:
    """Return a contrast's difference, and Cohen's d of people's means."""
    if not averages or contrast.condition not in averages:
        return UNKNOWN, np.nan
    own, other = averages.groups[contrast.condition], averages.groups.get(contrast.reference)
    if other is None and (column := SAME_TRIALS.get(contrast.reference)) in own:
        own = own.dropna(subset=column)
        other = own.assign(value=own[column])
    if other is None or other.empty:
        return UNKNOWN, np.nan
    difference = averages.mean(own) - averages.mean(other)
    people = [rows["value"].groupby(level=0).mean() for rows in (own, other)]
    squares = sum(((means - means.mean()) ** 2).sum() for means in people)
    spread = np.sqrt(squares / max(sum(map(len, people)) - 2, 1))
    return difference, difference.estimate / spread if spread > 1e-9 else np.nan
