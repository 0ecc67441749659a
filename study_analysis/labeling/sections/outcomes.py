"""The sections on probabilities, verification, path length, response time and confidence."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.ticker import PercentFormatter
from scipy.special import ndtri

from study_analysis.estimation.intervals import Interval
from study_analysis.estimation.means import mean, weighted_sum
from study_analysis.labeling.averages import Averages, Overall, estimates_table
from study_analysis.labeling.design import OUTCOMES, Outcome
from study_analysis.labeling.export import Export
from study_analysis.labeling.rational import in_bands
from study_analysis.labeling.responses import MIN_DISTANCE
from study_analysis.labeling.sections.groups import accuracy_by
from study_analysis.reporting import plotting
from study_analysis.reporting.report import Report
from study_analysis.reporting.wording import in_each

CALIBRATION_EDGES = [0, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.1]


def report_outcomes(report: Report, export: Export, overall: Overall) -> None:
    def begin(title: str, *names: str) -> bool:
        """Start a section with what its outcomes mean, if any was measured."""
        if measured := [OUTCOMES[name] for name in names if overall[name]]:
            report.section(title)
            _define(report, " ".join(f"The {o.title} is {o.meaning}." for o in measured))
        return bool(measured)

    if begin("Probabilities", "brier", "weight_of_advice"):
        _report_probabilities(report, export, overall)
    if begin("Accepting and rejecting", "hit_rate", "false_alarm_rate"):
        _report_verification(report, overall["hit_rate"], overall["false_alarm_rate"])
    if begin("Path length", "path_length"):
        overall["path_length"].show_tables(report)
    if begin("Response time", "response_seconds"):
        if (late := Averages(export, Outcome("", "timed_out"))).rows["value"].any():
            report.say(f"Time ran out on {in_each(late)}. Such trials are included.")
        overall["response_seconds"].show_tables(report, note="Times are in seconds.")
    if begin("Confidence", "confidence"):
        bands: Any = in_bands(ratings := export.answers["confidence"])
        start = "" if bands.equals(ratings) else "from "
        levels = bands.astype("category").cat.rename_categories(lambda level: f"{start}{level:g}")
        caption = "Accuracy at each level of confidence, with 95% intervals."
        report.chart("confidence", caption, accuracy_by(export, levels), ".0%", "Accuracy")
        by_result = {"When right": "correct == 1", "When wrong": "correct == 0"}
        rating = OUTCOMES["confidence"]
        beside = {n: Averages(export, rating._replace(where=rule)) for n, rule in by_result.items()}
        overall["confidence"].show_tables(report, beside)


def _define(report: Report, sentence: str) -> None:
    report.say(sentence)
    report.method(sentence)


def _report_probabilities(report: Report, export: Export, overall: Overall) -> None:
    brier, weight, first = overall["brier"], overall["weight_of_advice"], overall["first_brier"]
    if missing := len(export.answers) - len(brier.rows):
        _define(report, f"Trials with no probabilities have no Brier score ({missing:,} in all).")
    # A planned outcome has its figure beside the planned contrasts.
    planned = {contrast.outcome for contrast in export.design.analysis.contrasts}
    if "brier" not in planned:
        brier.show_figure(report, "brier", cross=first)
    brier.show_tables(report, {first.outcome.title: first}, "A lower score is better.")
    if weight:
        _define(
            report,
            "In the weight of advice, “advice” is the confidence that was shown, or 1 if none was. "
            f"Trials on which it was within {MIN_DISTANCE} of the first answer are left out "
            f"({export.answers['has_no_weight'].sum():,} in all).",
        )
        report.say(f"Over all conditions, the weight of advice was {weight.mean(weight.rows)}.")
        if "weight_of_advice" not in planned:
            weight.show_figure(report, "weight_of_advice")
        weight.show_tables(report)
    _report_calibration(report, export, brier.rows)


def _report_calibration(report: Report, export: Export, rows: pd.DataFrame) -> None:
    rows = rows.assign(stated=rows["probabilities"].map(max))
    bands = pd.cut(rows["stated"], CALIBRATION_EDGES, right=False).array
    table = pd.DataFrame(
        (name, some["stated"].mean(), *mean(some, some["correct"], "share"), len(some))
        for (name, _), some in rows.groupby(["condition", bands], observed=True)
    ).set_axis(["condition", "probability", "estimate", "low", "high", "n"], axis=1)
    report.csv("calibration.csv", table)
    figure, (axes,) = plotting.panels(1, 1, 2.6)
    axes.plot([0, 1], [0, 1], "k:", linewidth=0.8)
    for name, own in table.groupby("condition", sort=False):
        colour = export.colour_of(str(name))
        axes.vlines(own["probability"], own["low"], own["high"], colour, linewidth=0.6)
        axes.plot(own["probability"], own["estimate"], ".-", color=colour, label=str(name))
    axes.set(xlabel="Probability given to the likeliest label", ylabel="Accuracy")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1, decimals=0))
    plotting.legend_below(figure)
    caption = "Calibration, with 95% intervals. Below the dotted line, people were too sure."
    report.figure("calibration", caption, figure)


def _report_verification(report: Report, hits: Averages, alarms: Averages) -> None:
    if missing := hits.export.answers["accepted"].isna().sum():
        _define(report, f"Both rates leave out trials with no answer ({missing:,} in all).")
    _define(
        report,
        "d′ is the difference between the two rates’ z-scores, after half a trial is added to each "
        "count (Hautus, 1995), with an interval by the delta method. It is 0 if people can’t tell "
        "right labels from wrong ones.",
    )
    found = {c: _d_prime(hits.groups[c], alarms.groups[c]) for c in hits if c in alarms}
    rows = {("d_prime", condition): d for condition, d in found.items()}
    report.csv("d_prime.csv", estimates_table(rows, "outcome", "condition"))
    hits.show_tables(report, {"Sensitivity (d′)": {c: f"{d:.2f}" for c, d in found.items()}})
    alarms.show_tables(report)


def _d_prime(*groups: pd.DataFrame) -> Interval:
    z = ndtri([(rows["value"].sum() + 0.5) / (len(rows) + 1) for rows in groups])
    slopes = np.sqrt(2 * np.pi) * np.exp(z**2 / 2) * [1, -1]
    linear = weighted_sum([mean(rows, rows["value"]) for rows in groups], slopes).interval()
    # A rate of none or all has no spread of its own to go by.
    is_extreme = any(rows["value"].nunique() == 1 for rows in groups)
    half = np.nan if is_extreme else linear.high - linear.estimate
    return Interval(*(z[0] - z[1] + np.array([0, -half, half])))
