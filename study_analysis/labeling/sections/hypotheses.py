"""The sections on the planned contrasts, and on the effects of the conditions' factors."""

from typing import Any

import numpy as np
import pandas as pd

from study_analysis.estimation.intervals import MIN_PEOPLE, Interval
from study_analysis.labeling import hypotheses
from study_analysis.labeling.export import Export
from study_analysis.labeling.overall import Overall
from study_analysis.labeling.sections.figures import people_figure
from study_analysis.labeling.sections.wording import listed, p_value, points
from study_analysis.reporting.report import Report

UNITS = "Differences between shares are in percentage points, and response times are ratios."


def report_planned(report: Report, export: Export, overall: Overall) -> None:
    if not (contrasts := export.design.analysis.contrasts):
        return
    report.section("Planned contrasts")
    report.csv("planned_contrasts.csv", table := hypotheses.planned_contrasts(overall))
    if not export.design.analysis.is_registered:
        report.warn("This plan was given with --config. It is not in the study’s protocol.")
    rows = {}
    for contrast, row in zip(contrasts, table.to_dict("records"), strict=True):
        title, scale = overall.outcomes.get(contrast.outcome, (contrast.outcome, "", "", ""))[::2]
        pair = f"{row['condition']} {'÷' if scale == 'log' else '−'} {row['reference']}"
        estimate, d = _estimate(scale, row), f"{Interval(row['d'], np.nan, np.nan):.2f}"
        rows[contrast.name] = title, pair, estimate, p_value(row["p"]), p_value(row["p_holm"]), d
        if np.isnan(row["p"]):
            result = f"It can’t be tested: each side needs {MIN_PEOPLE} people, and must vary."
        else:
            result = (
                f"For {title}, {pair} is {estimate}{' points' * (scale == 'share')}. After Holm’s "
                f"correction, that is {'not ' * bool(row['p_holm'] >= 0.05)}significant at 5%."
            )
        report.say(f"{contrast.name}. {contrast.hypothesis} {result}")
    headings = ["outcome", "comparison", "estimate", "p", "p (Holm)", "Cohen’s d"]
    shown = pd.DataFrame.from_dict(rows, "index", columns=headings).rename_axis("hypothesis")
    report.table(f"The planned contrasts, with 95% intervals. {UNITS}", shown, words=2)
    # The summary has the figure of accuracy.
    for outcome in dict.fromkeys(table["outcome"][table["outcome"] != "accuracy"]):
        if outcome in overall.rows:
            report.figure(f"planned_{outcome}", *people_figure(overall, outcome))
    report.method(
        f"The planned contrasts ({listed(rows)}) had two-sided t tests, with Holm’s correction "
        "over all of them. Their intervals are not corrected. Cohen’s d is the difference over the "
        "pooled standard deviation of the participants’ means. All other comparisons are "
        "exploratory."
    )


def report_effects(report: Report, export: Export, overall: Overall) -> None:
    if not export.condition_factors:
        return
    factors = listed(export.condition_factors)
    if (table := hypotheses.effects(overall)).empty:
        report.left_out(f"the effects of {factors}", "the conditions do not cross their levels")
        return
    report.section(f"Effects of {factors}")
    report.csv("effects.csv", table)
    report.say(
        "These tests are exploratory, and not corrected for their number. A main effect gives "
        "each combination of the other factors’ levels the same weight. An interaction is a "
        "difference of differences. An effect of three levels or more has only a p-value."
    )
    for outcome, rows in table.groupby("outcome", sort=False):
        title, _, scale, _ = overall.outcomes[str(outcome)]
        cells = {
            row["effect"].replace(":", " × "): {
                "comparison": row["comparison"] or None,
                "estimate": _estimate(scale, row),
                "p": p_value(row["p"]),
            }
            for row in rows.to_dict("records")
        }
        unit = {"share": ", in percentage points", "log": ", as ratios"}.get(scale, "")
        shown = pd.DataFrame.from_dict(cells, "index").rename_axis("effect")
        report.table(f"Effects on {title}{unit}, with 95% intervals.", shown, words=1)
    report.method(
        f"The effects of {factors} had Wald tests on the cells’ averages, with equal weights, the "
        "same standard errors, and Hotelling’s correction."
    )


def _estimate(scale: str, row: Any) -> str:
    found = Interval(row["estimate"], row["low"], row["high"])
    return points(found) if scale == "share" else format(found, ".2f" if scale == "log" else "+.3f")
