"""Write a study's data as CSV files, all from one moment."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from operator import itemgetter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from django.db import connection

from labeling_study.studies.errors import StudyError
from labeling_study.studies.events import event_kinds
from labeling_study.studies.models import Event, Participant, Study
from labeling_study.studies.tables import Column, Table
from labeling_study.studies.tasks import task_of

FORMAT_VERSION = 1

_CODE: Column[Participant] = Column(
    "participant",
    "A pseudonym. It starts P if real, SIM if simulated, PRE if a preview.",
    lambda p: p.code,
)
_BONUS: Column[Participant] = Column("bonus", "Earned on top of the base pay.", lambda p: p.bonus)
_STATUS: Column[Participant] = Column(
    "status", "finished or unfinished.", lambda p: "finished" if p.finished_at else "unfinished"
)
PARTICIPANT_COLUMNS: list[Column[Participant]] = [
    _CODE,
    Column("cohort", "real, simulated or preview.", lambda p: p.cohort),
    Column("condition", "The condition, or several in their order, joined by +.", lambda p: p.arm),
    _STATUS,
    Column("exclusion_reason", "Empty unless excluded.", lambda p: p.exclusion_reason),
    Column("last_page", "The page that they reached.", lambda p: p.page),
    Column("consented_at", "When they agreed to take part, in UTC.", lambda p: p.consented_at),
    Column("finished_at", "When they reached the last page, in UTC.", lambda p: p.finished_at),
    Column(
        "comprehension_attempts",
        "Tries at the comprehension questions; 0 if they were not asked.",
        lambda p: p.comprehension_attempts,
    ),
    _BONUS,
]
EVENTS: Table[Event] = Table(
    "events.csv",
    [
        Column("participant", "As in participants.csv.", lambda e: e.participant.code),
        Column("page", "The page that they were on.", lambda e: e.page),
        Column("trial", "The trial, from 1. Empty outside the scored trials.", lambda e: e.trial),
        Column("step", "The trial's step, from 1.", lambda e: e.step),
        Column("kind", "What happened. The codebook lists each kind.", lambda e: e.kind),
        Column("time_ms", "When it began, from the painting of the picture.", lambda e: e.time_ms),
        Column("duration_ms", "How long it lasted.", lambda e: e.duration_ms),
        Column(
            "detail",
            "A JSON object, whose names depend on the kind.",
            lambda e: json.dumps(e.detail, ensure_ascii=False, sort_keys=True),
        ),
        Column("received_at", "When the server saved it, in UTC.", lambda e: e.received_at),
    ],
    lambda participants: (
        Event.objects.filter(participant__in=participants)
        .select_related("participant")
        .order_by("participant_id", "pk")
        .iterator()
    ),
)
RECRUITER_IDS: Table[Participant] = Table(
    "recruiter_ids.csv",
    [
        _CODE,
        Column("recruiter_id", "The PROLIFIC_PID in their link.", lambda p: p.recruiter_id),
        _STATUS,
        _BONUS,
    ],
    lambda participants: participants.exclude(recruiter_id="").iterator(),
)


def tables_of(study: Study) -> list[Table[Any]]:
    task = task_of(study)
    columns = [*PARTICIPANT_COLUMNS, *task.participant_columns(study)]
    participants = Table("participants.csv", columns, lambda rows: rows.iterator())
    return [*task.tables(study), participants, EVENTS]


def export_study(
    study: Study, out: Path, cohorts: Sequence[str], recruiter_ids: bool = False
) -> dict[str, int]:
    """Fill a new or empty folder, and return each table's number of rows."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise StudyError(
            f"{out} is in use, and is left as it is. Give --out a new or empty folder."
        )
    tables = tables_of(study) + [RECRUITER_IDS] * recruiter_ids
    participants = study.participants.filter(cohort__in=cohorts).order_by("pk")
    out.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=out, prefix=".partial-") as name:
        staging = Path(name)
        with snapshot():
            counts = {table.file: table.write(staging, participants) for table in tables}
        _codebook(study, tables).write(staging, participants)
        description = json.dumps(_description(study, cohorts), indent=1, ensure_ascii=False)
        (staging / "study.json").write_text(description + "\n", encoding="utf-8")
        for file in list(staging.iterdir()):
            file.rename(out / file.name)
    return counts


@contextmanager
def snapshot() -> Iterator[None]:
    """Read the database as it is at one moment.

    `transaction.atomic` would take SQLite's write lock, and hold up everyone who is answering.
    """
    begin = "BEGIN" if connection.vendor == "sqlite" else "BEGIN ISOLATION LEVEL REPEATABLE READ"
    with connection.cursor() as cursor:
        cursor.execute(begin)
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


def _codebook(study: Study, tables: list[Table[Any]]) -> Table[tuple[str, ...]]:
    entries: list[tuple[str, ...]] = [
        *((t.file, column.name, "", column.description) for t in tables for column in t.columns),
        *((EVENTS.file, "kind", *kind) for kind in event_kinds(study).items()),
    ]
    headings = ("file", "column", "value", "description")
    columns: list[Column[tuple[str, ...]]] = [
        Column(heading, "", itemgetter(place)) for place, heading in enumerate(headings)
    ]
    return Table("codebook.csv", columns, lambda _: entries)


def _description(study: Study, cohorts: Sequence[str]) -> dict[str, Any]:
    task = task_of(study)
    return {
        "format_version": FORMAT_VERSION,
        "labeling_study_version": version("labeling-study"),
        "slug": study.slug,
        "task": study.task,
        "cohorts": list(cohorts),
        "settings": study.settings,
        "differences_from_paper": task.differences(study),
        "provenance": task.provenance(study),
    }
