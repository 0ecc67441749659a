"""Give a newcomer a place in the arm that has the fewest."""

import logging
from collections import defaultdict

from django.db.models import Count, Q, QuerySet

from labeling_study.errors import StudyError
from labeling_study.studies.design.arms import arms_of
from labeling_study.studies.design.consent_text import consent_text
from labeling_study.studies.design.protocol import protocol_of
from labeling_study.studies.enrolment.prolific import Arrival, with_recruiter_id
from labeling_study.studies.enrolment.tokens import CohortToken
from labeling_study.studies.locks import changing, locked
from labeling_study.studies.models import FINISHED, Cohort, ConsentText, Participant, Study
from labeling_study.studies.records import record_participant
from labeling_study.studies.tasks import task_of

log = logging.getLogger(__name__)
NO_ID = Arrival()


class NotAdmittedError(StudyError):
    """The study was paused or edited, or the id took a place, while the newcomer was agreeing."""


def admit(study: Study, token: CohortToken, key: str, arrival: Arrival = NO_ID) -> Participant:
    """Make the participant with this key, or return them if a repeated request already has.

    No study is ever full: a recruiter sends only as many as it was asked for.
    """
    consent, is_real = consent_text(study), token.cohort == Cohort.REAL
    # Without this lock, people who arrive together all see the same counts and get one arm.
    with locked(study) as study:
        cohort = study.participants.filter(cohort=token.cohort)
        if known := cohort.filter(key=key).first():
            return known
        if with_recruiter_id(study, token.cohort, arrival.recruiter_id):
            raise NotAdmittedError
        if consent_text(study) != consent or (is_real and study.state != Study.State.OPEN):
            raise NotAdmittedError
        if is_real and not study.is_frozen:
            with changing(study) as changed:
                changed.protocol = protocol_of(changed)

        ConsentText.objects.bulk_create([consent], ignore_conflicts=True)
        participant = Participant(
            study=study,
            cohort=token.cohort,
            number=study.next_number(token.cohort),
            key=key,
            recruiter_id=arrival.recruiter_id,
            session_digest=study.digest(arrival.recruiter_id and arrival.session),
            is_confirmed=not arrival.recruiter_id,
            consent=consent,
        )
        participant.arm = token.arm or _emptiest_arm(participant, cohort)
        task = task_of(study)
        participant.page = task.pages(participant)[0].name
        participant.save()
        task.prepare(participant, cohort.exclude(holds_a_place(study)))
        record_participant(participant)
    log.info("%s: %s started", study, participant)
    return participant


def is_present(study: Study) -> Q:
    return Q(has_left=False, last_seen_at__gte=study.idle_since())


def holds_a_place(study: Study) -> Q:
    is_taking_part = Q(withdrawn_at=None) & is_present(study)
    return Q(exclusion_reason="") & (FINISHED | is_taking_part)


def _emptiest_arm(participant: Participant, cohort: QuerySet[Participant]) -> str:
    """Return the arm with the fewest participants, which keeps the conditions balanced.

    A recruiter can replace a dropout within seconds, before their silence frees their place. So
    someone who has been silent for a quarter of the idle time counts as only a quarter. And some
    who seem present have just dropped out. The arm's recent rate of dropouts estimates how many.
    """
    study = participant.study
    holds, unfinished = holds_a_place(study), Q(finished_at=None, has_left=False)
    silent = unfinished & Q(last_seen_at__lt=study.idle_since(share=1 / 4))
    rows = cohort.values_list("arm").annotate(
        holding=Count("pk", filter=holds),
        doubtful=Count("pk", filter=holds & silent),
        present=Count("pk", filter=holds & unfinished & ~silent),
        lately=Count("pk", filter=silent & Q(last_seen_at__gte=study.idle_since(share=4))),
    )
    counts: dict[str, float] = defaultdict(float)
    for arm, holding, doubtful, present, lately in rows:
        counts[arm] = holding - 0.75 * doubtful - min(present, lately / 4)
    arms = arms_of(study)
    participant.rng_for("arm").shuffle(arms)
    return min(arms, key=counts.__getitem__)
