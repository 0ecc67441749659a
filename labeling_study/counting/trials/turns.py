"""Whose turn it is, where people take part one at a time."""

from collections.abc import Sequence
from datetime import timedelta
from itertools import pairwise, takewhile
from math import ceil
from statistics import median

from django.db import transaction
from django.db.models import Max, Q
from django.utils import timezone

from labeling_study.counting.models import FINAL, SUMMARY, Round, Trial
from labeling_study.counting.settings import MINUTES_PER_TRIAL, design_of
from labeling_study.studies.enrolment.assignment import is_present
from labeling_study.studies.models import Cohort, Participant

MIN_TRIALS_FOR_PACE, MAX_TRIALS_FOR_PACE = 5, 20
# A reload or the closing of a second tab also says that the holder has left. They keep the seat for
# this long, in which a page that is still in use reports twice.
GRACE = timedelta(seconds=45)


@transaction.atomic
def people_ahead(participant: Participant) -> list[int]:
    """Return the primary keys of those who must finish before a participant may start a trial.

    Whoever has the seat comes first while they are there, and then the others in order of arrival.
    The first in line gets the seat on asking, so that only one is ever told that it is their turn.
    """
    if not takes_turns(participant):
        return []
    study = participant.study
    # Without this lock, two who find the seat free both take it.
    seat = study.seats.filter(cohort=participant.cohort).select_for_update()
    holder = seat.get().participant_id
    may_return = Q(pk=holder, last_seen_at__gte=max(timezone.now() - GRACE, study.idle_since()))
    waiting = study.participants.filter(cohort=participant.cohort, page="trials")
    there = waiting.filter(is_present(study) | may_return)
    arrival = Max("events__received_at", filter=Q(events__kind="page_done"))
    line = list(there.alias(at=arrival).order_by("at", "number").values_list("pk", flat=True))
    line.sort(key=lambda pk: pk != holder)
    ahead = list(takewhile(lambda pk: pk != participant.pk, line))
    if not ahead and holder != participant.pk:
        seat.update(participant=participant)
    return ahead


def minutes_to_wait(participant: Participant, ahead: Sequence[int]) -> int:
    """Estimate how long those ahead will take, at the pace of the cohort's latest trials."""
    answers = Round.objects.filter(
        trial__participant__study=participant.study,
        trial__participant__cohort=participant.cohort,
        trial__number__isnull=False,
        number=FINAL,
    )
    times = answers.order_by("-pk").values_list("saved_at", flat=True)[:MAX_TRIALS_FOR_PACE]
    gaps = [(later - earlier).total_seconds() / 60 for later, earlier in pairwise(times)]
    left = Trial.objects.filter(participant__in=ahead, step__lt=SUMMARY).count()
    pace = median(gaps) if len(gaps) >= MIN_TRIALS_FOR_PACE else MINUTES_PER_TRIAL
    return max(1, ceil(left * pace))


def takes_turns(participant: Participant) -> bool:
    one_at_a_time = design_of(participant.study).trials.one_at_a_time
    return one_at_a_time and participant.cohort != Cohort.PREVIEW
