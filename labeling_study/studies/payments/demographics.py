"""Join Prolific's demographic file, which also confirms who really came from there."""

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from django.db.models import Q

from labeling_study.errors import StudyError
from labeling_study.studies.enrolment.prolific import plain_id
from labeling_study.studies.locks import locked
from labeling_study.studies.models import Batch, Cohort, Demographics, Participant, Study
from labeling_study.studies.payments.batches import make_batch, reroute_base_pay
from labeling_study.studies.records import save_record
from spreadsheets import Sheet, SheetError, plain_heading

ID_COLUMN = "participant id"
ID_ALIASES = ("prolific_pid",)
MAX_COLUMNS, MAX_CHARACTERS = 200, 1000
# The statuses with which someone is paid without further ado. Of two submissions by one person,
# the one that comes first here counts. Any other status, such as REJECTED, has to be accepted.
PAYABLE = ("APPROVED", "AWAITING REVIEW", "TIMED OUT", "RETURNED", "")
MISSING_VALUES = ("CONSENT_REVOKED", "DATA_EXPIRED")
# Columns that could trace a row back to a person on Prolific, or that give away a study's code.
_PRIVATE_HEADING = re.compile(
    r"(participant|submission|session)id|prolificpid|url|(completion|entered)code"
    r"|.*(edat|datetime|timestamp)"
)
# The same in any other column: an id, a time with its date, or lines that a stray quote swallowed.
_PRIVATE_CELL = re.compile(r"\b[0-9a-f]{24}\b|\d+[-/.]\d+[-/.]\d+[T, ]+\d+:\d\d|\n", re.IGNORECASE)


@dataclass(frozen=True)
class Joined:
    """How many people were in both the file and the study, and how many in only one."""

    matched: int
    only_in_file: int
    only_in_study: int


def join_demographics(
    study: Study, name: str, content: bytes, by: str = "", is_right_file: bool = False
) -> Joined:
    """Store each participant's row and status, and record the base pay that Prolific has paid."""
    rows = _read_rows(Sheet.from_bytes(name, content, {ID_COLUMN: ID_ALIASES}))
    ids = {study.digest(recruiter_id): recruiter_id for recruiter_id in rows}
    # The lock keeps a row from being stored for someone who is being erased.
    with locked(study):
        real = study.participants.filter(cohort=Cohort.REAL)
        people = list(real.exclude(recruiter_id="", missing_id_digest=""))
        for person in people:
            person.recruiter_id = person.recruiter_id or ids.get(person.missing_id_digest, "")
        matched = [person for person in people if person.recruiter_id in rows]
        if not is_right_file:
            _refuse_file_of_another_study(name, rows, {person.recruiter_id for person in matched})
        for person in matched:
            # A file without statuses changes none.
            status = _status(rows[person.recruiter_id]) or person.recruiter_status
            was_accepted = person.is_confirmed and person.recruiter_status == status
            person.is_confirmed, person.recruiter_status = status in PAYABLE or was_accepted, status
        changed = ["recruiter_id", "is_confirmed", "recruiter_status"]
        Participant.objects.bulk_update(matched, changed, 200)
        stored = Demographics.objects.filter(participant__study=study)
        earlier = dict(stored.values_list("participant", "values"))
        Demographics.objects.bulk_create(
            [
                Demographics(
                    participant=p,
                    values=anonymous(study, earlier.get(p.pk, {}) | rows[p.recruiter_id], rows),
                )
                for p in matched
                if not p.withdrawn_at
            ],
            update_conflicts=True,
            unique_fields=["participant"],
            update_fields=["values"],
        )
        reroute_base_pay(study, by)
    save_record(study)
    with suppress(StudyError):
        make_batch(study, Cohort.REAL, Batch.Kind.APPROVED, by)
    return Joined(len(matched), len(rows) - len(matched), len(people) - len(matched))


def _refuse_file_of_another_study(name: str, rows: Mapping[str, Any], known: set[str]) -> None:
    """Refuse a file in which most of those who submitted never started this study."""
    submitted = {id_ for id_, row in rows.items() if _status(row) in PAYABLE[:2]}
    if len(strangers := submitted - known) > max(2, len(submitted) / 2):
        raise StudyError(
            f"Nothing was joined: {name} looks like another study's file. Of its {len(submitted)} "
            f"submissions, {len(strangers)} never started here. If it is the right file, tick the "
            "box beside Join."
        )


def accept_ids(study: Study, cohort: str, numbers: list[int]) -> int:
    """Confirm these participants' ids by hand. A missing person's id can only come from a file."""
    people = study.participants.filter(cohort=cohort, number__in=numbers)
    without_id = ~Q(missing_id_digest="") & Q(recruiter_id="")
    count = people.exclude(without_id).update(is_confirmed=True)
    save_record(study)
    return count


def anonymous(study: Study, row: Mapping[str, str], ids: Collection[str] = ()) -> dict[str, str]:
    """Return a row without its ids, exact times and completion code, and with blanks for gaps."""
    codes = [value for name, value in study.recruiting if name.endswith("_code")]

    def is_blanked(cell: str) -> bool:
        # A shorter word may equal an id by chance, as an age equals a lab's running number.
        words = re.findall(r"[\w.@-]{5,}", cell.lower())
        is_private = cell in codes or _PRIVATE_CELL.search(cell) or any(w in ids for w in words)
        return bool(is_private) or cell.upper() in MISSING_VALUES

    return {
        heading: "" if is_blanked(cell) else cell
        for heading, cell in row.items()
        if not _PRIVATE_HEADING.fullmatch(plain_heading(heading))
    }


def _status(row: Mapping[str, str]) -> str:
    status = next((cell for heading, cell in row.items() if heading.lower() == "status"), "")
    return re.sub(r"[\s_-]+", " ", status.upper())[:40]


def _read_rows(sheet: Sheet) -> dict[str, dict[str, str]]:
    if len(sheet.headings) > MAX_COLUMNS:
        raise SheetError(f"{sheet.name} is over the limit of {MAX_COLUMNS} columns.")
    columns = {heading[:100]: place for place, heading in enumerate(sheet.headings) if heading}
    submissions: dict[str, list[dict[str, str]]] = {}
    for line, (given, *cells) in sheet.rows(ID_COLUMN, *columns.values()):
        if not (recruiter_id := plain_id(given)):
            raise SheetError(
                f'{sheet.name}, line {line}: "{given[:70]}" is not a participant id. Download the '
                "file from Prolific again."
            )
        if any(len(cell) > MAX_CHARACTERS for cell in cells):
            raise SheetError(f"{sheet.name}, line {line}: a cell is over {MAX_CHARACTERS} letters.")
        submissions.setdefault(recruiter_id, []).append(dict(zip(columns, cells, strict=True)))
    return {
        recruiter_id: min(rows, key=lambda row: (*PAYABLE, _status(row)).index(_status(row)))
        for recruiter_id, rows in submissions.items()
    }
