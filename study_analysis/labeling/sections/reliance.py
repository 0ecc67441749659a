"""The section on when people followed the AI, what that cost them, and how they answered."""

from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd

from study_analysis.estimation.means import mean
from study_analysis.labeling import rational
from study_analysis.labeling.export import Export
from study_analysis.labeling.factors import column_of
from study_analysis.labeling.sections.wording import SHIFTS, listed, points
from study_analysis.reporting.report import Report

# A measure returns the answers that it applies to, and a score of 0 or 1 for each.
Measure = Callable[[pd.DataFrame], tuple[pd.DataFrame, Any]]
Measures = Mapping[str, Measure]


def _share(column: str, value: int, **where: int) -> Measure:
    def measure(answers: pd.DataFrame) -> tuple[pd.DataFrame, Any]:
        for name, wanted in where.items():
            answers = answers[answers[name] == wanted]
        return answers, answers[column] == value

    return measure


def _always_followed(answers: pd.DataFrame) -> tuple[pd.DataFrame, Any]:
    people = answers[["chosen_from_display"]].groupby(level=0).min()
    return people, people["chosen_from_display"]


FOLLOWING: Measures = {
    "Followed right advice": _share("chosen_from_display", 1, display_had_truth=1),
    "Followed wrong advice": _share("chosen_from_display", 1, display_had_truth=0),
    "Wrong despite right advice": _share("correct", 0, display_had_truth=1),
    "People who always followed": _always_followed,
}
REVISIONS: Measures = {
    "Right at first": _share("first_correct", 1),
    "Wrong answers made right": _share("correct", 1, first_correct=0),
    "Right answers made wrong": _share("correct", 0, first_correct=1),
}
WAYS = {
    "dropdown": "Dropdown",
    "keyword": "Tree, by keyword",
    "bottom_up": "Tree, from a prediction",
    "button": "A button",
    "prediction": "A click on a prediction",
    "other": "Through “Other”",
    "kept": "Kept the first answer",
    "timeout": "Time ran out",
}


def report_reliance(report: Report, export: Export, seed: int) -> None:
    advised = dict(export.by_condition("display_had_truth", "chosen_from_display"))
    revised = dict(export.by_condition("first_correct"))
    if not (advised or revised):
        return
    report.section("Reliance")
    if advised:
        caption = (
            "Advice is right if the labels shown hold the true one, and it is followed if the "
            "final answer is among them. Shares, with 95% intervals."
        )
        conditions = map(export.design.condition, advised)
        if forced := [c.name for c in conditions if c.limit_answers and not c.other_button]:
            caption += f" In {listed(forced)}, no other answer was accepted."
        if len(rows := _with_baselines(export, advised)) > len(advised):
            caption += (
                " People often agree with advice that they have not seen. The rows “unseen” say "
                "how often, for the same advice on the same stimuli."
            )
        else:
            caption += " These data do not tell how many would have agreed without seeing it."
        report.table(caption, _shares(rows, FOLLOWING))
        if export.is_stratified and "shift" in export.varied:
            by_shift = {
                f"{name}, {SHIFTS[str(shift)].lower()}": some
                for name, answers in advised.items()
                for shift, some in answers.groupby(column_of("shift"), observed=True)
            }
            with report.folded("For clean and corrupted stimuli"):
                report.table("Reliance on the advice.", _shares(by_shift, FOLLOWING))
    if revised:
        report.table("Answers before and after the advice.", _shares(revised, REVISIONS))
        _report_benchmark(report, export, seed)
    if "found_by" in export.answers and len(used := set(export.answers["found_by"])) > 1:
        ways = [way for way in dict.fromkeys([*WAYS, *sorted(used)]) if way in used]
        counts = export.answers.groupby(["condition", "found_by"], observed=True).size()
        table = counts.unstack(fill_value=0)[ways].rename(columns=WAYS)
        with report.folded("How the final answer was given"):
            shares = table.div(table.sum(axis=1), axis=0)
            report.table("Shares of the answers.", shares.map("{:.0%}".format))


def _with_baselines(export: Export, advised: Mapping[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """Return each condition's answers, followed by answers that were given without its advice."""
    found, alone = {}, export.answers[export.answers["condition"] == export.baseline]
    for name, answers in advised.items():
        found[name], shown = answers, _shown(answers)
        if shown is None or export.design.condition(name).display == "dialogue":
            continue
        if "first_label" in answers:
            found[f"… unseen by its first answers ({name})"] = _agreeing(answers, "first", shown)
        if {"stimulus", "chosen_label"} <= set(answers):
            same = alone["stimulus"].map(shown.groupby(answers["stimulus"].array).first())
            found[f"… unseen in {export.baseline} ({name})"] = _agreeing(alone, "chosen", same)
    return {name: answers for name, answers in found.items() if len(answers)}


def _shown(answers: pd.DataFrame) -> "pd.Series[Any] | None":
    """Return the labels that each trial showed, if they are listed or were the top label alone."""
    if "true_label" not in answers:
        return None
    if "shown_labels" in answers:
        return answers["shown_labels"]
    if {"top1_label", "chosen_label"} <= set(answers):
        is_top = answers[["true_label", "chosen_label"]].eq(answers["top1_label"], axis=0)
        if (is_top == answers[["display_had_truth", "chosen_from_display"]].to_numpy()).all(
            axis=None
        ):
            return answers["top1_label"].map(lambda label: (label,))
    return None


def _agreeing(answers: pd.DataFrame, kind: str, shown: "pd.Series[Any]") -> pd.DataFrame:
    """Score the "first" or the "chosen" labels as if the labels `shown` had been their advice."""
    given = answers.assign(shown=shown.array, given=answers[f"{kind}_label"])
    given = given.dropna(subset=["shown", "first_correct" if kind == "first" else "correct"])

    def among(column: str) -> list[bool]:
        return [
            label in labels for label, labels in zip(given[column], given["shown"], strict=True)
        ]

    return given.assign(
        correct=given["given"] == given["true_label"],
        display_had_truth=among("true_label"),
        chosen_from_display=among("given"),
    )


def _shares(groups: Mapping[str, pd.DataFrame], measures: Measures) -> pd.DataFrame:
    def text(answers: pd.DataFrame, scores: Any) -> str | None:
        return None if answers.empty else f"{mean(answers, scores).share():.0%}"

    rows = [{name: text(*of(some)) for name, of in measures.items()} for some in groups.values()]
    return pd.DataFrame(rows, pd.Index(list(groups), name="condition"))


def _report_benchmark(report: Report, export: Export, seed: int) -> None:
    if not {"first_label", "chosen_label"} <= set(export.answers) or "accepted" in export.answers:
        return
    columns, used, below = {}, {}, []
    for name, answers in export.by_condition(*rational.NEEDED):
        condition, differing = (
            export.design.condition(name),
            answers[rational.disagreements(answers)],
        )
        what = f"the rational benchmark for {name}"
        if condition.display == "dialogue":
            report.left_out(what, "a reply in a dialogue need not hold the AI’s top label")
        elif condition.order != "confidence" and not condition.scores and condition.k != 1:
            report.left_out(what, "its display did not tell which label was the AI’s first")
        elif len(differing) < rational.MIN_DISAGREEMENTS:
            fewest = rational.MIN_DISAGREEMENTS
            report.left_out(what, f"under {fewest} first answers differed from the AI’s top label")
        else:
            seen = rational.signals(differing, condition)
            relied = rational.reliance(differing, seen, seed)
            columns[name] = _benchmark(answers, relied)
            plain = answers[["ai_correct", "first_correct"]].mean().max()
            if rational.accuracy(answers, relied["rational"]).mean() < plain - 0.0005:
                below.append(name)
            used[name] = listed(map(str, seen.columns)) if len(seen.columns) else "nothing"
    if not columns:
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
    report.table(caption, pd.DataFrame(columns).rename_axis(""))
    held_out = "stimuli" if "stimulus" in export.answers else "participants"
    knew = "; ".join(
        f"in {listed(name for name in used if used[name] == signals)}: {signals}"
        for signals in dict.fromkeys(used.values())
    )
    report.method(
        "The rational benchmark (Guo, Wu, Hartline and Hullman, 2024) predicted the gain from "
        f"taking the AI’s top label by ridge regression, cross-validated in up to {rational.FOLDS} "
        f"folds of {held_out}, from what a participant could see ({knew}). Its intervals take the "
        "fitted rule as given."
    )


def _benchmark(answers: pd.DataFrame, relied: Mapping[str, Any]) -> dict[str, str]:
    differing, final = answers[rational.disagreements(answers)], answers["correct"].to_numpy()
    best, constrained, actual = (
        rational.accuracy(answers, relied[way]) for way in ("rational", "constrained", "actual")
    )
    accuracies = {
        "First answer": answers["first_correct"],
        "AI alone": answers["ai_correct"],
        "Final answer": final,
        "Rational benchmark": best,
    }
    losses = {
        "Shortfall": best - final,
        "… from relying too much or too little": best - constrained,
        "… from relying at the wrong times": constrained - actual,
    }
    is_differing = rational.disagreements(answers)
    rest = {
        "… from leaving a label that both had given": (actual - final) * ~is_differing,
        "… from a third label, or no answer": (actual - final) * is_differing,
    }
    losses |= {name: loss for name, loss in rest.items() if loss.any()}
    levels = {"People took the AI’s label": "actual", "The benchmark takes it": "rational"}
    return (
        {name: f"{mean(answers, scores).share():.1%}" for name, scores in accuracies.items()}
        | {name: points(mean(answers, loss).points()) for name, loss in losses.items()}
        | {
            f"{name}, where the two differed": f"{mean(differing, relied[way]).share():.0%}"
            for name, way in levels.items()
        }
    )
