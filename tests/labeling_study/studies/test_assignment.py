from collections import Counter
from datetime import timedelta
from itertools import pairwise

import pytest
from django.utils import timezone

from labeling_study.studies.arms import counterbalanced
from labeling_study.studies.assignment import admit
from labeling_study.studies.models import Cohort
from labeling_study.studies.passes import Pass
from tests.labeling_study.visitor import Visitor, at_once


def arrivals(study, keys, cohort=Cohort.REAL):
    return [admit(study, Pass(cohort), f"{study.slug}-{cohort}-{key}") for key in keys]


def test_people_who_arrive_together_fill_the_conditions_evenly(study):
    visitors = at_once(*[Visitor(study).consent for _ in range(16)])
    assert set(Counter(visitor.record.arm for visitor in visitors).values()) == {4}


def test_the_order_of_assignment_is_random_and_comes_from_the_seed(make_study):
    first, same, other = (
        [person.arm for person in arrivals(make_study(f"[study]\nseed = {seed}"), range(12))]
        for seed in (1, 1, 2)
    )
    assert first == same != other
    assert len({tuple(first[start : start + 4]) for start in (0, 4, 8)}) > 1


def test_newcomers_refill_a_condition_that_people_left(study):
    people = arrivals(study, range(24))
    leavers = [person.pk for person in people if person.arm == "raps"][:2]
    long_ago = timezone.now() - timedelta(hours=1)
    study.participants.update(last_seen_at=long_ago)
    study.participants.exclude(pk__in=leavers).update(finished_at=long_ago)
    assert [person.arm for person in arrivals(study, "ab")] == ["raps", "raps"]


def test_other_cohorts_leave_the_real_one_alone(make_study):
    quiet, busy = make_study(), make_study()
    arrivals(busy, range(3), Cohort.SIMULATED)
    arrivals(busy, range(2), Cohort.PREVIEW)
    first, second = ([(p.code, p.arm) for p in arrivals(s, range(6))] for s in (quiet, busy))
    assert first == second


@pytest.mark.parametrize("n", range(2, 8))
def test_counterbalancing_levels_both_places_and_what_follows_what(n):
    orders = counterbalanced("abcdefg"[:n])
    places = Counter(pair for order in orders for pair in enumerate(order))
    successions = Counter(pair for order in orders for pair in pairwise(order))
    assert (len(places), len(successions)) == (n * n, n * (n - 1))
    assert len(set(places.values())) == len(set(successions.values())) == 1
