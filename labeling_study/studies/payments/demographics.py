"""Join Prolific's demographic file, which also confirms who really came from there."""

from dataclasses import dataclass

from labeling_study.studies.enrolment.prolific import plain_id
from labeling_study.studies.locks import locked
from labeling_study.studies.models import Cohort, Demographics, Participant, Study
from spreadsheets import Sheet, SheetError, plain_heading

ID_COLUMN = "participant id"
ID_ALIASES = ("prolific_pid",)
# With either, a row could be traced back to the person on Prolific.
IDENTIFYING = {ID_COLUMN, *ID_ALIASES, "submission id", "session_id", "url"}
MAX_COLUMNS, MAX_CHARACTERS = 200, 1000


@dataclass(frozen=True)
class Joined:
    """`strangers` are in the file but never consented here, and `lacking` the other way round."""

    matched: int
    strangers: int
    lacking: int


def join_demographics(study: Study, name: str, content: bytes) -> Joined:
    rows = _rows(Sheet.from_bytes(name, content, {ID_COLUMN: ID_ALIASES}))
    # The lock keeps a row from being stored for someone who is being erased.
    with locked(study):
        people = list(study.participants.filter(cohort=Cohort.REAL).exclude(recruiter_id=""))
        matched = [person for person in people if person.recruiter_id in rows]
        for person in matched:
            status = next(
                (v for k, v in rows[person.recruiter_id].items() if k.lower() == "status"), ""
            )
            person.is_confirmed, person.recruiter_status = True, status.upper()[:40]
        Participant.objects.bulk_update(matched, ["is_confirmed", "recruiter_status"], 200)
        Demographics.objects.bulk_create(
            [
                Demographics(participant=p, values=rows[p.recruiter_id])
                for p in matched
                if not p.withdrawn_at
            ],
            update_conflicts=True,
            unique_fields=["participant"],
            update_fields=["values"],
        )
    return Joined(len(matched), len(rows) - len(matched), len(people) - len(matched))


def accept_ids(study: Study, cohort: str, numbers: list[int]) -> int:
    people = study.participants.filter(cohort=cohort, number__in=numbers)
    return people.update(is_confirmed=True)


def _rows(sheet: Sheet) -> dict[str, dict[str, str]]:
    if len(sheet.headings) > MAX_COLUMNS:
        raise SheetError(f"{sheet.name} is over the limit of {MAX_COLUMNS} columns.")
    columns = {
        heading[:100]: place
        for place, heading in enumerate(sheet.headings)
        if heading and plain_heading(heading) not in map(plain_heading, IDENTIFYING)
    }
    rows: dict[str, dict[str, str]] = {}
    for line, (given, *cells) in sheet.rows(ID_COLUMN, *columns.values()):
        if not (recruiter_id := plain_id(given)):
            raise SheetError(
                f'{sheet.name}, line {line}: "{given[:70]}" is not a participant id. Download the '
                "file from Prolific again."
            )
        if any(len(cell) > MAX_CHARACTERS for cell in cells):
            raise SheetError(f"{sheet.name}, line {line}: a cell is over {MAX_CHARACTERS} letters.")
        rows[recruiter_id] = {
            heading: "" if recruiter_id in cell.lower() else cell
            for heading, cell in zip(columns, cells, strict=True)
        }
    return rows
