"""Bring the ledger in line with what the recruiter shows as paid.

Prolific shows a person's bonuses as bare amounts, among them screen-out rewards and its own
top-ups. An amount is ours only if a line for just that much had been shown or sent.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal

from labeling_study.studies.locks import changing
from labeling_study.studies.models import Batch, Cohort, Decision, Participant, Payment, Study
from labeling_study.studies.payments.batches import names, next_batch, save_act
from labeling_study.studies.payments.decisions import note_decision
from labeling_study.studies.payments.ledger import (
    APPROVED,
    TIME_TO_ARRIVE,
    Part,
    State,
    can_be_approved,
    reward_of,
    total,
)

# The lines that are paid as one amount.
Order = list[Payment]
LIKELIEST_FIRST = (State.SEEN, State.PAID, State.AWAITED, State.OPEN, State.STRUCK)
ACTS = {State.SEEN: "found paid to", State.AWAITED: "not found yet for", None: "never paid to"}


@dataclass(frozen=True)
class Report:
    """What a recruiter says beside the statuses. `bonuses` has only the ids that were looked up.

    `looked_at` is a time before the API was asked. A file has none, as it may be of any age.
    """

    reward: Decimal | None = None
    looked_at: datetime | None = None
    bonuses: Mapping[str, list[Decimal]] = field(default_factory=dict)


def record_receipts(study: Study, people: list[Participant], report: Report, by: str) -> None:
    """Compare these people's lines with the report and their new statuses. Lock the study first."""
    if report.reward not in (None, study.reward):
        with changing(study) as study:
            study.reward = report.reward
    _correct_rewards(study, people, by)
    batches = study.batches.exclude(kind=Batch.Kind.DIRECT).in_bulk()
    lines = defaultdict(list)
    for line in Payment.objects.filter(batch__in=batches).order_by("pk"):
        line.batch = batches[line.batch_id]
        lines[line.participant_id].append(line)
    changes: dict[tuple[Batch, State | None], list[Payment]] = defaultdict(list)
    found, contradicted = [], []
    for person in people:
        for part, orders, amounts in _comparisons(study, person, lines[person.pk], report):
            for order in sorted(orders, key=_likelihood):
                first, amount = order[0], total(order)
                if is_shown := amount in amounts:
                    amounts.remove(amount)
                first.participant = person
                if (state := State.SEEN if is_shown else _if_absent(first, report)) != first.state:
                    changes[first.batch, state] += order
                # One of two reports was wrong. If it is this one, its lack would be paid twice.
                was_sure = first.state == State.SEEN or not report.looked_at
                if not state and was_sure and _would_be_paid_again(study, first):
                    contradicted.append(person)
            found += [Payment(participant=person, part=part, amount=amount) for amount in amounts]
    for (batch, state), changed in changes.items():
        rows = batch.payments.filter(pk__in=[line.pk for line in changed])
        whom = names(Participant.objects.filter(payments__in=rows))
        if state:
            rows.update(state=state)
        else:
            rows.delete()
        save_act(batch, f"{ACTS[state]} {whom}", by)
    note_decision(set(contradicted), Decision.HOLD)
    if found:
        batch = next_batch(study, Cohort.REAL, Batch.Kind.FOUND)
        batch.paid_at = batch.made_at
        save_act(batch, "made", by)
        for line in found:
            line.batch, line.state = batch, State.SEEN
        Payment.objects.bulk_create(found)


def _correct_rewards(study: Study, people: list[Participant], by: str) -> None:
    rewards = Payment.objects.filter(participant__in=people, part=Part.REWARD)
    wrong = rewards.exclude(amount=reward_of(study))
    for batch in study.batches.filter(pk__in=wrong.values("batch")):
        save_act(batch, f"corrected to a reward of {reward_of(study)}", by)
    wrong.update(amount=reward_of(study))


def _comparisons(
    study: Study, person: Participant, lines: list[Payment], report: Report
) -> Iterator[tuple[str, list[Order], list[Decimal]]]:
    """Yield the part of an amount that no order explains, the orders, and the amounts shown."""
    rewards = [[line] for line in lines if line.part == Part.REWARD]
    is_approved = person.recruiter_status == APPROVED and bool(rewards or reward_of(study))
    yield Part.REWARD, rewards, [reward_of(study)] * is_approved
    if person.recruiter_id in report.bonuses:
        orders = defaultdict(list)
        for line in lines:
            never_left = line.state == State.OPEN and line.batch.prolific_study
            if line.part != Part.REWARD and not never_left:
                orders[line if line.batch.kind == Batch.Kind.FOUND else line.batch].append(line)
        amounts = [amount for amount in report.bonuses[person.recruiter_id] if amount]
        is_screen_out = person.recruiter_status == "SCREENED OUT" and len(amounts) == 1
        yield Part.EXTRA if is_screen_out else Part.UNKNOWN, list(orders.values()), amounts


def _likelihood(order: Order) -> tuple[int, bool]:
    return LIKELIEST_FIRST.index(order[0].state), order[0].batch.kind == Batch.Kind.FOUND


def _if_absent(line: Payment, report: Report) -> State | None:
    """Return the state of a line that the recruiter does not show, or `None` if it was not paid."""
    state, closed_at = State(line.state), line.batch.closed_at
    if state == State.SEEN:
        return None
    if not report.looked_at:
        has_failed = not can_be_approved(line.batch.study, line.participant.recruiter_status)
        return None if state == State.PAID and has_failed else state
    if closed_at and closed_at + TIME_TO_ARRIVE < report.looked_at:
        return None
    return State.AWAITED if state == State.PAID else state


def _would_be_paid_again(study: Study, line: Payment) -> bool:
    """Return whether making up for a line could pay it twice. Prolific pays one approval only."""
    if line.part == Part.REWARD and study.recruiting.ids_are_from_prolific:
        return not can_be_approved(study, line.participant.recruiter_status)
    return line.part not in (Part.UNKNOWN, Part.EXTRA)
