"""How a study is going."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property
from statistics import median

from labeling_study.errors import StudyError
from labeling_study.studies.design.arms import arms_of
from labeling_study.studies.enrolment.assignment import is_present, with_recruiter_id
from labeling_study.studies.enrolment.prolific import plain_id
from labeling_study.studies.flow.sequence import pages_of
from labeling_study.studies.models import Cohort, Participant, Study
from labeling_study.studies.tasks import Summary, task_of

STANDINGS = ("finished", "active", "dropped out", "excluded", "withdrawn")


@dataclass(frozen=True)
class Row:
    summary: Summary
    standing: str

    @property
    def median_seconds(self) -> float | None:
        return _median_seconds(self.summary.response_ms)


class Monitor:
    def __init__(self, study: Study, cohort: str) -> None:
        participants = study.participants.filter(cohort=cohort).order_by("number")
        present = set(participants.filter(is_present(study)).values_list("pk", flat=True))
        self.arms = arms_of(study)
        self.rows = [
            Row(summary, _standing(summary, summary.participant.pk in present))
            for summary in task_of(study).summaries(study, participants)
        ]

    @cached_property
    def counts(self) -> dict[str, list[int]]:
        """For each arm and for all: how many are in each of `STANDINGS`, and how many started."""
        tally = Counter((row.summary.participant.arm, row.standing) for row in self.rows)
        table = {arm: [tally[arm, standing] for standing in STANDINGS] for arm in self.arms}
        table["All"] = [sum(column) for column in zip(*table.values(), strict=True)]
        return {name: [*row, sum(row)] for name, row in table.items()}

    @cached_property
    def dropouts(self) -> dict[str, list[int]]:
        """For each place where someone stopped, in the study's order: how many of each arm."""
        places: dict[tuple[int, int, str], Counter[str]] = defaultdict(Counter)
        orders: dict[str, list[str]] = {}
        for row in self.rows:
            if row.standing == "dropped out":
                participant, answered = row.summary.participant, len(row.summary.response_ms)
                if participant.arm not in orders:
                    orders[participant.arm] = [page.name for page in pages_of(participant)]
                name = participant.page + (f", with {answered} answered" if answered else "")
                place = orders[participant.arm].index(participant.page)
                places[place, answered, name][participant.arm] += 1
        return {key[2]: [places[key][arm] for arm in self.arms] for key in sorted(places)}

    @cached_property
    def seconds_per_trial(self) -> dict[str, list[float | None]]:
        """For all trials and for each: the median of each arm."""
        times: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
        for row in self.rows:
            for number, milliseconds in enumerate(row.summary.response_ms, start=1):
                for name in ("All", str(number)):
                    times[name][row.summary.participant.arm].append(milliseconds)
        return {name: [_median_seconds(of[arm]) for arm in self.arms] for name, of in times.items()}

    @cached_property
    def flags(self) -> Counter[str]:
        return Counter(flag for row in self.rows for flag in row.summary.flags)


def look_up(study: Study, who: str) -> Participant:
    """By recruiter id or by pseudonym."""
    found = with_recruiter_id(study.participants.filter(cohort=Cohort.REAL), plain_id(who))
    if not found and (code := re.fullmatch(r"([A-Z]+)(\d{1,9})", who.strip().upper())):
        cohorts = [name for name, start in Participant.CODE_PREFIXES.items() if start == code[1]]
        found = study.participants.filter(cohort__in=cohorts, number=int(code[2])).first()
    if not found:
        raise StudyError("Nobody in this study has that pseudonym or id.")
    return found


def _standing(summary: Summary, is_there: bool) -> str:
    if summary.participant.exclusion_reason:
        return "excluded"
    if summary.participant.status == "unfinished":
        return "active" if is_there else "dropped out"
    return summary.participant.status


def _median_seconds(milliseconds: list[int]) -> float | None:
    return median(milliseconds) / 1000 if milliseconds else None
