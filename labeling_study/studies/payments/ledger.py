"""Who is owed what, and by which route. Nobody is ever owed a part of their pay twice."""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

from django.db.models import Q, QuerySet, Sum

from labeling_study.studies.models import Batch, Participant, Payment, Study
from labeling_study.studies.payments.money import format_money

NOTHING = Decimal("0.00")
# How base pay reaches someone, by the status of their submission on Prolific. Any other, such as a
# returned one, can't be approved in bulk, so its base pay is added to the bonus.
BASE_PAY_ROUTES = {
    "": Batch.Kind.APPROVAL,
    "ACTIVE": Batch.Kind.APPROVAL,
    "AWAITING REVIEW": Batch.Kind.APPROVAL,
    "APPROVED": Batch.Kind.APPROVED,
}


def route_of(participant: Participant, part: str) -> Batch.Kind:
    """Return the one kind of batch that can pay this part of a participant's pay."""
    if not (participant.recruiter_id or participant.missing_id_digest):
        return Batch.Kind.DIRECT
    if part == Payment.Part.BONUS:
        return Batch.Kind.BONUS
    return BASE_PAY_ROUTES.get(participant.recruiter_status, Batch.Kind.BONUS)


@dataclass(frozen=True)
class Debt:
    """Money that is in no batch yet."""

    participant: Participant
    part: str
    amount: Decimal

    @property
    def kind(self) -> Batch.Kind:
        return route_of(self.participant, self.part)

    @property
    def is_held(self) -> bool:
        """Whether the id has yet to be confirmed. Anyone can type an id into the link."""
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
    return _debts_to(study, study.participants.filter(cohort=cohort))


def _debts_to(study: Study, participants: QuerySet[Participant]) -> Iterator[Debt]:
    """Yield finishers' base pay and bonus, and the bonus so far of those who withdrew.

    Others are owed nothing yet, because they can still return and earn more.
    """
    payments = Payment.objects.filter(participant__in=participants)
    batched = set(payments.values_list("participant", "part"))
    done = participants.filter(Q(finished_at__isnull=False) | Q(withdrawn_at__isnull=False))
    for person in done.order_by("number"):
        parts = [Debt(person, Payment.Part.BONUS, person.bonus)]
        if person.finished_at:
            parts.insert(0, Debt(person, Payment.Part.BASE, study.general.base_pay))
        for debt in parts:
            # A submission has to be approved even where the study states no base pay.
            is_due = debt.amount or debt.kind == Batch.Kind.APPROVAL
            if is_due and (person.pk, debt.part) not in batched:
                yield debt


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


def describe_pay(participant: Participant) -> str:
    """Say what a participant has been paid, and what they are owed."""
    study = participant.study
    parts = [
        (p.part, p.amount, f"{'was paid' if p.batch.paid_at else 'is unpaid,'} in {p.batch}")
        for p in participant.payments.select_related("batch").order_by("part")
    ]
    owed = _debts_to(study, study.participants.filter(pk=participant.pk))
    parts += [(debt.part, debt.amount, "is owed") for debt in owed]
    names = {"base": "The base pay", "bonus": "The bonus"}
    return " ".join(
        f"{names[part]} of {format_money(amount, study)} {state}." for part, amount, state in parts
    )
