"""Give a newcomer a place in the arm that has the fewest."""

from collections import Counter
from datetime import timedelta

from django.db import transaction
from django.db.models import Count, Max, Q, QuerySet
from django.utils import timezone

from labeling_study.studies.arms import arms_of
from labeling_study.studies.models import Participant, Study
from labeling_study.studies.passes import Pass
from labeling_study.studies.tasks import task_of


def admit(study: Study, entry: Pass, key: str, recruiter_id: str = "") -> Participant:
    """Make the participant with this key or recruiter id, unless they exist already."""
    with transaction.atomic():
        # Without this lock, people who arrive together all see the same counts and get one arm.
        Study.objects.select_for_update(no_key=True).get(pk=study.pk)
        cohort = study.participants.filter(cohort=entry.cohort)
        known = Q(key=key) | Q(recruiter_id=recruiter_id) if recruiter_id else Q(key=key)
        if participant := cohort.filter(known).first():
            return participant

        number = (cohort.aggregate(last=Max("number"))["last"] or 0) + 1
        participant = Participant(
            study=study, cohort=entry.cohort, number=number, key=key, recruiter_id=recruiter_id
        )
        recently = timezone.now() - timedelta(minutes=study.general.idle_minutes)
        holding = cohort.filter(Q(finished_at__isnull=False) | Q(last_seen_at__gte=recently))
        participant.arm = entry.arm or _emptiest_arm(participant, holding)
        task = task_of(study)
        participant.page = task.pages(participant)[0].name
        participant.save()
        task.prepare(participant, holding)
        return participant


def _emptiest_arm(participant: Participant, holding: QuerySet[Participant]) -> str:
    counts = Counter(dict(holding.values_list("arm").annotate(Count("pk"))))
    arms = arms_of(participant.study)
    participant.draws("arm").shuffle(arms)
    return min(arms, key=counts.__getitem__)
