"""Each arm's shared thresholds. A stream is locked after a participant, never before."""

from collections.abc import Sequence

from django.db.models import QuerySet

from labeling_study.counting.models import LOOKS, Round, Seat, Stream, Trial, Update
from labeling_study.counting.settings import design_of
from labeling_study.studies.models import Cohort, Participant


def _stream_of(participant: Participant) -> QuerySet[Stream]:
    return Stream.objects.filter(
        study=participant.study, cohort=participant.cohort, condition=participant.arm
    )


def begin_dialogue(participant: Participant, trial: Trial) -> None:
    stream = _stream_of(participant).get()
    trial.thresholds, trial.began_after = stream.thresholds, stream.length


def finish_dialogue(participant: Participant, trial: Trial, rounds: Sequence[Round]) -> None:
    """Update the arm's thresholds, in the transaction that saves the final guess.

    Practice makes no update, and nor does a dialogue in which the AI failed to reply.
    """
    played = rounds[: len(LOOKS)]
    if trial.number is None or any(past.ai_failure for past in played):
        return
    policy = design_of(participant.study).policy(participant.arm)
    ai_sets = [frozenset(past.ai_set or ()) for past in played]
    outcome = policy.judge([past.guess for past in played], ai_sets, trial.truth)
    # Without this lock, two who finish together read the same thresholds, and one update is lost.
    stream = _stream_of(participant).select_for_update().get()
    # Someone who lost their turn can come back to their trial. Of two that overlap, one counts.
    if design_of(participant.study).trials.one_at_a_time and stream.length != trial.began_after:
        return
    stream.thresholds = policy.updated(stream.thresholds, *outcome[:2])
    stream.length += 1
    stream.save()
    update = Update(stream=stream, number=stream.length, trial=trial, **outcome._asdict())
    update.thresholds, update.began_after = trial.thresholds, trial.began_after
    update.set_size = len(ai_sets[-1])
    update.save()


def takes_turn(participant: Participant) -> bool:
    """Return whether a participant may start a trial. The earliest one present has the turn."""
    study = participant.study
    if not design_of(study).trials.one_at_a_time or participant.cohort == Cohort.PREVIEW:
        return True
    # Without this lock, two who find the seat free both take it.
    seat = Seat.objects.select_for_update().get(study=study, cohort=participant.cohort)
    there = study.participants.filter(
        cohort=participant.cohort, page="trials", last_seen_at__gte=study.idle_since()
    )
    if not there.filter(pk=seat.participant_id or 0).exists():
        if there.filter(has_left=False).order_by("number").first() != participant:
            return False
        seat.participant = participant
        seat.save()
    return seat.participant_id == participant.pk
