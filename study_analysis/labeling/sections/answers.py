"""The sections on answers that are probabilities, and on accepting or rejecting a label."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.ticker import PercentFormatter
from scipy.special import ndtri

from study_analysis.estimation.intervals import Interval
from study_analysis.estimation.means import mean, weighted_sum
from study_analysis.labeling.design import BRIER, WEIGHT
from study_analysis.labeling.export import Export
from study_analysis.labeling.overall import Overall
from study_analysis.labeling.responses import MIN_DISTANCE
from study_analysis.labeling.sections.figures import people_figure
from study_analysis.labeling.sections.summary import leading_pairs, pair_table
from study_analysis.reporting import plotting
from study_analysis.reporting.report import Report

CALIBRATION_EDGES = [0, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.1]


def report_probabilities(report: Report, export: Export, overall: Overall) -> None:
    if BRIER not in overall.rows:
        return
    report.section("Probabilities")
    rows, said = (
        overall.rows[BRIER],
        "The Brier score is half the sum of squared errors, from 0 to 1",
    )
    missing = len(export.answers) - len(rows)
    report.say(
        f"{said}, and lower is better."
        + bool(missing) * f" It leaves out the {missing:,} trials that have no probabilities."
    )
    report.method(f"{said}.")
    report.figure(BRIER, *people_figure(overall, BRIER))
    outcomes = [name for name in ("first_brier", BRIER, WEIGHT) if name in overall.rows]
    if WEIGHT in overall.rows:
        rule = (
            "The weight of advice is (after − before) / (advice − before) on the probability of "
            "the advised label, clipped to 0 to 1. The advice is the confidence that was shown, "
            f"or else 1. We left out the {export.answers['has_no_weight'].sum():,} trials on which "
            f"the advice and the first answer differed by under {MIN_DISTANCE}."
        )
        everyone = overall.level(WEIGHT, overall.mean(overall.rows[WEIGHT]))
        report.say(f"Over all conditions, the weight of advice was {everyone:.3f}. {rule}")
        report.method(rule)
        report.figure(WEIGHT, *people_figure(overall, WEIGHT))
    _report_outcomes(report, overall, outcomes, ".3f", {})
    _report_calibration(report, export, rows.assign(stated=rows["probabilities"].map(max)))


def _report_calibration(report: Report, export: Export, rows: pd.DataFrame) -> None:
    bands = pd.cut(rows["stated"], CALIBRATION_EDGES, right=False).array
    table = pd.DataFrame(
        (name, some["stated"].mean(), *mean(some, some["correct"]).share(), len(some))
        for (name, _), some in rows.groupby(["condition", bands], observed=True)
    ).set_axis(["condition", "probability", "estimate", "low", "high", "n"], axis=1)
    report.csv("calibration.csv", table)
    figure, (axes,) = plotting.panels(1, 1, (3.3, 2.6))
    axes.plot([0, 1], [0, 1], "k:", linewidth=0.8)
    excess = {}
    for name, own in table.groupby("condition", sort=False):
        colour = plotting.colour(export.conditions.index(str(name)))
        axes.vlines(own["probability"], own["low"], own["high"], colour, linewidth=0.6)
        axes.plot(own["probability"], own["estimate"], ".-", color=colour, label=str(name))
        some = rows[rows["condition"] == name]
        excess[name] = f"{mean(some, some['stated'] - some['correct']).points():+.3f}"
    axes.set(xlabel="Probability given to the likeliest label", ylabel="Accuracy")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1, decimals=0))
    plotting.legend_below(figure)
    caption = "Calibration, with 95% intervals. Below the dotted line, people were too sure."
    report.figure("calibration", caption, figure)
    report.table(
        "The probability given to the likeliest label, minus the accuracy, with 95% intervals.",
        pd.Series(excess).rename_axis("condition").to_frame("Overconfidence"),
    )


def report_verification(report: Report, export: Export, overall: Overall) -> None:
    rates = [name for name in ("hit_rate", "false_alarm_rate") if name in overall.rows]
    if not rates:
        return
    report.section("Accepting and rejecting")
    said = (
        "A hit is a right label that was accepted, and a false alarm a wrong one. d′ is the "
        "difference between the two rates’ z-scores, after half a trial is added to each count "
        "(Hautus, 1995), with an interval by the delta method."
    )
    report.say(f"{said} It is 0 if people can’t tell right labels from wrong ones.")
    report.method(said)
    hits, alarms = (overall.by_condition(name) for name in ("hit_rate", "false_alarm_rate"))
    found = {name: _d_prime(hits[name], alarms[name]) for name in hits if name in alarms}
    rows = [("d_prime", name, *interval) for name, interval in found.items()]
    table = pd.DataFrame(rows, columns=["outcome", "condition", "estimate", "low", "high"])
    report.csv("d_prime.csv", table)
    _report_outcomes(report, overall, rates, ".1%", {n: f"{d:.2f}" for n, d in found.items()})


def _d_prime(*groups: pd.DataFrame) -> Interval:
    z = ndtri([(rows["value"].sum() + 0.5) / (len(rows) + 1) for rows in groups])
    slopes = np.sqrt(2 * np.pi) * np.exp(z**2 / 2) * [1, -1]
    linear = weighted_sum([mean(rows, rows["value"]) for rows in groups], slopes).interval()
    # A rate of none or all has no spread of its own to go by.
    is_extreme = any(rows["value"].nunique() == 1 for rows in groups)
    half = np.nan if is_extreme else linear.high - linear.estimate
    return Interval(*(z[0] - z[1] + np.array([0, -half, half])))


def _report_outcomes(
    report: Report, overall: Overall, outcomes: Sequence[str], spec: str, d_prime: dict[str, str]
) -> None:
    columns = {
        overall.outcomes[name].title: {
            c: format(i, spec) for c, i in overall.estimates[name].items()
        }
        for name in outcomes
    }
    table = pd.DataFrame(columns | {"Sensitivity (d′)": d_prime}, overall.export.conditions)
    table = table.dropna(axis=1, how="all").rename_axis("condition")
    report.table("Averages, with 95% intervals.", table)
    for name in outcomes:
        if pairs := leading_pairs(overall.contrasts[name]):
            texts = {pair: format(d, "+" + spec).replace("%", "") for pair, d in pairs.items()}
            unit = ", in percentage points" * ("%" in spec)
            caption = f"Exploratory differences in the {overall.outcomes[name].title}{unit}."
            with report.folded(f"Differences in the {overall.outcomes[name].title}"):
                report.table(caption, pair_table(texts, "Difference"))
