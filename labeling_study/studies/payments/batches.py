"""Make batches of approvals and bonuses, mark them as paid, and undo either."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal

from django.db.models import Max
from django.utils import timezone

from labeling_study.errors import StudyError
from labeling_study.studies.locks import changing, locked
from labeling_study.studies.models import Batch, Participant, Payment, Study
from labeling_study.studies.payments.ledger import debts, route_of
from labeling_study.studies.records import save_record

log = logging.getLogger(__name__)
MAX_PER_BATCH = 200


def make_batch(study: Study, cohort: str, kind: str, by: str = "") -> Batch:
    """Put the next people who wait for this kind of payment in a batch. `by` is the account."""
    # With the lock a double click gets the next people, where the unique key would refuse it.
    with locked(study) as study:
        if study.unchecked_since:
            raise StudyError("Payments are on hold until you have checked the restored study.")
        due = [debt for debt in debts(study, cohort) if debt.kind == kind and not debt.is_held]
        if not due:
            raise StudyError("Nobody is waiting for such a payment.")
        is_paid = kind == Batch.Kind.APPROVED
        waiting = list(dict.fromkeys(debt.participant for debt in due))
        people = set(waiting if is_paid else waiting[:MAX_PER_BATCH])
        number = (study.batches.aggregate(last=Max("number"))["last"] or 0) + 1
        batch = Batch(study=study, cohort=cohort, number=number, kind=kind)
        batch.paid_at = batch.made_at if is_paid else None
        _save(batch, "made", by)
        Payment.objects.bulk_create(
            Payment(batch=batch, participant=debt.participant, part=debt.part, amount=debt.amount)
            for debt in due
            if debt.participant in people
        )
    save_record(study)
    return batch


def mark_paid(batch: Batch, by: str = "") -> None:
    with _editing(batch) as batch:
        if batch.cancelled_at:
            raise StudyError(
                f"Batch {batch.number} was cancelled, so its people are waiting again. If you did "
                "pay it, make the batch again and mark that one as paid, without pasting it."
            )
        if not batch.paid_at:
            batch.paid_at = timezone.now()
            _save(batch, "marked as paid", by)


def mark_unpaid(batch: Batch, by: str = "") -> None:
    """Undo `mark_paid`. The batch's history keeps both."""
    with _editing(batch) as batch:
        if batch.study.ids_destroyed_at and batch.kind != Batch.Kind.DIRECT:
            raise StudyError("The recruiter ids are destroyed, so this batch's lines are gone.")
        if batch.paid_at:
            batch.paid_at = None
            _save(batch, "marked as unpaid", by)


def cancel_batch(batch: Batch, by: str = "") -> None:
    """Cancel an unpaid batch, so that its people wait for another."""
    with _editing(batch) as batch:
        if batch.paid_at:
            raise StudyError(f"Batch {batch.number} is marked as paid, so it was not cancelled.")
        if not batch.cancelled_at:
            batch.cancelled_at = timezone.now()
            people = list(amounts(batch))
            # Such a batch is cancelled because the file that made it was the wrong one.
            if batch.kind == Batch.Kind.APPROVED:
                listed = Participant.objects.filter(pk__in=[person.pk for person in people])
                listed.update(recruiter_status="", is_confirmed=False)
            batch.payments.all().delete()
            _save(batch, f"cancelled, with {', '.join(map(str, people))}", by)


def reroute_base_pay(study: Study, by: str) -> None:
    """Take base pay out of unpaid batches where a newer status calls for another route.

    Base pay that stands in a batch of bonuses may have been pasted already. It is taken out only
    if Prolific has approved it, as it then gets no other line. The study must be locked.
    """
    for batch in study.batches.filter(paid_at=None, kind__in=["approval", "bonus"]):
        other = Batch.Kind.BONUS if batch.kind == Batch.Kind.APPROVAL else Batch.Kind.APPROVED
        base = batch.payments.filter(part=Payment.Part.BASE).select_related("participant")
        if moved := [p for p in base if route_of(p.participant, p.part) == other]:
            batch.payments.filter(pk__in=[payment.pk for payment in moved]).delete()
            names = ", ".join(payment.participant.code for payment in moved)
            _save(batch, f"lost the base pay of {names}, whose status on Prolific changed", by)


def failed_approvals(study: Study) -> list[Payment]:
    """Return the base pay in paid approvals whose submission Prolific lists as not approvable."""
    paid = study.batches.filter(kind=Batch.Kind.APPROVAL).exclude(paid_at=None)
    payments = Payment.objects.filter(batch__in=paid, amount__gt=0).select_related("participant")
    return [p for p in payments if route_of(p.participant, p.part) == Batch.Kind.BONUS]


def owe_again(study: Study, number: int, by: str) -> None:
    """Take a participant's failed approval out of its batch, so that their base pay is owed."""
    for payment in failed_approvals(study):
        if payment.participant.number == number:
            with _editing(payment.batch) as batch:
                if batch.payments.filter(pk=payment.pk).delete()[0]:
                    _save(batch, f"lost {payment.participant}, whose approval had failed", by)


def release_hold(study: Study) -> None:
    """Allow payments again, once the researcher has checked a restored study."""
    with changing(study) as study:
        study.unchecked_since = None
    save_record(study)


@contextmanager
def _editing(batch: Batch) -> Iterator[Batch]:
    # The lock keeps one tab from cancelling a batch while another marks it as paid.
    with locked(batch.study) as study:
        yield study.batches.get(pk=batch.pk)
    save_record(study)


def _save(batch: Batch, act: str, by: str) -> None:
    at = timezone.now().isoformat(timespec="seconds")
    batch.history.append({"act": act, "at": at, "by": by})
    batch.save()
    log.info("%s: %s: %s", batch.study, batch, act)


def amounts(batch: Batch) -> dict[Participant, Decimal]:
    totals: dict[Participant, Decimal] = defaultdict(Decimal)
    for payment in batch.payments.select_related("participant").order_by("participant__number"):
        totals[payment.participant] += payment.amount
    return dict(totals)


def text_to_paste(batch: Batch) -> str:
    """Return a batch's lines as Prolific takes them. Direct payments go by pseudonym."""
    people = amounts(batch).items()
    if batch.kind == Batch.Kind.DIRECT:
        return "\n".join(f"{person.code},{amount:.2f}" for person, amount in people)
    if batch.kind == Batch.Kind.BONUS:
        return "\n".join(f"{p.recruiter_id},{amount:.2f}" for p, amount in people if p.recruiter_id)
    # Those whom Prolific has approved already get no line.
    waiting = (p for p, _ in people if route_of(p, Payment.Part.BASE) == Batch.Kind.APPROVAL)
    return "\n".join(person.recruiter_id for person in waiting if person.recruiter_id)
