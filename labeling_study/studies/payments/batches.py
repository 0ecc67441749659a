"""Make batches of approvals and bonuses, mark them as paid, and undo either."""

import logging
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

from django.db.models import Max, Q, QuerySet, Sum
from django.utils import timezone

from labeling_study.errors import StudyError
from labeling_study.studies.enrolment.prolific_api import is_connected
from labeling_study.studies.locks import changing, locked
from labeling_study.studies.models import Batch, Cohort, Participant, Payment, Study
from labeling_study.studies.payments.ledger import creditors, debts_to, paid_by_route
from labeling_study.studies.records import save_record

log = logging.getLogger(__name__)
MAX_PER_BATCH = 200
TO_RECRUITER = (Batch.Kind.APPROVAL, Batch.Kind.BONUS)
LEFT_TO_YOU = "not sent, as Prolific's records differ from the ledger"


def make_batch(study: Study, cohort: str, kind: str, by: str = "") -> Batch:
    """Put the next people who wait for this kind of payment in a batch. `by` is the account."""
    # With the lock a double click gets the next people, where the unique key would refuse it.
    with locked(study) as study:
        refuse_on_hold(study)
        is_paid = kind == Batch.Kind.APPROVED
        due = creditors(study, cohort).filter(Q(base_by=kind) | Q(bonus_by=kind), is_confirmed=True)
        if not (kind and (people := due if is_paid else due[:MAX_PER_BATCH])):
            raise StudyError("Nobody is waiting for such a payment.")
        batch = _next_batch(study, cohort, kind)
        batch.paid_at = batch.made_at if is_paid else None
        if cohort == Cohort.REAL and kind in TO_RECRUITER and is_connected(study):
            batch.prolific_study = study.recruiting.prolific_study
        save_act(batch, "made", by)
        Payment.objects.bulk_create(
            Payment(batch=batch, participant=person, part=debt.part, amount=debt.amount)
            for person in people
            for debt in debts_to(person)
            if debt.kind == kind
        )
    save_record(study)
    return batch


def refuse_on_hold(study: Study) -> None:
    if study.unchecked_since:
        raise StudyError("Payments are on hold until you have checked the restored study.")


def _next_batch(study: Study, cohort: str, kind: str) -> Batch:
    number = study.batches.aggregate(last=Max("number", default=0))["last"] + 1
    return Batch(study=study, cohort=cohort, number=number, kind=kind)


def set_apart(batch: Batch, people: Collection[Participant]) -> Batch:
    """Return a batch of these people alone, for the caller to save. The batch must be `editing`.

    If the batch has others too, these move to a new one.
    """
    moved = batch.payments.filter(participant__in=people)
    if moved.count() == batch.payments.count():
        return batch
    apart = _next_batch(batch.study, batch.cohort, batch.kind)
    apart.prolific_study = batch.prolific_study
    save_act(apart, f"split off from {batch}", "")
    moved.update(batch=apart)
    save_act(batch, f"lost {', '.join(map(str, people))} to {apart}", "")
    return apart


def mark_paid(batch: Batch, by: str = "") -> None:
    with editing(batch) as batch:
        if batch.cancelled_at:
            raise StudyError(
                f"Batch {batch.number} was cancelled, so its people are waiting again. If you did "
                "pay it, make the batch again and mark that one as paid, without pasting it."
            )
        if not batch.paid_at:
            batch.paid_at = timezone.now()
            save_act(batch, "marked as paid", by)


def mark_unpaid(batch: Batch, by: str = "") -> None:
    """Undo `mark_paid`. The batch's history keeps both."""
    with editing(batch) as batch:
        if batch.study.ids_destroyed_at and batch.kind != Batch.Kind.DIRECT:
            raise StudyError("The recruiter ids are destroyed, so this batch's lines are gone.")
        if batch.paid_at:
            batch.paid_at = None
            save_act(batch, "marked as unpaid", by)


def cancel_batch(batch: Batch, by: str = "") -> None:
    """Cancel an unpaid batch, so that its people wait for another."""
    with editing(batch) as batch:
        if batch.paid_at:
            raise StudyError(f"Batch {batch.number} is marked as paid, so it was not cancelled.")
        refuse_if_sent(batch)
        if not batch.cancelled_at:
            cancel(batch, "cancelled", by)


def cancel(batch: Batch, act: str, by: str) -> None:
    """Empty a batch that is `editing`, and keep its people's pseudonyms in its history."""
    people = list(payees(batch))
    # Such a batch is cancelled because the file that made it was the wrong one.
    if batch.kind == Batch.Kind.APPROVED:
        listed = Participant.objects.filter(payments__batch=batch)
        listed.update(recruiter_status="", is_confirmed=False)
    batch.payments.all().delete()
    batch.cancelled_at, batch.sent_at, batch.paid_at = timezone.now(), None, None
    save_act(batch, f"{act}, with {', '.join(map(str, people)) or 'nobody'}", by)


def paste_instead(batch: Batch, by: str = "") -> None:
    """Show a batch's lines. From then on the API does not pay it, as they may have been pasted."""
    with editing(batch) as batch:
        refuse_if_sent(batch)
        if batch.prolific_study:
            batch.prolific_study = ""
            save_act(batch, "is to be pasted", by)


def refuse_if_sent(batch: Batch) -> None:
    if batch.sent_at:
        raise StudyError(
            f"Batch {batch.number} was sent to Prolific, which may have paid it. Open it, and "
            "check with Prolific."
        )


def reroute_base_pay(study: Study, by: str) -> None:
    """Take base pay out of unpaid batches where a newer status calls for another route.

    Base pay in a batch of bonuses to paste may have been pasted already. It is taken out only if
    Prolific has approved it, as it then gets no other line. The study must be locked.
    """
    for batch in study.batches.filter(paid_at=None, sent_at=None, kind__in=TO_RECRUITER):
        others = [Batch.Kind.BONUS]
        if batch.kind == Batch.Kind.BONUS:
            others = [Batch.Kind.APPROVED, *[Batch.Kind.APPROVAL] * bool(batch.prolific_study)]
        moved = batch.payments.filter(
            part=Payment.Part.BASE, participant__in=paid_by_route(study, *others)
        )
        if names := ", ".join(p.participant.code for p in moved.select_related("participant")):
            moved.delete()
            save_act(batch, f"lost the base pay of {names}, whose status on Prolific changed", by)


def failed_approvals(study: Study) -> QuerySet[Payment]:
    """Return the base pay in paid approvals whose submission Prolific lists as not approvable."""
    paid = study.batches.filter(kind=Batch.Kind.APPROVAL).exclude(paid_at=None)
    return Payment.objects.filter(
        batch__in=paid, amount__gt=0, participant__in=paid_by_route(study, Batch.Kind.BONUS)
    ).select_related("participant")


def owe_again(study: Study, number: int, by: str) -> None:
    """Take a participant's failed approval out of its batch, so that their base pay is owed."""
    for payment in failed_approvals(study).filter(participant__number=number):
        with editing(payment.batch) as batch:
            if batch.payments.filter(pk=payment.pk).delete()[0]:
                save_act(batch, f"lost {payment.participant}, whose approval had failed", by)


def release_hold(study: Study) -> None:
    """Allow payments again, once the researcher has checked a restored study."""
    with changing(study) as study:
        study.unchecked_since = None
    save_record(study)


@contextmanager
def editing(batch: Batch) -> Iterator[Batch]:
    """Yield a batch as it is now, and then write it to the study's record."""
    # The lock keeps one tab from cancelling a batch while another marks it as paid.
    with locked(batch.study) as study:
        yield study.batches.get(pk=batch.pk)
    save_record(study)


def save_act(batch: Batch, act: str, by: str) -> None:
    at = timezone.now().isoformat(timespec="seconds")
    batch.history.append({"act": act, "at": at, "by": by})
    batch.save()
    log.info("%s: %s: %s", batch.study, batch, act)


def payees(batch: Batch) -> QuerySet[Any]:
    """Return a batch's people in order, each with the `amount` that it pays them."""
    people = Participant.objects.filter(payments__batch=batch)
    return people.annotate(amount=Sum("payments__amount")).order_by("number")


def text_to_paste(batch: Batch) -> str:
    """Return a batch's lines as Prolific takes them. Direct payments go by pseudonym."""
    if batch.kind == Batch.Kind.DIRECT:
        return "\n".join(f"{person.code},{person.amount:.2f}" for person in payees(batch))
    people = payees(batch).exclude(recruiter_id="")
    if batch.kind == Batch.Kind.BONUS:
        return "\n".join(f"{person.recruiter_id},{person.amount:.2f}" for person in people)
    # Those whom Prolific has approved already get no line.
    waiting = people.filter(pk__in=paid_by_route(batch.study, Batch.Kind.APPROVAL))
    return "\n".join(person.recruiter_id for person in waiting)
