"""Join Prolific's demographic file, which also confirms who really came from there."""

import re
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from labeling_study.errors import StudyError
from labeling_study.studies.enrolment.prolific import plain_id
from labeling_study.studies.models import NO_ID, Decision, Demographics, Participant, Study
from labeling_study.studies.payments.batches import revising
from labeling_study.studies.payments.decisions import save_standing
from labeling_study.studies.payments.ledger import APPROVED, AWAITING_REVIEW, PAYABLE
from labeling_study.studies.payments.receipts import Report, record_receipts
from spreadsheets import Sheet, SheetError, plain_heading

ID_COLUMN = "participant id"
MAX_COLUMNS, MAX_CHARACTERS = 200, 1000
NO_REPORT = Report()
MISSING_VALUES = ("CONSENT_REVOKED", "DATA_EXPIRED")
# Columns that could trace a row back to a person on Prolific, or that give away a study's code.
_PRIVATE_HEADING = re.compile(
    r"(participant|submission|session|assignment)id|prolificpid|url|(completion|entered)code"
    r"|.*(edat|datetime|timestamp)"
)
# Such cells in any other column: an id, a link, an exact time, or rows that a stray quote joined.
_PRIVATE_CELL = re.compile(
    r"\b[0-9a-f]{24}\b|https?://|\d+[-/.]\d+[-/.]\d+[T, ]+\d+:\d\d|[\r\n]", re.IGNORECASE
)
Rows = Mapping[str, Mapping[str, str]]


class Joined(NamedTuple):
    """How many people were in both the file and the study, and how many in only one.

    `awaiting_review` has the ids that never started here, and that Prolific will approve.
    """

    matched: int
    only_in_file: int
    only_in_study: int
    awaiting_review: list[str]


def join_demographics(study: Study, name: str, content: bytes, **options: Any) -> Joined:
    """Join a recruiter's file, with the `options` of `join_rows`."""
    return join_rows(study, read_rows(study, name, content), **options)


def join_rows(
    study: Study,
    rows: Rows,
    report: Report = NO_REPORT,
    by: str = "",
    *,
    is_right_file: bool = False,
    replaces: bool = False,
) -> Joined:
    """Store each participant's row and status, and record what the recruiter has paid.

    Rows that look like another study's are refused, unless the researcher says `is_right_file`.
    With `replaces`, what earlier files said is forgotten.
    """
    ids = {study.digest(recruiter_id): recruiter_id for recruiter_id in rows}
    # The lock keeps a row from being stored for someone who is being erased.
    with revising(study, by) as study:
        people = list(study.real_participants.exclude(NO_ID))
        for person in people:
            if not person.recruiter_id and person.missing_id_digest in ids:
                person.recruiter_id = ids[person.missing_id_digest]
                person.save(update_fields=["recruiter_id"])
        matched = {p: rows[id_] for p in people if (id_ := p.recruiter_id.lower()) in rows}
        strangers = rows.keys() - {person.recruiter_id.lower() for person in matched}
        finishers = {person for person in people if person.finished_at}
        lacks_half = finishers and len(finishers - matched.keys()) >= len(finishers) / 2
        if lacks_half and not is_right_file:
            _refuse_strangers(study, rows, strangers, is_file=not report.looked_at)
        if replaces:
            Demographics.objects.filter(participant__study=study).delete()
        reported = people if replaces else list(matched)
        for person in reported:
            _note_status(person, matched.get(person), replaces)
        record_receipts(study, reported, report, by)
        save_standing(reported)
        _store_rows(study, matched, rows)
    on_prolific = strangers if study.recruiting.ids_are_from_prolific else ()
    awaiting = sorted(id_ for id_ in on_prolific if status_of(rows[id_]) == AWAITING_REVIEW)
    return Joined(len(matched), len(strangers), len(people) - len(matched), awaiting)


def _note_status(person: Participant, row: Mapping[str, str] | None, replaces: bool) -> None:
    """Give a person the status in their row, unsaved. A file without statuses changes none."""
    status = status_of(row or {}) or ("" if replaces else person.recruiter_status)
    if status != person.recruiter_status:
        # An acceptance was of the earlier status, so it ends, with all decisions before it.
        person.decisions = person.decisions.rpartition(Decision.ACCEPT)[2].strip()
    person.recruiter_status, person.is_confirmed = status, row is not None


def _refuse_strangers(study: Study, rows: Rows, strangers: set[str], is_file: bool) -> None:
    """Refuse rows if most of their submissions are by people who never started here.

    Whoever left at the consent page is not known here, and is no stranger if they have its code.
    """
    codes = {study.recruiting.no_consent_code, study.recruiting.incompatible_device_code} - {""}
    submitted = {
        id_
        for id_, row in rows.items()
        if status_of(row) in (APPROVED, AWAITING_REVIEW) and codes.isdisjoint(row.values())
    }
    if (count := len(submitted & strangers)) > max(2, len(submitted) / 2):
        raise StudyError(
            f"Nothing was joined: of {len(submitted)} submissions, {count} never started here.",
            "This looks like another study's file. If it is right, tick the box beside Join."
            if is_file
            else "Check the Prolific study in the settings.",
        )


def _store_rows(study: Study, matched: Mapping[Participant, Mapping[str, str]], ids: Rows) -> None:
    stored = Demographics.objects.filter(participant__study=study)
    earlier = dict(stored.values_list("participant", "values"))
    changed = [
        Demographics(participant=p, values=anonymous(study, earlier.get(p.pk, {}) | row, ids))
        for p, row in matched.items()
        if not (p.withdrawn_at or row.items() <= earlier.get(p.pk, {}).items())
    ]
    Demographics.objects.bulk_create(
        changed, update_conflicts=True, unique_fields=["participant"], update_fields=["values"]
    )


def anonymous(study: Study, row: Mapping[str, str], ids: Collection[str] = ()) -> dict[str, str]:
    """Return a row without its ids, exact times and completion code, and with blanks for gaps."""
    id_heading = plain_heading(study.recruiting.id_parameter)
    codes = [value for name, value in study.recruiting if name.endswith("_code")]

    def is_blanked(cell: str) -> bool:
        # A shorter word may equal an id by chance, as an age equals a lab's running number.
        words = re.findall(r"[\w.@-]{5,}", cell.lower())
        is_private = cell in codes or _PRIVATE_CELL.search(cell) or any(w in ids for w in words)
        return bool(is_private) or cell.upper().replace(" ", "_") in MISSING_VALUES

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
    return AWAITING_REVIEW if plain == "PENDING" else plain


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
    return {id_: min(own, key=lambda r: rank(status_of(r))) for id_, own in submissions.items()}
