"""The section on accuracy by set size, class and group, with the gaps and the confusion matrix."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from study_analysis.estimation.intervals import MIN_PEOPLE, Interval
from study_analysis.estimation.means import Mean
from study_analysis.labeling.averages import averages_by, estimates_table
from study_analysis.labeling.design import ACCURACY, OUTCOMES
from study_analysis.labeling.export import Export
from study_analysis.labeling.factors import PAPER, PHASE, column_of
from study_analysis.reporting.plotting import MAX_SQUARES, matrix_figures
from study_analysis.reporting.report import Report
from study_analysis.reporting.wording import listed

MAX_LEVELS = 30
SIZE_BANDS = {"1": 1, "2": 2, "3": 3, "4–6": 6, "7–10": 10, "11–100": 100, "over 100": math.inf}
SET_SIZE, SHOWN, CLASS, ASKED = "set size", "labels shown", "class", "advice asked for"
NOTES = {
    SET_SIZE: " Set size is that of the stimulus’s main set, whether or not it was shown.",
    ASKED: " People chose when to ask for advice, so the gap is not the effect of advice.",
}


def accuracy_by(export: Export, levels: "pd.Series[Any]") -> pd.DataFrame:
    """Return a table of accuracies, with a row for each level and a column for each condition.

    `levels` has one for each of the export's answers or, for the phase, of all that are scored.
    """
    rows = (export.scored if levels.name == PHASE else export.answers).assign(level=levels.array)
    means = pd.Series(averages_by(rows, OUTCOMES[ACCURACY], ["level", "condition"]))
    order = means.index.unique(0).rename(levels.name)
    return means.unstack().reindex(index=order, columns=export.conditions)


def report_groups(report: Report, export: Export) -> None:
    groupings = {name: levels for name, levels in _groupings(export) if levels.nunique() > 1}
    tables = {
        name: accuracy_by(export, levels.rename(name))
        for name, levels in groupings.items()
        if levels.nunique() <= MAX_LEVELS
    }
    if not tables:
        return
    report.section("Accuracy by group")
    single = ", or with a single stimulus," if "stimulus" in export.answers else ""
    report.say(
        "These are plain averages, with 95% intervals, for one grouping at a time. A group that "
        f"fewer than {MIN_PEOPLE} people met{single} gets no interval."
    )
    if too_many := [name for name in groupings if name not in tables]:
        report.left_out(f"accuracy by {listed(too_many)}", f"there are over {MAX_LEVELS} levels")
    for number, (name, table) in enumerate(tables.items(), start=1):
        caption = f"Accuracy by {name}, with 95% intervals.{NOTES.get(name, '')}"
        if name in PAPER and export.has_paper_cells:  # The model's figure has these factors.
            report.table(caption, table, spec=".0%")
        else:
            report.chart(f"accuracy_by_group_{number}", caption, table, ".0%", "Accuracy")
    shares = {
        (name, level, condition): share
        for name, table in tables.items()
        for condition in table
        for level, share in table[condition].dropna().items()
    }
    report.csv("accuracy_by_group.csv", estimates_table(shares, "by", "level", "condition"))
    _report_gaps(report, export, {n: t for n, t in tables.items() if n not in (SET_SIZE, SHOWN)})
    if CLASS in tables and "chosen_label" in export.answers and "accepted" not in export.answers:
        _report_confusion(report, export)


def _groupings(export: Export) -> Iterator[tuple[str, "pd.Series[Any]"]]:
    """Yield each grouping's name, and each answer's level."""
    for name in export.factors.levels:
        if column_of(name) in export.answers:
            yield name, (export.scored if name == PHASE else export.answers)[column_of(name)]
    needed = ["condition", "abstained", "advice_shown", "set_size", "display_size", "true_label"]
    answers = export.answers.reindex(columns=needed)
    yield "adviser abstained", pd.cut(answers["abstained"], [-1, 0, 1], labels=["no", "yes"])
    on_request = [c.name for c in export.design.conditions if c.reveal == "request"]
    could_ask = answers["condition"].isin(on_request) & (answers["abstained"] != 1)
    yield ASKED, pd.cut(answers["advice_shown"].where(could_ask), [-1, 0, 1], labels=["no", "yes"])
    edges, sizes = [0, *SIZE_BANDS.values()], answers["display_size"]
    yield SET_SIZE, pd.cut(answers["set_size"], edges, labels=[*SIZE_BANDS])
    varies = sizes.groupby(answers["condition"].array, observed=True).transform("nunique") > 1
    if (varies & (sizes != answers["set_size"])).any():
        yield SHOWN, pd.cut(sizes.where(varies), edges, labels=[*SIZE_BANDS])
    if len(names := _class_names(export)) <= MAX_LEVELS:
        yield CLASS, answers["true_label"].map(names).astype(pd.CategoricalDtype([*names.values()]))


def _class_names(export: Export) -> dict[int, str]:
    """Return a name for every label that was true or chosen. No two names are the same."""
    names: dict[int, str] = {}
    for kind in ("chosen", "true"):
        if f"{kind}_label" in export.answers:
            given = export.answers.dropna(subset=f"{kind}_label")
            labels = given[f"{kind}_label"].astype(int)
            names |= dict(zip(labels, given.get(f"{kind}_name", labels).astype(str), strict=True))
    names = dict(sorted((names | dict(enumerate(export.description.classes))).items()))
    if len(set(names.values())) < len(names):
        return {label: f"{name} ({label})" for label, name in names.items()}
    return names


def _gap(means: "pd.Series[Any]") -> tuple[str, str, Mean, int] | None:
    """Return the highest and the lowest level, their difference, and the number of pairs."""
    known = {str(level): m for level, m in means.dropna().items() if not np.isnan(m.interval().low)}
    if len(known) < 2:
        return None
    low, *_, high = sorted(known, key=lambda level: known[level].estimate)
    return high, low, known[high] - known[low], math.comb(len(known), 2)


def _report_gaps(report: Report, export: Export, tables: Mapping[str, pd.DataFrame]) -> None:
    rows = {}
    for name, table in tables.items():
        gaps = {c: own for c in export.conditions if (own := _gap(table[c]))}
        for condition, (high, low, gap, pairs) in gaps.items():
            row = {"highest": high, "lowest": low, "gap": f"{gap.interval(pairs):+.1%}"}
            if condition != export.baseline and export.baseline in gaps:
                *_, unaided, unaided_pairs = gaps[export.baseline]
                # Each gap is from 0 to 1, so two differ by at most 1.
                change = np.clip([*(gap - unaided).interval(pairs * unaided_pairs)], -1, 1)
                row[f"minus the gap in {export.baseline}"] = f"{Interval(*change):+.1%}"
            rows[name, condition] = row
    if not rows:
        return
    caption = (
        "The gap in accuracy between the highest and the lowest group that have an interval, in "
        "percentage points. Picking the extremes of more than two groups overstates a gap, so its "
        "95% interval is widened for all the pairs that could have been picked."
    )
    with report.folded("The gaps between groups"):
        report.table(caption, pd.DataFrame(rows).T.rename_axis(["by", "condition"]), words=2)
    report.method("Intervals for the gap between extreme groups have Bonferroni’s correction.")


def _report_confusion(report: Report, export: Export) -> None:
    answers, names = export.answers, _class_names(export)
    true, chosen = (answers[f"{kind}_label"].map(names) for kind in ("true", "chosen"))
    pairs = answers[["condition"]].assign(true=true, chosen=chosen.fillna("(no answer)"))
    counts: Any = pairs.groupby(list(pairs), observed=True).size()
    report.csv("confusion.csv", counts.rename("n").reset_index())
    order = [name for name in (*names.values(), "(no answer)") if name in {*true, *pairs["chosen"]}]
    matrices = {}
    for name in export.conditions:
        matrix = counts[name].unstack().reindex(index=order, columns=order).dropna(how="all")
        matrices[name] = matrix.div(matrix.sum(axis=1), axis=0)
    caption = "How often each label was chosen (across) for each true one, in percent of the row."
    key = " White is 0, and the darkest blue is 100. Columns go by the numbers in brackets."
    key *= len(order) > MAX_SQUARES
    with report.folded("The confusion matrices"):
        for page, figure in enumerate(matrix_figures(matrices), start=1):
            report.figure("confusion" if page == 1 else f"confusion_{page}", caption + key, figure)
        with report.folded("The same as tables"):
            for name, matrix in matrices.items():
                report.table(f"{caption} The condition is {name}.", matrix, spec=".0%")
