"""Who took part, and whose answers are analysed."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from study_analysis import columns
from study_analysis.errors import AnalysisError
from study_analysis.report import Report

FILE = "participants.csv"
COHORTS = ("real", "simulated", "preview")
MARKS = {"real": "", "simulated": "Simulated participants", "preview": "Researchers’ previews"}
COHORT = columns.one_of(*COHORTS).optional
FIELDS = {
    "participant": columns.PSEUDONYM,
    "condition": columns.NAME,
    "status": columns.one_of("finished", "unfinished", "withdrawn"),
    "cohort": COHORT,
    "exclusion_reason": columns.TEXT.sparse,
    "excluded_by_protocol": columns.FLAG.optional,
    "minutes": columns.amount(0, 10**7).sparse,
    "bonus": columns.amount(0, 10**6).sparse,
}
DROPPED, WITHDREW, BY_PROTOCOL = "Dropped out", "Withdrew", "Excluded by protocol"
BY_HAND, ANALYSED = "Excluded by hand", "Analysed"


@dataclass(frozen=True)
class People:
    """One cohort, indexed by participant. `fate` is the first of the words above that fits."""

    table: pd.DataFrame
    cohort: str
    others: Mapping[str, int]
    is_listed: bool

    @property
    def mark(self) -> str:
        return MARKS[self.cohort]

    def whose(self, *fates: str) -> pd.DataFrame:
        return self.table[self.table["fate"].isin(fates)]


def read_people(
    folder: Path, answers: pd.DataFrame, cohort: str | None, more: Mapping[str, columns.Field]
) -> People:
    """Cohorts are never pooled. By default it is the first in which someone finished."""
    if is_listed := (folder / FILE).exists():
        table = columns.read_table(folder / FILE, {**FIELDS, **more})
        columns.refuse_repeats(table, ["participant"])
        columns.refuse(
            answers,
            answers["participant"].notna() & ~answers["participant"].isin(table["participant"]),
            f"participant {{participant}} is not in {FILE}. To exclude someone, keep their row "
            "there, and give it an exclusion_reason.",
        )
    else:
        by_person = answers.groupby("participant")
        table = by_person[list({"condition", "cohort"} & set(answers))].first().reset_index()
        table["condition"] = by_person["condition"].agg(lambda c: "+".join(sorted({*c}))).array
        table["status"] = "finished"
    defaults = {"cohort": "real", "exclusion_reason": None, "excluded_by_protocol": 0}
    table = table.assign(**{name: value for name, value in defaults.items() if name not in table})
    table["fate"] = ANALYSED
    table.loc[table["exclusion_reason"].notna(), "fate"] = BY_HAND
    table.loc[table["excluded_by_protocol"] == 1, "fate"] = BY_PROTOCOL
    table.loc[table["status"] == "unfinished", "fate"] = DROPPED
    table.loc[table["status"] == "withdrawn", "fate"] = WITHDREW

    finished = set(table.loc[table["status"] == "finished", "cohort"])
    cohort = cohort or next((name for name in COHORTS if name in finished), "real")
    if cohort not in finished and (started := (table["cohort"] == cohort).sum()):
        raise AnalysisError(f"{folder}: none of the {started} {cohort} participants has finished.")
    if cohort not in finished:
        raise AnalysisError(
            f"{folder} has no {cohort} participant who finished. Simulated ones are exported "
            "only with --include-simulated, and previews with --include-previews."
        )
    is_chosen = table["cohort"] == cohort
    others = {str(name): n for name, n in table["cohort"][~is_chosen].value_counts().items()}
    people = People(
        table[is_chosen].set_index("participant").sort_index(), cohort, others, is_listed
    )
    if people.whose(ANALYSED).empty:
        raise AnalysisError(f"{folder / FILE}: everyone who finished is excluded.")
    return people


def report_flow(report: Report, people: People, arms: list[str], rules: Mapping[str, str]) -> None:
    report.section("Participants")
    for cohort, count in people.others.items():
        report.warn(f"The {count} {cohort} participants are left out: cohorts are never pooled.")
    fates = [DROPPED, WITHDREW, BY_PROTOCOL, BY_HAND, ANALYSED]
    counts = pd.crosstab(people.table["condition"], people.table["fate"])
    arms = list(dict.fromkeys([*(arm for arm in arms if arm in counts.index), *counts.index]))
    counts = counts.reindex(index=arms, columns=fates, fill_value=0)
    counts.loc["All conditions"] = counts.sum()
    if not people.is_listed:
        report.say(f"There is no {FILE}, so everyone counts as finished, and nobody as excluded.")
        report.table("Participants, by condition.", counts[[ANALYSED]])
        return
    counts.insert(0, "Assigned", counts.sum(axis=1))
    counts.insert(3, "Finished", counts[fates[2:]].sum(axis=1))
    report.table("Who was assigned, and what became of them. Each counts once.", counts)
    stated = " ".join(f"{name}: {rule}" for name, rule in rules.items())
    report.say(
        "Only those who finished are analysed. "
        + (f"The protocol’s exclusion rules are applied. {stated}" if rules else "")
    )
    if not (by_hand := people.whose(BY_HAND)).empty:
        reasons = by_hand.groupby("exclusion_reason").size().rename_axis("Reason")
        report.table("Exclusions by hand.", reasons.to_frame("People"))
