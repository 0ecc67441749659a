"""The report of a counting study."""

from pathlib import Path
from typing import NamedTuple

import pandas as pd

from study_analysis.dialogues.outcomes import Outcomes, report_study
from study_analysis.dialogues.streams import as_streams, read_dialogues
from study_analysis.errors import AnalysisError
from study_analysis.estimation.intervals import Bootstrap
from study_analysis.reading import columns
from study_analysis.reading.description import Description
from study_analysis.reading.people import ANALYSED, BY_HAND, People, read_people
from study_analysis.reporting.report import Report
from study_analysis.reporting.sections import report_participants, report_protocol

UNUSABLE = ["too_fast", "lost_look"]
DIFFICULTIES = "easy", "medium", "hard"
FIELDS = {
    "trial": columns.integer(1, 100_000).nullable,
    "difficulty": columns.one_of(*DIFFICULTIES).nullable,
    **dict.fromkeys(("ai_alone_had_truth", *UNUSABLE), columns.BOOLEAN.nullable),
}


class Export(NamedTuple):
    folder: Path
    description: Description
    cohort: str
    dialogues: pd.DataFrame
    people: People


def read_export(folder: Path, description: Description, cohort: str | None) -> Export:
    arms = (condition["name"] for condition in description.settings.get("conditions", ()))
    arm = {"condition": columns.one_of(*arms)}
    dialogues = read_dialogues(folder, FIELDS | arm)
    if "participant" not in dialogues:
        raise AnalysisError(f"{folder / 'dialogues.csv'} has no dialogue with a participant.")
    # People are sorted by these cells, which every export has, so all give the same resamples.
    cells = dialogues[[*FIELDS, "first_had_truth", "final_had_truth"]]
    answers = dialogues.filter(["participant", "cohort", "condition", "trial"])
    answers["stimulus"] = cells.map(str).agg(" ".join, axis=1)
    people = read_people(folder, answers, cohort, arm | {"flags": columns.NAME.nullable})
    return Export(folder, description, people.cohort, dialogues, people)


def make_report(export: Export, seed: int) -> Report:
    folder, description, cohort, dialogues, people = export
    if not (streams := as_streams(folder, dialogues, cohort)):
        raise AnalysisError(f"{folder / 'dialogues.csv'} has no {cohort} dialogue.")

    def outcomes_of(*dispositions: str) -> Outcomes:
        arms = people.select(*dispositions)["condition"]
        is_kept = dialogues["participant"].isin(arms.index) & ~dialogues[UNUSABLE].any(axis=1)
        return Outcomes(streams, dialogues[is_kept].set_index("participant"), Bootstrap(arms, seed))

    report = Report(f"Results of {description.slug}", people.notice)
    report_participants(report, people, [s.name for s in streams], description.exclusion_rules)
    analysed = people.select(ANALYSED)
    own = dialogues[dialogues["participant"].isin(analysed.index)]
    if same := sum("same_guess" in str(flags) for flags in analysed.get("flags", ())):
        report.warn(f"{same} analysed people nearly always gave the same guess. Review them.")
    report.say(
        f"Of their {len(own):,} dialogues, {int(own['too_fast'].sum())} had a guess that was too "
        f"fast (the paper’s C.3), and {int(own['lost_look'].sum())} a picture that was not seen in "
        "full. The results about people leave those out."
    )
    report_study(report, outcomes := outcomes_of(ANALYSED), "estimates.csv")
    report.section("By difficulty")
    caption = f"How often a range of three held the truth, {outcomes.intervals}."
    report.table(caption, outcomes.shares("difficulty", DIFFICULTIES), spec=".1%")
    if not people.select(BY_HAND).empty:
        report.section("With those excluded by hand put back")
        report.table(caption, outcomes_of(ANALYSED, BY_HAND).shares(), spec=".1%")
    report.section("Methods")
    model = description.provenance.get("model", "not named")
    report.say(f"The AI was {model}. A dialogue in which its reply failed makes no update.")
    report_protocol(report, description, "the paper")
    return report
