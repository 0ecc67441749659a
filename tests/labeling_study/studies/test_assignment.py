from collections import Counter
from datetime import timedelta
from itertools import pairwise

import pytest
from django.utils import timezone

from labeling_study.studies.design.arms import counterbalanced
from labeling_study.studies.enrolment.assignment import admit
from labeling_study.studies.enrolment.tokens import CohortToken
from labeling_study.studies.models import Cohort
from labeling_study.studies.privacy.erasure import withdraw
from tests.labeling_study.payer import debts
from tests.labeling_study.visitor import Visitor, at_once


def arrivals(study, keys, cohort=Cohort.REAL):
    return [admit(study, CohortToken(cohort), f"{study.slug}-{cohort}-{key}") for key in keys]


def test_people_who_arrive_together_fill_the_conditions_evenly(study):
    visitors = at_once(*[Visitor(study).consent for _ in range(16)])
    assert set(Counter(visitor.record.arm for visitor in visitors).values()) == {4}


def test_the_order_of_assignment_is_random_and_comes_from_the_seed(make_study):
    first, same, other = (
        [p.arm for p in arrivals(make_study(f"[study]\nseed = {seed}"), range(12), "simulated")]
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


def test_other_cohorts_leave_the_real_one_alone(study):
    first = [(person.code, person.arm) for person in arrivals(study, range(6))]
    study.participants.all().delete()
    arrivals(study, range(3), Cohort.SIMULATED)
    arrivals(study, range(2), Cohort.PREVIEW)
    second = [(person.code, person.arm) for person in arrivals(study, range(6))]
    assert first == second


@pytest.mark.parametrize("n", range(2, 8))
def test_counterbalancing_levels_both_places_and_what_follows_what(n):
    orders = counterbalanced("abcdefg"[:n])
    places = Counter(pair for order in orders for pair in enumerate(order))
    successions = Counter(pair for order in orders for pair in pairwise(order))
    assert (len(places), len(successions)) == (n * n, n * (n - 1))
    assert len(set(places.values())) == len(set(successions.values())) == 1


def test_closing_the_page_frees_the_place_at_once_and_a_late_finisher_is_kept(study):
    leaver, *_ = [Visitor(study).consent() for _ in range(4)]
    leaver.api("events", {"events": [], "leaving": True})
    assert Visitor(study).consent().record.arm == leaver.record.arm
    assert leaver.go_to("complete").record.finished_at
    assert debts(study, leaver.record.number) == [("direct", 4), ("direct", 4)]


def test_finished_counts_end_level_when_a_third_of_one_condition_drops_out(study):
    people, in_raps = [], 0
    while len(people) < 48:
        (person,) = arrivals(study, [study.participants.count()])
        in_raps += person.arm == "raps"
        if person.arm == "raps" and in_raps % 3 == 0:
            person.last_seen_at -= timedelta(minutes=3)
        else:
            person.finished_at = timezone.now()
            people.append(person)
        person.save()
    assert set(Counter(person.arm for person in people).values()) == {12}
    uses = Counter(
        t.candidate for p in people if p.arm == "raps" for t in p.trials.exclude(number=None)
    )
    clean = [count for name, count in uses.items() if name.startswith("none")]
    assert (len(clean), max(clean)) == (40, 2)


def test_nobody_is_refused_as_full(make_study):
    study = make_study("[study]\ntarget_size = 1")
    assert len({Visitor(study).consent().url for _ in range(3)}) == 3


def test_half_a_minute_of_silence_already_steers_the_next_newcomer(study):
    for round_ in range(3):
        people = arrivals(study, [f"{round_}{name}" for name in "abcd"])
        people[0].last_seen_at -= timedelta(seconds=35)
        people[0].save()
        assert arrivals(study, [round_])[0].arm == people[0].arm
        withdraw(people[0])
