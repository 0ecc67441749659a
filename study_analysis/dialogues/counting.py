"""The report of a counting study."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from study_analysis.dialogues.outcomes import HAD_TRUTH, Outcomes, as_table, report_study
from study_analysis.dialogues.streams import as_streams, read_dialogues
from study_analysis.errors import AnalysisError
from study_analysis.estimation.intervals import Bootstrap
from study_analysis.reading import columns
from study_analysis.reading.description import Description
from study_analysis.reading.people import ANALYSED, BY_HAND, People, read_people
from study_analysis.reporting.report import Report
from study_analysis.reporting.sections import report_participants, report_protocol

UNUSABLE = ["too_fast", "lost_look"]
DIFFICULTIES, LOOKS = ("easy", "medium", "hard"), ("whole", "hidden", "lost")
FIELDS = {
    "trial": columns.integer(1, 100_000).nullable,
    "difficulty": columns.one_of(*DIFFICULTIES).nullable,
    **dict.fromkeys(("ai_alone_had_truth", *UNUSABLE), columns.BOOLEAN.nullable),
}
ROUNDS = {
    "participant": columns.PSEUDONYM,
    "round": columns.integer(1, 3),
    "look": columns.one_of(*LOOKS).nullable,
    "exposure_ms": columns.decimal(0, 10**12).nullable,
    "ai_failure": columns.TEXT.nullable,
}


@dataclass(frozen=True)
class Export:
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
    description, dialogues, people = export.description, export.dialogues, export.people
    if not (streams := as_streams(export.folder, dialogues, people.cohort)):
        raise AnalysisError(f"{export.folder / 'dialogues.csv'} has no {people.cohort} dialogue.")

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
    if not people.select(BY_HAND).empty:
        report.section("With those excluded by hand put back")
        everyone = as_table(outcomes_of(ANALYSED, BY_HAND).by_stream(), "Stream")
        report.table(f"How often the answer held the truth, {outcomes.intervals}.", everyone)
    _report_trials(report, export, outcomes)
    report_protocol(report, description, "the paper")
    return report


def _report_trials(report: Report, export: Export, outcomes: Outcomes) -> None:
    report.section("The AI and the looks")
    model, rows = export.description.provenance.get("model", "not named"), outcomes.analysed
    report.say(f"The AI was {model}. A dialogue in which its reply failed makes no update.")
    levels = {level: outcomes.shares(rows[rows["difficulty"] == level]) for level in DIFFICULTIES}
    caption = f"How often a range of three held the truth, over all arms, {outcomes.intervals}."
    report.table(caption, as_table(levels, "Difficulty")[[*HAD_TRUTH.values()]])
    rounds = columns.read_table(export.folder / "rounds.csv", ROUNDS).reindex(columns=[*ROUNDS])
    rounds = rounds[rounds["participant"].isin(export.people.table.index) & (rounds["round"] < 3)]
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
