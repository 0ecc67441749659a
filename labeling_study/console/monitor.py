"""How a study is going: who has finished, where people drop out, and how long they take."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property
from statistics import median

from django.template.defaultfilters import pluralize

from labeling_study.errors import StudyError
from labeling_study.studies.design.arms import arms_of
from labeling_study.studies.enrolment.assignment import is_present, with_recruiter_id
from labeling_study.studies.enrolment.prolific import plain_id
from labeling_study.studies.flow.sequence import pages_of
from labeling_study.studies.models import FINISHED, Cohort, Participant, Study
from labeling_study.studies.tasks import Summary, task_of

# Each participant has one of these. Excluded people are counted again, beside them.
STATUSES = ("active", "dropped out", "withdrawn", "missing", "finished")


@dataclass(frozen=True)
class Row:
    summary: Summary
    status: str

    @property
    def groups(self) -> set[str]:
        """The columns of the monitor in which this participant counts."""
        if self.summary.is_excluded:
            return {"started", self.status, "excluded"}
        return {"started", self.status} | ({"to analyse"} if self.status == "finished" else set())

    @property
    def median_seconds(self) -> float | None:
        return _median_seconds(self.summary.response_ms)


class Monitor:
    def __init__(self, study: Study, cohort: str) -> None:
        participants = study.participants.filter(cohort=cohort).order_by("number")
        present = set(participants.filter(is_present(study)).values_list("pk", flat=True))
        self.arms = arms_of(study)
        self.rows = [
            Row(summary, _status(summary, summary.participant.pk in present))
            for summary in task_of(study).summaries(study, participants)
        ]

    @cached_property
    def columns(self) -> list[str]:
        has_missing = any(row.status == "missing" for row in self.rows)
        statuses = (status for status in STATUSES if status != "missing" or has_missing)
        return ["started", *statuses, "excluded", "to analyse"]

    @cached_property
    def counts(self) -> dict[str, dict[str, int]]:
        """How many people are in each column, for each arm and for "All"."""
        tally = Counter(
            (arm, group)
            for row in self.rows
            for arm in (row.summary.participant.arm, None)
            for group in row.groups
        )
        return {
            arm or "All": {column: tally[arm, column] for column in self.columns}
            for arm in (*self.arms, None)
        }

    @cached_property
    def dropouts(self) -> dict[str, list[int]]:
        """How many of each arm stopped at each place, in the study's order."""
        places: dict[tuple[int, int, str], Counter[str]] = defaultdict(Counter)
        orders: dict[str, list[str]] = {}
        for row in self.rows:
            if row.status == "dropped out":
                participant, answered = row.summary.participant, len(row.summary.response_ms)
                if participant.arm not in orders:
                    orders[participant.arm] = [page.name for page in pages_of(participant)]
                name = participant.page + (f", with {answered} answered" if answered else "")
                place = orders[participant.arm].index(participant.page)
                places[place, answered, name][participant.arm] += 1
        return {key[2]: [places[key][arm] for arm in self.arms] for key in sorted(places)}

    @cached_property
    def seconds_per_trial(self) -> dict[str, list[float | None]]:
        """Each arm's median time, over all trials and for each trial."""
        times: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
        for row in self.rows:
            for number, milliseconds in enumerate(row.summary.response_ms, start=1):
                for name in ("All", str(number)):
                    times[name][row.summary.participant.arm].append(milliseconds)
        return {name: [_median_seconds(of[arm]) for arm in self.arms] for name, of in times.items()}

    @cached_property
    def flags(self) -> Counter[str]:
        return Counter(flag for row in self.rows for flag in row.summary.flags)


def median_minutes(study: Study) -> tuple[float, str] | None:
    """Return the median time from consent to the end, and whose it is, if anyone has finished.

    It is that of the study's own participants, or else of its pilot's, or else of its previews.
    """
    sources = [(study, Cohort.REAL, "participant"), (study.pilot, Cohort.REAL, "pilot participant")]
    for source, cohort, noun in (*sources, (study, Cohort.PREVIEW, "preview")):
        people = Participant.objects.filter(FINISHED, study=source, cohort=cohort)
        times = people.values_list("consented_at", "finished_at")
        if minutes := [(end - start).total_seconds() / 60 for start, end in times if end]:
            return median(minutes), f"{len(minutes)} {noun}{pluralize(minutes)}"
    return None


def look_up(study: Study, who: str) -> Participant:
    """Find a participant by their recruiter id or their pseudonym."""
    found = with_recruiter_id(study.participants.filter(cohort=Cohort.REAL), plain_id(who))
    if not found and (code := re.fullmatch(r"([A-Z]+)(\d{1,9})", who.strip().upper())):
        cohorts = [name for name, start in Participant.CODE_PREFIXES.items() if start == code[1]]
        found = study.participants.filter(cohort__in=cohorts, number=int(code[2])).first()
    if not found:
        raise StudyError("Nobody in this study has that pseudonym or id.")
    return found


def _status(summary: Summary, is_active: bool) -> str:
    if summary.participant.status == "unfinished":
        return "active" if is_active else "dropped out"
    return summary.participant.status


def _median_seconds(milliseconds: list[int]) -> float | None:
    return median(milliseconds) / 1000 if milliseconds else None
