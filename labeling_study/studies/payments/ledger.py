"""Who is owed what, and by which route. Nobody is ever owed a part of their pay twice."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from django.db.models import Case, Count, Exists, OuterRef, Q, QuerySet, Sum, Value, When

from labeling_study.studies.models import Batch, Participant, Payment, Study
from labeling_study.studies.payments.money import format_money

NOTHING = Decimal("0.00")
_DIRECT = When(Q(recruiter_id="", missing_id_digest=""), Value(Batch.Kind.DIRECT))
_BONUS_ROUTE = Case(_DIRECT, default=Value(Batch.Kind.BONUS))


@dataclass(frozen=True)
class Debt:
    """Money that is in no batch yet. `kind` is the one kind of batch that can pay it."""

    part: str
    amount: Decimal
    kind: str


@dataclass(frozen=True)
class Balance:
    held: Decimal
    ready: Decimal
    in_unpaid_batches: Decimal
    paid: Decimal

    @property
    def owed(self) -> Decimal:
        return self.held + self.ready + self.in_unpaid_batches


@dataclass
class Waiting:
    people: int = 0
    total: Decimal = NOTHING


def _base_pay_route(study: Study) -> Case:
    """Return how base pay reaches someone, by the status of their submission.

    Prolific can't approve any other in bulk, such as a returned one, so its base pay is added to
    the bonus. Another recruiter may yet pay a status that is unknown here, so that is never done.
    """
    is_prolific = study.recruiting.ids_are_from_prolific
    return Case(
        _DIRECT,
        When(Q(recruiter_status__in=["", "ACTIVE", "AWAITING REVIEW"]), Value(Batch.Kind.APPROVAL)),
        When(Q(recruiter_status="APPROVED"), Value(Batch.Kind.APPROVED)),
        default=Value(Batch.Kind.BONUS if is_prolific else Batch.Kind.APPROVAL),
    )


def paid_by_route(study: Study, *kinds: str) -> QuerySet[Participant]:
    """Return the participants whose base pay, by their present status, takes one of the routes."""
    return study.participants.alias(route=_base_pay_route(study)).filter(route__in=kinds)


def creditors(study: Study, cohort: str) -> QuerySet[Any]:
    """Return those who are owed money that is in no batch, in order.

    That is finishers' base pay and bonus, and the bonus so far of those who withdrew. Others can
    still return and earn more. `base_by` and `bonus_by` name each part's route, or are empty.
    """
    payments = Payment.objects.filter(participant=OuterRef("pk"))
    no_base = Q(finished_at=None) | Q(Exists(payments.filter(part=Payment.Part.BASE)))
    if not study.general.base_pay:
        # A submission on Prolific has to be approved even where the study states no base pay.
        still_due = [Batch.Kind.APPROVAL] * study.recruiting.ids_are_from_prolific
        no_base |= ~Q(route__in=still_due)
    no_bonus = Q(finished_at=None, withdrawn_at=None) | Q(bonus=0)
    no_bonus |= Q(Exists(payments.filter(part=Payment.Part.BONUS)))
    people = study.participants.filter(cohort=cohort).alias(route=_base_pay_route(study))
    return (
        people.exclude(no_base & no_bonus)
        .annotate(
            base_by=Case(When(no_base, Value("")), default="route"),
            bonus_by=Case(When(no_bonus, Value("")), default=_BONUS_ROUTE),
        )
        .order_by("number")
    )


def debts_to(creditor: Any) -> Iterator[Debt]:
    if creditor.base_by:
        yield Debt(Payment.Part.BASE, creditor.study.general.base_pay, creditor.base_by)
    if creditor.bonus_by:
        yield Debt(Payment.Part.BONUS, creditor.bonus, creditor.bonus_by)


def waiting(study: Study, cohort: str) -> dict[Batch.Kind | None, Waiting]:
    """Return how many wait for each kind of batch, and under `None` those who are held back.

    Anyone can type an id into the link, so an id is held back until it is confirmed.
    """
    groups = creditors(study, cohort).order_by().values_list("is_confirmed", "base_by", "bonus_by")
    found: dict[Batch.Kind | None, Waiting] = defaultdict(Waiting)
    for is_confirmed, *routes, people, bonuses in groups.annotate(Count("pk"), Sum("bonus")):
        parts = zip(routes, (people * study.general.base_pay, bonuses), strict=True)
        due = [(Batch.Kind(by) if is_confirmed else None, total) for by, total in parts if by]
        for kind, total in due:
            found[kind].total += total.quantize(NOTHING)
        for kind in dict(due):
            found[kind].people += people
    return dict(found)


def balance(study: Study, cohort: str) -> Balance:
    totals = {kind: due.total for kind, due in waiting(study, cohort).items()}
    sums = Payment.objects.filter(batch__study=study, batch__cohort=cohort).aggregate(
        unpaid=Sum("amount", filter=Q(batch__paid_at=None), default=NOTHING),
        paid=Sum("amount", filter=~Q(batch__paid_at=None), default=NOTHING),
    )
    return Balance(
        totals.pop(None, NOTHING),
        sum(totals.values(), NOTHING),
        *(sums[name].quantize(NOTHING) for name in ("unpaid", "paid")),
    )


def describe_pay(participant: Participant) -> str:
    """Say what a participant has been paid, and what they are owed."""
    study = participant.study
    parts = [
        (p.part, p.amount, f"{'was paid' if p.batch.paid_at else 'is unpaid,'} in {p.batch}")
        for p in participant.payments.select_related("batch").order_by("part")
    ]
    for creditor in creditors(study, participant.cohort).filter(pk=participant.pk):
        parts += [(debt.part, debt.amount, "is owed") for debt in debts_to(creditor)]
    names = {"base": "The base pay", "bonus": "The bonus"}
    return " ".join(
        f"{names[part]} of {format_money(amount, study)} {state}." for part, amount, state in parts
    )
