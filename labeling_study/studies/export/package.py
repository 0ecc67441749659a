"""Write a study's replication package: one zip that can go in a public repository."""

import re
import secrets
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from django.template.loader import render_to_string

from labeling_study.errors import StudyError
from labeling_study.hosting.scratch import scratch
from labeling_study.studies.design.settings_file import settings_text
from labeling_study.studies.export.folder import codebook, description, json_file, snapshot
from labeling_study.studies.export.shared_tables import tables_of
from labeling_study.studies.export.tables import Column, People, Table
from labeling_study.studies.models import FINISHED, Cohort, Participant, QuestionAnswer, Study
from labeling_study.studies.questionnaires.answers import personal_questions, questions_of
from labeling_study.studies.tasks import Summary, task_of

# The recruiter knows who did not finish, and they are few. The report only counts them.
KNOWN_OF_EVERYONE = {"participant", "cohort", "condition", "status"}


def write_package(study: Study, out: Path, cohort: str | None = None) -> str:
    """Write the zip for one cohort, by default the first in which someone finished. Return that."""
    finished = set(study.participants.filter(FINISHED).values_list("cohort", flat=True))
    cohort = cohort or next((name for name in Cohort.values if name in finished), Cohort.REAL)
    if cohort not in finished:
        raise StudyError(f"No {cohort} participant has finished, so there are no data to package.")
    people = study.participants.filter(cohort=cohort).order_by("pk")
    if people.filter(was_dealt_from_seed=True).exists():
        raise StudyError(
            "No package was made. Some people started under release 0.2.0 or earlier. Their trials "
            "tell in which order they came, so the recruiter's start times would name them.",
            "Publish the report's tables, and share an export only in confidence.",
        )
    if out.exists():
        raise StudyError(f"{out} exists already, and is left as it is. Give another name.")
    task, described = task_of(study), description(study, [cohort])
    factors = {*described.get("factors", ()), *described.get("recorded", ())}
    readme = render_to_string("studies/package.md", {**described, "cohort": cohort})
    settings = settings_text(task.settings_model.from_stored(described["settings"]))
    out.parent.mkdir(parents=True, exist_ok=True)
    with scratch(out.parent) as folder:
        with snapshot():
            tables = _public_tables(study, cohort, factors)
            for table in (*tables, codebook(tables)):
                table.write(folder, people.filter(FINISHED), "")
        files = {f"data/{path.name}": path.read_bytes() for path in sorted(folder.glob("*.csv"))}
        texts = {"README.md": readme, "study.toml": settings}
        # A ZipInfo of our own keeps today's date out of the zip.
        with ZipFile(folder / out.name, "w") as zipped:
            for name, text in (texts | files | {"data/study.json": json_file(described)}).items():
                zipped.writestr(ZipInfo(name), text, ZIP_DEFLATED)
            for name, content in task.stimulus_files(study):
                zipped.writestr(ZipInfo(f"stimuli/{name}"), content)
        (folder / out.name).rename(out)
    return cohort


def _public_tables(study: Study, cohort: str, factors: set[str]) -> list[Table[Any]]:
    """Return the public tables, with new pseudonyms in a random order. An X marks them as new."""
    everyone = study.participants.filter(cohort=cohort).order_by("pk")
    codes = [person.code for person in everyone]
    secrets.SystemRandom().shuffle(codes)
    new = {code: f"{Participant.CODE_PREFIXES[cohort]}X{n:04d}" for n, code in enumerate(codes, 1)}
    disguises: dict[str, Callable[[Any], str]] = {
        "participant": new.__getitem__,
        # A dialogue is named after its participant and its trial, as in P0001T01.
        "dialogue": lambda name: re.sub(r"^[A-Z]+\d+", lambda code: new[code[0]], name),
        # The analysis only needs to tell these apart.
        "exclusion_reason": cache(lambda _: f"Reason {secrets.token_hex(3)}"),
        "coder": cache(lambda _: f"Coder {secrets.token_hex(3)}"),
    }

    def disguised(column: Column[Any]) -> Column[Any]:
        if column.name in factors or not (disguise := disguises.get(column.name)):
            return column
        return replace(column, value=lambda row: (cell := column.value(row)) and disguise(cell))

    ordered = task_of(study).without_order(study, tables_of(study))
    tables = {Path(table.file).stem: table for table in ordered}
    tables["participants"] = _with_unfinished(tables["participants"], everyone)
    tables["questionnaires"] = _public_answers(tables["questionnaires"], study)
    return [
        replace(table, columns=columns)
        for table in tables.values()
        if (columns := [disguised(column) for column in table.columns if column.is_public])
    ]


def _with_unfinished(table: Table[Summary], everyone: People) -> Table[Summary]:
    """Return participants.csv with a nearly empty row for each person who did not finish."""

    def cell(column: Column[Summary], summary: Summary) -> object:
        is_given = summary.participant.status == "finished" or column.name in KNOWN_OF_EVERYONE
        return column.value(summary) if is_given else None

    columns = [replace(column, value=partial(cell, column)) for column in table.columns]
    return Table(table.file, columns, lambda _: table.rows(everyone))


def _public_answers(table: Table[QuestionAnswer], study: Study) -> Table[QuestionAnswer]:
    """Keep the closed answers that are not personal, but for any that people give their id in."""
    given = QuestionAnswer.objects.filter(participant__study=study).exclude(answer="")
    typed = given.values_list("questionnaire", "question", "answer", "participant__recruiter_id")
    balance: Counter[tuple[str, str]] = Counter()
    for page, name, answer, recruiter_id in typed.exclude(participant__recruiter_id=""):
        balance[page, name] += 1 if answer.lstrip("0") == recruiter_id.lstrip("0") else -1
    public = {key for key, q in questions_of(study).items() if q.is_closed and balance[key] <= 0}
    public -= set(personal_questions(study))

    def rows(people: People) -> Iterator[QuestionAnswer]:
        return (row for row in table.rows(people) if (row.questionnaire, row.question) in public)

    return replace(table, rows=rows)
