"""Each person's account: what they are owed, what they were paid, and what follows from that.

Nothing here is stored. It is derived from the person's earnings, their status at the recruiter, the
researcher's decision, and their payments.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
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


def _account(study: Study, facts: Facts, lines: tuple[Line, ...]) -> Account:
    """Work out an account from a person's facts and lines. A reward is what an approval pays."""
    status, decision = facts.recruiter_status, facts.decisions.rpartition(" ")[2]
    is_prolific = study.recruiting.ids_are_from_prolific
    has_id = facts.has_known_id or facts.has_lost_id
    earns = decision != Decision.DECLINE
    earns_base = earns and facts.has_finished and status != PARTIALLY_APPROVED
    base = study.general.base_pay if earns_base else NOTHING
    bonus = facts.bonus if earns and (facts.has_finished or facts.has_withdrawn) else NOTHING

    rewards = [line for line in lines if line.part == Part.REWARD]
    if status == APPROVED and not any(line.state in SETTLED for line in rewards):
        rewards = [Line(Part.REWARD, State.SEEN, reward_of(study))]
    others = [line for line in lines if line.part != Part.REWARD]
    ours = [line for line in others if line.part in (Part.BASE, Part.BONUS)]
    # A submission on Prolific has to be approved even where the study states no base pay.
    lacks_base = total(ours) < base + bonus if base else is_prolific and earns_base
    to_approve = has_id and lacks_base and not rewards and can_be_approved(study, status)
    reward = max((line.amount for line in rewards), default=reward_of(study) * to_approve)
    # What an approval does not pay of the base pay goes with the bonus.
    beside_reward = bonus + max(base - reward, NOTHING)
    lacking = max(beside_reward - total(ours), NOTHING)

    debts = [Debt(Batch.Kind.APPROVAL, Part.REWARD, reward)] * to_approve
    unpaid = total(debts) + lacking
    # Prolific shows bonuses without names, so two that are under way could be taken for each other.
    if all(line.state in SETTLED for line in ours):
        kind = Batch.Kind.BONUS if has_id else Batch.Kind.DIRECT
        of_bonus = bonus - total(line for line in ours if line.part == Part.BONUS)
        of_bonus = min(max(of_bonus, NOTHING), lacking)
        parts = (Part.BASE, lacking - of_bonus), (Part.BONUS, of_bonus)
        debts += [Debt(kind, part, amount) for part, amount in parts if amount]

    def among(states: Collection[str]) -> list[Line]:
        return [line for line in (*rewards, *others) if line.state in states]

    counted = [line for line in among(SETTLED) if line.part != Part.EXTRA]
    overpaid = max(total(c for c in counted if c.part != Part.REWARD) - beside_reward, NOTHING)
    overpaid += total(c for c in counted if c.part == Part.REWARD and not earns_base)
    is_given_up = decision in (Decision.DECLINE, Decision.WRITE_OFF)
    is_due = bool(to_approve or lacking) and not is_given_up
    is_confirmed = facts.is_confirmed and status in PAYABLE
    obstacles = {
        Step.UNKNOWN: any(line.part == Part.UNKNOWN for line in others),
        Step.LOST_ID: is_due and has_id and not facts.has_known_id,
        Step.UNCONFIRMED: is_due and not (is_confirmed or decision),
        Step.HELD: decision == Decision.HOLD,
        Step.DECLINED: decision == Decision.DECLINE,
        Step.WRITTEN_OFF: decision == Decision.WRITE_OFF,
    }
    debts = [] if any(obstacles.values()) else debts
    awaits_review = is_prolific and status == AWAITING_REVIEW and not rewards
    applies = obstacles | {
        Step.READY: debts,
        Step.IN_BATCH: (in_batches := among([State.OPEN])),
        Step.POSSIBLY_PAID: (doubtful := among(DOUBTFUL)),
        Step.OVERPAID: overpaid,
        Step.PARTIAL: status == PARTIALLY_APPROVED,
        Step.AUTO_APPROVAL: awaits_review and not (to_approve and decision in ("", "accept")),
    }
    held, paid = (unpaid - total(debts)) * is_due, total(among(SETTLED))
    return Account(
        decision,
        beside_reward + reward * earns_base,
        Balance(held, total(debts), total(in_batches), paid, total(doubtful), overpaid),
        debts,
        [step for step in Step if applies.get(step)] or [Step.DONE],
        is_due or (bool(in_batches or doubtful) and not is_given_up),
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
    if study.scrubbed_at and cohort == Cohort.REAL:
        return {number: account for number, account in found.items() if account.is_open}
    return found


def add_up(found: Iterable[Account]) -> Balance:
    alike = Counter(found).items()
    columns = zip(*([count * amount for amount in a.balance] for a, count in alike), strict=True)
    return Balance(*(sum(column, NOTHING) for column in columns))


def balance(study: Study, cohort: str) -> Balance:
    return add_up(accounts(study, cohort).values())


def obstacle_to_closing_accounts(study: Study, only: Q = EVERYONE) -> str | None:
    """Say why the real participants' accounts can't be closed yet, if they can't."""
    if study.real_participants.filter(only, is_present(study), finished_at=None, withdrawn_at=None):
        return "Someone is still taking part. Wait until they have finished, and pay them."
    found = accounts(study, Cohort.REAL, only)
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
