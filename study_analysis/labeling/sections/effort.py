"""The sections on how far off answers were, how long they took, and how sure people were."""

import numpy as np
import pandas as pd

from study_analysis.estimation.intervals import Interval
from study_analysis.estimation.means import mean
from study_analysis.labeling.design import PATH, TIME
from study_analysis.labeling.export import Export
from study_analysis.labeling.overall import Overall
from study_analysis.labeling.rational import in_bands
from study_analysis.labeling.sections.summary import leading_pairs, pair_table
from study_analysis.labeling.sections.wording import listed
from study_analysis.reporting import plotting
from study_analysis.reporting.report import Report


def report_path_length(report: Report, overall: Overall) -> None:
    if PATH not in overall.rows:
        return
    report.section("Path length")
    means = listed(f"{found:.2f} in {name}" for name, found in overall.estimates[PATH].items())
    report.say(
        "A path is the number of edges in the label tree from the answer to the truth, and is 0 "
        f"for a correct answer. Its average was {means}."
    )
    if pairs := leading_pairs(overall.contrasts[PATH]):
        table = pair_table({pair: f"{d:+.2f}" for pair, d in pairs.items()}, "Difference")
        report.table("Exploratory differences in the path, in edges, with 95% intervals.", table)


def report_response_time(report: Report, export: Export, overall: Overall) -> None:
    if not (groups := dict(export.by_condition("log_seconds"))):
        return
    report.section("Response time")
    rows, has_timeouts = {}, "timed_out" in export.answers and export.answers["timed_out"].any()
    for name, answers in groups.items():
        rows[name] = {"All answers": f"{overall.estimates[TIME][name]:.1f}"}
        for heading, correct in {"Right answers": 1, "Wrong answers": 0}.items():
            if not (some := answers[answers["correct"] == correct]).empty:
                seconds = np.exp(list(mean(some, some["log_seconds"]).interval()))
                rows[name][heading] = f"{Interval(*seconds):.1f}"
        if has_timeouts:
            rows[name]["Time ran out"] = f"{mean(answers, answers['timed_out'] == 1).share():.1%}"
    caption = "Seconds for an answer: geometric means, with 95% intervals."
    if overall.estimates["first_accuracy"]:
        caption += " Where there was a first answer, its time is included."
    if has_timeouts:
        caption += " A trial whose time ran out counts as wrong, and with the time that it had."
    report.table(caption, pd.DataFrame.from_dict(rows, orient="index").rename_axis("condition"))
    if pairs := leading_pairs(overall.contrasts[TIME]):
        table = pair_table({pair: f"{ratio:.2f}" for pair, ratio in pairs.items()}, "Ratio", "÷")
        report.table(
            "Exploratory: how many times as long an answer took as in another condition.", table
        )
    report.method(
        "Response time had a linear model of its logarithm on the condition, with the same "
        "standard errors. It is reported as geometric means and their ratios."
    )


def report_confidence(report: Report, export: Export) -> None:
    if not dict(export.by_condition("confidence")):
        return
    report.section("Confidence")
    answers = export.answers.dropna(subset="confidence")
    bands = in_bands(answers["confidence"])
    start = "" if bands.equals(answers["confidence"]) else "from "
    levels = {level: f"{start}{level:g}" for level in sorted(set(bands))}
    series, rows = {}, {}
    for name, own in answers.assign(band=bands.array).groupby("condition", observed=True):
        shares = {band: mean(some, some["correct"]).share() for band, some in own.groupby("band")}
        series[str(name)] = [shares.get(level) for level in levels]
        by_result = {c: mean(some, some["confidence"]) for c, some in own.groupby("correct")}
        headings = {1: "When right", 0: "When wrong"}
        row = {h: f"{by_result[c].interval():.2f}" for c, h in headings.items() if c in by_result}
        if len(by_result) == 2:
            row["Difference"] = f"{(by_result[1] - by_result[0]).interval():+.2f}"
        rows[name] = row
    figure, (axes,) = plotting.rows_figure([[*levels.values()]], len(series))
    everyone = {name: series.get(name, []) for name in export.conditions}
    plotting.plot_by_level(axes, list(levels.values()), everyone)
    axes.set(ylabel="Confidence in the final answer", xlabel="Accuracy")
    plotting.legend_below(figure)
    report.figure("confidence", "Accuracy at each level of confidence, with 95% intervals.", figure)
    report.table(
        "Mean confidence. A positive difference means that people were surer when they were right.",
        pd.DataFrame.from_dict(rows, orient="index").rename_axis("condition"),
    )
    with report.folded("The figure as a table"):
        table = pd.DataFrame(series, list(levels.values())).rename_axis("confidence")
        report.table("Accuracy by confidence.", table.map("{:.0%}".format, na_action="ignore"))
