"""Write a study's data as CSV files, all from one moment."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from operator import itemgetter
from pathlib import Path
from typing import Any

from django.db import connection
from django.utils import timezone

from labeling_study.errors import StudyError
from labeling_study.hosting.scratch import is_scratch, scratch
from labeling_study.studies.design.protocol import protocol_hash, protocol_of
from labeling_study.studies.export.shared_tables import RECRUITER_IDS, tables_of
from labeling_study.studies.export.tables import Column, Table
from labeling_study.studies.models import Study
from labeling_study.studies.tasks import task_of

FORMAT_VERSION = 1


def export_study(
    study: Study, out: Path, cohorts: Sequence[str], recruiter_ids: bool = False
) -> dict[str, int]:
    """Fill a new or empty folder, and return each table's number of rows."""
    if out.exists() and (not out.is_dir() or not all(map(is_scratch, out.iterdir()))):
        raise StudyError(f"{out} has files in it. Give --out a new or empty folder.")
    out.mkdir(parents=True, exist_ok=True)
    with scratch(out) as staging, snapshot():
        study, exported_at = Study.objects.get(pk=study.pk), timezone.now()
        tables, times = tables_of(study) + [RECRUITER_IDS] * recruiter_ids, None
        if study.scrubbed_at:
            tables, times = task_of(study).without_order(study, tables), _time_format(study)
        people = study.participants.filter(cohort__in=cohorts).order_by("pk")
        counts = {table.file: table.write(staging, people, times) for table in tables}
        codebook(tables).write(staging, people)
        dated = description(study, cohorts) | {"exported_at": exported_at.isoformat("T", "seconds")}
        (staging / "study.json").write_bytes(json_file(dated))
        (staging / "protocol.json").write_bytes(protocol_of(study).encode())
        if recruiter_ids:
            (staging / RECRUITER_IDS.file).chmod(0o600)
        for file in list(staging.iterdir()):
            file.rename(out / file.name)
    return counts


def _time_format(study: Study) -> str:
    """Return the format of a scrubbed study's dates. It is empty if they tell people apart."""
    spans = study.real_participants.values_list("consented_at", "finished_at")
    return "" if len({date for span in spans for date in span if date}) > 1 else "%Y-%m-%d"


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


def codebook(tables: list[Table[Any]]) -> Table[tuple[str, ...]]:
    entries: list[tuple[str, ...]] = [
        *((t.file, column.name, "", column.description) for t in tables for column in t.columns),
        *((t.file, c.name, *meaning) for t in tables for c in t.columns for meaning in c.meanings),
    ]
    headings = enumerate(("file", "column", "value", "description"))
    columns: list[Column[Any]] = [Column(name, "", itemgetter(at)) for at, name in headings]
    return Table("codebook.csv", columns, lambda _: entries)


def json_file(content: object) -> bytes:
    return (json.dumps(content, indent=1, ensure_ascii=False) + "\n").encode()


def description(study: Study, cohorts: Sequence[str]) -> dict[str, Any]:
    """Return the content of study.json, without the time of the export."""
    task = task_of(study)
    return {
        "format_version": FORMAT_VERSION,
        "labeling_study_version": version("labeling-study"),
        "slug": study.slug,
        "study_id": study.digest("export")[:16],
        "task": study.task,
        "cohorts": list(cohorts),
        "protocol_sha256": protocol_hash(study),
        # Without [recruiting], so that sharing an export does not give away the completion code.
        "settings": json.loads(protocol_of(study))["settings"],
        "exclusion_rules": task.exclusion_rules(study),
        "differences_from_paper": task.differences(study),
        "provenance": task.provenance(study),
        **task.description(study),
    }
