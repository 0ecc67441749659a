"""The report of a counting study."""

from pathlib import Path

import pandas as pd

from study_analysis.dialogues.outcomes import (
    HAD_TRUTH,
    Outcomes,
    report_errors_and_answers,
    report_outcomes,
)
from study_analysis.dialogues.streams import (
    Export,
    as_streams,
    read_dialogues,
    report_streams,
)
from study_analysis.errors import AnalysisError
from study_analysis.estimation.intervals import Bootstrap
from study_analysis.reading import columns
from study_analysis.reading.description import Description
from study_analysis.reading.people import ANALYSED, BY_HAND, COHORT, People, read_people
from study_analysis.reporting.report import Report
from study_analysis.reporting.sections import report_participants, report_protocol

ARM = {"condition": columns.PSEUDONYM}
UNUSABLE = ["too_fast", "lost_look"]
DIFFICULTIES, LOOKS = ("easy", "medium", "hard"), ("whole", "hidden", "lost")
FIELDS = {
    **ARM,
    "cohort": COHORT,
    "participant": columns.PSEUDONYM.nullable,
    "difficulty": columns.one_of(*DIFFICULTIES).nullable,
    **dict.fromkeys(("ai_alone_had_truth", "too_fast", "lost_look"), columns.BOOLEAN.nullable),
}
ROUNDS = {
    "participant": columns.PSEUDONYM,
    "round": columns.integer(1, 3),
    "look": columns.one_of(*LOOKS).nullable,
    "exposure_ms": columns.decimal(0, 10**12).nullable,
    "ai_failure": columns.TEXT.nullable,
}


def read_export(folder: Path, description: Description, cohort: str | None) -> Export:
    dialogues, needed = read_dialogues(folder, FIELDS), [*UNUSABLE, *HAD_TRUTH]
    if missing := [name for name in ("participant", *needed) if name not in dialogues]:
        raise AnalysisError(f"{folder / 'dialogues.csv'} has nothing in the column {missing[0]}.")
    is_incomplete = dialogues["participant"].notna() & dialogues[needed].isna().any(axis=1)
    problem = f"{{participant}}'s dialogue needs all of {', '.join(needed)}."
    columns.refuse_rows(dialogues, is_incomplete, problem)
    people = read_people(folder, dialogues, cohort, ARM | {"flags": columns.NAME.nullable})
    if "cohort" in dialogues:
        dialogues = dialogues[dialogues["cohort"] == people.cohort]
    if dialogues.empty:
        raise AnalysisError(f"{folder / 'dialogues.csv'} has no {people.cohort} dialogue.")
    return Export(folder, description, people.cohort, dialogues, people)


def make_report(export: Export, seed: int) -> Report:
    description, dialogues = export.description, export.dialogues
    people, streams = export.people, as_streams(dialogues)
    assert people

    def outcomes_of(*dispositions: str) -> Outcomes:
        arms = people.select(*dispositions)["condition"]
        usable = dialogues[~dialogues[UNUSABLE].any(axis=1)]
        kept = usable[usable["participant"].isin(arms.index)].set_index("participant")
        by_arm = {stream.name: kept[kept["condition"] == stream.name] for stream in streams}
        return Outcomes(streams, by_arm, Bootstrap(arms, seed), "participants")

    report = Report(f"Results of {description.slug}", people.notice)
    outcomes = outcomes_of(ANALYSED)
    report_participants(
        report, people, [stream.name for stream in streams], description.exclusion_rules
    )
    own = dialogues[dialogues["participant"].isin(people.select(ANALYSED).index)]
    flags = people.select(ANALYSED).get("flags", pd.Series(dtype=str)).fillna("")
    report.say(
        f"Of their {len(own):,} dialogues, {int(own['too_fast'].sum())} had a guess that was too "
        f"fast (the paper’s C.3), and {int(own['lost_look'].sum())} a picture that was not seen in "
        "full. The results about people leave those out. The error rates and thresholds use all "
        f"{len(dialogues):,} dialogues, as the guarantee does, including those of people who "
        "dropped out, were excluded or were erased."
    )
    if same := sum("same_guess" in names for names in flags):
        report.warn(f"{same} analysed people nearly always gave the same guess. Review them.")
    report_streams(report, streams, "Figures 3 and 11")
    report_outcomes(report, outcomes, "Figure 5")
    if not people.select(BY_HAND).empty:
        caption = "The same, with those who were excluded by hand put back."
        report.table(caption, outcomes_of(ANALYSED, BY_HAND).table())
    report_errors_and_answers(report, outcomes)
    _report_trials(report, export, outcomes, people)
    report_protocol(report, description, "the paper")
    return report


def _report_trials(report: Report, export: Export, outcomes: Outcomes, people: People) -> None:
    report.section("The AI and the looks")
    model = export.description.provenance.get("model", "not named")
    report.say(f"The AI was {model}. A dialogue in which its reply failed makes no update.")
    if "difficulty" in (analysed := pd.concat(outcomes.analysed.values())):
        levels = {level: analysed[analysed["difficulty"] == level] for level in DIFFICULTIES}
        table = {
            level: {
                name: f"{outcomes.bootstrap.share(rows[c]):.0%}" for c, name in HAD_TRUTH.items()
            }
            for level, rows in levels.items()
        }
        caption = f"How often a range of three held the truth, over all arms, {outcomes.intervals}."
        report.table(caption, pd.DataFrame(table).T.rename_axis("Difficulty"))
    if not (path := export.folder / "rounds.csv").exists():
        report.left_out("the exposures", "there is no rounds.csv")
        return
    rounds = columns.read_table(path, ROUNDS).reindex(columns=list(ROUNDS))
    rounds = rounds[rounds["participant"].isin(people.table.index) & (rounds["round"] < 3)]
    looks = {}
    for number, some in rounds.groupby("round"):
        whole = some.loc[some["look"] == "whole", "exposure_ms"].astype(float)
        shares = {"Shortest": 0, "Median": 0.5, "99th percentile": 0.99, "Longest": 1}
        looks[number] = {
            **{look.capitalize(): (some["look"] == look).sum() for look in LOOKS},
            **{f"{name} (ms)": f"{whole.quantile(share):.0f}" for name, share in shares.items()},
            "The AI failed": some["ai_failure"].notna().sum(),
        }
    caption = "How many looks at the picture were whole, and for how long it was then on screen."
    report.table(caption, pd.DataFrame(looks).T.rename_axis("Round"))
