"""The section on when people followed the AI, what that cost them, and how they answered."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from study_analysis.labeling import rational
from study_analysis.labeling.averages import averages_by
from study_analysis.labeling.design import FOLLOWED, OUTCOMES, Outcome
from study_analysis.labeling.export import Export
from study_analysis.reporting.report import Report
from study_analysis.reporting.wording import listed

FOLLOWING = [
    *(OUTCOMES[name] for name in FOLLOWED),
    Outcome("Wrong despite right advice", "1 - correct", where="display_had_truth == 1"),
]
REVISIONS = [
    Outcome("Right at first", "first_correct"),
    Outcome("Wrong answers made right", "correct", where="first_correct == 0"),
    Outcome("Right answers made wrong", "1 - correct", where="first_correct == 1"),
]
# The formulas use the columns that `rational.benchmark` adds.
BENCHMARK = [
    Outcome("First answer", "first_correct"),
    Outcome("AI alone", "ai_correct"),
    Outcome("Final answer", "correct"),
    Outcome("Rational benchmark", "rational"),
    Outcome("Shortfall", "rational - correct", "points"),
    Outcome("… from relying too much or too little", "rational - constrained", "points"),
    Outcome("… from relying at the wrong times", "constrained - actual", "points"),
    Outcome("… from leaving a label that both had given", "lost_by_leaving", "points"),
    Outcome("… from a third label, or no answer", "lost_by_third", "points"),
    Outcome("People took the AI’s label, where the two differed", "actual_takes"),
    Outcome("The benchmark takes it, where the two differed", "rational_takes"),
]


def report_reliance(report: Report, export: Export, seed: int) -> None:
    answers = export.answers
    advised = _having(answers, "display_had_truth", "chosen_from_display")
    revised = _having(answers, "first_correct")
    if advised.empty and revised.empty:
        return
    report.section("Reliance")
    if not advised.empty:
        _report_following(report, export, advised)
    if not revised.empty:
        report.table("Answers before and after the advice.", _table(revised, REVISIONS))
        _report_benchmark(report, export, seed)
    if "found_by" in answers and answers["found_by"].nunique() > 1:
        shares = pd.crosstab(answers["condition"].array, answers["found_by"].array, normalize=0)
        with report.folded("How the final answer was given"):
            report.table("Shares of the answers.", shares.rename_axis("condition"), spec=".0%")


def _having(answers: pd.DataFrame, *needed: str) -> pd.DataFrame:
    return answers.dropna(subset=[*needed]) if {*needed} <= {*answers} else answers[:0]


def _table(answers: pd.DataFrame, outcomes: Sequence[Outcome], *by: str) -> pd.DataFrame:
    """Return a column for each outcome, with a row for each condition and each level of `by`."""
    key = ["condition", *by] if by else "condition"
    means = {outcome.title: averages_by(answers, outcome, key) for outcome in outcomes}
    return pd.DataFrame(means, answers.groupby(key, observed=True).size().index)


def _report_following(report: Report, export: Export, advised: pd.DataFrame) -> None:
    caption = (
        "Advice is right if the labels shown hold the true one, and it is followed if the final "
        "answer is among them. Shares, with 95% intervals."
    )
    conditions = map(export.design.condition, advised["condition"].unique())
    if forced := [c.name for c in conditions if c.limit_answers and not c.other_button]:
        caption += f" In {listed(forced)}, no other answer was accepted."
    rows = pd.concat([advised.assign(advice="seen"), *_unseen(export, advised)])
    if len(rows) > len(advised):
        caption += " The rows “unseen” say how often people agreed with it without seeing it."
    else:
        caption += " These data do not tell how many would have agreed without seeing it."
    report.table(caption, _table(rows, FOLLOWING, "advice"))


def _unseen(export: Export, advised: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """Yield answers that were given without a condition's advice, scored as if they had had it."""
    alone = export.answers[export.answers["condition"] == export.baseline]
    for name, answers in advised.groupby("condition", observed=True):
        shown = _labels_shown(answers)
        if shown is None or export.design.condition(str(name)).display == "dialogue":
            continue
        if {"first_label", "first_correct"} <= {*answers}:
            first = answers.assign(chosen_label=answers["first_label"], shown=shown)
            yield _agreeing(first.dropna(subset="first_correct"), name, "unseen by first answers")
        if {"stimulus", "chosen_label"} <= {*answers}:
            same = alone["stimulus"].map(shown.groupby(answers["stimulus"].array).first())
            yield _agreeing(alone.assign(shown=same), name, f"unseen in {export.baseline}")


def _labels_shown(answers: pd.DataFrame) -> "pd.Series[Any] | None":
    """Return the labels that each trial showed, if they are listed or were the top label alone."""
    if {"true_label", "shown_labels"} <= {*answers}:
        return answers["shown_labels"]
    if {"true_label", "chosen_label", "top1_label"} <= {*answers}:
        is_top = answers[["true_label", "chosen_label"]].eq(answers["top1_label"], axis=0)
        if is_top.eq(answers[["display_had_truth", "chosen_from_display"]].values).all(axis=None):
            return answers["top1_label"].map(lambda label: (label,))
    return None


def _agreeing(answers: pd.DataFrame, condition: Any, advice: str) -> pd.DataFrame:
    """Score the chosen labels against those in the column `shown`, and put them in a condition."""
    rows = answers.dropna(subset="shown").assign(advice=advice)
    rows.loc[:, "condition"] = condition
    for name, kind in {"display_had_truth": "true", "chosen_from_display": "chosen"}.items():
        pairs = zip(rows[f"{kind}_label"], rows["shown"], strict=True)
        rows[name] = [float(label in shown) for label, shown in pairs]
    return rows.assign(correct=(rows["chosen_label"] == rows["true_label"]).astype(int))


def _report_benchmark(report: Report, export: Export, seed: int) -> None:
    if not {"first_label", "chosen_label"} <= {*export.answers} or "accepted" in export.answers:
        return
    scored, known, below = [], [], []
    complete = _having(export.answers, *rational.NEEDED)
    for name, answers in complete.groupby("condition", observed=True):
        condition = export.design.condition(str(name))
        if reason := rational.obstacle(answers, condition):
            report.left_out(f"the rational benchmark for {name}", reason)
            continue
        rows, signals = rational.benchmark(answers, condition, seed)
        scored.append(rows)
        known.append(f"in {name}: {listed(signals or ['nothing'])}")
        if rows["rational"].mean() < rows[["ai_correct", "first_correct"]].mean().max() - 0.0005:
            below.append(name)
    if not scored:
        return
    report.say(
        "Where the first answer and the AI’s top label differ, a rational person takes the one "
        "that is more often right, given what they know (Guo et al., 2024). The shortfall from "
        "that benchmark has parts that add up. A part is negative where people did better "
        "than the rule, as they can: they saw the item itself."
    )
    if below:
        report.say(
            f"In {listed(below)}, the benchmark is below the AI alone or the first answer. Its "
            "rule is learned from some trials and scored on others, so it can lose by chance to "
            "always taking one side. What people could see then told little about when to switch."
        )
    caption = "The rational benchmark, with 95% intervals. The shortfall is in percentage points."
    if any(condition.reveal == "request" for condition in export.design.conditions):
        caption += " Advice on request counts as available, whether or not it was asked for."
    report.table(caption, _table(pd.concat(scored), BENCHMARK).T.dropna(how="all").rename_axis(""))
    report.method(
        "The rational benchmark (Guo, Wu, Hartline and Hullman, 2024) predicted the gain from "
        f"taking the AI’s top label by ridge regression, cross-validated in up to {rational.FOLDS} "
        f"folds of {'stimuli' if 'stimulus' in export.answers else 'participants'}, from what a "
        f"participant could see ({'; '.join(known)}). Its intervals take the fitted rule as given."
    )
