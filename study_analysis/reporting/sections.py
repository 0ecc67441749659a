"""The parts of every study's report: who took part, and the protocol."""

from collections.abc import Mapping

import pandas as pd

from study_analysis.reading.description import Description
from study_analysis.reading.people import ANALYSED, BY_HAND, DISPOSITIONS, FINISHED, MISSING, People
from study_analysis.reporting.report import Report


def report_participants(
    report: Report, people: People, arms: list[str], rules: Mapping[str, str]
) -> None:
    report.section("Participants")
    for cohort, count in people.other_cohorts.items():
        report.warn(f"The {count} {cohort} participants are left out: cohorts are never pooled.")
    counts = pd.crosstab(people.table["condition"], people.table["disposition"])
    arms = list(dict.fromkeys([*(arm for arm in arms if arm in counts.index), *counts.index]))
    counts = counts.reindex(index=arms, columns=DISPOSITIONS, fill_value=0)
    counts.loc["All conditions"] = counts.sum()
    if not people.has_file:
        report.say("There is no participants.csv, so everyone counts as finished and analysed.")
        report.table("Participants, by condition.", counts[[ANALYSED]])
        return
    counts.insert(0, "Assigned", counts.sum(axis=1))
    counts.insert(4, "Finished", counts[list(FINISHED)].sum(axis=1))
    if not counts[MISSING].any():
        del counts[MISSING]
    report.table("Participants, by condition. Finished includes those who are excluded.", counts)
    stated = " ".join(f"{name}: {rule}" for name, rule in rules.items())
    applied = f"The protocol’s exclusion rules are applied. {stated}" if rules else ""
    report.say(f"Only those who finished are analysed. {applied}")
    if not (by_hand := people.select(BY_HAND)).empty:
        reasons = by_hand.groupby("exclusion_reason").size().rename_axis("Reason")
        report.table("Exclusions by hand.", reasons.to_frame("People"))


def report_protocol(report: Report, description: Description, paper: str) -> None:
    if description.protocol_sha256:
        report.say(f"The protocol’s SHA-256 is {description.protocol_sha256}.")
    if description.differences_from_paper:
        with report.folded(f"How the study differs from {paper}"):
            for difference in description.differences_from_paper:
                report.say(difference)
