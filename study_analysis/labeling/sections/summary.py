"""The section that opens a report: accuracy in each condition, alone and together with the AI."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from study_analysis.labeling.averages import AI, COVERAGE, FIRST, Averages, Overall, estimates_table
from study_analysis.labeling.design import AI_ALONE, FIRST_ANSWER, OUTCOMES, SAME_TRIALS, Outcome
from study_analysis.labeling.export import Export
from study_analysis.reporting.report import Report

ABSTENTIONS = "The AI alone, and every comparison with it, leaves out trials on which it abstained."


def report_summary(report: Report, export: Export, overall: Overall) -> None:
    report.section("Summary")
    against = {
        name: Averages(export, Outcome(f"accuracy − {name}", f"correct - {column}", "points"))
        for name, column in SAME_TRIALS.items()
    }
    _add_files(report, overall, against)
    accuracy, baseline = overall["accuracy"], export.baseline
    accuracy.show_figure(report, "overall", tick=overall[AI], cross=overall[FIRST])
    aided = [name for name in accuracy if name not in export.unaided]
    over_reference = {a: d for (a, b), d in accuracy.differences.items() if b == export.reference}
    over_ai = {name: d for name, d in against[AI_ALONE].items() if name in aided}
    over_people = {name: accuracy[name] - accuracy[baseline] for name in aided if baseline}
    over_people = over_people or against[FIRST_ANSWER]
    compared = [name for name in over_ai if name in over_people]
    report.write(
        "summary.html",
        **overall,
        export=export,
        aided=sorted(aided, key=lambda name: accuracy[name].estimate),
        advisers=[*_advisers(export, overall[AI])],
        over_reference=over_reference,
        unclear=[name for name, difference in over_reference.items() if not difference.p < 0.05],
        over_ai=over_ai,
        compared=compared,
        both=[c for c in compared if all(d[c].interval().low > 0 for d in (over_ai, over_people))],
    )
    if "abstained" in export.answers and export.answers["abstained"].any():
        report.say(ABSTENTIONS)
        report.method(ABSTENTIONS)
    beside = [overall[FIRST], overall[AI], overall[COVERAGE], *against.values()]
    with report.folded("The same as tables"):
        columns: dict[str, Any] = {found.outcome.title: found for found in beside}
        if "adviser" in export.answers and export.answers["adviser"].nunique() > 1:
            named = {c: own["adviser"].dropna().unique() for c, own in accuracy.groups.items()}
            columns["adviser"] = {c: ", ".join(names) for c, names in named.items()}
        accuracy.show_tables(report, columns, "Differences are in percentage points.")


def _add_files(report: Report, overall: Overall, against: Overall) -> None:
    means = {(outcome, c): m for outcome, found in overall.items() for c, m in found.items()}
    report.csv("overall.csv", estimates_table(means, "outcome", "condition"))
    pairs = {
        ("response_time_ratio" if outcome == "response_seconds" else outcome, *pair): difference
        for outcome, found in overall.items()
        if outcome in OUTCOMES
        for pair, difference in found.differences.items()
    }
    pairs |= {("accuracy", c, name): d for name, found in against.items() for c, d in found.items()}
    report.csv("overall_contrasts.csv", estimates_table(pairs, "outcome", "condition", "reference"))


def _advisers(export: Export, alone: Averages) -> Iterator[tuple[Any, ...]]:
    """Yield each adviser's name, its conditions if there are others, accuracy and abstentions."""
    answers = export.answers.assign(value=export.answers.get("ai_correct"))
    names = answers.get("adviser", pd.Series("", answers.index)).fillna("")
    # A table from another tool may have several advisers without naming them.
    is_unnamed = "adviser" not in answers and "stimulus" in answers
    if is_unnamed and answers.groupby("stimulus")["value"].nunique().max() > 1:
        names = answers["condition"]
    groups = answers.groupby(names.to_numpy())
    for name, rows in groups:
        teams = [c for c in export.conditions if c in {*rows["condition"]} - {*export.unaided}]
        if len(groups) > 1:  # An unaided condition names an adviser too, but is not its team.
            rows = rows[rows["condition"].isin(teams)]
        if len(answered := rows.dropna(subset="value")):
            abstained = rows["abstained"].mean() if "abstained" in rows else 0
            yield name, teams if len(groups) > 1 else [], alone.mean(answered), abstained
