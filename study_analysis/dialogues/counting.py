"""The report of a counting study."""

from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from study_analysis import columns, plotting
from study_analysis.description import Description
from study_analysis.dialogues.outcomes import CHANGES, HELD, Outcomes, changes, report_outcomes
from study_analysis.dialogues.streams import (
    ERRORS,
    Export,
    as_streams,
    read_dialogues,
    report_streams,
)
from study_analysis.errors import AnalysisError
from study_analysis.intervals import Bootstrap
from study_analysis.people import ANALYSED, BY_HAND, COHORT, People, read_people, report_flow
from study_analysis.report import Report

ARM = {"condition": columns.PSEUDONYM}
FAULTS = ["too_fast", "lost_look"]
DIFFICULTIES = ("easy", "medium", "hard")
FIELDS = {
    **ARM,
    "cohort": COHORT,
    "participant": columns.PSEUDONYM.sparse,
    "difficulty": columns.one_of(*DIFFICULTIES).sparse,
    **dict.fromkeys(("ai_alone_had_truth", "too_fast", "lost_look"), columns.FLAG.sparse),
}
ROUNDS = {
    "participant": columns.PSEUDONYM,
    "round": columns.whole(1, 3),
    "look": columns.one_of("whole", "hidden", "lost").sparse,
    "exposure_ms": columns.amount(0, 10**12).sparse,
    "ai_failure": columns.TEXT.sparse,
}


def read_export(folder: Path, description: Description, cohort: str | None) -> Export:
    dialogues = read_dialogues(folder, FIELDS)
    if missing := [name for name in ("participant", *FAULTS, *HELD) if name not in dialogues]:
        raise AnalysisError(f"{folder / 'dialogues.csv'} has nothing in the column {missing[0]}.")
    columns.refuse(
        dialogues,
        dialogues["participant"].notna() & dialogues[[*FAULTS, *HELD]].isna().any(axis=1),
        f"{{participant}}'s dialogue needs all of {', '.join([*FAULTS, *HELD])}.",
    )
    people = read_people(folder, dialogues, cohort, ARM | {"flags": columns.NAME.sparse})
    if "cohort" in dialogues:
        dialogues = dialogues[dialogues["cohort"] == people.cohort]
    if dialogues.empty:
        raise AnalysisError(f"{folder / 'dialogues.csv'} has no {people.cohort} dialogue.")
    return Export(folder, description, people.cohort, dialogues, people)


def make_report(export: Export, seed: int) -> Report:
    folder, description, dialogues = export.folder, export.description, export.dialogues
    people, streams = export.people, as_streams(dialogues)
    assert people

    def outcomes_of(*fates: str) -> Outcomes:
        arms = people.whose(*fates)["condition"]
        kept = dialogues[dialogues["participant"].isin(arms.index) & ~dialogues[FAULTS].any(axis=1)]
        kept = kept.set_index("participant")
        by_arm = {stream.name: kept[kept["condition"] == stream.name] for stream in streams}
        return Outcomes(streams, by_arm, Bootstrap(arms, seed), "participants")

    report, outcomes = Report(f"Results of {description.slug}", people.mark), outcomes_of(ANALYSED)
    report_flow(report, people, [stream.name for stream in streams], description.exclusion_rules)
    own = dialogues[dialogues["participant"].isin(people.whose(ANALYSED).index)]
    flags = people.whose(ANALYSED).get("flags", pd.Series(dtype=str)).fillna("")
    report.say(
        f"Of their {len(own):,} dialogues, {int(own['too_fast'].sum())} had a guess that was too "
        f"fast (C.3) and {int(own['lost_look'].sum())} a look that was lost. These are left out of "
        f"what is said of people. Error rates and thresholds are of all {len(dialogues):,} "
        "updates, as the guarantee is: those of people who dropped out, were excluded or were "
        "erased count too."
    )
    if same := sum("same_guess" in names for names in flags):
        report.warn(
            f"{same} who nearly always gave the same guess are analysed. Review them (C.3)."
        )
    report_streams(report, streams, "Figures 3 and 11")
    report_outcomes(report, outcomes, "Figure 5")
    if not people.whose(BY_HAND).empty:
        caption = "The same, with those who were excluded by hand put back."
        report.table(caption, outcomes_of(ANALYSED, BY_HAND).table())
    _report_errors(report, outcomes)
    _report_trials(report, folder, description, outcomes, people)
    return report


def _report_errors(report: Report, outcomes: Outcomes) -> None:
    report.section("What the AI’s errors did")
    figure, panels = plotting.panels(2, len(outcomes.streams), (3, 2.4), sharey="row")
    rows, remaining = {}, iter(panels)
    for kind, name in CHANGES.items():
        for stream, axes in zip(outcomes.streams, remaining, strict=False):
            dialogues, cells = outcomes.analysed[stream.name], {}
            dialogues = dialogues[dialogues[f"{kind}_fired"] == 1]
            for error, title in enumerate(("Without the error", "With it")):
                changed = changes(dialogues[dialogues[f"{kind}_error"] == error], kind)
                interval = outcomes.bootstrap.share(changed)
                plotting.point(axes, error, interval, plotting.colour(5 if error else 2))
                cells[title] = f"{interval:.1%} of {len(changed)}"
            plotting.name_ticks(axes, ["No error", ERRORS[kind].split()[-1].capitalize()])
            axes.set(title=stream.title, ylabel=name)
            rows[name, stream.title] = cells
    caption = (
        "Where the rule fired: truths lost with and without harm, and gained with and without a "
        f"complementarity error (the paper’s Figure 4), {outcomes.intervals}. Errors fall on "
        "harder pictures, so only the differences between arms are effects."
    )
    report.figure("errors_and_answers", caption, _in_percent(figure))
    report.table("The same as a table.", pd.DataFrame(rows).T.rename_axis(["Outcome", "Arm"]))


def _in_percent(figure: Figure) -> Figure:
    for axes in figure.axes:
        axes.set_ylim(0, min(1.02, max(0.1, axes.get_ylim()[1])))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    return figure


def _report_trials(
    report: Report, folder: Path, description: Description, outcomes: Outcomes, people: People
) -> None:
    report.section("The AI and the looks")
    report.say(f"The AI was {description.provenance.get('model', 'not named')}.")
    if "difficulty" in (analysed := pd.concat(outcomes.analysed.values())):
        levels = {level: analysed[analysed["difficulty"] == level] for level in DIFFICULTIES}
        table = {
            level: {name: f"{outcomes.bootstrap.share(rows[c]):.0%}" for c, name in HELD.items()}
            for level, rows in levels.items()
        }
        caption = f"How often a range of three held the truth, over all arms, {outcomes.intervals}."
        report.table(caption, pd.DataFrame(table).T.rename_axis("Difficulty"))
    if not (folder / "rounds.csv").exists():
        report.left_out("the exposures", "there is no rounds.csv")
        return
    rounds = columns.read_table(folder / "rounds.csv", ROUNDS).reindex(columns=list(ROUNDS))
    rounds = rounds[rounds["participant"].isin(people.table.index) & (rounds["round"] < 3)]
    looks = {}
    for number, some in rounds.groupby("round"):
        whole = some.loc[some["look"] == "whole", "exposure_ms"].astype(float)
        shares = {"Shortest": 0, "Median": 0.5, "99th percentile": 0.99, "Longest": 1}
        looks[number] = {
            **{
                look.capitalize(): (some["look"] == look).sum()
                for look in ("whole", "hidden", "lost")
            },
            **{f"{name} (ms)": f"{whole.quantile(share):.0f}" for name, share in shares.items()},
            "The AI failed": some["ai_failure"].notna().sum(),
        }
    caption = "The looks, and how long the whole ones stood. A failed reply makes no update."
    report.table(caption, pd.DataFrame(looks).T.rename_axis("Round"))
    with report.folded("How the study differs from the paper"):
        for difference in description.differences_from_paper:
            report.say(difference)
