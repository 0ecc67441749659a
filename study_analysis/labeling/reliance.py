"""When people followed the display, and how they searched."""

from collections.abc import Callable, Mapping

import pandas as pd

from study_analysis.intervals import FEWEST, Bootstrap
from study_analysis.labeling.data import Export
from study_analysis.labeling.modelled import SHIFTS
from study_analysis.report import Report

# Each gives, of some answers, a 0 or 1 for those that it counts.
Measures = Mapping[str, Callable[[pd.DataFrame], "pd.Series[float]"]]

RELIANCE: Measures = {
    "Followed a display that lacked the truth": lambda a: a.loc[
        a["display_had_truth"] == 0, "chosen_from_display"
    ],
    "Missed a truth that it showed": lambda a: 1 - a.loc[a["display_had_truth"] == 1, "correct"],
    "People who only chose from it": lambda a: a["chosen_from_display"].groupby(level=0).min(),
}
SECOND_THOUGHTS: Measures = {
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
    report.say(
        "Shares, with 95% intervals from resampling participants. There is none for under "
        f"{FEWEST} people."
    )

    def tabulate(caption: str, answers: pd.DataFrame, by: list[str], measures: Measures) -> None:
        groups = answers.assign(stimuli=answers["shift"].map(SHIFTS)).groupby(by, observed=True)
        rows = [
            {name: f"{bootstrap.share(of(some)):.0%}" for name, of in measures.items()}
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
        tabulate("Answers before and after the display.", two, ["condition"], SECOND_THOUGHTS)
    if "found_by" in answers:
        ways = dict.fromkeys([*list(SEARCHES)[:3], *sorted(set(answers["found_by"]))])
        searches = {SEARCHES.get(way, way): _found_by(way) for way in ways}
        tabulate("How the final answer was found.", answers, ["condition"], searches)
    else:
        report.left_out("the use of each search", "responses.csv has no found_by")


def _found_by(way: str) -> Callable[[pd.DataFrame], "pd.Series[float]"]:
    return lambda answers: (answers["found_by"] == way).astype(float)
