"""The sections with the mixed models' estimates by cell, and their contrasts."""

import pandas as pd

from study_analysis.estimation.intervals import Interval
from study_analysis.labeling.design import OUTCOMES
from study_analysis.labeling.export import CELL, Export
from study_analysis.labeling.factors import ALL, MAX_CELLS, MIN_ANSWERS_PER_CELL
from study_analysis.labeling.fitting import ALL_STRATA, MAIN, WITH_STIMULI, Result, Results
from study_analysis.reporting.report import Report
from study_analysis.reporting.wording import listed

SHIFTS = {"in": "Clean", "out": "Corrupted"}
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


def report_models(report: Report, export: Export, results: Results, variant: str = MAIN) -> None:
    """Add the estimates of a variant's fits, after those with stimulus effects for the main one."""
    report.section("Mixed models")
    _warn_of_sparse_cells(report, export)
    text = (
        "These estimates are for a typical participant, so they tend to lie further from 50% than "
        "plain averages do."
    )
    varying = results.get(("accuracy", WITH_STIMULI))
    fits = {outcome: result for (outcome, own), result in results.items() if own == variant}
    if varying is results["accuracy", MAIN]:
        text += " Few stimuli were shown twice, so the intervals hold for other stimuli too."
    elif varying and variant == MAIN:
        text += " The first model is for a typical stimulus, and its intervals allow for others."
        fits = {"accuracy" + WITH_STIMULI: varying} | fits
    report.say(text)
    for name, result in fits.items():
        place = export.in_paper("Figure 7" if result.data.path else "Figure 6")
        fixed = "" if result is varying else f", with the stimuli held fixed{place}"
        _report_fit(report, export, result, name, result.title + fixed)


def _report_fit(report: Report, export: Export, result: Result, name: str, title: str) -> None:
    """Add the figure `name`, with tables of the cells and contrasts of a fit's first outcome."""
    if not result.fit.has_converged:
        report.left_out(result.title.lower(), "its fit did not converge")
        return
    outcome = result.table["outcome"].iloc[0]
    rows, label = result.table.query("outcome == @outcome"), OUTCOMES[outcome].title.capitalize()
    spec, unit, numbers = ".1%", "percentage points", ["estimate", "low", "high"]
    legend, note = "Posterior medians with 95% highest-density intervals.", ""
    if outcome == "path_length":
        # This posterior is skewed, so that its narrowest interval sits low, and covers too seldom.
        spec, unit, numbers = ".2f", "edges", ["estimate", "q025", "q975"]
        legend = "Posterior medians with 95% equal-tailed intervals (q025 and q975 in the files)."
        note = " Zhang et al. count a right answer as 1, as path_length_at_least_1 does."
    found: dict[str, dict[int, Interval]] = {}
    for row in rows.fillna({"reference": ""}).to_dict("records"):
        heading = " − ".join(filter(None, [row["condition"], row["reference"]]))
        found.setdefault(heading, {})[row["stratum"]] = Interval(*map(row.__getitem__, numbers))
    table = _with_stratum_names(export, pd.DataFrame(found).sort_index())
    cells = table.reindex(columns=export.conditions).dropna(how="all")
    contrasts = table.drop(columns=export.conditions, errors="ignore").dropna(how="all")
    ticks = None
    if export.has_paper_cells and outcome != "path_length" and "display_had_truth" in export.scored:
        note = " In the figure, a tick marks how often the display held the true label."
        shown = export.scored.groupby(CELL, observed=True)["display_had_truth"].mean()
        ticks = _with_stratum_names(export, shown.unstack(0)).reindex_like(cells)
    with report.folded(title):
        if 1 < len(cells) <= MAX_STRATA_DRAWN and cells.count().sum() <= MAX_CELLS_DRAWN:
            report.chart(name, f"{title}. {legend}{note}", cells, spec, label, ticks)
        else:
            report.table(f"{title}. {legend}", cells, spec=spec)
        caption = f"{title}: exploratory differences, in {unit}. {legend}"
        if len(contrasts) > 1:
            rest = "other rows" if export.scored["is_compared"].all() else "phases with advice"
            caption += f" The row “All” weights the {rest} alike in both conditions, by their "
            caption += "share of the answers, so it can differ from a difference of plain averages."
        if not contrasts.empty:
            with report.folded("The differences between conditions"):
                report.table(caption, contrasts, spec="+" + spec)


def _with_stratum_names(export: Export, table: pd.DataFrame) -> pd.DataFrame:
    """Return a table whose rows are numbered by stratum, with the strata's names in their place."""
    names = {ALL_STRATA: "All"}
    for stratum, levels in enumerate(export.strata.to_dict("records")):
        names[stratum] = ", ".join(levels[name] for name in export.varied) or "All"
        if export.has_paper_cells:
            shift, difficulty, size = levels.values()
            names[stratum] = f"{SHIFTS[shift]}, {difficulty}, {size} set"
    return table.rename(index=names).rename_axis(", ".join(export.varied) or "trials")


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
