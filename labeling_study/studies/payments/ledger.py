"""Who is owed what, and the batches in which it is paid. No one is ever paid a part twice."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

from django.db.models import Max, Q, QuerySet, Sum
from django.utils import timezone

from labeling_study.errors import StudyError
from labeling_study.studies.locks import changing, locked
from labeling_study.studies.models import Batch, Participant, Payment, Study
from labeling_study.studies.records import save_record

log = logging.getLogger(__name__)
MAX_PER_BATCH = 200
NOTHING = Decimal("0.00")


@dataclass(frozen=True)
class Debt:
    """Money that is in no batch yet."""

    participant: Participant
    part: str
    amount: Decimal

    @property
    def kind(self) -> str:
        if not self.participant.recruiter_id:
            return Batch.Kind.DIRECT
        return Batch.Kind.APPROVAL if self.part == Payment.Part.BASE else Batch.Kind.BONUS

    @property
    def is_held(self) -> bool:
        """Anyone can type an id into the link, so one must be confirmed before it is paid."""
        return not self.participant.is_confirmed


@dataclass(frozen=True)
class Balance:
    held: Decimal
    ready: Decimal
    in_unpaid_batches: Decimal
    paid: Decimal

    @property
    def owed(self) -> Decimal:
        return self.held + self.ready + self.in_unpaid_batches


def debts(study: Study, cohort: str) -> Iterator[Debt]:
    return debts_of(study, study.participants.filter(cohort=cohort))


def debts_of(study: Study, participants: QuerySet[Participant]) -> Iterator[Debt]:
    """Finishers are owed the base pay and their bonus, and those who withdrew their bonus so far.

    Others are owed nothing yet, because they can still return and earn more.
    """
    payments = Payment.objects.filter(participant__in=participants)
    batched = set(payments.values_list("participant", "part"))
    done = participants.filter(Q(finished_at__isnull=False) | Q(withdrawn_at__isnull=False))
    for participant in done.order_by("number"):
        base_pay = study.general.base_pay
        # A submission has to be approved even where the study states no base pay.
        is_due = participant.finished_at and (base_pay or participant.recruiter_id)
        if is_due and (participant.pk, Payment.Part.BASE) not in batched:
            yield Debt(participant, Payment.Part.BASE, base_pay)
        if participant.bonus and (participant.pk, Payment.Part.BONUS) not in batched:
            yield Debt(participant, Payment.Part.BONUS, participant.bonus)


def balance(study: Study, cohort: str) -> Balance:
    open_debts = list(debts(study, cohort))
    sums = Payment.objects.filter(batch__study=study, batch__cohort=cohort).aggregate(
        unpaid=Sum("amount", filter=Q(batch__paid_at=None), default=NOTHING),
        paid=Sum("amount", filter=~Q(batch__paid_at=None), default=NOTHING),
    )
    return Balance(
        sum((debt.amount for debt in open_debts if debt.is_held), NOTHING),
        sum((debt.amount for debt in open_debts if not debt.is_held), NOTHING),
        *(sums[name].quantize(NOTHING) for name in ("unpaid", "paid")),
    )


def make_batch(study: Study, cohort: str, kind: str) -> Batch:
    # With the lock a double click gets the next people, where the unique key would refuse it.
    with locked(study) as study:
        if study.unchecked_since:
            raise StudyError("Payments are on hold until you have checked the restored study.")
        due = [debt for debt in debts(study, cohort) if debt.kind == kind and not debt.is_held]
        if not due:
            raise StudyError("Nobody is waiting for such a payment.")
        people = set(list(dict.fromkeys(debt.participant for debt in due))[:MAX_PER_BATCH])
        number = (study.batches.aggregate(last=Max("number"))["last"] or 0) + 1
        batch = Batch.objects.create(study=study, cohort=cohort, number=number, kind=kind)
        Payment.objects.bulk_create(
            Payment(batch=batch, participant=debt.participant, part=debt.part, amount=debt.amount)
            for debt in due
            if debt.participant in people
        )
    save_record(study)
    log.info("%s: %s was made", study, batch)
    return batch


def mark_paid(batch: Batch) -> None:
    Batch.objects.filter(pk=batch.pk, paid_at=None).update(paid_at=timezone.now())
    save_record(batch.study)
    log.info("%s: %s was marked as paid", batch.study, batch)


def amounts(batch: Batch) -> dict[Participant, Decimal]:
    totals: dict[Participant, Decimal] = defaultdict(Decimal)
    for payment in batch.payments.select_related("participant").order_by("participant__number"):
        totals[payment.participant] += payment.amount
    return dict(totals)


def text_to_paste(batch: Batch) -> str:
    """As Prolific takes it: no header, and no amount of zero. Direct payments go by pseudonym."""
    lines = []
    for participant, amount in amounts(batch).items():
        name = participant.recruiter_id or participant.code
        lines.append(name if batch.kind == Batch.Kind.APPROVAL else f"{name},{amount:.2f}")
    return "\n".join(lines)


def release_hold(study: Study) -> None:
    """Allow payments again, once the researcher has checked a restored study."""
    with changing(study) as study:
        study.unchecked_since = None
    save_record(study)
