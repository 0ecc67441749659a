"""What a researcher decides about people's pay. Each decision can be undone."""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterable

from django.db.models import Q, QuerySet

from labeling_study.errors import StudyError
from labeling_study.studies.models import Batch, Decision, Participant, Payment, Study
from labeling_study.studies.payments.batches import names, revising, save_act
from labeling_study.studies.payments.ledger import Part

log = logging.getLogger(__name__)
UNDO = "undo"


def decide(study: Study, cohort: str, numbers: Collection[int], decision: str, by: str = "") -> int:
    """Make a `Decision` on these people, or `UNDO` their last. Return how many that changed."""
    if decision not in (*Decision, UNDO):
        raise StudyError("The form could not be read. Reload the page, and try again.")
    with revising(study, by) as study:
        people = study.participants.filter(cohort=cohort, number__in=numbers)
        changed = note_decision(people, decision)
    log.info("%s: %s: %s, by %s", study, names(changed), decision, by)
    return len(changed)


def note_decision(people: Iterable[Participant], decision: str) -> list[Participant]:
    """Add a decision to people's earlier ones, and return those it changed. Lock their study."""
    changes = defaultdict(list)
    for person in people:
        earlier = person.decisions.split()
        if earlier[-1:] != ([] if decision == UNDO else [decision]):
            later = earlier[:-1] if decision == UNDO else [*earlier, decision]
            changes[" ".join(later)].append(person)
    for decisions, alike in changes.items():
        Participant.objects.filter(pk__in=[p.pk for p in alike]).update(decisions=decisions)
    return [person for alike in changes.values() for person in alike]


def found_payments(study: Study) -> QuerySet[Payment]:
    """Return the bonuses that Prolific showed, and that no batch here had made."""
    found = Payment.objects.filter(batch__study=study, batch__kind=Batch.Kind.FOUND)
    return found.exclude(part=Part.REWARD)


def count_payments(study: Study, chosen: Q, counts: bool, by: str = "") -> int:
    """Say whether the `chosen` found payments count as people's pay. Return how many changed."""
    part, by_batch = Part.BONUS if counts else Part.EXTRA, defaultdict(list)
    with revising(study, by) as study:
        lines = found_payments(study).filter(chosen).exclude(part=part)
        for line in lines.select_related("participant", "batch"):
            by_batch[line.batch].append(line.participant)
        for batch, people in by_batch.items():
            save_act(batch, f"{'' if counts else 'not '}counted as the pay of {names(people)}", by)
        return lines.update(part=part)
