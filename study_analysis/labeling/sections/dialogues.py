"""The sections on conditions with dialogues, which are those of a counting study's report."""

import pandas as pd

from study_analysis.dialogues.outcomes import Outcomes, report_errors_and_answers, report_outcomes
from study_analysis.dialogues.streams import Stream, as_streams, read_dialogues, report_streams
from study_analysis.errors import AnalysisError
from study_analysis.labeling.export import Export
from study_analysis.reading import columns
from study_analysis.reading.people import COHORT
from study_analysis.reporting.report import Report

SCORES = ("first_correct", "ai_alone_had_truth", "final_had_truth")
FIELDS = {
    "condition": columns.TEXT,
    "cohort": COHORT,
    "participant": columns.PSEUDONYM.nullable,
    "trial": columns.integer(0, 100_000).nullable,
    **dict.fromkeys(SCORES, columns.BOOLEAN.nullable),
}


def read_streams(export: Export) -> list[Stream]:
    """Return the cohort's streams, if any condition that is analysed has dialogues."""
    displays = {export.design.condition(name).display for name in export.conditions}
    if "dialogue" not in displays or not (path := export.folder / "dialogues.csv").exists():
        return []
    dialogues = read_dialogues(export.folder, FIELDS)
    if missing := [name for name in ("cohort", "participant", *SCORES) if name not in dialogues]:
        raise AnalysisError(f"{path} has nothing in the column {missing[0]}.")
    return as_streams(dialogues[dialogues["cohort"] == export.cohort])


def report_dialogues(report: Report, export: Export, streams: list[Stream], seed: int) -> None:
    if not streams:
        if any(export.design.condition(name).display == "dialogue" for name in export.conditions):
            report.left_out("the dialogues’ error rates", "there is no dialogues.csv with them")
        return

    def analysed(dialogues: pd.DataFrame) -> pd.DataFrame:
        own = dialogues[dialogues["participant"].isin(export.arms.index)].set_index("participant")
        if "trial" in own and "trial" in export.lost_looks:
            lost = export.lost_looks.set_index("trial", append=True).index
            own = own[~own.set_index("trial", append=True).index.isin(lost)]
        # A proposal of several labels would have an unfair start on a final answer of one.
        return own.assign(first_had_truth=own["first_correct"])

    by_stream = {stream.name: analysed(stream.dialogues) for stream in streams}
    outcomes = Outcomes(streams, by_stream, export.bootstrap(seed), "participants")
    report.section("Dialogues")
    report.say(
        "The next four sections follow the paper “Multi-Round Human–AI Collaboration with "
        "User-Specified Requirements”, and cite its figures. The error rates and thresholds use "
        f"all {sum(len(stream.dialogues) for stream in streams):,} dialogues, as the guarantee "
        "does, including those of people who dropped out, were excluded or were erased. The "
        "results about people compare one label with one: their first set is here only their best "
        "guess, and the AI alone is its top label."
    )
    report_streams(report, streams, "Figures 3 and 11")
    report_outcomes(report, outcomes, "Figure 5", "dialogue_estimates.csv")
    report_errors_and_answers(report, outcomes)
