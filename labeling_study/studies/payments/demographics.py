"""Join Prolific's demographic file, which also confirms who really came from there."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass

from django.db.models import Q

from labeling_study.errors import StudyError
from labeling_study.studies.enrolment.prolific import plain_id
from labeling_study.studies.locks import locked
from labeling_study.studies.models import Batch, Cohort, Demographics, Participant, Study
from labeling_study.studies.payments.batches import make_batch, reroute_base_pay
from labeling_study.studies.records import save_record
from spreadsheets import Sheet, SheetError, plain_heading

ID_COLUMN = "participant id"
MAX_COLUMNS, MAX_CHARACTERS = 200, 1000
# The statuses with which someone is paid without further ado. Of two submissions by one person,
# the one that comes first here counts. Any other status, such as REJECTED, has to be accepted.
PAYABLE = ("APPROVED", "AWAITING REVIEW", "TIMED OUT", "RETURNED", "")
MISSING_VALUES = ("CONSENT_REVOKED", "DATA_EXPIRED")
# Columns that could trace a row back to a person on Prolific, or that give away a study's code.
_PRIVATE_HEADING = re.compile(
    r"(participant|submission|session|assignment)id|prolificpid|url|(completion|entered)code"
    r"|.*(edat|datetime|timestamp)"
)
# The same in any other column: an id, an address, a time with its date, or lines that a stray quote
# swallowed.
_PRIVATE_CELL = re.compile(
    r"\b[0-9a-f]{24}\b|https?://|\d+[-/.]\d+[-/.]\d+[T, ]+\d+:\d\d|\n", re.IGNORECASE
)


Rows = Mapping[str, Mapping[str, str]]


@dataclass(frozen=True)
class Joined:
    """How many people were in both the file and the study, and how many in only one."""

    matched: int
    only_in_file: int
    only_in_study: int


def join_demographics(
    study: Study, name: str, content: bytes, by: str = "", is_right_file: bool = False
) -> Joined:
    advice = f"{name} looks like another study's file. If it is right, tick the box beside Join."
    return join_rows(study, read_rows(study, name, content), by, None if is_right_file else advice)


def join_rows(study: Study, rows: Rows, by: str, if_strangers: str | None) -> Joined:
    """Store each participant's row and status, and record the base pay that Prolific has paid.

    Rows in which most are strangers are refused with the advice `if_strangers`, if there is one.
    """
    ids = {study.digest(recruiter_id): recruiter_id for recruiter_id in rows}
    # The lock keeps a row from being stored for someone who is being erased.
    with locked(study):
        real = study.participants.filter(cohort=Cohort.REAL)
        people = list(real.exclude(recruiter_id="", missing_id_digest=""))
        for person in people:
            if not person.recruiter_id and person.missing_id_digest in ids:
                person.recruiter_id = ids[person.missing_id_digest]
                person.save(update_fields=["recruiter_id"])
        matched = {p: rows[id_] for p in people if (id_ := p.recruiter_id.lower()) in rows}
        if if_strangers:
            _refuse_strangers(rows, {p.recruiter_id.lower() for p in matched}, if_strangers)
        _store_statuses(matched)
        stored = Demographics.objects.filter(participant__study=study)
        earlier = dict(stored.values_list("participant", "values"))
        Demographics.objects.bulk_create(
            [
                Demographics(
                    participant=p,
                    values=anonymous(study, earlier.get(p.pk, {}) | row, rows),
                )
                for p, row in matched.items()
                if not (p.withdrawn_at or row.items() <= earlier.get(p.pk, {}).items())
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


def _refuse_strangers(rows: Rows, known: set[str], advice: str) -> None:
    submitted = {id_ for id_, row in rows.items() if status_of(row) in PAYABLE[:2]}
    if len(strangers := submitted - known) > max(2, len(submitted) / 2):
        raise StudyError(
            f"Nothing was joined: of {len(submitted)} submissions, {len(strangers)} never started "
            f"here. {advice}"
        )


def _store_statuses(matched: Mapping[Participant, Mapping[str, str]]) -> None:
    changes = defaultdict(list)
    for person, row in matched.items():
        # A file without statuses changes none.
        status = status_of(row) or person.recruiter_status
        was_accepted = person.is_confirmed and person.recruiter_status == status
        if not was_accepted:
            changes[status].append(person.pk)
    for status, people in changes.items():
        changed = Participant.objects.filter(pk__in=people)
        changed.update(recruiter_status=status, is_confirmed=status in PAYABLE)


def accept_ids(study: Study, cohort: str, numbers: list[int]) -> int:
    """Confirm these participants' ids by hand. A missing person's id can only come from a file."""
    people = study.participants.filter(cohort=cohort, number__in=numbers)
    without_id = ~Q(missing_id_digest="") & Q(recruiter_id="")
    count = people.exclude(without_id).update(is_confirmed=True)
    save_record(study)
    return count


def anonymous(study: Study, row: Mapping[str, str], ids: Collection[str] = ()) -> dict[str, str]:
    """Return a row without its ids, exact times and completion code, and with blanks for gaps."""
    id_heading = plain_heading(study.recruiting.id_parameter)
    codes = [value for name, value in study.recruiting if name.endswith("_code")]

    def is_blanked(cell: str) -> bool:
        # A shorter word may equal an id by chance, as an age equals a lab's running number.
        words = re.findall(r"[\w.@-]{5,}", cell.lower())
        is_private = cell in codes or _PRIVATE_CELL.search(cell) or any(w in ids for w in words)
        return bool(is_private) or cell.upper() in MISSING_VALUES

    return {
        heading: "" if is_blanked(cell) else cell
        for heading, cell in row.items()
        if not _PRIVATE_HEADING.fullmatch(plain := plain_heading(heading))
        and not (id_heading and plain == id_heading)
    }


def status_of(row: Mapping[str, str]) -> str:
    return plain_status(next((cell for name, cell in row.items() if name.lower() == "status"), ""))


def plain_status(status: str | None) -> str:
    """Return a status in Prolific's words. Connect calls one that awaits review pending."""
    plain = re.sub(r"[\s_-]+", " ", (status or "").upper())[:40]
    return "AWAITING REVIEW" if plain == "PENDING" else plain


def rank(status: str) -> int:
    """Return a key by which the submission that counts comes first among one person's."""
    return (*PAYABLE, status).index(status)


def read_rows(study: Study, name: str, content: bytes) -> dict[str, dict[str, str]]:
    """Return the row of each person in the recruiter's file, by their id in small letters."""
    aliases = ("prolific_pid", *filter(None, [study.recruiting.id_parameter]))
    sheet = Sheet.from_bytes(name, content, {ID_COLUMN: aliases})
    if len(sheet.headings) > MAX_COLUMNS:
        raise SheetError(f"{sheet.name} is over the limit of {MAX_COLUMNS} columns.")
    columns = {heading[:100]: place for place, heading in enumerate(sheet.headings) if heading}
    submissions: dict[str, list[dict[str, str]]] = {}
    for line, (given, *cells) in sheet.rows(ID_COLUMN, *columns.values()):
        if not (recruiter_id := plain_id(given)):
            raise SheetError(
                f'{sheet.name}, line {line}: "{given[:70]}" is not a participant id. Download the '
                f"file from {study.recruiting.recruiter} again."
            )
        if any(len(cell) > MAX_CHARACTERS for cell in cells):
            raise SheetError(f"{sheet.name}, line {line}: a cell is over {MAX_CHARACTERS} letters.")
        submissions.setdefault(recruiter_id, []).append(dict(zip(columns, cells, strict=True)))
    return {
        recruiter_id: min(rows, key=lambda row: rank(status_of(row)))
        for recruiter_id, rows in submissions.items()
    }
