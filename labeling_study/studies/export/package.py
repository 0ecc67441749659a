"""Write a study's replication package: one zip that can go in a public repository."""

import csv
import io
import json
from collections import Counter
from collections.abc import Callable, Collection
from pathlib import Path
from random import SystemRandom
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from django.template.loader import render_to_string

from labeling_study.errors import StudyError
from labeling_study.hosting.scratch import scratch
from labeling_study.studies.design.settings_file import settings_text
from labeling_study.studies.export.folder import export_study
from labeling_study.studies.models import FINISHED, Cohort, Participant, QuestionAnswer, Study
from labeling_study.studies.questionnaires.answers import questions_of
from labeling_study.studies.tasks import task_of
from spreadsheets import name_text

# Only these tables are public, so that one which a later release adds stays private.
TABLES = {"responses", "practice", "participants", "stimuli", "questionnaires", "consents"}
TABLES |= {"dialogues", "rounds", "probabilities", "codings", "strategy_codes"}
# Free text, and a duration that a recruiter also knows. The names of clock times end in _at.
PRIVATE_COLUMNS = {"strategy", "minutes"}
# Words and names that the analysis only needs to tell apart.
NUMBERED = {"exclusion_reason": "Reason", "coder": "Coder"}
Row = dict[str, str]


def write_package(study: Study, out: Path, cohort: str | None = None) -> str:
    """Write the zip for one cohort, by default the first in which someone finished. Return that."""
    finished = set(study.participants.filter(FINISHED).values_list("cohort", flat=True))
    cohort = cohort or next((name for name in Cohort.values if name in finished), Cohort.REAL)
    if cohort not in finished:
        raise StudyError(f"No {cohort} participant has finished, so there are no data to package.")
    if out.exists():
        raise StudyError(f"{out} exists already, and is left as it is. Give another name.")
    task = task_of(study)
    with scratch() as folder:
        export_study(study, export := folder / "export", [cohort])
        described = json.loads((export / "study.json").read_bytes())
        # Replaying the seed against the trials would tell the order in which people arrived.
        del described["exported_at"], described["settings"]["study"]["seed"]
        factors = {*described.get("factors", ()), *described.get("recorded", ())}
        texts = {
            "README.md": render_to_string("studies/package.md", {**described, "cohort": cohort}),
            "study.toml": settings_text(task.settings_model.from_stored(described["settings"])),
            "data/study.json": json.dumps(described, indent=1, ensure_ascii=False) + "\n",
            **_public_tables(export, _pseudonyms(study, cohort), _public_questions(study), factors),
        }
    out.parent.mkdir(parents=True, exist_ok=True)
    with scratch(out.parent) as staging:
        with ZipFile(staging / out.name, "w") as zipped:
            # A ZipInfo has no date of today's.
            for name, text in texts.items():
                zipped.writestr(ZipInfo(name), text, ZIP_DEFLATED)
            for name, content in task.stimulus_files(study):
                zipped.writestr(ZipInfo(f"stimuli/{name}"), content)
        (staging / out.name).rename(out)
    return cohort


def _pseudonyms(study: Study, cohort: str) -> dict[str, str]:
    """Return new pseudonyms in a random order, by the old. The X keeps the two kinds apart."""
    codes = [person.code for person in study.participants.filter(cohort=cohort)]
    SystemRandom().shuffle(codes)
    return {code: f"{Participant.CODE_PREFIXES[cohort]}X{n:04d}" for n, code in enumerate(codes, 1)}


def _public_questions(study: Study) -> set[tuple[str, str]]:
    """Return the questions with closed answers, but for any that people answer with their id."""
    given = QuestionAnswer.objects.filter(participant__study=study).exclude(answer="")
    rows = given.values_list("questionnaire", "question", "answer", "participant__recruiter_id")
    balance: Counter[tuple[str, str]] = Counter()
    for page, name, answer, recruiter_id in rows.exclude(participant__recruiter_id=""):
        balance[page, name] += 1 if answer.lstrip("0") == recruiter_id.lstrip("0") else -1
    return {
        (name_text(page), name_text(name))
        for (page, name), question in questions_of(study).items()
        if question.is_closed and balance[page, name] <= 0
    }


def _public_tables(
    export: Path,
    pseudonyms: dict[str, str],
    questions: Collection[tuple[str, str]],
    factors: Collection[str],
) -> dict[str, str]:
    def is_public(column: str) -> bool:
        return column in factors or not (column in PRIVATE_COLUMNS or column.endswith("_at"))

    rules: dict[str, Callable[[Row], bool]] = dict.fromkeys(TABLES, lambda row: True) | {
        "questionnaires": lambda row: (row["questionnaire"], row["question"]) in questions,
        "codebook": lambda row: Path(row["file"]).stem in TABLES and is_public(row["column"]),
    }
    texts = {}
    for path in sorted(path for path in export.glob("*.csv") if path.stem in rules):
        with path.open(encoding="utf-8", newline="") as file:
            reader, text = csv.DictReader(file), io.StringIO()
            kept = [*filter(is_public, reader.fieldnames or ())]
            writer = csv.DictWriter(text, kept, extrasaction="ignore")
            writer.writeheader()
            numbers: dict[str, int] = {}
            rows = [*filter(rules[path.stem], reader)]
            for row in rows:
                if old := row.get("participant"):
                    for column in {"participant", "dialogue"} & row.keys():
                        row[column] = row[column].replace(old, pseudonyms[old])
            # Reasons and coders are numbered in the new order.
            for row in sorted(rows, key=lambda row: row.get("participant", "")):
                for column in NUMBERED.keys() - factors:
                    if row.get(column):
                        number = numbers.setdefault(row[column], len(numbers) + 1)
                        row[column] = f"{NUMBERED[column]} {number}"
                writer.writerow(row)
        texts[f"data/{path.name}"] = text.getvalue()
    return texts
