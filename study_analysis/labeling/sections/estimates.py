"""The sections with the mixed models' estimates: Figures 6 and 7, and the contrasts."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from study_analysis.estimation.intervals import Interval
from study_analysis.labeling.export import CELL, FACTORS, STRATUM, Export
from study_analysis.labeling.fitting import (
    ALL_STRATA,
    MAIN,
    NO_HAND_EXCLUSIONS,
    WITH_STIMULI,
    Results,
)
from study_analysis.reporting import plotting
from study_analysis.reporting.report import Report

SHIFTS = {"in": "Clean", "out": "Corrupted"}
HDI = "Posterior medians with 95% highest-density intervals"


def add_csv_files(report: Report, results: Results) -> None:
    for variant in dict.fromkeys(variant for _, variant in results):
        table = pd.concat(result.table for key, result in results.items() if key[1] == variant)
        is_cell = table["reference"].isna()
        report.csv(f"estimates{variant}.csv", table[is_cell].drop(columns="reference"))
        report.csv(f"contrasts{variant}.csv", table[~is_cell])


def report_accuracy(report: Report, export: Export, results: Results) -> None:
    report.section("Accuracy")
    caption = "Accuracy by cell for a typical participant at the mean trial (the paper’s Figure 6)."
    shown = None
    if "display_had_truth" in export.answers:
        shown = export.answers.groupby(CELL, observed=True)["display_had_truth"].mean().dropna()
        caption += " A bar marks how often the display held the true label."
    _report_outcome(report, results, "accuracy", MAIN, caption, shown)
    if shown is None:
        report.left_out("the displays’ own accuracy", "responses.csv has no display_had_truth")
    _warn_of_sparse_cells(report, export)


def report_path_length(report: Report, results: Results) -> None:
    report.section("Path length")
    if ("path_length", MAIN) not in results:
        report.left_out("path length", "responses.csv has no path_length, which needs a label tree")
        return
    caption = (
        "Expected edges in the label tree from the answer to the truth (the paper’s Figure 7). "
        "A correct answer counts as 0. The paper counts it as 1: compare its figures with "
        "path_length_at_least_1 in estimates.csv."
    )
    _report_outcome(report, results, "path_length", MAIN, caption)


def report_robustness(report: Report, export: Export, results: Results) -> None:
    report.section("Robustness: other pictures, and no exclusions by hand")
    if ("accuracy", WITH_STIMULI) in results:
        report.say(
            f"The main model treats the {export.answers['stimulus'].nunique()} pictures as fixed. "
            "This model lets pictures vary in difficulty, and in how much each display helps. Its "
            "intervals are for a typical picture from the same stratum, and so are wider."
        )
        caption = "Accuracy by cell, with stimulus effects."
        _report_outcome(report, results, "accuracy", WITH_STIMULI, caption)
    else:
        report.left_out("the model with stimulus effects", "responses.csv names no stimulus")
    if not (outcomes := [name for name, variant in results if variant == NO_HAND_EXCLUSIONS]):
        report.say("Nobody who finished was excluded by hand, so no result depends on that.")
    for outcome in outcomes:
        caption = f"{_name(outcome)} by cell, with those who were excluded by hand put back."
        _report_outcome(report, results, outcome, NO_HAND_EXCLUSIONS, caption)


def _name(outcome: str) -> str:
    return outcome.replace("_", " ").capitalize()


def _report_outcome(
    report: Report, results: Results, outcome: str, variant: str, caption: str, shown: Any = None
) -> None:
    if not (result := results[outcome, variant]).fit.has_converged:
        report.left_out(result.title.lower(), "its fit did not converge")
        return
    table = result.table[result.table["outcome"] == outcome]
    table = table.assign(
        interval=np.array(list(map(Interval, table["estimate"], table["low"], table["high"]))),
        stratum=[_stratum(*row) for row in table[STRATUM].to_numpy()],
    )
    cells, contrasts = table[table["reference"].isna()], table[table["reference"].notna()]
    report.figure(outcome + variant, f"{caption} {HDI}.", _cells_figure(cells, outcome, shown))
    spec, unit = (".1%", "percentage points") if outcome == "accuracy" else (".2f", "edges")
    with report.folded("The same as a table"):
        report.table(f"{_name(outcome)}. {HDI}.", _by_stratum(cells, cells["condition"], spec))
    if contrasts.empty:
        report.left_out("contrasts", "there are no two conditions with a stratum in common")
        return
    pairs = contrasts["condition"] + " − " + contrasts["reference"]
    wide = _by_stratum(contrasts, pairs, "+" + spec).T.rename_axis("contrast")
    wide = wide.map(lambda cell: str(cell).replace("%", ""), na_action="ignore")
    caption = f"Differences between conditions, in {unit}, not adjusted for multiple comparisons."
    report.table(f"{caption} {HDI}.", wide.iloc[:, :1])
    with report.folded("The differences in each stratum"):
        for shift in SHIFTS.values():
            if names := [name for name in wide.columns if name.startswith(shift)]:
                report.table(f"{shift} stimuli, in {unit}.", wide[names])


def _stratum(shift: str, difficulty: str, size: str) -> str:
    return "All strata" if shift == "all" else f"{SHIFTS[shift]}, {difficulty}, {size} set"


def _by_stratum(rows: pd.DataFrame, heads: "pd.Series[str]", spec: str) -> pd.DataFrame:
    texts = rows.assign(head=heads, text=[format(i, spec) for i in rows["interval"]])
    wide = texts.pivot(index="stratum", columns="head", values="text")
    order = [_stratum(*levels) for levels in (ALL_STRATA, *product(*FACTORS.values()))]
    return wide.loc[[name for name in order if name in wide.index], list(heads.unique())]


def _cells_figure(cells: pd.DataFrame, outcome: str, shown: Any) -> Figure:
    conditions = list(cells["condition"].unique())
    shifts = [shift for shift in SHIFTS if shift in set(cells["shift"])]
    figure, panels = plotting.panels(len(shifts), 4, (2.6, 2.4), sharey=True)
    strata = product(shifts, FACTORS["difficulty"], FACTORS["size"])
    for axes, stratum in zip(panels, strata, strict=True):
        axes.set_title(_stratum(*stratum))
        plotting.label_ticks(axes, conditions)
        here = cells[cells["stratum"] == _stratum(*stratum)].set_index("condition")["interval"]
        for x, condition in enumerate(conditions):
            if condition in here:
                plotting.plot_interval(axes, x, here[condition], plotting.colour(x))
            if shown is not None and (condition, *stratum) in shown.index:
                level = shown[condition, *stratum]
                axes.hlines(level, x - 0.35, x + 0.35, plotting.colour(x), linewidth=1)
        if here.empty:
            axes.text(0.5, 0.5, "No answers", ha="center", transform=axes.transAxes)
    panels[0].set_ylim((-0.02, 1.02) if outcome == "accuracy" else (0, 1.05 * cells["high"].max()))
    for axes in panels[::4]:
        axes.set_ylabel(_name(outcome))
    return figure


def _warn_of_sparse_cells(report: Report, export: Export) -> None:
    cells = export.answers.groupby(CELL, observed=True)["correct"].agg(["size", "mean"])
    strata = len(export.answers.groupby(STRATUM, observed=True))
    if empty := strata * len(export.conditions) - len(cells):
        report.warn(
            f"Cells with no answers, which get no estimate: {empty}. A difference over all strata "
            "uses only the strata that both conditions have."
        )
    if sparse := int(((cells["size"] < 10) | cells["mean"].isin([0, 1])).sum()):
        report.warn(
            f"In {sparse} of {len(cells)} cells there are under ten answers, or all are right or "
            "all wrong. Their estimates depend strongly on the priors."
        )
