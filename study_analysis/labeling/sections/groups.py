"""The section on accuracy by set size, class and group, with the gaps and the confusion matrix."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from study_analysis.estimation.intervals import MIN_PEOPLE
from study_analysis.estimation.means import Mean, mean
from study_analysis.labeling.export import Export
from study_analysis.labeling.factors import PAPER, PHASE, column_of
from study_analysis.labeling.sections.wording import listed, points
from study_analysis.reporting import plotting
from study_analysis.reporting.report import Report

MAX_LEVELS, MAX_GAPS_SHOWN = 30, 12
SIZE_BANDS = {"1": 1, "2": 2, "3": 3, "4–6": 6, "7–10": 10, "11–100": 100, "over 100": math.inf}
SET_SIZE, SHOWN, CLASS, NO_ANSWER = "set size", "labels shown", "class", "(no answer)"
ASKED, ABSTAINED = "advice asked for", "adviser abstained"
# Accuracy by condition, and then by level.
Breakdown = Mapping[str, Mapping[str, Mean]]


def report_groups(report: Report, export: Export) -> None:
    groupings = {name: levels for name, levels in _groupings(export) if levels.nunique() > 1}
    too_many = [name for name, levels in groupings.items() if levels.nunique() > MAX_LEVELS]
    breakdowns = {n: _breakdown(export, groupings[n]) for n in groupings if n not in too_many}
    if not breakdowns:
        return
    report.section("Accuracy by group")
    text = "These are plain averages, with 95% intervals, for one grouping at a time."
    single = ("stimulus" in export.answers) * ", or with a single stimulus,"
    text += f" A group that fewer than {MIN_PEOPLE} people met{single} gets no interval."
    if SET_SIZE in breakdowns:
        text += " Set size is that of the stimulus’s main set, whether or not it was shown."
    if ASKED in breakdowns:
        text += " People chose when to ask for advice, so that gap is not the effect of advice."
    if too_many:
        text += f" There are too many levels of {listed(too_many)} to list."
    report.say(text)
    order = {
        n: list(groupings[n].cat.remove_unused_categories().cat.categories) for n in breakdowns
    }
    shares = {
        name: {c: {level: m.share() for level, m in means.items()} for c, means in found.items()}
        for name, found in breakdowns.items()
    }
    # The model's figure has the paper's factors already.
    drawn = [name for name in breakdowns if name not in PAPER or not export.has_paper_cells]
    for place, names in enumerate(_pages(drawn, order, len(export.conditions))):
        figure, panels = plotting.rows_figure([order[n] for n in names], len(export.conditions))
        for axes, name in zip(panels, names, strict=True):
            series = {
                condition: [shares[name].get(condition, {}).get(level) for level in order[name]]
                for condition in export.conditions
            }
            plotting.plot_by_level(axes, order[name], series)
            axes.set_ylabel(name)
        axes.set_xlabel("Accuracy")
        plotting.legend_below(figure)
        file = "accuracy_by_group" + f"_{place + 1}" * (place > 0)
        report.figure(file, f"Accuracy by {listed(names)}.", figure)
    with report.folded("Each group’s accuracy"):
        for name, found in shares.items():
            table = pd.DataFrame(found, order[name]).map("{:.0%}".format, na_action="ignore")
            report.table(f"Accuracy by {name}.", table.rename_axis(name))
    rows = [
        {"by": name, "level": level, "condition": condition, **asdict(share)}
        for name, found in shares.items()
        for condition, by_level in found.items()
        for level, share in by_level.items()
    ]
    report.csv("accuracy_by_group.csv", pd.DataFrame(rows))
    _report_gaps(
        report, export, {n: b for n, b in breakdowns.items() if n not in (SET_SIZE, SHOWN)}
    )
    if (
        CLASS in breakdowns
        and "chosen_label" in export.answers
        and "accepted" not in export.answers
    ):
        _report_confusion(report, export)


def _pages(names: list[str], levels: Mapping[str, list[str]], series: int) -> list[list[str]]:
    """Share out the groupings among figures, so that each fits a page."""
    pages: list[list[str]] = []
    for name in names:
        rows = sum(len(levels[n]) + 2 for n in [name, *(pages[-1] if pages else [])])
        if not pages or rows * max(series, 4) > 110:
            pages.append([])
        pages[-1].append(name)
    return pages


def _groupings(export: Export) -> Iterator[tuple[str, "pd.Series[Any]"]]:
    answers = export.answers
    for name in export.factors.levels:
        if column_of(name) in answers:
            yield name, (export.scored if name == PHASE else answers)[column_of(name)]
    if "abstained" in answers:
        yield ABSTAINED, _yes_or_no(answers["abstained"])
    on_request = [c.name for c in export.design.conditions if c.reveal == "request"]
    if on_request and "advice_shown" in answers:
        could_ask = answers["condition"].isin(on_request) & (answers.get("abstained", 0) != 1)
        yield ASKED, _yes_or_no(answers["advice_shown"].where(could_ask))
    if "set_size" in answers:
        yield SET_SIZE, _size_bands(answers["set_size"])
    if "display_size" in answers:
        sizes = answers["display_size"]
        varies = sizes.groupby(answers["condition"].array, observed=True).transform("nunique") > 1
        if (varies & (sizes != answers.get("set_size", 0))).any():
            yield SHOWN, _size_bands(sizes.where(varies))
    if "true_label" in answers and len(names := _class_names(export)) <= MAX_LEVELS:
        kinds = pd.CategoricalDtype(list(names.values()))
        yield CLASS, answers["true_label"].map(names).astype(kinds)


def _yes_or_no(values: "pd.Series[float]") -> "pd.Series[Any]":
    return pd.cut(values, [-1, 0, 1], labels=["no", "yes"])


def _size_bands(sizes: "pd.Series[float]") -> "pd.Series[Any]":
    return pd.cut(sizes, [0, *SIZE_BANDS.values()], labels=list(SIZE_BANDS))


def _class_names(export: Export) -> dict[int, str]:
    """Return a name for every label that was true or chosen. No two names are the same."""
    answers = export.answers
    names: dict[int, str] = {}
    for kind in ("chosen", "true"):
        if f"{kind}_label" in answers:
            given = answers.dropna(subset=f"{kind}_label")
            labels = given[f"{kind}_label"].astype(int)
            names |= dict(zip(labels, given.get(f"{kind}_name", labels).astype(str), strict=True))
    names = dict(sorted((names | dict(enumerate(export.description.classes))).items()))
    if len(set(names.values())) < len(names):
        return {label: f"{name} ({label})" for label, name in names.items()}
    return names


def _breakdown(export: Export, levels: "pd.Series[Any]") -> Breakdown:
    found: dict[str, dict[str, Mean]] = {}
    answers = export.answers if len(levels) == len(export.answers) else export.scored
    answers = answers.filter(["condition", "correct", "stimulus"]).assign(level=levels.array)
    for (condition, level), some in answers.groupby(["condition", "level"], observed=True):
        found.setdefault(str(condition), {})[str(level)] = mean(some, some["correct"])
    return found


def _gap(means: Mapping[str, Mean]) -> tuple[str, str, Mean, int] | None:
    """Return the highest and the lowest level, their difference, and the number of pairs."""
    known = [level for level, m in means.items() if not math.isnan(m.share().low)]
    if len(known) < 2:
        return None
    low, *_, high = sorted(known, key=lambda level: means[level].estimate)
    return high, low, means[high] - means[low], math.comb(len(known), 2)


def _report_gaps(report: Report, export: Export, breakdowns: Mapping[str, Breakdown]) -> None:
    rows = {}
    for name, found in breakdowns.items():
        gaps = {condition: own for condition, means in found.items() if (own := _gap(means))}
        for condition, (high, low, gap, pairs) in gaps.items():
            row = {"highest": high, "lowest": low, "gap": points(gap.points(pairs))}
            if condition != export.baseline and export.baseline in gaps:
                *_, unaided, unaided_pairs = gaps[export.baseline]
                change = (gap - unaided).interval(pairs * unaided_pairs)
                row[f"minus the gap in {export.baseline}"] = points(change)
            rows[name, condition] = row
    if not rows:
        return
    table = pd.DataFrame(list(rows.values()), pd.MultiIndex.from_tuples(rows))
    caption = (
        "The gap in accuracy between the highest and the lowest group that have an interval, in "
        "percentage points. Picking the extremes of more than two groups overstates a gap, so its "
        "95% interval is widened for all the pairs that could have been picked."
    )
    with report.folded("The gaps between groups", is_open=len(rows) <= MAX_GAPS_SHOWN):
        report.table(caption, table.rename_axis(["by", "condition"]), words=2)
    report.method("Intervals for the gap between extreme groups have Bonferroni’s correction.")


def _report_confusion(report: Report, export: Export) -> None:
    answers, names = export.answers, _class_names(export)
    pairs = pd.DataFrame(
        {
            "condition": answers["condition"],
            "true": answers["true_label"].map(names),
            "chosen": answers["chosen_label"].map(names).fillna(NO_ANSWER),
        }
    )
    counts: Any = pairs.groupby(list(pairs), observed=True).size()
    report.csv("confusion.csv", counts.rename("n").reset_index())
    true = [name for name in names.values() if name in set(pairs["true"])]
    chosen = [*names.values(), *[NO_ANSWER] * (NO_ANSWER in set(pairs["chosen"]))]
    matrices = {
        name: counts[name].unstack(fill_value=0).reindex(index=true, columns=chosen, fill_value=0)
        for name in export.conditions
    }
    caption = (
        "Which label was chosen (across) for each true one (down), in percent of the row, from "
        "white for none to dark blue for all. The counts are in confusion.csv."
    )
    with report.folded("The confusion matrix"):
        each = 8 if len(chosen) <= 5 else max(1, int(8 / (1.1 + 0.125 * len(chosen))))
        for place, start in enumerate(range(0, len(matrices), each)):
            figure = _confusion_figure(dict([*matrices.items()][start : start + each]))
            report.figure("confusion" + f"_{place + 1}" * (place > 0), caption, figure)


def _confusion_figure(matrices: Mapping[str, pd.DataFrame]) -> Figure:
    count = len(next(iter(matrices.values())).columns)
    grid = (1, len(matrices)) if count <= 5 else (len(matrices), 1)
    figure, panels = plotting.panels(*grid, (3, 2.2))
    if count > 5:
        figure.set_figheight(len(matrices) * (1.1 + 0.125 * count))
    for axes, (name, counts) in zip(panels, matrices.items(), strict=True):
        shares = counts.div(counts.sum(axis=1).clip(lower=1), axis=0).to_numpy()
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
        for y, x in zip(*(shares >= 0.005).nonzero(), strict=True) if count <= 14 else ():
            look: dict[str, Any] = {"color": "white" if shares[y, x] > 0.55 else "black", "size": 7}
            text = axes.text(x, y, f"{100 * shares[y, x]:.0f}", ha="center", va="center", **look)
            text.set_in_layout(False)
        axes.set_xticks(range(count), [label[:12] for label in counts.columns], rotation=90)
        axes.set_yticks(range(len(counts)), [label[:12] for label in counts.index])
        if count > 20:
            # So many names do not fit side by side, so the columns are numbered as the rows are.
            axes.set_xticks(range(0, count, 2), map(str, range(1, count + 1, 2)), rotation=90)
            numbered = [f"{label[:12]} {[*counts].index(label) + 1}" for label in counts.index]
            axes.set_yticks(range(len(counts)), numbered)
        axes.set_title(name)
        axes.grid(False)
    return figure
