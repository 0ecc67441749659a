"""Fetch submissions, and pay batches, through Prolific's API.

Prolific pays a request as often as it gets it. So the ledger is compared with what Prolific has
paid before a batch is quoted or shown, and a batch is saved as sent before the request leaves. A
request whose reply was lost is never sent again: what Prolific later shows settles it.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from decimal import Decimal
from functools import partial
from typing import NamedTuple

from babel.numbers import format_currency, get_currency_symbol
from django.conf import settings
from django.core import signing
from django.db import OperationalError
from django.utils import timezone
from filelock import FileLock, Timeout

from labeling_study.errors import StudyError
from labeling_study.studies.enrolment import prolific_api
from labeling_study.studies.enrolment.prolific import plain_id
from labeling_study.studies.enrolment.prolific_api import Prolific, ProlificError, RefusedError
from labeling_study.studies.locks import changing
from labeling_study.studies.models import Batch, Participant, Study
from labeling_study.studies.payments import batches, demographics
from labeling_study.studies.payments.batches import editing, payees, refuse_if_sent, save_act
from labeling_study.studies.payments.demographics import Joined, Rows, plain_status, rank
from labeling_study.studies.payments.ledger import AWAITING_REVIEW, TIME_TO_ARRIVE, State, total
from labeling_study.studies.payments.money import format_money
from labeling_study.studies.payments.receipts import Report
from labeling_study.studies.records import save_record, write_record
from spreadsheets import SheetError

TIME_TO_CONFIRM = timedelta(minutes=15)


class Quote(NamedTuple):
    """What paying a batch costs, in the workspace's currency. `ticket` lets it be sent once."""

    prolific_name: str
    people: int
    to_people: str
    with_fees: str | None
    knows_currency: bool
    ticket: str


class NotPaidError(StudyError):
    def __init__(self, reason: object) -> None:
        super().__init__(f"Nothing was paid. {reason}")


def fetch(study: Study, by: str) -> tuple[Joined, list[str]]:
    """Join the submissions, the demographics and everyone's payments. Return notes as well."""
    notes, rows = [], {}
    with _calling(study) as prolific:
        try:
            rows = demographics.read_rows(study, "Prolific's file", prolific.demographics())
        except (ProlificError, SheetError) as error:
            notes.append(f"The demographics were not fetched. {error}")
        joined, _ = _compare(prolific, study, study.real_participants, by, rows)
        if symbol := _other_currency(study, prolific):
            notes.append(f"Prolific pays in {symbol}, so its amounts were not compared with these.")
    return joined, notes


def check(batch: Batch, by: str) -> str:
    """Compare a batch's people with Prolific's records, and say whom it has reached."""
    people = set(Participant.objects.filter(payments__batch=batch))
    with _calling(batch.study) as prolific:
        _compare(prolific, batch.study, people, by, {})
    seen = payees(batch, State.SEEN).count()
    found = f"Prolific shows batch {batch.number} as paid to {seen} of {len(people)}."
    if batch.closed_at and payees(batch, State.AWAITED):
        return (
            f"{found} Payments take some minutes, so check again later. Whoever is still unpaid "
            f"at {batch.closed_at + TIME_TO_ARRIVE:%H:%M} UTC then waits for a new batch."
        )
    return f"{found} The others wait for a new batch." if seen < len(people) else found


def quote(batch: Batch, by: str) -> Quote | None:
    """Compare a batch with Prolific's records, and return its cost if anyone is left to pay."""
    _refuse_unless_payable(batch)
    with _calling(study := batch.study) as prolific:
        _, submissions = _compare(prolific, study, payees(batch), by, {})
        if symbol := _other_currency(study, prolific):
            raise NotPaidError(
                f"The study showed its amounts in {study.general.currency}, and its workspace on "
                f"Prolific pays in {symbol}. Convert the amounts and pay them on Prolific, and "
                "then mark the batch as paid."
            )
        # The signer comes first, so that a change while the people are read ends the ticket.
        signer = _signer(Batch.objects.get(pk=batch.pk))
        if not (people := list(payees(batch))):
            return None
        _refuse_without_submissions(batch, people, submissions)
        order: str | list[str] = [submissions[person.recruiter_id] for person in people]
        due, with_fees = total(people), None
        if batch.kind == Batch.Kind.BONUS:
            bulk = _set_up_bonuses(prolific, batch, due)
            order, with_fees = bulk.id, _money(study, prolific, bulk.total_amount)
    name, ticket = prolific.study.name or prolific.study_id, signer.sign_object(order)
    knows_currency = bool(prolific.funds.currency_code)
    return Quote(name, len(people), _money(study, prolific, due), with_fees, knows_currency, ticket)


def _refuse_without_submissions(
    batch: Batch, people: list[Participant], submissions: dict[str, str]
) -> None:
    def is_payable(person: Participant) -> bool:
        can_pay = batch.kind == Batch.Kind.BONUS or person.recruiter_status == AWAITING_REVIEW
        return can_pay and person.recruiter_id in submissions

    if lacking := batches.names(person for person in people if not is_payable(person)):
        raise NotPaidError(
            f"Prolific has no submission that it can pay for {lacking}. Hold or decline them under "
            "Payments, and review the batch again."
        )


def _set_up_bonuses(prolific: Prolific, batch: Batch, due: Decimal) -> prolific_api.BulkBonus:
    """Have Prolific price a batch of bonuses, which pays nothing yet, and check its figures."""
    bulk = prolific.set_up_bonuses(batches.text_to_paste(batch))
    money, funds = partial(_money, batch.study, prolific), prolific.funds.available_balance
    if bulk.amount is not None and bulk.amount != due:
        raise NotPaidError(f"Prolific read the bonuses as {money(bulk.amount)}, not {money(due)}.")
    if funds is not None and funds < bulk.total_amount:
        cost = money(bulk.total_amount)
        raise NotPaidError(f"This costs {cost}, and the workspace has {money(funds)}. Top it up.")
    return bulk


def _money(study: Study, prolific: Prolific, amount: Decimal) -> str:
    """Write an amount in the workspace's currency, or in the study's if Prolific names none."""
    code = prolific.funds.currency_code
    return format_currency(amount, code, locale="en_US") if code else format_money(amount, study)


def send(batch: Batch, ticket: str, by: str) -> None:
    """Pay what was quoted, once. The second click of a double click finds its work done."""
    with _calling(batch.study) as prolific:
        if Batch.objects.get(pk=batch.pk).sent_at:
            return
        try:
            # A status that has changed since the quote changes the batch, which ends its ticket.
            _compare(prolific, batch.study, [], by, {})
            # That it is sent is saved in both the database and the record, or in neither.
            with editing(batch, by) as batch:
                _refuse_unless_payable(batch)
                order = _signer(batch).unsign_object(ticket, max_age=TIME_TO_CONFIRM)
                batch.payments.filter(state=State.OPEN).update(state=State.AWAITED)
                batch.sent_at = timezone.now()
                save_act(batch, "sent to Prolific", by)
                write_record(batch.study)
        except signing.BadSignature:
            raise NotPaidError("That confirmation is out of date. Review it again.") from None
        except (OSError, OperationalError) as error:
            raise NotPaidError("The server could not save that. Make room on its disk.") from error
        except ProlificError as error:
            raise NotPaidError(error) from None
        try:
            (prolific.pay_bonuses if batch.kind == Batch.Kind.BONUS else prolific.approve)(order)
        except RefusedError as error:
            with editing(batch, by) as batch:
                batch.payments.filter(state=State.AWAITED).update(state=State.OPEN)
                batch.sent_at = None
                save_act(batch, "refused by Prolific", by)
            raise NotPaidError(error) from None
        with editing(batch, by) as batch:
            batch.payments.filter(state=State.AWAITED).update(state=State.PAID)
            batch.paid_at = timezone.now()
            save_act(batch, "accepted by Prolific", by)


def paste_instead(batch: Batch, by: str = "") -> None:
    """Show a batch's lines. From then on the API does not pay it, as they may have been pasted."""
    if prolific_api.is_connected(batch.study):
        check(batch, by)
    with editing(batch, by) as batch:
        refuse_if_sent(batch)
        if batch.prolific_study and not batch.closed_at:
            batch.prolific_study = ""
            save_act(batch, "is to be pasted", by)


def release_hold(study: Study, by: str = "") -> None:
    """Allow payments again after a restore. Where the API can check them, it does so first."""
    if study.restored_at and prolific_api.is_connected(study) and not study.ids_destroyed_at:
        if timezone.now() < (until := study.restored_at + TIME_TO_ARRIVE):
            raise StudyError(
                "Prolific may not yet show a payment from just before the restore. Payments stay "
                f"on hold until {until:%H:%M} UTC. Try again then."
            )
        fetch(study, by)
    with changing(study) as study:
        study.unchecked_since = None
    save_record(study)


@contextmanager
def _calling(study: Study) -> Iterator[Prolific]:
    # Prolific takes no concurrent payments, and a batch must not be settled while it is sent.
    try:
        with FileLock(settings.HOME / "prolific.lock", 10):
            yield Prolific(study)
    except Timeout:
        raise StudyError("Another request to Prolific is under way. Try again later.") from None


def _compare(
    prolific: Prolific, study: Study, people: Iterable[Participant], by: str, file: Rows
) -> tuple[Joined, dict[str, str]]:
    """Record everyone's status, and the bonuses of these people, as Prolific now shows them.

    Also return the id of the submission that counts, by each participant's id.
    """
    # The time is read first, so that a payment that arrives meanwhile is not taken for lost.
    report, submissions = Report(looked_at=timezone.now()), defaultdict(list)
    for submission in sorted(prolific.submissions(), key=lambda s: rank(plain_status(s.status))):
        if recruiter_id := plain_id(submission.participant_id):
            submissions[recruiter_id].append(submission)
    if not _other_currency(study, prolific):
        digests = {person.id_digest for person in people}
        wanted = {id_: own for id_, own in submissions.items() if study.digest(id_) in digests}
        paid = prolific.bonuses_paid(s.id for own in wanted.values() for s in own)
        bonuses = {id_: [a for s in own for a in paid[s.id]] for id_, own in wanted.items()}
        report = Report(prolific.study.reward, report.looked_at, bonuses)
    rows = {
        id_: {"Completion code": first.study_code or "", **file.get(id_, {})}
        | {"Status": first.status or "UNKNOWN"}
        for id_, (first, *_) in submissions.items()
    }
    counted = {id_: first.id for id_, (first, *_) in submissions.items()}
    return demographics.join_rows(study, rows, report, by), counted


def _refuse_unless_payable(batch: Batch) -> None:
    if batch.study.unchecked_since:
        raise StudyError("Payments are on hold until you have checked the restored study.")
    if batch.paid_at or batch.cancelled_at or not batch.prolific_study:
        raise StudyError(f"Batch {batch.number} is no longer waiting to be sent.")
    refuse_if_sent(batch)


def _other_currency(study: Study, prolific: Prolific) -> str | None:
    """Return the name of the workspace's currency, if the study showed its amounts in another."""
    if not ((code := prolific.funds.currency_code) and study.pays):
        return None
    # Elsewhere in the English-speaking world, the American dollar is written US$.
    symbols = (code, *(get_currency_symbol(code, locale) for locale in ("en_US", "en_001")))
    return None if study.general.currency.strip().upper() in symbols else f"{symbols[1]} ({code})"


def _signer(batch: Batch) -> signing.TimestampSigner:
    """Return a signer whose tickets end with any change to the batch, the settings or the data."""
    state = batch.study.token, batch.study.revision, batch.number, len(batch.history)
    return signing.TimestampSigner(salt=f"quote for {state}")
