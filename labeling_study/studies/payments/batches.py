"""Make batches of approvals and bonuses, mark them as paid, undo that, and keep them up to date."""

import logging
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

from django.db.models import Count, Q, QuerySet, Sum
from django.utils import timezone

from labeling_study.errors import StudyError
from labeling_study.studies.enrolment.prolific_api import is_connected
from labeling_study.studies.locks import locked
from labeling_study.studies.models import Batch, Cohort, Participant, Payment, Study
from labeling_study.studies.payments.ledger import SETTLED, State, accounts
from labeling_study.studies.records import save_record

log = logging.getLogger(__name__)
MAX_PER_BATCH = 200


def make_batch(study: Study, cohort: str, kind: str, by: str = "") -> Batch:
    """Put the next people who wait for this kind of payment in a batch. `by` is the account."""
    # The lock gives a double click's second batch the next people, and not the same ones.
    with revising(study, by) as study:
        due = (
            (number, debts)
            for number, account in accounts(study, cohort).items()
            if (debts := [debt for debt in account.debts if debt.kind == kind])
        )
        if not (chosen := dict(islice(due, MAX_PER_BATCH))):
            raise StudyError("Nobody is waiting for such a payment.")
        batch = Batch(study=study, cohort=cohort, kind=kind)
        if cohort == Cohort.REAL and kind != Batch.Kind.DIRECT and is_connected(study):
            batch.prolific_study = study.recruiting.prolific_study
        save_act(batch, "made", by)
        Payment.objects.bulk_create(
            Payment(batch=batch, participant=person, part=debt.part, amount=debt.amount)
            for person in study.participants.filter(cohort=cohort, number__in=chosen)
            for debt in chosen[person.number]
        )
    return batch


def mark_paid(batch: Batch, by: str = "", numbers: Collection[int] | None = None) -> None:
    """Record a batch as paid to the people with these numbers, or to all who are in it now."""
    with editing(batch, by) as batch:
        refuse_if_sent(batch)
        if batch.cancelled_at:
            raise StudyError("This batch was cancelled. If you did pay it, undo the cancellation.")
        if not batch.paid_at:
            paid = Q(state=State.OPEN) if numbers is None else Q(participant__number__in=numbers)
            batch.payments.exclude(state=State.SEEN).filter(paid).update(state=State.PAID)
            batch.paid_at = timezone.now()
            _close(batch, "marked as paid", by)


def cancel_batch(batch: Batch, by: str = "") -> None:
    """Cancel an unpaid batch, so that its people wait for another."""
    with editing(batch, by) as batch:
        if batch.paid_at:
            raise StudyError(f"Batch {batch.number} is marked as paid, so it was not cancelled.")
        refuse_if_sent(batch)
        if not batch.cancelled_at:
            batch.cancelled_at = timezone.now()
            _close(batch, f"cancelled, with {names(payees(batch)) or 'nobody'}", by)


def _close(batch: Batch, act: str, by: str) -> None:
    """Take back a batch's unpaid lines. Any that may have been pasted are struck, not deleted."""
    unpaid = batch.payments.exclude(state__in=SETTLED)
    if batch.prolific_study or batch.kind == Batch.Kind.DIRECT:
        unpaid.delete()
    else:
        unpaid.update(state=State.STRUCK)
    save_act(batch, act, by)


def reopen(batch: Batch, by: str = "") -> None:
    """Undo `mark_paid` or `cancel_batch`. The batch's history keeps both."""
    with editing(batch, by) as batch:
        refuse_if_sent(batch)
        if batch.study.ids_destroyed_at and batch.kind != Batch.Kind.DIRECT:
            raise StudyError("The recruiter ids are destroyed, so this batch's lines are gone.")
        # The revision then puts back the lines that are still due.
        if batch.closed_at and batch.payments.exclude(state=State.SEEN).update(state=State.STRUCK):
            act = "marked as unpaid" if batch.paid_at else "no longer cancelled"
            batch.paid_at = batch.cancelled_at = None
            save_act(batch, act, by)


def refuse_if_sent(batch: Batch) -> None:
    if batch.sent_at:
        raise StudyError("This batch was sent to Prolific, which may have paid it. Check it first.")


@contextmanager
def revising(study: Study, by: str) -> Iterator[Study]:
    """Lock a study for a change to its ledger. Then revise its batches, and save its record."""
    with locked(study) as study:
        yield study
        revise(study, by)
    save_record(study)


@contextmanager
def editing(batch: Batch, by: str) -> Iterator[Batch]:
    """Yield a batch as it is now, while its study is `revising`."""
    # The lock keeps one tab from cancelling a batch while another marks it as paid.
    with revising(batch.study, by) as study:
        yield study.batches.get(pk=batch.pk)


def revise(study: Study, by: str) -> None:
    """Leave in each unpaid batch only what is still due, and close those with nothing left."""
    with locked(study) as study:
        for batch in study.batches.filter(sent_at=None, paid_at=None, cancelled_at=None):
            _revise_lines(batch, by)
        unsettled = Count("payments", filter=~Q(payments__state__in=SETTLED))
        for batch in study.batches.annotate(lines=Count("payments"), left=unsettled).filter(left=0):
            if batch.lines and not batch.paid_at:
                batch.paid_at, batch.cancelled_at = timezone.now(), None
                save_act(batch, f"found paid by {study.recruiting.recruiter}", by)
            elif not (batch.lines or batch.cancelled_at):
                batch.sent_at, batch.paid_at, batch.cancelled_at = None, None, timezone.now()
                save_act(batch, "cancelled, as nobody is left in it", by)


def _revise_lines(batch: Batch, by: str) -> None:
    """Take out whoever is no longer due their line, and put back whoever is again.

    A line that was shown may have been pasted, so it is struck and not deleted.
    """
    unpaid = batch.payments.exclude(state__in=SETTLED)
    theirs = accounts(batch.study, batch.cohort, Q(pk__in=unpaid.values("participant")), batch)
    not_due = set()
    for number, part, amount in unpaid.values_list("participant__number", "part", "amount"):
        due = {debt.part: debt.amount for debt in theirs[number].debts if debt.kind == batch.kind}
        if part not in due or due[part] < amount:
            not_due.add(number)
    is_out = Q(participant__number__in=not_due)
    was_shown = not batch.prolific_study
    move_lines(batch, unpaid.filter(is_out), State.STRUCK if was_shown else None, "took out", by)
    move_lines(batch, unpaid.exclude(is_out), State.OPEN, "put back", by)


def move_lines(batch: Batch, lines: QuerySet[Payment], to: State | None, act: str, by: str) -> None:
    """Give lines a new state, or delete them with `None`, and name their people in the history."""
    lines = lines.exclude(state=to)
    if whom := names(Participant.objects.filter(payments__in=lines)):
        if to:
            lines.update(state=to)
        else:
            lines.delete()
        save_act(batch, f"{act} {whom}", by)


def names(people: Iterable[Participant]) -> str:
    return ", ".join(map(str, sorted(set(people), key=lambda person: person.number)))


def save_act(batch: Batch, act: str, by: str) -> None:
    """Save a batch, with a new entry in its history. A new batch gets the next number."""
    batch.number = batch.number or batch.study.next_batch_number()
    batch.history.append({"act": act, "at": timezone.now().isoformat("T", "seconds"), "by": by})
    batch.save()
    log.info("%s: %s: %s", batch.study, batch, act)


def payees(batch: Batch, state: str = State.OPEN) -> QuerySet[Any]:
    """Return in order the people whose lines in a batch have this state, with their `amount`."""
    people = Participant.objects.filter(payments__batch=batch, payments__state=state)
    return people.annotate(amount=Sum("payments__amount")).order_by("number")


def text_to_paste(batch: Batch) -> str:
    """Return a batch's lines as Prolific takes them. Direct payments go by pseudonym."""
    if batch.kind == Batch.Kind.APPROVAL:
        return "\n".join(person.recruiter_id for person in payees(batch))
    return "\n".join(f"{p.recruiter_id or p.code},{p.amount:.2f}" for p in payees(batch))
