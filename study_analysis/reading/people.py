"""Read who took part, and decide whose answers are analysed."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from study_analysis.errors import AnalysisError
from study_analysis.reading import columns

FILE = "participants.csv"
# The cohorts, in order of preference, each with the notice that its results carry.
NOTICES = {"real": "", "simulated": "Simulated participants", "preview": "Researchers’ previews"}
COHORT = columns.one_of(*NOTICES).optional
FIELDS = {
    "participant": columns.PSEUDONYM,
    "condition": columns.NAME,
    "status": columns.one_of("finished", "unfinished", "withdrawn", "missing"),
    "cohort": COHORT,
    "exclusion_reason": columns.TEXT.nullable,
    "excluded_by_protocol": columns.BOOLEAN.nullable,
    "minutes": columns.decimal(0, 10**7).nullable,
    "bonus": columns.decimal(0, 10**6).nullable,
}
DROPPED, WITHDREW, MISSING = "Dropped out", "Withdrew", "Missing from a restored backup"
BY_PROTOCOL, BY_HAND, ANALYSED = "Excluded by protocol", "Excluded by hand", "Analysed"
NOT_FINISHED = {"unfinished": DROPPED, "withdrawn": WITHDREW, "missing": MISSING}
FINISHED = (BY_PROTOCOL, BY_HAND, ANALYSED)
DISPOSITIONS = [*NOT_FINISHED.values(), *FINISHED]


@dataclass(frozen=True)
class People:
    """One cohort, indexed by participant. `disposition` is the first of `DISPOSITIONS` to fit.

    People are in the order of their answers, so that no random draw depends on their pseudonyms.
    """

    table: pd.DataFrame
    cohort: str
    other_cohorts: Mapping[str, int]
    has_file: bool

    @property
    def notice(self) -> str:
        return NOTICES[self.cohort]

    def select(self, *dispositions: str) -> pd.DataFrame:
        return self.table[self.table["disposition"].isin(dispositions)]


def _as_texts(answers: pd.DataFrame) -> "pd.Series[str]":
    """Return each person's answers as one text to sort by."""
    names = ("trial", "correct", "stimulus", "condition", "response_ms")
    key = [name for name in names if name in answers]
    rows = answers.sort_values(key).set_index("participant")[key].astype(str)
    by_person: Any = rows.groupby(level=0)
    return pd.Series(by_person.agg(lambda cells: cells.str.cat(sep=" ")).sum(axis=1))


def read_people(
    folder: Path, answers: pd.DataFrame, cohort: str | None, more: Mapping[str, columns.Field]
) -> People:
    """Read one cohort: by default, the first in which someone finished."""
    if has_file := (folder / FILE).exists():
        table = columns.read_table(folder / FILE, {**FIELDS, **more})
        columns.refuse_repeats(table, ["participant"])
        if "excluded_by_protocol" in table:
            is_unknown = table["excluded_by_protocol"].isna() & (table["status"] == "finished")
            columns.refuse_rows(table, is_unknown, "excluded_by_protocol is empty. Give 0 or 1.")
        columns.refuse_rows(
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
    table = table.reindex(columns=[*dict.fromkeys([*table, *FIELDS])]).astype({"cohort": object})
    table["cohort"], table["disposition"] = table["cohort"].fillna("real"), ANALYSED
    table.loc[table["exclusion_reason"].notna(), "disposition"] = BY_HAND
    table.loc[table["excluded_by_protocol"] == 1, "disposition"] = BY_PROTOCOL
    table["disposition"] = table["status"].map(NOT_FINISHED).fillna(table["disposition"])

    finished = set(table.loc[table["status"] == "finished", "cohort"])
    cohort = cohort or next((name for name in NOTICES if name in finished), "real")
    if cohort not in finished:
        raise AnalysisError(
            f"{folder} has no {cohort} participant who finished. Simulated ones are exported "
            "only with --include-simulated, and previews with --include-previews."
        )
    is_chosen = table["cohort"] == cohort
    others = {str(name): n for name, n in table["cohort"][~is_chosen].value_counts().items()}
    table = table[is_chosen].set_index("participant").sort_index()
    table = table.loc[_as_texts(answers).reindex(table.index).sort_values(kind="stable").index]
    people = People(table, cohort, others, has_file)
    if people.select(ANALYSED).empty:
        raise AnalysisError(f"{folder / FILE}: everyone who finished is excluded.")
    return people
