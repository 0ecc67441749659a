"""The section on when people followed the display, and how they searched."""

from collections.abc import Callable, Mapping

import pandas as pd

from study_analysis.estimation.intervals import Bootstrap
from study_analysis.labeling.export import Export
from study_analysis.labeling.sections.estimates import SHIFTS
from study_analysis.labeling.sections.money import BOOTSTRAPPED
from study_analysis.reporting.report import Report

# A measure picks the answers that it applies to, and scores each 0 or 1.
Measures = Mapping[str, Callable[[pd.DataFrame], "pd.Series[float]"]]

RELIANCE: Measures = {
    "Followed a wrong display": lambda a: a["chosen_from_display"][a["display_had_truth"] == 0],
    "Missed a true label on display": lambda a: 1 - a["correct"][a["display_had_truth"] == 1],
    "People who always followed it": lambda a: a["chosen_from_display"].groupby(level=0).min(),
}
REVISIONS: Measures = {
    "Right at first": lambda a: a["first_correct"],
    "Wrong answers made right": lambda a: a.loc[a["first_correct"] == 0, "correct"],
    "Right answers made wrong": lambda a: 1 - a.loc[a["first_correct"] == 1, "correct"],
}
SEARCHES = {
    "dropdown": "Dropdown",
    "keyword": "Tree, by keyword",
    "bottom_up": "Tree, from a prediction",
    "kept": "Kept the first answer",
}


def report_reliance(report: Report, export: Export, bootstrap: Bootstrap) -> None:
    report.section("Reliance")
    report.say(f"Shares, with {BOOTSTRAPPED}. A wrong display lacks the true label.")

    def tabulate(caption: str, answers: pd.DataFrame, by: list[str], measures: Measures) -> None:
        groups = answers.assign(stimuli=answers["shift"].map(SHIFTS)).groupby(by, observed=True)
        rows = [
            {name: f"{bootstrap.share(measure(some)):.0%}" for name, measure in measures.items()}
            for _, some in groups
        ]
        report.table(caption, pd.DataFrame(rows, groups.size().index))

    answers = export.answers
    needed = ["display_had_truth", "chosen_from_display"]
    if set(needed) <= set(answers) and not (shown := answers.dropna(subset=needed)).empty:
        tabulate("Reliance on the display.", shown, ["condition"], RELIANCE)
        with report.folded("For clean and corrupted stimuli"):
            tabulate("Reliance on the display.", shown, ["condition", "stimuli"], RELIANCE)
    else:
        report.left_out("reliance on the display", f"responses.csv lacks {' or '.join(needed)}")
    if "first_correct" in answers and not (two := answers.dropna(subset="first_correct")).empty:
        tabulate("Answers before and after the display.", two, ["condition"], REVISIONS)
    if "found_by" in answers:
        ways = dict.fromkeys([*list(SEARCHES)[:3], *sorted(set(answers["found_by"]))])
        searches = {SEARCHES.get(way, way): _found_by(way) for way in ways}
        tabulate("How the final answer was found.", answers, ["condition"], searches)
    else:
        report.left_out("the use of each search", "responses.csv has no found_by")


def _found_by(way: str) -> Callable[[pd.DataFrame], "pd.Series[float]"]:
    return lambda answers: (answers["found_by"] == way).astype(float)
