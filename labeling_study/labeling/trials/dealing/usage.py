"""How often each stimulus has been dealt: a running tally, so that no arrival has to count."""

from collections import Counter
from collections.abc import Iterable

from django.db.models import QuerySet

from labeling_study.labeling.models import Tally, Trial
from labeling_study.studies.models import Participant

# How often each (condition, stimulus id) has been dealt.
Usage = Counter[tuple[str, str]]


def tally_of(participant: Participant) -> Tally:
    """Return the tally of the participant's cohort. The study must be locked."""
    return Tally.objects.get_or_create(study=participant.study, cohort=participant.cohort)[0]


def usage_without(tally: Tally, absent: QuerySet[Participant]) -> Usage:
    usage = _usage(tally)
    usage.subtract(_pairs(Trial.objects.filter(participant__in=absent)))
    return usage


def add_to_tally(tally: Tally, trials: Iterable[Trial]) -> None:
    dealt = Counter((t.condition, t.candidate) for t in trials if t.kind == Trial.Kind.SCORED)
    _save(tally, _usage(tally) + dealt)


def remove_from_tally(participant: Participant) -> None:
    tally = tally_of(participant)
    _save(tally, _usage(tally) - _pairs(participant.trials.all()))


def _pairs(trials: QuerySet[Trial]) -> Usage:
    return Counter(trials.filter(kind=Trial.Kind.SCORED).values_list("condition", "candidate"))


def _usage(tally: Tally) -> Usage:
    return Counter({(condition, name): count for condition, name, count in tally.counts})


def _save(tally: Tally, usage: Usage) -> None:
    tally.counts = [[*pair, count] for pair, count in usage.items()]
    tally.save(update_fields=["counts"])
