"""Write a study's replication package: one zip that can go in a public repository."""

import re
import secrets
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from django.template.loader import render_to_string

from labeling_study.errors import StudyError
from labeling_study.hosting.scratch import scratch
from labeling_study.studies.design.settings_file import settings_text
from labeling_study.studies.export.folder import codebook, description, json_file, snapshot
from labeling_study.studies.export.shared_tables import questionnaire_table, tables_of
from labeling_study.studies.export.tables import Column, Table
from labeling_study.studies.models import FINISHED, Cohort, Participant, QuestionAnswer, Study
from labeling_study.studies.questionnaires.answers import questions_of
from labeling_study.studies.tasks import task_of

# Only these tables are public, so that one which a later release adds stays private.
TABLES = {"responses", "practice", "participants", "stimuli", "consents", "codings"}
TABLES |= {"strategy_codes", "dialogues", "rounds", "probabilities", "error_rates"}
# Free text, and what a recruiter also knows. The names of clock times end in _at.
PRIVATE_COLUMNS = {"strategy", "minutes", "bonus"}


def write_package(study: Study, out: Path, cohort: str | None = None) -> str:
    """Write the zip for one cohort, by default the first in which someone finished. Return that."""
    finished = set(study.participants.filter(FINISHED).values_list("cohort", flat=True))
    cohort = cohort or next((name for name in Cohort.values if name in finished), Cohort.REAL)
    if cohort not in finished:
        raise StudyError(f"No {cohort} participant has finished, so there are no data to package.")
    if study.participants.filter(cohort=cohort, was_dealt_from_seed=True).exists():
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
                table.write(folder, study.participants.filter(cohort=cohort).order_by("pk"), "")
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
    codes = [person.code for person in study.participants.filter(cohort=cohort)]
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

    def is_public(name: str) -> bool:
        return name in factors or not (name in PRIVATE_COLUMNS or name.endswith("_at"))

    tables = task_of(study).without_order(study, tables_of(study))
    tables = [table for table in tables if Path(table.file).stem in TABLES]
    return [
        replace(table, columns=[disguised(c) for c in table.columns if is_public(c.name)])
        for table in (*tables, questionnaire_table(study, _public_questions(study)))
    ]


def _public_questions(study: Study) -> set[tuple[str, str]]:
    """Return the questions with closed answers, but for any that people answer with their id."""
    given = QuestionAnswer.objects.filter(participant__study=study).exclude(answer="")
    rows = given.values_list("questionnaire", "question", "answer", "participant__recruiter_id")
    balance: Counter[tuple[str, str]] = Counter()
    for page, name, answer, recruiter_id in rows.exclude(participant__recruiter_id=""):
        balance[page, name] += 1 if answer.lstrip("0") == recruiter_id.lstrip("0") else -1
    return {key for key, q in questions_of(study).items() if q.is_closed and balance[key] <= 0}
