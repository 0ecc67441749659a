"""Each person's account: what they are owed, what they were paid, and what follows from that.

Nothing here is stored. It is derived from the person's earnings, their status at the recruiter, the
researcher's decision, and their payments.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from functools import cache, partial
from typing import Any, NamedTuple, TypeAlias

from django.db.models import Q, TextChoices
from django.db.models.functions import Coalesce
from django.utils import timezone

from labeling_study.studies.enrolment.assignment import is_present
from labeling_study.studies.models import Batch, Cohort, Decision, Participant, Payment, Study
from labeling_study.studies.payments.money import format_money

Part: TypeAlias = Payment.Part
State: TypeAlias = Payment.State
NOTHING = Decimal("0.00")
# Prolific pays within minutes. A payment that it does not show after this long never reached it.
TIME_TO_ARRIVE = timedelta(hours=1)
APPROVED, PARTIALLY_APPROVED, AWAITING_REVIEW = "APPROVED", "PARTIALLY APPROVED", "AWAITING REVIEW"
# Someone with one of these statuses is paid. With any other, such as REJECTED, the researcher must
# accept them first. Of two submissions by one person, the one that comes first here counts.
PAYABLE = (APPROVED, AWAITING_REVIEW, "TIMED OUT", "RETURNED", "")
EVERYONE = Q()
SETTLED, DOUBTFUL = (State.PAID, State.SEEN), (State.STRUCK, State.AWAITED)


class Step(TextChoices):
    """What happens next with someone's pay. Several can apply."""

    UNKNOWN = "unknown", "Has a payment that was not made here"
    LOST_ID = "lost", "Id lost in a restore: join the file, or fetch"
    UNCONFIRMED = "unconfirmed", "Accept or decline"
    HELD = "held", "On hold"
    READY = "ready", "Ready for a batch"
    IN_BATCH = "batch", "In an unpaid batch"
    POSSIBLY_PAID = "doubtful", "Possibly paid"
    OVERPAID = "overpaid", "Overpaid"
    PARTIAL = "partial", "Partly approved"
    AUTO_APPROVAL = "review", "Will be approved after 21 days"
    DECLINED = "declined", "Declined"
    WRITTEN_OFF = "written-off", "Written off"
    DONE = "done", "Nothing to pay"


class Line(NamedTuple):
    part: str
    state: str
    amount: Decimal


class Debt(NamedTuple):
    """Money that can go in a batch now. `kind` is the one kind of batch that can pay it."""

    kind: str
    part: str
    amount: Decimal


class Facts(NamedTuple):
    """All that an account needs from a participant's row. A restore can lose a person's id."""

    recruiter_status: str
    is_confirmed: bool
    decisions: str
    bonus: Decimal
    has_finished: bool
    has_withdrawn: bool
    has_known_id: bool
    has_lost_id: bool

    @property
    def decision(self) -> str:
        return self.decisions.rpartition(" ")[2]

    @property
    def has_id(self) -> bool:
        return self.has_known_id or self.has_lost_id


class Earnings(NamedTuple):
    """What someone should get. An approval pays the `reward`. The `rest` includes the `bonus`."""

    has_base_pay: bool
    needs_approval: bool
    reward: Decimal
    rest: Decimal
    bonus: Decimal


class Balance(NamedTuple):
    held: Decimal = NOTHING
    ready: Decimal = NOTHING
    in_unpaid_batches: Decimal = NOTHING
    paid: Decimal = NOTHING
    possibly_paid: Decimal = NOTHING
    overpaid: Decimal = NOTHING

    @property
    def owed(self) -> Decimal:
        return self.held + self.ready + self.in_unpaid_batches + self.possibly_paid


@dataclass(frozen=True, eq=False)
class Account:
    """`earned` is all that someone should get. `is_open` means that some of it is still to pay."""

    decision: str
    earned: Decimal
    balance: Balance
    debts: list[Debt]
    steps: list[Step]
    is_open: bool


def can_be_approved(study: Study, status: str) -> bool:
    """Return whether base pay reaches someone by an approval, and not with their bonus.

    Prolific can't approve a returned submission in bulk. Another recruiter may yet pay a status
    that is unknown here, so its base pay never goes with the bonus.
    """
    return status in ("", "ACTIVE", AWAITING_REVIEW) or not study.recruiting.ids_are_from_prolific


def reward_of(study: Study) -> Decimal:
    return study.general.base_pay if study.reward is None else study.reward


def total(lines: Iterable[Any]) -> Decimal:
    return sum((line.amount for line in lines), NOTHING)


def _earnings(study: Study, facts: Facts, rewards: list[Line], ours: list[Line]) -> Earnings:
    """Divide someone's pay between an approval and the rest, given the lines that they have."""
    status, earns = facts.recruiter_status, facts.decision != Decision.DECLINE
    has_base_pay = earns and facts.has_finished and status != PARTIALLY_APPROVED
    base = study.general.base_pay if has_base_pay else NOTHING
    bonus = facts.bonus if earns and (facts.has_finished or facts.has_withdrawn) else NOTHING
    if base:
        lacks_base = total(ours) < base + bonus
    else:
        # A submission on Prolific has to be approved even where the study states no base pay.
        lacks_base = has_base_pay and study.recruiting.ids_are_from_prolific
    needs_approval = facts.has_id and lacks_base and not rewards and can_be_approved(study, status)
    approved = max((line.amount for line in rewards), default=NOTHING)
    reward = reward_of(study) if needs_approval else approved
    # What an approval does not pay of the base pay goes with the bonus.
    rest = bonus + max(base - reward, NOTHING)
    return Earnings(has_base_pay, needs_approval, reward, rest, bonus)


def _transfer(facts: Facts, earnings: Earnings, ours: list[Line]) -> list[Debt]:
    """Return what is still to pay without an approval, as base pay and as a bonus."""
    lacking = max(earnings.rest - total(ours), NOTHING)
    lacking_bonus = earnings.bonus - total(line for line in ours if line.part == Part.BONUS)
    bonus = min(max(lacking_bonus, NOTHING), lacking)
    kind = Batch.Kind.BONUS if facts.has_id else Batch.Kind.DIRECT
    parts = (Part.BASE, lacking - bonus), (Part.BONUS, bonus)
    return [Debt(kind, part, amount) for part, amount in parts if amount]


def _overpaid(earnings: Earnings, paid: list[Line]) -> Decimal:
    transferred = total(line for line in paid if line.part not in (Part.REWARD, Part.EXTRA))
    unearned = [line for line in paid if line.part == Part.REWARD and not earnings.has_base_pay]
    return max(transferred - earnings.rest, NOTHING) + total(unearned)


def _account(study: Study, facts: Facts, lines: tuple[Line, ...]) -> Account:
    """Work out an account from a person's facts and lines."""
    status, decision = facts.recruiter_status, facts.decision
    rewards = [line for line in lines if line.part == Part.REWARD]
    if status == APPROVED and not any(line.state in SETTLED for line in rewards):
        rewards = [Line(Part.REWARD, State.SEEN, reward_of(study))]
    others = [line for line in lines if line.part != Part.REWARD]
    ours = [line for line in others if line.part in (Part.BASE, Part.BONUS)]
    paid = [line for line in rewards + others if line.state in SETTLED]
    in_batches = [line for line in rewards + others if line.state == State.OPEN]
    doubtful = [line for line in rewards + others if line.state in DOUBTFUL]

    earnings = _earnings(study, facts, rewards, ours)
    approval = Debt(Batch.Kind.APPROVAL, Part.REWARD, earnings.reward)
    approvals = [approval] if earnings.needs_approval else []
    is_given_up = decision in (Decision.DECLINE, Decision.WRITE_OFF)
    due = [] if is_given_up else approvals + _transfer(facts, earnings, ours)
    is_confirmed = facts.is_confirmed and status in PAYABLE
    obstacles = {
        Step.UNKNOWN: any(line.part == Part.UNKNOWN for line in others),
        Step.LOST_ID: due and facts.has_lost_id and not facts.has_known_id,
        Step.UNCONFIRMED: due and not (is_confirmed or decision),
        Step.HELD: decision == Decision.HOLD,
        Step.DECLINED: decision == Decision.DECLINE,
        Step.WRITTEN_OFF: decision == Decision.WRITE_OFF,
    }
    # Prolific shows bonuses without names, so two that are under way could be taken for each other.
    is_under_way = any(line.state not in SETTLED for line in ours)
    ready = [] if any(obstacles.values()) else approvals if is_under_way else due

    overpaid = _overpaid(earnings, paid)
    awaits_review = study.recruiting.ids_are_from_prolific and status == AWAITING_REVIEW
    is_to_be_approved = rewards or (approvals and decision in ("", Decision.ACCEPT))
    applies = obstacles | {
        Step.READY: ready,
        Step.IN_BATCH: in_batches,
        Step.POSSIBLY_PAID: doubtful,
        Step.OVERPAID: overpaid,
        Step.PARTIAL: status == PARTIALLY_APPROVED,
        Step.AUTO_APPROVAL: awaits_review and not is_to_be_approved,
    }
    held = total(due) - total(ready)
    return Account(
        decision,
        earnings.rest + (earnings.reward if earnings.has_base_pay else NOTHING),
        Balance(held, total(ready), total(in_batches), total(paid), total(doubtful), overpaid),
        ready,
        [step for step in Step if applies.get(step)] or [Step.DONE],
        is_open=bool(due or in_batches or doubtful) and not is_given_up,
    )


def accounts(
    study: Study, cohort: str, only: Q = EVERYONE, without: Batch | None = None
) -> dict[int, Account]:
    """Return people's accounts in order, by their numbers, and `without` a batch's unpaid lines.

    A line that was taken back counts as possibly paid until an hour after its batch was closed.
    """
    people = study.participants.filter(only, cohort=cohort).order_by("number")
    closed = study.batches.alias(at=Coalesce("paid_at", "cancelled_at"))
    past = closed.filter(at__lt=timezone.now() - TIME_TO_ARRIVE)
    payments = Payment.objects.filter(participant__in=people)
    payments = payments.exclude(state=State.STRUCK, batch__in=past)
    payments = payments.exclude(~Q(state__in=SETTLED), batch=without) if without else payments
    lines: dict[int, tuple[Line, ...]] = defaultdict(tuple)
    for person, *line in payments.values_list("participant", *Line._fields):
        lines[person] += (Line(*line),)
    # Thousands of people have only a few different accounts.
    account = cache(partial(_account, study))
    rows = people.annotate(
        has_finished=Q(finished_at__isnull=False),
        has_withdrawn=Q(withdrawn_at__isnull=False),
        has_known_id=~Q(recruiter_id=""),
        has_lost_id=~Q(missing_id_digest=""),
    ).values_list("pk", "number", *Facts._fields)
    return {number: account(Facts(*facts), lines[person]) for person, number, *facts in rows}


def fit_to_show(study: Study, cohort: str, found: dict[int, Account]) -> dict[int, Account]:
    """Return the accounts that the console may show beside a pseudonym.

    Once the ids are destroyed, these are only the open ones. The recruiter knows each person's
    status and payments, so a rare status, or an early batch, would tell who someone is.
    """
    if study.is_anonymous(cohort):
        return {number: account for number, account in found.items() if account.is_open}
    return found


def add_up(found: Iterable[Account]) -> Balance:
    alike = Counter(found).items()
    columns = zip(*([count * amount for amount in a.balance] for a, count in alike), strict=True)
    return Balance(*(sum(column, NOTHING) for column in columns))


def balance(study: Study, cohort: str) -> Balance:
    return add_up(accounts(study, cohort).values())


def obstacle_to_closing_accounts(study: Study) -> str | None:
    """Say why the real participants' accounts can't be closed yet, if they can't."""
    if study.real_participants.filter(is_present(study), finished_at=None, withdrawn_at=None):
        return "Someone is still taking part. Wait until they have finished, and pay them."
    found = accounts(study, Cohort.REAL)
    if not (unpaid := [account for account in found.values() if account.is_open]):
        return None
    owed = format_money(add_up(unpaid).owed, study)
    return f"Participants are still owed {owed}. Under Payments, pay, decline or write off each."


def describe_pay(participant: Participant) -> str:
    """Say what a participant is owed, and what they have been paid."""
    study, number = participant.study, participant.number
    found = accounts(study, participant.cohort, Q(number=number))
    if not (account := fit_to_show(study, participant.cohort, found).get(number)):
        return ""
    money = partial(format_money, study=study)
    lines = "".join(
        f" {p.get_part_display()}: {money(p.amount)} {p.get_state_display()} ({p.batch})."
        for p in participant.payments.select_related("batch").order_by("batch", "part")
    )
    return f"Owed {money(account.earned)}, paid {money(account.balance.paid)}.{lines}"
