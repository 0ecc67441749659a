"""Fetch submissions, and pay batches, through Prolific's API.

Prolific pays a request as often as it gets it. So the ledger is compared with what Prolific has
paid before a batch is quoted or shown, the intent is on disk before the request leaves, and a
request whose reply was lost is never sent again: it is settled by what Prolific then shows.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from typing import Any

from babel.numbers import format_currency, get_currency_symbol
from django.conf import settings
from django.core import signing
from django.db import OperationalError
from django.utils import timezone
from filelock import FileLock, Timeout

from labeling_study.errors import StudyError
from labeling_study.studies.enrolment.prolific import plain_id
from labeling_study.studies.enrolment.prolific_api import (
    Funds,
    Prolific,
    ProlificError,
    RefusedError,
    Submission,
    connect,
    is_connected,
)
from labeling_study.studies.locks import changing
from labeling_study.studies.models import Batch, Cohort, Participant, Study
from labeling_study.studies.payments.batches import (
    editing,
    names,
    payees,
    refuse_if_sent,
    save_act,
    text_to_paste,
)
from labeling_study.studies.payments.demographics import (
    Joined,
    Rows,
    join_rows,
    plain_status,
    rank,
    read_rows,
)
from labeling_study.studies.payments.ledger import (
    AWAITING_REVIEW,
    NOTHING,
    TIME_TO_ARRIVE,
    State,
)
from labeling_study.studies.payments.money import format_money
from labeling_study.studies.payments.receipts import Report
from labeling_study.studies.records import save_record, write_record
from spreadsheets import SheetError

TIME_TO_CONFIRM = timedelta(minutes=15)


@dataclass(frozen=True)
class Quote:
    """What paying a batch costs, in the workspace's currency. `ticket` lets it be sent once."""

    prolific_name: str
    people: int
    to_people: str
    with_fees: str | None
    knows_currency: bool
    ticket: str


@dataclass(frozen=True)
class _Look:
    """What Prolific said. Of each person's `submissions`, the one that counts is the first."""

    name: str
    funds: Funds
    submissions: dict[str, list[Submission]]
    joined: Joined


def fetch(study: Study, by: str) -> tuple[Joined, list[str]]:
    """Join the submissions, the demographics and everyone's payments. Return notes as well."""
    notes, rows = [], {}
    with _calling(study) as prolific:
        try:
            rows = read_rows(study, "Prolific's demographic file", prolific.demographics())
        except (ProlificError, SheetError) as error:
            notes.append(f"The demographics were not fetched. {error}")
        look = _look(prolific, study, study.participants.filter(cohort=Cohort.REAL), by, rows)
    if symbol := _other_currency(study, look.funds):
        notes.append(f"Prolific pays in {symbol}, so its amounts were not compared with these.")
    return look.joined, notes


def check(batch: Batch, by: str) -> str:
    """Compare a batch's people with Prolific's records, and say whom it has reached."""
    people = set(Participant.objects.filter(payments__batch=batch))
    with _calling(batch.study) as prolific:
        _look(prolific, batch.study, people, by)
    seen = payees(batch, State.SEEN).count()
    found = f"Prolific shows batch {batch.number} as paid to {seen} of {len(people)}."
    if batch.closed_at and payees(batch, State.AWAITED):
        return (
            f"{found} Payments take some minutes, so check again later. Whoever is still unpaid "
            f"at {batch.closed_at + TIME_TO_ARRIVE:%H:%M} UTC then waits for a new batch."
        )
    return found + " The others wait for a new batch." * (seen < len(people))


def quote(batch: Batch, by: str) -> Quote | None:
    """Compare a batch with Prolific's records, and return its cost if anyone is left to pay."""
    _refuse_unless_payable(batch)
    with _calling(study := batch.study) as prolific:
        look = _look(prolific, study, payees(batch), by)
        if symbol := _other_currency(study, funds := look.funds):
            raise StudyError(
                f"Nothing was paid: the study showed its amounts in {study.general.currency}, and "
                f"its workspace on Prolific pays in {symbol}. Convert the amounts and pay them on "
                "Prolific, and then mark the batch as paid."
            )
        # The ticket is for the batch as it is before its people are read.
        signer = _signer(Batch.objects.get(pk=batch.pk))
        if not (people := list(payees(batch))):
            return None
        _refuse_without_submissions(batch, people, look)
        total = sum((person.amount for person in people), NOTHING)

        def money(amount: Decimal) -> str:
            if not funds.currency_code:
                return format_money(amount, study)
            return format_currency(amount, funds.currency_code, locale="en_US")

        order: str | list[str] = [look.submissions[p.recruiter_id][0].id for p in people]
        with_fees = None
        if batch.kind == Batch.Kind.BONUS:
            bulk = prolific.set_up_bonuses(text_to_paste(batch))
            if bulk.amount not in (None, total):
                raise StudyError(
                    f"Nothing was paid: Prolific read the bonuses as {money(bulk.amount)}, and "
                    f"they are {money(total)}."
                )
            if funds.available_balance is not None and funds.available_balance < bulk.total_amount:
                raise StudyError(
                    f"Nothing was paid: this costs {money(bulk.total_amount)}, and the workspace "
                    f"has {money(funds.available_balance)}. Top it up first."
                )
            order, with_fees = bulk.id, money(bulk.total_amount)
    ticket = signer.sign_object(order)
    return Quote(look.name, len(people), money(total), with_fees, bool(funds.currency_code), ticket)


def send(batch: Batch, ticket: str, by: str) -> None:
    """Pay what was quoted, once. The second click of a double click finds its work done."""
    with _calling(batch.study) as prolific:
        if Batch.objects.get(pk=batch.pk).sent_at:
            return
        try:
            # A status that has changed since the quote changes the batch, which ends its ticket.
            _look(prolific, batch.study, [], by)
            order = _note_as_sent(batch, ticket, by)
        except (OSError, OperationalError, ProlificError) as error:
            is_ours = not isinstance(error, ProlificError)
            cause = "The server could not save that. Make room on its disk." if is_ours else error
            raise StudyError(f"Nothing was paid. {cause}") from error
        try:
            (prolific.pay_bonuses if batch.kind == Batch.Kind.BONUS else prolific.approve)(order)
        except RefusedError as error:
            with editing(batch, by) as batch:
                batch.payments.filter(state=State.AWAITED).update(state=State.OPEN)
                batch.sent_at = None
                save_act(batch, "refused by Prolific", by)
            raise StudyError(f"Nothing was paid. {error}") from None
        with editing(batch, by) as batch:
            batch.payments.filter(state=State.AWAITED).update(state=State.PAID)
            batch.paid_at = timezone.now()
            save_act(batch, "accepted by Prolific", by)


def _note_as_sent(batch: Batch, ticket: str, by: str) -> Any:
    """Save in the database and in the record that a batch is being sent, or save it in neither."""
    with editing(batch, by) as batch:
        _refuse_unless_payable(batch)
        try:
            order = _signer(batch).unsign_object(ticket, max_age=TIME_TO_CONFIRM)
        except signing.BadSignature:
            raise StudyError(
                "Nothing was paid: that confirmation is out of date. Review the batch again."
            ) from None
        batch.payments.filter(state=State.OPEN).update(state=State.AWAITED)
        batch.sent_at = timezone.now()
        save_act(batch, "sent to Prolific", by)
        write_record(batch.study)
    return order


def paste_instead(batch: Batch, by: str = "") -> None:
    """Show a batch's lines. From then on the API does not pay it, as they may have been pasted."""
    if is_connected(batch.study):
        check(batch, by)
    with editing(batch, by) as batch:
        refuse_if_sent(batch)
        if batch.prolific_study and not batch.closed_at:
            batch.prolific_study = ""
            save_act(batch, "is to be pasted", by)


def release_hold(study: Study, by: str = "") -> None:
    """Allow payments again after a restore. Where the API can check them, it does so first."""
    if study.restored_at and is_connected(study) and not study.ids_destroyed_at:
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
    if not (prolific_study := study.recruiting.prolific_study):
        raise StudyError("Enter the Prolific study in the settings first.")
    # Prolific takes no concurrent payments, and a batch must not be settled while it is sent.
    try:
        with FileLock(settings.HOME / "prolific.lock", 10), connect(prolific_study) as prolific:
            yield prolific
    except Timeout:
        raise StudyError(
            "Another request to Prolific is under way, and goes on by itself. A fetch can take "
            "minutes. Then reload this page."
        ) from None


def _look(
    prolific: Prolific,
    study: Study,
    people: Iterable[Participant],
    by: str,
    file: Rows | None = None,
) -> _Look:
    """Record everyone's status, and the bonuses of these people, as Prolific now shows them."""
    # The time is read first, so that no payment can arrive between the look and the verdict.
    looked_at, submissions = timezone.now(), defaultdict(list)
    funds = prolific.funds(listing := prolific.study())
    for submission in sorted(prolific.submissions(), key=lambda s: rank(plain_status(s.status))):
        if recruiter_id := plain_id(submission.participant_id):
            submissions[recruiter_id].append(submission)
    report = Report(looked_at=looked_at)
    if not _other_currency(study, funds):
        digests = {study.digest(p.recruiter_id) or p.missing_id_digest for p in people}
        wanted = {id_: own for id_, own in submissions.items() if study.digest(id_) in digests}
        paid = prolific.bonuses_paid(s.id for own in wanted.values() for s in own)
        bonuses = {id_: [a for s in own for a in paid[s.id]] for id_, own in wanted.items()}
        report = Report(listing.reward, looked_at, bonuses)
    rows = {
        id_: {
            "Completion code": first.study_code or "",
            **(file or {}).get(id_, {}),
            "Status": first.status or "UNKNOWN",
        }
        for id_, (first, *_) in submissions.items()
    }
    joined = join_rows(study, rows, report, by, "Check the Prolific study in the settings.")
    return _Look(listing.name or prolific.study_id, funds, dict(submissions), joined)


def _refuse_unless_payable(batch: Batch) -> None:
    if batch.study.unchecked_since:
        raise StudyError("Payments are on hold until you have checked the restored study.")
    if batch.paid_at or batch.cancelled_at or not batch.prolific_study:
        raise StudyError(f"Batch {batch.number} is no longer waiting to be sent.")
    refuse_if_sent(batch)


def _refuse_without_submissions(batch: Batch, people: list[Participant], look: _Look) -> None:
    def is_payable(person: Participant) -> bool:
        can_pay = batch.kind == Batch.Kind.BONUS or person.recruiter_status == AWAITING_REVIEW
        return can_pay and person.recruiter_id in look.submissions

    if lacking := names(person for person in people if not is_payable(person)):
        raise StudyError(
            f"Nothing was paid: Prolific has no submission that it can pay for {lacking}. Hold or "
            "decline them under Payments, and review the batch again."
        )


def _other_currency(study: Study, funds: Funds) -> str | None:
    """Return the name of the workspace's currency, if the study showed its amounts in another."""
    if not (study.pays and (code := funds.currency_code)):
        return None
    # Elsewhere in the English-speaking world, the American dollar is written US$.
    symbols = (code, *(get_currency_symbol(code, locale) for locale in ("en_US", "en_001")))
    return None if study.general.currency.strip().upper() in symbols else f"{symbols[1]} ({code})"


def _signer(batch: Batch) -> signing.TimestampSigner:
    """Return a signer whose tickets end with any change to the batch, the settings or the data."""
    state = batch.study.token, batch.study.revision, batch.number, len(batch.history)
    return signing.TimestampSigner(salt=f"quote for {state}")
