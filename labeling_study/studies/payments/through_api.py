"""Fetch submissions, and pay batches, through Prolific's API.

Prolific pays a request as often as it gets it. So a batch is compared with what Prolific has paid
before it is quoted, the intent is on disk before the request leaves, and a request whose reply was
lost is never sent again: it is settled by what Prolific then shows.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal

from babel.numbers import format_currency, get_currency_symbol
from django.conf import settings
from django.core import signing
from django.db.models import Q, QuerySet, Sum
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
)
from labeling_study.studies.models import Batch, Participant, Payment, Study
from labeling_study.studies.payments import batches
from labeling_study.studies.payments.batches import editing, payees, save_act, set_apart
from labeling_study.studies.payments.demographics import (
    Joined,
    Rows,
    join_rows,
    plain_status,
    rank,
    read_rows,
)
from labeling_study.studies.payments.ledger import NOTHING
from spreadsheets import SheetError

# Prolific pays "in the following minutes". What it does not show after this long, it never got.
TIME_TO_ARRIVE = timedelta(hours=1)
TIME_TO_CONFIRM = timedelta(minutes=15)
Submissions = dict[str, list[Submission]]


@dataclass(frozen=True)
class Quote:
    """What paying a batch costs, in the workspace's currency. `ticket` lets it be sent once."""

    prolific_name: str
    people: int
    to_people: str
    with_fees: str | None
    other_reward: str | None
    ticket: str


def fetch(study: Study, by: str) -> tuple[Joined, list[str]]:
    """Join the submissions and the demographics, and settle the doubtful batches. Return notes."""
    if not study.recruiting.prolific_study:
        raise StudyError("Enter the Prolific study in the settings first.")
    notes, rows = [], {}
    with _calling(study.recruiting.prolific_study) as prolific:
        submissions = _submissions(prolific)
        try:
            rows = read_rows(study, "Prolific's demographic file", prolific.demographics())
        except (ProlificError, SheetError) as error:
            notes.append(f"The demographics were not fetched. {error}")
        joined = _join(study, submissions, by, rows)
    return joined, notes + [settle(batch, by) for batch in doubtful(study)]


def doubtful(study: Study) -> QuerySet[Batch]:
    return study.batches.filter(paid_at=None).exclude(sent_at=None).order_by("number")


def quote(batch: Batch, by: str) -> Quote | None:
    """Compare a batch with Prolific's records, and return its cost if anyone is left to pay."""
    study = batch.study
    _refuse_unless_payable(batch)
    with _calling(batch.prolific_study) as prolific:
        listing = prolific.study()
        funds = prolific.funds(prolific.workspace(listing))
        _refuse_other_currency(study, funds.currency_code)
        _join(study, submissions := _submissions(prolific), by)
        if not (compared := _set_apart_all_but_the_unpaid(prolific, batch, submissions, by)):
            return None
        batch, people = compared, list(payees(compared))
        order: str | list[str]
        if batch.kind == Batch.Kind.BONUS:
            total = sum((person.amount for person in people), NOTHING)
            bulk = prolific.set_up_bonuses(batches.text_to_paste(batch))
            if bulk.amount not in (None, total):
                raise StudyError(
                    f"Nothing was paid: Prolific read the bonuses as {_money(bulk.amount, funds)}, "
                    f"and they are {_money(total, funds)}."
                )
            if funds.available_balance is not None and funds.available_balance < bulk.total_amount:
                raise StudyError(
                    f"Nothing was paid: this costs {_money(bulk.total_amount, funds)}, and the "
                    f"workspace has {_money(funds.available_balance, funds)}. Top it up first."
                )
            order, with_fees, other_reward = bulk.id, _money(bulk.total_amount, funds), None
        else:
            order = [submissions[person.recruiter_id][0].id for person in people]
            total, with_fees = listing.reward * len(people), None
            differs = study.names_base_pay and listing.reward != study.general.base_pay
            other_reward = _money(listing.reward, funds) if differs else None
    name, ticket = listing.name or batch.prolific_study, _signer(batch).sign_object(order)
    return Quote(name, len(people), _money(total, funds), with_fees, other_reward, ticket)


def send(batch: Batch, ticket: str, by: str) -> None:
    """Pay what was quoted, once. The second click of a double click finds its work done."""
    with _calling(batch.prolific_study) as prolific:
        with editing(batch) as batch:
            if batch.sent_at:
                return
            _refuse_unless_payable(batch)
            try:
                order = _signer(batch).unsign_object(ticket, max_age=TIME_TO_CONFIRM)
            except signing.BadSignature:
                raise StudyError(
                    "Nothing was paid: that confirmation is out of date. Review the batch again."
                ) from None
            batch.sent_at = timezone.now()
            save_act(batch, "sent to Prolific", by)
        try:
            (prolific.pay_bonuses if batch.kind == Batch.Kind.BONUS else prolific.approve)(order)
        except RefusedError as error:
            with editing(batch) as batch:
                batch.sent_at = None
                save_act(batch, "refused by Prolific", by)
            raise StudyError(f"Nothing was paid. {error}") from None
        with editing(batch) as batch:
            batch.paid_at = timezone.now()
            save_act(batch, "accepted by Prolific", by)


def settle(batch: Batch, by: str) -> str:
    """Decide by Prolific's records whom a sent batch has reached, and say what was found."""
    with _calling(batch.prolific_study) as prolific:
        batch.refresh_from_db()
        if not (sent_at := batch.sent_at) or batch.study.ids_destroyed_at:
            raise StudyError(f"Batch {batch.number} has nothing to check.")
        # The time is read first, so that no payment can arrive between the look and the verdict.
        is_overdue = timezone.now() > sent_at + TIME_TO_ARRIVE
        _join(batch.study, submissions := _submissions(prolific), by)
        shares = _shares_paid(prolific, batch, submissions)
        lacking = [person for person, share in shares.items() if share is None or share < 1]
        found = (
            f"Prolific shows batch {batch.number} as paid to {len(shares) - len(lacking)} of "
            f"{len(shares)}."
        )
        if lacking and not is_overdue:
            return (
                f"{found} Payments take some minutes, so check again later. Whoever is still "
                f"unpaid at {sent_at + TIME_TO_ARRIVE:%H:%M} UTC then waits for a new batch."
            )
        with editing(batch) as batch:
            if lacking:
                batches.cancel(set_apart(batch, lacking), "cancelled as it never arrived", by)
            if not batch.cancelled_at:
                _mark_found(batch, by)
    return found + " The others wait for a new batch." * bool(lacking)


@contextmanager
def _calling(prolific_study: str) -> Iterator[Prolific]:
    # Prolific takes no concurrent payments, and a batch must not be settled while it is sent.
    try:
        with FileLock(settings.HOME / "prolific.lock", 10), connect(prolific_study) as prolific:
            yield prolific
    except Timeout:
        raise StudyError("Another request to Prolific is under way. Try again shortly.") from None


def _submissions(prolific: Prolific) -> Submissions:
    """Return each person's submissions, by their id. The one that counts is the first."""
    found = defaultdict(list)
    for submission in sorted(prolific.submissions(), key=lambda s: rank(plain_status(s.status))):
        if recruiter_id := plain_id(submission.participant_id):
            found[recruiter_id].append(submission)
    return dict(found)


def _join(study: Study, submissions: Submissions, by: str, file: Rows | None = None) -> Joined:
    rows = {
        id_: {**(file or {}).get(id_, {}), "Status": first.status or "UNKNOWN"}
        for id_, (first, *_) in submissions.items()
    }
    return join_rows(study, rows, by, "Check the Prolific study in the settings.")


def _shares_paid(
    prolific: Prolific, batch: Batch, submissions: Submissions
) -> dict[Participant, Decimal | None]:
    """Return the share of each person's amount that Prolific shows as paid, if it can pay them.

    For a bonus, that is what Prolific shows beyond the batches that were paid before this one.
    """
    own = {person: submissions.get(person.recruiter_id, []) for person in payees(batch)}
    if batch.kind == Batch.Kind.APPROVAL:
        shares = {"APPROVED": Decimal(1), "AWAITING REVIEW": Decimal(0)}
        return {p: shares.get(plain_status(of[0].status)) if of else None for p, of in own.items()}
    paid = prolific.bonuses_paid(submission.id for of in own.values() for submission in of)
    earlier = Payment.objects.filter(
        participant__in=own,
        batch__kind=Batch.Kind.BONUS,
        batch__paid_at__lt=batch.sent_at or timezone.now(),
    )
    known = dict(earlier.values_list("participant").annotate(Sum("amount")))
    return {
        p: (sum(paid[s.id] for s in of) - known.get(p.pk, NOTHING)) / p.amount if of else None
        for p, of in own.items()
    }


def _set_apart_all_but_the_unpaid(
    prolific: Prolific, batch: Batch, submissions: Submissions, by: str
) -> Batch | None:
    """Leave in a batch only those whose record on Prolific agrees with the ledger's."""
    batch.refresh_from_db()
    shares = _shares_paid(prolific, batch, submissions)
    with editing(batch) as now:
        if now.history != batch.history:
            raise StudyError("The batch was changed meanwhile. Review it again.")
        _refuse_unless_payable(now)
        if not shares:
            batches.cancel(now, "cancelled", by)
        if paid := [person for person, share in shares.items() if share == 1]:
            _mark_found(set_apart(now, paid), by)
        if odd := [person for person, share in shares.items() if share not in (0, 1)]:
            apart = set_apart(now, odd)
            apart.prolific_study = ""
            save_act(apart, batches.LEFT_TO_YOU, by)
    return now if 0 in shares.values() else None


def _mark_found(batch: Batch, by: str) -> None:
    batch.paid_at = batch.paid_at or timezone.now()
    save_act(batch, "found paid on Prolific", by)


def _refuse_unless_payable(batch: Batch) -> None:
    batches.refuse_on_hold(batch.study)
    if batch.paid_at or batch.cancelled_at or not batch.prolific_study:
        raise StudyError(f"Batch {batch.number} is no longer waiting to be sent.")
    # Money from another batch that may be on its way could be taken for this one's.
    sharing = batch.study.batches.filter(
        ~Q(sent_at=None) | Q(prolific_study=""),
        kind=batch.kind,
        paid_at=None,
        payments__participant__payments__batch=batch,
    )
    for other in sharing[:1]:
        batches.refuse_if_sent(other)
        raise StudyError(
            f"Some of these people are also in batch {other.number}, which may have been pasted. "
            "Mark that as paid, or cancel it, first."
        )


def _refuse_other_currency(study: Study, code: str) -> None:
    shown = study.general.currency.strip()
    # Elsewhere in the English-speaking world, the American dollar is written US$.
    names = (code, *(get_currency_symbol(code, locale) for locale in ("en_US", "en_001")))
    if study.pays and shown.upper() not in names:
        raise StudyError(
            f"Nothing was paid: the study showed its amounts in {shown}, and its workspace on "
            f"Prolific pays in {names[1]} ({code}). Convert the amounts and pay them on Prolific, "
            "and then mark the batch as paid."
        )


def _money(amount: Decimal, funds: Funds) -> str:
    return format_currency(amount, funds.currency_code, locale="en_US")


def _signer(batch: Batch) -> signing.TimestampSigner:
    """Return a signer whose tickets end with any change to the batch, the settings or the data."""
    state = batch.study.token, batch.study.revision, batch.number, len(batch.history)
    return signing.TimestampSigner(salt=f"quote for {state}")
