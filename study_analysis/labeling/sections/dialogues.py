"""The sections on conditions with dialogues, which are those of a counting study's report."""

import pandas as pd

from study_analysis.dialogues.outcomes import Outcomes, report_study
from study_analysis.dialogues.streams import Stream, as_streams, read_dialogues
from study_analysis.labeling.export import Export
from study_analysis.reading import columns
from study_analysis.reporting.report import Report

FIELDS = {
    "condition": columns.TEXT,
    "trial": columns.integer(0, 100_000).nullable,
    **dict.fromkeys(("first_correct", "ai_alone_had_truth"), columns.BOOLEAN.nullable),
}


def _has_dialogues(export: Export) -> bool:
    return any(export.design.condition(name).display == "dialogue" for name in export.conditions)


def read_streams(export: Export) -> list[Stream]:
    """Return the cohort's streams, if any condition that is analysed has dialogues."""
    if not (_has_dialogues(export) and (export.folder / "dialogues.csv").exists()):
        return []
    return as_streams(export.folder, read_dialogues(export.folder, FIELDS), export.cohort)


def report_dialogues(report: Report, export: Export, streams: list[Stream], seed: int) -> None:
    if not streams:
        if _has_dialogues(export):
            report.left_out("the dialogues’ error rates", "there is no dialogues.csv with them")
        return
    own = pd.concat(stream.dialogues for stream in streams).set_index(["participant", "trial"])
    if "trial" in export.lost_looks:
        own = own[~own.index.isin(export.lost_looks.set_index("trial", append=True).index)]
    own = own[own.index.isin(export.arms.index, level=0)].droplevel("trial")
    # A proposal of several labels would have an unfair start on a final answer of one.
    own = own.assign(first_had_truth=own["first_correct"])
    report.section("Dialogues")
    report.say(
        "The next four sections follow the paper “Multi-Round Human–AI Collaboration with "
        "User-Specified Requirements”, and cite its figures. The results about people compare "
        "single labels: the person’s first best guess, the AI’s top label, and the final answer."
    )
    report_study(report, Outcomes(streams, own, export.bootstrap(seed)), "dialogue_estimates.csv")
