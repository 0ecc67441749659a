"""How a study is going: who has finished, where people drop out, and how long they take."""

import math
import re
from collections import Counter, defaultdict
from datetime import datetime
from functools import cache, cached_property
from itertools import compress
from statistics import median
from typing import NamedTuple

import numpy as np
from django.db.models import Case, Q, TextField, Value, When
from django.db.models.functions import Coalesce
from django.template.defaultfilters import pluralize

from labeling_study.errors import StudyError
from labeling_study.studies import charts
from labeling_study.studies.design.arms import arms_of
from labeling_study.studies.enrolment.assignment import is_present
from labeling_study.studies.enrolment.prolific import plain_id, with_recruiter_id
from labeling_study.studies.flow.summaries import refresh_summaries
from labeling_study.studies.models import FINISHED, Cohort, Participant, Study
from labeling_study.studies.tasks import task_of

# Each participant has one of these. Excluded people are counted again, beside them.
STATUSES = ("active", "dropped out", "withdrawn", "missing", "finished")
POINTS_IN_TIME = 250


class Row(NamedTuple):
    """What the monitor knows of a participant. `response_ms` and `flags` have spaces between."""

    number: int
    arm: str
    page: str
    finished_at: datetime | None
    exclusion_reason: str
    status: str
    response_ms: str
    flags: str
    n_correct: int

    @property
    def answered(self) -> int:
        return self.response_ms.count(" ") + 1 if self.response_ms else 0

    @property
    def median_seconds(self) -> float | None:
        return median(map(int, self.response_ms.split())) / 1000 if self.response_ms else None


class Monitor:
    def __init__(self, study: Study, cohort: str) -> None:
        refresh_summaries(study, cohort)
        self.study, self.arms = study, arms_of(study)
        self.cohort, self.participants = cohort, study.participants.filter(cohort=cohort)
        status = Case(
            When(FINISHED, Value("finished")),
            When(~Q(withdrawn_at=None), Value("withdrawn")),
            When(~Q(missing_key_digest=""), Value("missing")),
            When(is_present(study), Value("active")),
            default=Value("dropped out"),
        )
        rows = self.participants.order_by("number").values_list(
            *Row._fields[:5],
            status,
            Coalesce("stored_summary__response_ms", Value(""), output_field=TextField()),
            Coalesce("stored_summary__flags", Value(""), output_field=TextField()),
            Coalesce("stored_summary__n_correct", 0),
        )
        self.rows = list(map(Row._make, rows))
        self._rules = frozenset(task_of(study).exclusion_rules(study))

    def groups(self, row: Row) -> frozenset[str]:
        """Return the columns of the monitor in which a participant counts."""
        return _groups(row.status, bool(row.exclusion_reason), row.flags, self._rules)

    @cached_property
    def columns(self) -> list[str]:
        has_missing = any(row.status == "missing" for row in self.rows)
        statuses = (status for status in STATUSES if status != "missing" or has_missing)
        return ["started", *statuses, "excluded", "to analyse"]

    @cached_property
    def counts(self) -> dict[str | None, dict[str, int]]:
        """How many people are in each column, for each arm and, under `None`, in all."""
        tally = Counter[tuple[str | None, str]]()
        for (arm, groups), count in Counter((r.arm, self.groups(r)) for r in self.rows).items():
            tally.update({(of, group): count for of in (arm, None) for group in groups})
        return {arm: {c: tally[arm, c] for c in self.columns} for arm in (*self.arms, None)}

    @cached_property
    def finishers_chart(self) -> charts.LineChart | None:
        times = defaultdict(list)
        for row in self.rows:
            if row.finished_at and row.status == "finished":
                times[row.arm].append(row.finished_at.timestamp())
        if not times:
            return None
        x = charts.over_time(min(map(min, times.values())) - 1, max(map(max, times.values())))
        xs = np.linspace(x.low, x.high, POINTS_IN_TIME)
        lines = {arm: np.searchsorted(np.sort(times[arm]), xs, "right") for arm in self.arms}
        target = self.study.general.target_size if self.cohort == Cohort.REAL else 0
        return charts.LineChart(x, xs, lines, mark=target / len(self.arms))

    @cached_property
    def dropouts(self) -> dict[str, Counter[str]]:
        """How many of each arm stopped on each page and in each quarter of the trials, in order."""
        gone = [row for row in self.rows if row.status == "dropped out"]
        trials = max((row.answered for row in self.rows), default=0) or 1
        places: dict[tuple[str, int], list[Row]] = defaultdict(list)
        for row in sorted(gone, key=lambda row: (row.answered, row.page)):
            places[row.page, math.ceil(4 * row.answered / trials)].append(row)
        dropouts = {}
        for (page, quarter), rows in places.items():
            span = "–".join(dict.fromkeys(str(rows[end].answered) for end in (0, -1)))
            name = f"{page}, with {span} answered" if quarter else page
            dropouts[name] = Counter(row.arm for row in rows)
        return dropouts

    @cached_property
    def seconds(self) -> np.ndarray:
        """The time of each answered trial, or NaN: (participants, trials)."""
        answered = np.array([row.answered for row in self.rows], int)
        is_answered = np.arange(answered.max(initial=0)) < answered[:, None]
        seconds = np.full(is_answered.shape, np.nan)
        if seconds.size:
            text = " ".join(row.response_ms for row in self.rows)
            seconds[is_answered] = np.fromstring(text, int, sep=" ") / 1000
        return seconds

    def times_chart(self, by_arm: bool) -> charts.LineChart | None:
        """Chart each trial's median time, for each arm or for all of them together."""
        if not (trials := self.seconds.shape[1]):
            return None
        arms = np.array([row.arm for row in self.rows])
        groups = {arm: arms == arm for arm in self.arms} if by_arm else {"Everyone": arms != ""}
        times = np.ma.masked_invalid(self.seconds)
        lines = {name: np.ma.median(times[of], 0).filled(np.nan) for name, of in groups.items()}
        return charts.LineChart(charts.from_one(trials), range(1, trials + 1), lines)

    @cached_property
    def outcomes(self) -> dict[str, tuple[int, float, float]]:
        """Return for each arm how many people are analysed, their accuracy and median time."""
        outcomes = {}
        for arm in self.arms:
            kept = [row.arm == arm and "to analyse" in self.groups(row) for row in self.rows]
            if (times := self.seconds[kept][~np.isnan(self.seconds[kept])]).size:
                correct = sum(row.n_correct for row in compress(self.rows, kept))
                outcomes[arm] = sum(kept), 100 * correct / times.size, float(np.median(times))
        return outcomes


@cache
def _groups(status: str, by_hand: bool, flags: str, rules: frozenset[str]) -> frozenset[str]:
    if by_hand or not rules.isdisjoint(flags.split()):
        return frozenset({"started", status, "excluded"})
    return frozenset({"started", status, *["to analyse"] * (status == "finished")})


def median_minutes(study: Study) -> tuple[float, str] | None:
    """Return the median time from consent to the end, and whose it is, if anyone has finished.

    It is that of the study's own participants, or else of its pilot's, or else of its previews.
    """
    sources = [(study, Cohort.REAL, "participant"), (study.pilot, Cohort.REAL, "pilot participant")]
    for source, cohort, noun in (*sources, (study, Cohort.PREVIEW, "preview")):
        people = Participant.objects.filter(FINISHED, study=source, cohort=cohort)
        people = people.filter(study__scrubbed_at=None)
        times = people.values_list("consented_at", "finished_at")
        if minutes := [(end - start).total_seconds() / 60 for start, end in times if end]:
            return median(minutes), f"{len(minutes)} {noun}{pluralize(minutes)}"
    return None


def look_up(study: Study, who: str) -> Participant:
    """Find a participant by their recruiter id or their pseudonym."""
    found = with_recruiter_id(study, Cohort.REAL, plain_id(who))
    if not found and (code := re.fullmatch(r"([A-Z]+)(\d{1,9})", who.strip().upper())):
        cohorts = [name for name, start in Participant.CODE_PREFIXES.items() if start == code[1]]
        found = study.participants.filter(cohort__in=cohorts, number=int(code[2])).first()
    if not found:
        raise StudyError("Nobody in this study has that pseudonym or id.")
    return found
