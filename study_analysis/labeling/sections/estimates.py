"""The sections with the mixed models' estimates by cell, and their contrasts."""

from itertools import product
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from study_analysis.estimation.intervals import Interval
from study_analysis.labeling.export import CELL, Export
from study_analysis.labeling.factors import ALL, MAX_CELLS, MIN_ANSWERS_PER_CELL, PAPER
from study_analysis.labeling.fitting import (
    ALL_STRATA,
    MAIN,
    NO_HAND_EXCLUSIONS,
    WITH_STIMULI,
    Result,
    Results,
)
from study_analysis.labeling.overall import PATH, Overall
from study_analysis.labeling.sections.summary import leading_pairs, pair_table
from study_analysis.labeling.sections.wording import in_paper, listed
from study_analysis.reporting import plotting
from study_analysis.reporting.report import Report

SHIFTS = {"in": "Clean", "out": "Corrupted"}
# Each outcome's kind of interval, with its columns. A path length's posterior is skewed, so that
# its narrowest interval sits low, and covers too seldom.
INTERVALS = {
    "accuracy": ("highest-density intervals", "low", "high"),
    PATH: ("equal-tailed intervals (q025 and q975 in the files)", "q025", "q975"),
}
MAX_STRATA_DRAWN = 40


def add_csv_files(report: Report, export: Export, results: Results) -> None:
    for variant in dict.fromkeys(variant for _, variant in results):
        table = pd.concat(result.table for key, result in results.items() if key[1] == variant)
        strata = table.pop("stratum")
        for place, name in enumerate(export.factors.wanted, start=3):
            levels = export.strata[name].to_dict() if name in export.crossed else {}
            table.insert(place, name, [levels.get(stratum, ALL) for stratum in strata])
        is_cell = table["reference"].isna()
        report.csv(f"estimates{variant}.csv", table[is_cell].drop(columns="reference"))
        report.csv(f"contrasts{variant}.csv", table[~is_cell])


def report_accuracy(report: Report, export: Export, results: Results) -> None:
    by = f"by {listed(export.varied)}" if export.varied else "in a mixed model"
    report.section(f"Accuracy {by}")
    _warn_of_sparse_cells(report, export)
    has_stimuli = ("accuracy", WITH_STIMULI) in results
    report.say(
        f"These estimates are for a typical participant{has_stimuli * ' on a typical stimulus'}, "
        "so they tend to lie further from 50% than plain averages do."
        + has_stimuli
        * " The model lets stimuli differ, so that its intervals hold for other stimuli too."
    )
    paper = f"Accuracy, with the stimuli held fixed{in_paper(export, 'Figure 6')}."
    if not has_stimuli:
        _report_outcome(report, export, results["accuracy", MAIN], "accuracy", paper)
        return
    result, name = results["accuracy", WITH_STIMULI], "accuracy" + WITH_STIMULI
    _report_outcome(report, export, result, name, "Accuracy, with stimulus effects.")
    with report.folded("The model of Zhang et al. (2024), which holds the stimuli fixed"):
        _report_outcome(report, export, results["accuracy", MAIN], "accuracy", paper)


def report_path_length(report: Report, export: Export, results: Results, overall: Overall) -> None:
    if (PATH, MAIN) not in results:
        return
    report.section("Path length")
    means = listed(f"{mean:.2f} in {name}" for name, mean in overall.estimates[PATH].items())
    report.say(
        "A path is the number of edges in the label tree from the answer to the truth, and is 0 "
        f"for a correct answer. Its average was {means}."
    )
    if pairs := leading_pairs(overall.contrasts[PATH]):
        table = pair_table({pair: f"{d:+.2f}" for pair, d in pairs.items()}, "Difference")
        report.table("Differences in the average path, in edges, with 95% intervals.", table)
    caption = (
        f"Expected path length, with the stimuli held fixed{in_paper(export, 'Figure 7')}. Zhang "
        "et al. count a correct answer as 1: compare their figures with path_length_at_least_1 in "
        "estimates.csv."
    )
    with report.folded("A mixed model of path length", is_open=export.has_paper_cells):
        _report_outcome(report, export, results[PATH, MAIN], PATH, caption)


def report_without_hand_exclusions(report: Report, everyone: Export, results: Results) -> None:
    for (outcome, variant), result in results.items():
        if variant == NO_HAND_EXCLUSIONS:
            report.section(_name(outcome))
            caption = f"{_name(outcome)}, with the stimuli held fixed."
            _report_outcome(report, everyone, result, outcome, caption)


def _name(outcome: str) -> str:
    return outcome.replace("_", " ").capitalize()


def _report_outcome(
    report: Report, export: Export, result: Result, name: str, caption: str
) -> None:
    """Add the figure `name`, with tables of the cells and contrasts of a fit's first outcome."""
    if not result.fit.has_converged:
        report.left_out(result.title.lower(), "its fit did not converge")
        return
    outcome = result.table["outcome"].iloc[0]
    table = result.table[result.table["outcome"] == outcome]
    kind, low, high = INTERVALS[outcome]
    legend = f"Posterior medians with 95% {kind}"
    intervals = map(Interval, table["estimate"], table[low], table[high])
    table = table.assign(interval=pd.Series(dict(zip(table.index, intervals, strict=True))))
    cells, contrasts = table[table["reference"].isna()], table[table["reference"].notna()]
    spec, unit = (".1%", "percentage points") if outcome == "accuracy" else (".2f", "edges")
    wide = _by_stratum(export, cells, cells["condition"], spec)
    if 1 < len(wide) <= MAX_STRATA_DRAWN or export.has_paper_cells:
        if (
            export.has_paper_cells
            and outcome == "accuracy"
            and "display_had_truth" in export.answers
        ):
            caption += " A bar marks how often the display held the true label."
        draw = _paper_figure if export.has_paper_cells else _cells_figure
        report.figure(name, f"{caption} {legend}.", draw(export, cells, outcome))
        with report.folded("The same as a table"):
            report.table(f"{_name(outcome)}. {legend}.", wide)
    else:
        report.table(f"{caption} {legend}.", wide)
    if not contrasts.empty:
        pairs = contrasts["condition"] + " − " + contrasts["reference"]
        wide = _by_stratum(export, contrasts, pairs, "+" + spec)
        wide = wide.map(lambda cell: str(cell).replace("%", ""), na_action="ignore")
        caption = f"Differences, in {unit}. {legend}."
        if len(wide) > 1:
            caption += " The row “All” weights the other rows alike in both conditions, by their "
            caption += "share of all answers, so it can differ from a difference of plain averages."
        with report.folded("The differences between conditions"):
            report.table(caption, wide)


def _stratum_names(export: Export) -> dict[int, str]:
    names = {ALL_STRATA: "All"}
    for stratum, levels in enumerate(export.strata.to_dict("records")):
        own = ", ".join(levels[name] for name in export.varied) or names[ALL_STRATA]
        names[stratum] = _paper_name(*levels.values()) if export.has_paper_cells else own
    return names


def _paper_name(shift: str, difficulty: str, size: str) -> str:
    return f"{SHIFTS[shift]}, {difficulty}, {size} set"


def _by_stratum(
    export: Export, rows: pd.DataFrame, heads: "pd.Series[str]", spec: str
) -> pd.DataFrame:
    texts = rows.assign(head=heads, text=[format(i, spec) for i in rows["interval"]])
    wide = texts.pivot(index="stratum", columns="head", values="text")[list(heads.unique())]
    return wide.rename(index=_stratum_names(export)).rename_axis(
        ", ".join(export.varied) or "trials"
    )


def _cells_figure(export: Export, cells: pd.DataFrame, outcome: str) -> Figure:
    strata = sorted(set(cells["stratum"]))
    names = list(map(_stratum_names(export).__getitem__, strata))
    figure, (axes,) = plotting.panels(1, 1, (min(11, 3 + 0.2 * len(cells)), 3.2))
    found = cells.set_index(CELL)["interval"]
    series = {c: [found.get((c, s)) for s in strata] for c in export.conditions}
    plotting.plot_by_level(axes, names, series, is_share=outcome == "accuracy")
    axes.set(xlabel=", ".join(export.varied), ylabel=_name(outcome))
    plotting.legend_below(figure)
    return figure


def _paper_figure(export: Export, cells: pd.DataFrame, outcome: str) -> Figure:
    numbers = {name: stratum for stratum, name in _stratum_names(export).items()}
    shown: Any = {}
    if outcome == "accuracy" and "display_had_truth" in export.answers:
        shown = export.answers.groupby(CELL, observed=True)["display_had_truth"].mean().dropna()
    shifts = [shift for shift in SHIFTS if shift in set(export.strata["shift"])]
    figure, panels = plotting.panels(len(shifts), 4, (2.6, 2.4), sharey=True)
    strata = product(shifts, PAPER["difficulty"], PAPER["size"])
    for axes, levels in zip(panels, strata, strict=True):
        axes.set_title(title := _paper_name(*levels))
        plotting.label_ticks(axes, export.conditions)
        stratum = numbers.get(title)
        here = cells[cells["stratum"] == stratum].set_index("condition")["interval"]
        for x, condition in enumerate(export.conditions):
            if condition in here:
                plotting.plot_interval(axes, x, here[condition], plotting.colour(x))
            if (level := shown.get((condition, stratum))) is not None:
                axes.hlines(level, x - 0.35, x + 0.35, plotting.colour(x), linewidth=1)
        if here.empty:
            axes.text(0.5, 0.5, "No answers", ha="center", transform=axes.transAxes)
    panels[0].set_ylim((-0.02, 1.02) if outcome == "accuracy" else (0, 1.05 * cells["q975"].max()))
    for axes in panels[::4]:
        axes.set_ylabel(_name(outcome))
    return figure


def _warn_of_sparse_cells(report: Report, export: Export) -> None:
    if pooled := [name for name in export.factors.wanted if name not in export.crossed]:
        report.warn(
            f"The model pools the levels of {listed(pooled)}. Crossing them too would make over "
            f"{MAX_CELLS} cells, or leave under {MIN_ANSWERS_PER_CELL} answers to a cell on "
            "average. To choose the factors yourself, use --by."
        )
    cells = export.answers.groupby(CELL, observed=True)["correct"].agg(["size", "mean"])
    if empty := export.answers["stratum"].nunique() * len(export.conditions) - len(cells):
        report.warn(
            f"Cells with no answers, which get no estimate: {empty}. A difference over all cells "
            "uses only those that both conditions have."
        )
    if sparse := int(((cells["size"] < 10) | cells["mean"].isin([0, 1])).sum()):
        report.warn(
            f"In {sparse} of {len(cells)} cells there are under ten answers, or all are right or "
            "all wrong. Their estimates depend strongly on the priors."
        )
