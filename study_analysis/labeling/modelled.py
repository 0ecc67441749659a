"""The sections that rest on the mixed models: Figures 6 and 7, and the contrasts."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from study_analysis import plotting
from study_analysis.intervals import Interval
from study_analysis.labeling import fitting
from study_analysis.labeling.data import CELL, FACTORS, STRATUM, Export
from study_analysis.labeling.fitting import Result
from study_analysis.report import Report

SHIFTS = {"in": "Clean", "out": "Corrupted"}
HDI = "Posterior medians with 95% highest-density intervals"


@dataclass(frozen=True)
class Fits:
    """Each is keyed by its outcome."""

    main: Mapping[str, Result]
    with_stimuli: Mapping[str, Result]
    with_excluded: Mapping[str, Result]

    @property
    def all(self) -> list[Result]:
        return [*self.main.values(), *self.with_stimuli.values(), *self.with_excluded.values()]


def fit_all(export: Export, seed: int) -> Fits:
    answers, everyone = export.answers, export.with_excluded
    models = {"accuracy": fitting.ACCURACY}
    if "path_length" in answers:
        models["path_length"] = fitting.PATH_LENGTH
    return Fits(
        {outcome: fitting.fit(model, answers, seed) for outcome, model in models.items()},
        {"accuracy": fitting.fit(fitting.WITH_STIMULI, answers, seed)}
        if "stimulus" in answers
        else {},
        {
            outcome: fitting.fit(model, everyone.answers, seed, ", nobody excluded by hand")
            for outcome, model in models.items()
            if everyone and len(everyone.answers) > len(answers)
        },
    )


def write_tables(report: Report, fits: Fits) -> None:
    endings = {"": fits.main, "_stimulus_effects": fits.with_stimuli}
    for ending, results in (endings | {"_no_hand_exclusions": fits.with_excluded}).items():
        if results:
            table = pd.concat(result.table for result in results.values())
            is_cell = table["reference"].isna()
            report.csv(f"estimates{ending}.csv", table[is_cell].drop(columns="reference"))
            report.csv(f"contrasts{ending}.csv", table[~is_cell])


def report_accuracy(report: Report, export: Export, fits: Fits) -> None:
    report.section("Accuracy")
    shown = None
    if "display_had_truth" in export.answers:
        shown = export.answers.groupby(CELL, observed=True)["display_had_truth"].mean().dropna()
    caption = (
        "Accuracy by cell, for a typical participant at the mean trial (the paper’s Figure 6)."
    )
    if shown is not None:
        caption += " A bar marks how often the display held the true label."
    _outcome(report, fits.main["accuracy"], "accuracy", "accuracy", caption, shown)
    if shown is None:
        report.left_out("the displays’ own accuracy", "responses.csv has no display_had_truth")
    _state_thin_cells(report, export)


def report_path_length(report: Report, fits: Fits) -> None:
    report.section("Path length")
    if "path_length" not in fits.main:
        report.left_out("path length", "responses.csv has none, as when the labels have no tree")
        return
    caption = (
        "Expected edges in the label tree from the answer to the truth (the paper’s Figure 7). "
        "A correct answer counts as 0. The paper counts it as 1: compare its figures with "
        "path_length_at_least_1 in estimates.csv."
    )
    _outcome(report, fits.main["path_length"], "path_length", "path_length", caption)


def report_robustness(report: Report, export: Export, fits: Fits) -> None:
    report.section("Other pictures, and no exclusions by hand")
    if result := fits.with_stimuli.get("accuracy"):
        report.say(
            f"The model above holds the {export.answers['stimulus'].nunique()} pictures fixed. "
            "This one lets each picture, and each display’s help with it, vary. Its intervals "
            "speak of a typical picture from the same stratum, and so are wider."
        )
        caption = "Accuracy by cell, with stimulus effects."
        _outcome(report, result, "accuracy", "accuracy_stimulus_effects", caption)
    else:
        report.left_out("the model with stimulus effects", "responses.csv names no stimulus")
    if not fits.with_excluded:
        report.say("Nobody who finished was excluded by hand, so no result depends on that.")
    for outcome, result in fits.with_excluded.items():
        caption = f"{_name(outcome)} by cell, with those who were excluded by hand put back."
        _outcome(report, result, outcome, f"{outcome}_no_hand_exclusions", caption)


def _name(outcome: str) -> str:
    return outcome.replace("_", " ").capitalize()


def _outcome(
    report: Report, result: Result, outcome: str, file: str, caption: str, shown: Any = None
) -> None:
    if not result.fit.has_converged:
        report.left_out(result.title.lower(), "its fit did not converge")
        return
    table = result.table[result.table["outcome"] == outcome]
    table = table.assign(
        interval=np.array(
            [Interval(*row) for row in table[["estimate", "low", "high"]].to_numpy()]
        ),
        stratum=[_stratum(*row) for row in table[STRATUM].to_numpy()],
    )
    cells, contrasts = table[table["reference"].isna()], table[table["reference"].notna()]
    report.figure(file, f"{caption} {HDI}.", _cells_figure(cells, outcome, shown))
    spec, unit = (".1%", "percentage points") if outcome == "accuracy" else (".2f", "edges")
    with report.folded("The same as a table"):
        report.table(f"{_name(outcome)}. {HDI}.", _spread(cells, cells["condition"], spec))
    if contrasts.empty:
        report.left_out("contrasts", "there are no two conditions with a stratum in common")
        return
    pairs = contrasts["condition"] + " − " + contrasts["reference"]
    wide = _spread(contrasts, pairs, "+" + spec).T.rename_axis("contrast")
    wide = wide.map(lambda cell: str(cell).replace("%", ""), na_action="ignore")
    caption = f"Differences between conditions, in {unit}. {HDI}, not adjusted for their number."
    report.table(caption, wide.iloc[:, :1])
    with report.folded("The differences in each stratum"):
        for shift in SHIFTS.values():
            if names := [name for name in wide.columns if name.startswith(shift)]:
                report.table(f"{shift} stimuli, in {unit}.", wide[names])


def _stratum(shift: str, difficulty: str, size: str) -> str:
    return "All strata" if shift == "all" else f"{SHIFTS[shift]}, {difficulty}, {size} set"


def _spread(rows: pd.DataFrame, heads: "pd.Series[str]", spec: str) -> pd.DataFrame:
    texts = rows.assign(head=heads, text=[format(i, spec) for i in rows["interval"]])
    wide = texts.pivot(index="stratum", columns="head", values="text")
    order = [_stratum(*levels) for levels in (fitting.ALL, *product(*FACTORS.values()))]
    return wide.loc[[name for name in order if name in wide.index], list(heads.unique())]


def _cells_figure(cells: pd.DataFrame, outcome: str, shown: Any) -> Figure:
    conditions = list(cells["condition"].unique())
    shifts = [shift for shift in SHIFTS if shift in set(cells["shift"])]
    figure, panels = plotting.panels(len(shifts), 4, (2.6, 2.4), sharey=True)
    strata = product(shifts, FACTORS["difficulty"], FACTORS["size"])
    for axes, stratum in zip(panels, strata, strict=True):
        axes.set_title(_stratum(*stratum))
        plotting.name_ticks(axes, conditions)
        here = cells[cells["stratum"] == _stratum(*stratum)].set_index("condition")["interval"]
        for x, condition in enumerate(conditions):
            if condition in here:
                plotting.point(axes, x, here[condition], plotting.colour(x))
            if shown is not None and (condition, *stratum) in shown.index:
                level = shown[condition, *stratum]
                axes.hlines(level, x - 0.35, x + 0.35, plotting.colour(x), linewidth=1)
        if here.empty:
            axes.text(0.5, 0.5, "No answers", ha="center", transform=axes.transAxes)
    panels[0].set_ylim((-0.02, 1.02) if outcome == "accuracy" else (0, 1.05 * cells["high"].max()))
    for axes in panels[::4]:
        axes.set_ylabel(_name(outcome))
    return figure


def _state_thin_cells(report: Report, export: Export) -> None:
    cells = export.answers.groupby(CELL, observed=True)["correct"].agg(["size", "mean"])
    strata = len(export.answers.groupby(STRATUM, observed=True))
    if empty := strata * len(export.conditions) - len(cells):
        report.warn(
            f"Cells with no answers, which get no estimate: {empty}. A difference over all strata "
            "takes only those that both conditions have."
        )
    if thin := int(((cells["size"] < 10) | cells["mean"].isin([0, 1])).sum()):
        report.warn(
            f"In {thin} of {len(cells)} cells there are under ten answers, or all are right or all "
            "wrong. Their estimates owe much to the priors."
        )
