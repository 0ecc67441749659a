import random
from collections import Counter

import numpy as np
import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from hypothesis import given
from hypothesis import strategies as st

from labeling_study.labeling.design.settings import StudyFile
from labeling_study.labeling.models import Deal, Trial
from labeling_study.labeling.trials.dealing.phases import Dealer
from labeling_study.labeling.trials.dealing.strata import deal_by_strata
from labeling_study.labeling.trials.dealing.usage import usage_among
from labeling_study.studies.enrolment.assignment import admit
from labeling_study.studies.enrolment.tokens import CohortToken
from labeling_study.studies.privacy.erasure import withdraw
from labeling_study.studies.simulation.participants import simulate
from stimuli_pipeline.bundle import CELLS
from tests.bundles import make_candidate


def deal_balanced(stimuli, conditions, design, usage, rng):
    plain = StudyFile.model_validate({"stimuli": {"sampling": "all"}, "trials": design.trials})
    return Dealer(stimuli, plain).deal(conditions, {"main": usage}, rng)["main"]


def cell_of(stimulus):
    return stimulus.factors["difficulty"], stimulus.factors["size"]


def deal_to(people, bundle, conditions, seed, count=None):
    usage, deal = Counter(), deal_balanced if count else deal_by_strata
    design = StudyFile.model_validate({"trials": {"count": count}})
    for person in range(people):
        counts = {
            name: np.array([usage[name, s.id] for s in bundle.stimuli]) for name in conditions
        }
        blocks = deal(bundle.stimuli, conditions, design, counts, random.Random(seed + person))
        usage.update((name, s.id) for name, block in blocks.items() for s in block)
        yield blocks, usage


def spread(usage, bundle, condition, shift):
    uses = [usage[condition, s.id] for s in bundle.stimuli if s.factors["shift"] == shift]
    return max(uses) - min(uses)


@given(seed=st.integers(0, 10**6))
def test_everyone_gets_the_paper_s_mix_and_use_stays_level(bundle, seed):
    for blocks, usage in deal_to(13, bundle, ["raps"], seed):
        for cell in CELLS:
            corruptions = [s.factors["corruption"] for s in blocks["raps"] if cell_of(s) == cell]
            assert len(set(corruptions)) == len(corruptions) == 4
            assert "none" in corruptions
        assert spread(usage, bundle, "raps", "in") <= 1
        assert spread(usage, bundle, "raps", "out") <= 1


@given(seed=st.integers(0, 10**6), conditions=st.sampled_from(["ab", "abcd"]))
def test_blocks_within_a_participant_are_alike_and_share_no_stimulus(bundle, seed, conditions):
    for blocks, _ in deal_to(5, bundle, conditions, seed):
        assert len({s.id for block in blocks.values() for s in block}) == 16
        for block in blocks.values():
            assert Counter(cell_of(s) for s in block) == dict.fromkeys(CELLS, 4 // len(conditions))
            assert sum(s.factors["shift"] == "in" for s in block) == 4 // len(conditions)


def test_use_stays_nearly_level_within_participants_too(bundle):
    *_, (_, usage) = deal_to(200, bundle, "abcd", 0)
    assert max(spread(usage, bundle, c, shift) for c in "abcd" for shift in ("in", "out")) <= 2


def test_a_study_within_participants_is_counterbalanced_in_its_export(make_study, export):
    study = make_study('[study]\ndesign = "within"')
    list(simulate(study, 4))
    files = export(study)
    places = Counter((row["block"], row["condition"]) for row in files["responses"])
    assert (len(places), set(places.values())) == (16, {4})
    assert all(int(row["block"]) == (int(row["trial"]) + 3) // 4 for row in files["responses"])
    for person in files["participants"]:
        assert all(person[f"willingness_to_pay_{name}"] for name in ("top1", "top10", "raps"))


@given(seed=st.integers(0, 10**6), conditions=st.sampled_from(["a", "ab"]))
def test_any_factor_is_balanced_in_each_block_and_use_stays_level(few_bundle, seed, conditions):
    dealt = list(deal_to(20, few_bundle, conditions, seed, count=8))
    for blocks, _ in dealt:
        assert len({s.id for block in blocks.values() for s in block}) == 8
        for block in blocks.values():
            assert [*Counter(s.factors["site"] for s in block).values()] == [len(block) / 2] * 2
    usage = dealt[-1][1]
    for site in few_bundle.manifest.factors["site"]:
        uses = [usage["a", s.id] for s in few_bundle.stimuli if s.factors["site"] == site]
        assert max(uses) - min(uses) <= len(conditions)


def test_everyone_can_get_every_stimulus_however_uneven_the_levels(few_bundle):
    uneven = [s for n, s in enumerate(few_bundle.stimuli) if n < 4 or s.factors["site"] == "arm"]
    design = StudyFile.model_validate({"trials": {"count": len(uneven)}})
    unused = {"a": np.zeros(len(uneven), int)}
    (block,) = deal_balanced(uneven, "a", design, unused, random.Random(0)).values()
    assert sorted(s.id for s in block) == sorted(s.id for s in uneven) != []


@given(seed=st.integers(0, 10**6), count=st.integers(1, 40))
def test_each_further_trial_is_the_best_for_balance_and_then_the_least_used(seed, count):
    draws = random.Random(seed)
    stimuli = [
        make_candidate(f"s{n}", draws.choice("pq"), factors={f: draws.choice("xyz") for f in "fg"})
        for n in range(40)
    ]
    used = np.array([draws.choice([0, 1, 2, 5000]) for _ in stimuli])

    def deal(count):
        design = StudyFile.model_validate({"trials": {"count": count}})
        block = deal_balanced(stimuli, "a", design, {"a": used}, random.Random(seed))["a"]
        return {int(stimulus.id[1:]) for stimulus in block}

    def cost(place):
        levels = [(s.pool, *s.factors.values()) for s in stimuli]
        shared = [sum(map(str.__eq__, levels[place], levels[other])) for other in before]
        return sum(shared), shared.count(3), used[place]

    before = deal(count - 1) if count > 1 else set()
    (added,) = deal(count) - before
    assert cost(added) == min(map(cost, set(range(40)) - before))


@pytest.mark.parametrize("design", ["between", "within"])
def test_usage_is_that_of_the_trials_and_is_erased_with_them(make_study, design):
    study = make_study(f'[study]\ndesign = "{design}"')
    people = [admit(study, CohortToken("real"), f"key{number}") for number in range(9)]
    withdraw(people[0])
    assert not Deal.objects.filter(participant=people[0]).exists()
    scored = Trial.objects.filter(kind="scored").exclude(participant=people[1])
    usage = usage_among(study.participants.exclude(pk=people[1].pk), study.materials)["main"]
    assert Counter(scored.values_list("condition", "candidate")) == {
        (condition, name): count
        for condition, counts in usage.items()
        for name, count in zip(study.materials.stimuli, counts, strict=True)
        if count
    }


def test_a_newcomer_gets_the_stimuli_of_who_left_and_reads_no_trial_of_earlier_people(
    load_design, few_bundle
):
    study = load_design(few_bundle, "[trials]\ncount = 4")

    def arrive(number):
        person = admit(study, CohortToken("preview", "baseline"), f"key{number}")
        return set(person.trials.filter(kind="scored").values_list("candidate", flat=True))

    dealt = [arrive(number) for number in range(7)]
    assert len(set.union(*dealt)) == 28
    study.participants.filter(number=3).update(has_left=True)
    assert arrive(7) == dealt[2]
    with CaptureQueriesContext(connection) as queries:
        admit(study, CohortToken("preview"), "last")
    (read,) = [query["sql"] for query in queries if 'FROM "labeling_trial"' in query["sql"]]
    assert f'"participant_id" = {study.participants.get(number=8).pk}' in read
