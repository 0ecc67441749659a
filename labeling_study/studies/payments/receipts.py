"""Bring the ledger in line with what the recruiter shows as paid.

Prolific shows a person's bonuses as bare amounts, among them screen-out rewards and its own
top-ups. An amount is ours only if a line for just that much had been shown or sent.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import datetime
from decimal import Decimal
from typing import NamedTuple

from labeling_study.studies.locks import changing
from labeling_study.studies.models import Batch, Cohort, Decision, Participant, Payment, Study
from labeling_study.studies.payments import ledger
from labeling_study.studies.payments.batches import move_lines, save_act
from labeling_study.studies.payments.decisions import note_decision
from labeling_study.studies.payments.ledger import Part, State, can_be_approved, reward_of

# A transfer is one person's lines that are paid as one amount.
Transfer = list[Payment]
LIKELIEST_FIRST = (State.SEEN, State.PAID, State.AWAITED, State.OPEN, State.STRUCK)
ACTS = {State.SEEN: "found paid to", State.AWAITED: "not found yet for", None: "never paid to"}


class Report(NamedTuple):
    """What a recruiter says beside the statuses. `bonuses` has only the ids that were looked up.

    `looked_at` is a time just before the API was asked. A file has none, as it may be of any age.
    """

    reward: Decimal | None = None
    looked_at: datetime | None = None
    bonuses: Mapping[str, list[Decimal]] = {}


def record_receipts(study: Study, people: list[Participant], report: Report, by: str) -> None:
    """Compare these people's lines with the report and their new statuses. Lock the study first.

    Whoever could be paid twice because of the report is put on hold, which the caller saves.
    """
    if report.reward not in (None, study.reward):
        with changing(study) as study:
            study.reward = report.reward
    _correct_rewards(study, people, by)
    batches = study.batches.exclude(kind=Batch.Kind.DIRECT).in_bulk()
    changes: dict[tuple[Batch, State | None], list[int]] = defaultdict(list)
    lines, found = defaultdict(list), []
    for line in Payment.objects.filter(batch__in=batches).order_by("pk"):
        line.batch = batches[line.batch_id]
        lines[line.participant_id].append(line)
    for person in people:
        for part, transfers, amounts in _comparisons(study, person, lines[person.pk], report):
            for transfer in sorted(transfers, key=_likelihood):
                first, amount = transfer[0], ledger.total(transfer)
                if is_shown := amount in amounts:
                    amounts.remove(amount)
                state = State.SEEN if is_shown else _if_absent(study, person, first, report)
                if state != first.state:
                    changes[first.batch, state] += [line.pk for line in transfer]
                if not state and _may_have_been_paid(study, person, first, report):
                    note_decision(person, Decision.HOLD)
            found += [Payment(participant=person, part=part, amount=amount) for amount in amounts]
    for (batch, state), keys in changes.items():
        move_lines(batch, batch.payments.filter(pk__in=keys), state, ACTS[state], by)
    if found:
        batch = Batch(study=study, cohort=Cohort.REAL, kind=Batch.Kind.FOUND)
        batch.paid_at = batch.made_at
        save_act(batch, "made", by)
        for line in found:
            line.batch, line.state = batch, State.SEEN
        Payment.objects.bulk_create(found)


def _correct_rewards(study: Study, people: list[Participant], by: str) -> None:
    """Set the amount of these people's approvals to the reward that the recruiter really pays."""
    rewards = Payment.objects.filter(participant__in=people, part=Part.REWARD)
    wrong = rewards.exclude(amount=reward_of(study))
    for batch in study.batches.filter(pk__in=wrong.values("batch")):
        save_act(batch, f"corrected to a reward of {reward_of(study)}", by)
    wrong.update(amount=reward_of(study))


def _comparisons(
    study: Study, person: Participant, lines: list[Payment], report: Report
) -> Iterator[tuple[str, list[Transfer], list[Decimal]]]:
    """Yield for the reward, and then for the bonuses, our transfers and the recruiter's amounts.

    They follow the `Part` under which to record an amount that matches no transfer.
    """
    rewards = [[line] for line in lines if line.part == Part.REWARD]
    is_approved = person.recruiter_status == ledger.APPROVED and bool(rewards or reward_of(study))
    yield Part.REWARD, rewards, [reward_of(study)] if is_approved else []
    if person.recruiter_id in report.bonuses:
        transfers = defaultdict(list)
        for line in lines:
            is_unsent = line.state == State.OPEN and line.batch.prolific_study
            if line.part != Part.REWARD and not is_unsent:
                transfers[line if line.batch.kind == Batch.Kind.FOUND else line.batch].append(line)
        amounts = [amount for amount in report.bonuses[person.recruiter_id] if amount]
        is_screen_out = person.recruiter_status == "SCREENED OUT" and len(amounts) == 1
        yield Part.EXTRA if is_screen_out else Part.UNKNOWN, list(transfers.values()), amounts


def _likelihood(transfer: Transfer) -> tuple[int, bool]:
    return LIKELIEST_FIRST.index(transfer[0].state), transfer[0].batch.kind == Batch.Kind.FOUND


def _if_absent(study: Study, person: Participant, line: Payment, report: Report) -> State | None:
    """Return the state of a line that the recruiter does not show, or `None` if it was not paid."""
    state, closed_at = State(line.state), line.batch.closed_at
    if state == State.SEEN:
        return None
    if not report.looked_at:
        has_failed = state == State.PAID and not can_be_approved(study, person.recruiter_status)
        return None if has_failed else state
    if closed_at and closed_at + ledger.TIME_TO_ARRIVE < report.looked_at:
        return None
    return State.AWAITED if state == State.PAID else state


def _may_have_been_paid(study: Study, person: Participant, line: Payment, report: Report) -> bool:
    """Return whether making up for an absent line could pay it twice, if this report is wrong."""
    # Only the API is believed, and only where no earlier report showed the line as paid.
    if report.looked_at and line.state != State.SEEN:
        return False
    # Prolific pays an approval once, however often it is asked to.
    if line.part == Part.REWARD and study.recruiting.ids_are_from_prolific:
        return not can_be_approved(study, person.recruiter_status)
    return line.part not in (Part.UNKNOWN, Part.EXTRA)
