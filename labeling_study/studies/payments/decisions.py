"""What a researcher decides about people's pay. Each decision can be undone."""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterable

from django.db.models import Q

from labeling_study.errors import StudyError
from labeling_study.studies.models import Batch, Decision, Participant, Payment, Study
from labeling_study.studies.payments.batches import names, revising, save_act

log = logging.getLogger(__name__)
UNDO = "undo"
# The bonuses that Prolific showed, and that no batch here had made.
FOUND = Q(batch__kind=Batch.Kind.FOUND) & ~Q(part=Payment.Part.REWARD)


def standing(study: Study, cohort: str) -> str:
    """Return a digest of everyone's status and decisions, by which a stale page is recognised."""
    people = study.participants.filter(cohort=cohort).exclude(recruiter_status="", decisions="")
    rows = people.order_by("number").values_list("number", "recruiter_status", "decisions")
    return study.digest(str(list(rows)))


def decide(
    study: Study, cohort: str, numbers: Collection[int], decision: str, by: str = "", seen: str = ""
) -> int:
    """Make a `Decision` on these people, or `UNDO` their last. Return how many that changed.

    `seen` is the `standing` on the researcher's page. If that is out of date, they could accept
    someone who has been rejected since, or undo two decisions with two clicks.
    """
    if decision not in (*Decision, UNDO):
        raise StudyError("The form could not be read. Reload the page, and try again.")
    with revising(study, by) as study:
        if seen and seen != standing(study, cohort):
            raise StudyError(
                "Statuses or decisions have changed since that page was loaded, so this click "
                "changed nothing. Check the table below, and decide again if you need to."
            )
        people = study.participants.filter(cohort=cohort, number__in=numbers)
        changed = [person for person in people if note_decision(person, decision)]
        save_standing(changed)
    log.info("%s: %s: %s, by %s", study, names(changed), decision, by)
    return len(changed)


def note_decision(person: Participant, decision: str) -> bool:
    """Add a decision to a person's earlier ones, unsaved. Return whether that changed them."""
    earlier = person.decisions.split()
    if is_new := earlier[-1:] != ([] if decision == UNDO else [decision]):
        person.decisions = " ".join(earlier[:-1] if decision == UNDO else [*earlier, decision])
    return is_new


def save_standing(people: Iterable[Participant]) -> None:
    """Save people's statuses and decisions, with one query for all who are alike."""
    alike = defaultdict(list)
    for person in people:
        alike[person.recruiter_status, person.is_confirmed, person.decisions].append(person.pk)
    for (status, is_confirmed, decisions), keys in alike.items():
        rows = Participant.objects.filter(pk__in=keys)
        rows.update(recruiter_status=status, is_confirmed=is_confirmed, decisions=decisions)


def count_payments(study: Study, chosen: Q, counts: bool, by: str = "") -> int:
    """Say whether the `chosen` found payments count as people's pay. Return how many changed."""
    part = Payment.Part.BONUS if counts else Payment.Part.EXTRA
    with revising(study, by) as study:
        lines = Payment.objects.filter(FOUND, chosen, batch__study=study).exclude(part=part)
        for batch in study.batches.filter(pk__in=lines.values("batch")):
            whom = names(Participant.objects.filter(payments__in=lines.filter(batch=batch)))
            save_act(batch, f"{'' if counts else 'not '}counted as the pay of {whom}", by)
        return lines.update(part=part)
