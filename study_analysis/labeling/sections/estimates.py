"""The sections with the mixed models' estimates by cell, and their contrasts."""

from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from study_analysis.estimation.intervals import Interval
from study_analysis.labeling.design import PATH
from study_analysis.labeling.export import CELL, Export
from study_analysis.labeling.factors import ALL, MAX_CELLS, MIN_ANSWERS_PER_CELL
from study_analysis.labeling.fitting import (
    ALL_STRATA,
    MAIN,
    NO_HAND_EXCLUSIONS,
    WITH_STIMULI,
    Result,
    Results,
)
from study_analysis.labeling.sections.wording import SHIFTS, in_paper, listed
from study_analysis.reporting import plotting
from study_analysis.reporting.report import Report

# Each outcome's kind of interval, with its columns. A path length's posterior is skewed, so that
# its narrowest interval sits low, and covers too seldom.
INTERVALS = {
    "accuracy": ("highest-density intervals", "low", "high"),
    PATH: ("equal-tailed intervals (q025 and q975 in the files)", "q025", "q975"),
}
MAX_STRATA_DRAWN, MAX_CELLS_DRAWN = 24, 128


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


def report_models(report: Report, export: Export, results: Results) -> None:
    report.section("Mixed models")
    _warn_of_sparse_cells(report, export)
    by = f" by {listed(export.varied)}" if export.varied else ""
    main, varying = results["accuracy", MAIN], results.get(("accuracy", WITH_STIMULI))
    has_stimuli = varying is not None and varying is not main
    report.say(
        f"These estimates are for a typical participant{has_stimuli * ' on a typical stimulus'}, "
        "so they tend to lie further from 50% than plain averages do."
        + has_stimuli
        * " The first model lets stimuli differ, so that its intervals hold for other stimuli too."
        + (varying is main)
        * " Few stimuli were shown twice, so they need no effects of their own: the intervals hold "
        "for other stimuli as they are."
    )
    if varying and has_stimuli:
        with report.folded(f"Accuracy{by}"):
            name = "accuracy" + WITH_STIMULI
            _report_outcome(report, export, varying, name, "Accuracy, with stimulus effects.")
    fixed = ", with the stimuli held fixed" * (varying is not main)
    with report.folded(f"Accuracy{by}, in the model of Zhang et al. (2024)"):
        caption = f"Accuracy{fixed}{in_paper(export, 'Figure 6')}."
        _report_outcome(report, export, main, "accuracy", caption)
    if (PATH, MAIN) in results:
        caption = (
            f"Expected path length, with the stimuli held fixed{in_paper(export, 'Figure 7')}. "
            "Zhang et al. count a correct answer as 1: compare their figures with "
            "path_length_at_least_1 in estimates.csv."
        )
        with report.folded(f"Path length{by}"):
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
    if 1 < len(wide) <= MAX_STRATA_DRAWN and len(cells) <= MAX_CELLS_DRAWN:
        figure = _cells_figure(export, cells, outcome)
        if (
            export.has_paper_cells
            and outcome == "accuracy"
            and "display_had_truth" in export.scored
        ):
            caption += " A tick marks how often the display held the true label."
            _mark_coverage(figure, export, sorted(set(cells["stratum"])))
        report.figure(name, f"{caption} {legend}.", figure)
        with report.folded("The same as a table"):
            report.table(f"{_name(outcome)}. {legend}.", wide)
    else:
        report.table(f"{caption} {legend}.", wide)
    if not contrasts.empty:
        pairs = contrasts["condition"] + " − " + contrasts["reference"]
        wide = _by_stratum(export, contrasts, pairs, "+" + spec)
        wide = wide.map(lambda cell: str(cell).replace("%", ""), na_action="ignore")
        caption = f"Exploratory differences, in {unit}. {legend}."
        if len(wide) > 1:
            caption += " The row “All” weights the other rows alike in both conditions, by their "
            caption += "share of the answers, so it can differ from a difference of plain averages."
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
    figure, (axes,) = plotting.rows_figure([names], len(export.conditions))
    found = cells.set_index(CELL)["interval"]
    series = {c: [found.get((c, s)) for s in strata] for c in export.conditions}
    plotting.plot_by_level(axes, names, series, is_share=outcome == "accuracy")
    axes.set(ylabel=", ".join(export.varied), xlabel=_name(outcome))
    plotting.legend_below(figure)
    return figure


def _mark_coverage(figure: Figure, export: Export, strata: list[int]) -> None:
    shown: Any = export.scored.groupby(CELL, observed=True)["display_had_truth"].mean().dropna()
    for (condition, stratum), share in shown.items():
        place = export.conditions.index(condition)
        y = strata.index(stratum) + plotting.offset(place, len(export.conditions))
        figure.axes[0].plot(share, y, "|", color=plotting.colour(place), markersize=5)


def _warn_of_sparse_cells(report: Report, export: Export) -> None:
    if pooled := [name for name in export.factors.wanted if name not in export.crossed]:
        report.warn(
            f"The model pools the levels of {listed(pooled)}. Crossing them too would make over "
            f"{MAX_CELLS} cells, or leave under {MIN_ANSWERS_PER_CELL} answers to a cell on "
            "average. To choose the factors yourself, use --by."
        )
    cells = export.scored.groupby(CELL, observed=True)["correct"].agg(["size", "mean"])
    if empty := export.scored["stratum"].nunique() * len(export.conditions) - len(cells):
        report.warn(
            f"Cells with no answers, which get no estimate: {empty}. A difference over all cells "
            "uses only those that both conditions have."
        )
    if sparse := int(((cells["size"] < 10) | cells["mean"].isin([0, 1])).sum()):
        report.warn(
            f"In {sparse} of {len(cells)} cells there are under ten answers, or all are right or "
            "all wrong. Their estimates depend strongly on the priors."
        )
