import json
import math
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from multi_round import RULES, Calibrator, RuleError, error_bound, max_open_at_once
from multi_round.calibration.probabilities import normalised
from multi_round.calibration.rules import example_transcripts
from multi_round.calibration.tuning import tune

LABELS = range(6)
HARM_RULES = ["in_current_set", "in_last_two_sets", "ever_proposed"]


def test_a_case_worked_out_on_paper():
    calibrator = Calibrator("abc", harm=0.2, complementarity=0.4, step=0.5)
    chances = {"a": 5, "b": 3, "c": 2}  # The scores are 0.5, 0.7 and 0.8.
    script = [
        # The human's sets, the truth, the AI's sets, the errors, and then τ and λ.
        (["a", "b"], "a", ["", ""], (1, 1), (0.4, 0.3)),
        (["a"], "a", [""], (1, 0), (0.8, 0.1)),
        (["bc"], "a", ["bc"], (0, 1), (0.7, 0.4)),
        (["ab", "c"], "b", ["ab", ""], (0, 1), (0.6, 0.7)),
        (["c", "ab"], "a", ["ab", "a"], (0, 0), (0.5, 0.5)),
    ]
    for human_sets, truth, ai_sets, errors, thresholds in script:
        dialogue = calibrator.begin()
        assert [dialogue.respond(s, chances) for s in human_sets] == [set(s) for s in ai_sets]
        assert dialogue.finish(truth)[:2] == errors
        assert calibrator.thresholds == pytest.approx(thresholds)


def play(dialogue, world, time, rng):
    """Play the rounds, and return the truth."""
    truth = rng.choice(LABELS)
    skill = (1 + math.sin(time / 25)) / 2
    for _ in range(rng.randint(1, 4)):
        human = set(rng.sample(LABELS, rng.randint(0, 3)))
        chances = [rng.random() ** 3 + 1e-9 for _ in LABELS]
        if world == "drifting":
            human |= {truth} if rng.random() < skill else set()
            chances[truth] += 3 * (1 - skill)
        elif world == "hostile model":
            chances[truth] = 0
        dialogue.respond(human, chances)
    if world == "hostile truth":
        policy = dialogue._calibrator.policy
        return max(
            LABELS, key=lambda y: sum(policy.judge(dialogue.human_sets, dialogue.ai_sets, y)[:2])
        )
    return truth


@pytest.mark.parametrize("at_once", [1, 50])
@given(
    world=st.sampled_from(["drifting", "hostile model", "hostile truth"]),
    targets=st.tuples(st.floats(0.01, 0.9), st.floats(0.01, 0.9)),
    step=st.floats(0.02, 1),
    rule=st.sampled_from(HARM_RULES),
    seed=st.integers(0, 1000),
    start=st.tuples(st.floats(0, 1), st.floats(0, 1)),
)
def test_the_bound_holds_at_every_horizon(at_once, world, targets, step, rule, seed, start):
    ways = {"allow_empty": seed % 2 == 0, "log_scale": seed % 3 == 0}
    calibrator = Calibrator(LABELS, *targets, step, rule, start=start, **ways)
    rng = random.Random(seed)
    waiting, errors = [], np.zeros(2)
    for count in range(1, 301):
        waiting += [calibrator.begin() for _ in range(at_once - len(waiting))]
        dialogue = waiting.pop(rng.randrange(at_once))
        errors += dialogue.finish(play(dialogue, world, count, rng))[:2]
        assert (errors / count <= np.add(targets, (1 + step * at_once) / (step * count))).all()
    assert (np.array(calibrator.error_rates()) <= calibrator.bounds()).all()


def test_with_many_open_the_paper_s_bound_fails_and_ours_is_reported():
    calibrator = Calibrator(LABELS, 0.05, 0.5)
    for dialogue in [calibrator.begin() for _ in range(50)]:
        dialogue.respond({0}, {1: 1})
        dialogue.finish(0)
    assert calibrator.error_rates()[0] == 1 > 0.05 + 1.1 / (0.1 * 50)
    assert calibrator.bounds()[0] == 1
    assert error_bound(0.05, 0.1, 1000, 50) == pytest.approx(0.05 + (1 + 0.1 * 50) / (0.1 * 1000))
    assert [max_open_at_once(s) for s in ([], [0, 1, 2], [0, 0, 2], [0, 1, 0, 1])] == [1, 1, 2, 3]


def test_a_dialogue_keeps_its_thresholds_updates_once_and_can_be_abandoned():
    calibrator = Calibrator(LABELS, 0.1, 0.1, step=1)
    early, abandoned, other = (calibrator.begin() for _ in range(3))
    for dialogue in (abandoned, other):
        dialogue.respond({0}, [1] * 6)
    other.finish(0)
    assert (early.respond({0}, [1] * 6), calibrator.begin().respond({0}, [1] * 6)) == (set(), {0})
    for again in (lambda: other.finish(0), lambda: other.respond({0}, [1] * 6)):
        with pytest.raises(ValueError, match="finished"):
            again()
    with pytest.raises(ValueError, match="not one of the labels"):
        early.finish(9)
    with pytest.raises(ValueError, match="not one of the labels"):
        early.respond({"0"}, [1] * 6)
    with pytest.raises(ValueError, match="needs a round"):
        calibrator.begin().finish(0)
    assert (len(calibrator.log), len(early.ai_sets)) == (1, 1)


def test_threads_lose_no_update_and_the_state_rebuilds_exactly():
    calibrator = Calibrator(LABELS, 0.1, 0.3, harm_rule="ever_proposed")

    def one(seed):
        dialogue = calibrator.begin()
        dialogue.finish(play(dialogue, "drifting", seed, random.Random(seed)))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(one, range(2000)))
    again = Calibrator.from_state(json.loads(json.dumps(calibrator.state())))
    assert len(again.log) == 2000
    assert (again.thresholds, again.bounds()) == (calibrator.thresholds, calibrator.bounds())
    assert again.policy.harm_rule == "ever_proposed"


@pytest.mark.parametrize(
    ("name", "rounds"),
    [
        ("in_current_set", [2, 3]),
        ("in_last_two_sets", [3]),
        ("ever_proposed", [2, 3, 4]),
        ("missing_at_end", [4]),
    ],
)
def test_each_rule_fires_as_section_4_2_says_and_keeps_assumption_5_1(name, rounds):
    assert RULES[name].rounds("y", [frozenset(s) for s in ("a", "y", "ya", "b")]) == rounds
    assert any([RULES[name].rounds(*case) for case in example_transcripts(LABELS)])  # noqa: C419


def test_an_own_rule_has_its_activation_derived_and_must_be_given_again():
    def held_at_the_end(label, sets, r):
        return r == len(sets) and label in sets[-1]

    calibrator = Calibrator(LABELS, 0.1, 0.1, step=1, harm_rule=held_at_the_end)
    calibrator.replay([{"harm_error": "1", "complementarity_error": "0"}])
    dialogue = calibrator.begin()
    assert [dialogue.respond(s, [1] * 6) for s in ({0}, {1})] == [{0}, {1}]
    assert not dialogue.finish(0).harm_fired
    with pytest.raises(RuleError, match="held_at_the_end"):
        Calibrator.from_state(calibrator.state())
    again = Calibrator.from_state(calibrator.state(), harm_rule=held_at_the_end)
    assert again.thresholds == calibrator.thresholds


@pytest.mark.parametrize(
    "row", [{"update": "2"}, {"update": "", "harm_error": ""}, {"harm_target": "0.3"}]
)
def test_rows_of_another_stream_are_not_replayed(row):
    with pytest.raises(ValueError, match="one condition's rows"):
        Calibrator(LABELS, 0.1, 0.1).replay([{"harm_error": 0, "complementarity_error": 0} | row])


@pytest.mark.parametrize("labels", [np.arange(3), [(0, 1), (1, 0)]])
def test_numpy_and_tuple_labels_come_back_from_json(labels):
    state = json.loads(json.dumps(Calibrator(labels, 0.1, 0.1).state()))
    assert Calibrator.from_state(state).policy.labels == tuple(labels)


def test_a_rule_that_looks_ahead_is_refused_with_a_counterexample():
    with pytest.raises(RuleError, match=r"label 0 and the human's sets \[\[5\], \[0\]\].* round 1"):
        Calibrator(LABELS, 0.1, 0.1, harm_rule=lambda y, sets, r: y in sets[-1])
    calibrator = Calibrator(LABELS, 0.1, 0.1, harm_rule=lambda y, sets, r: len(sets) > 20)
    dialogue = calibrator.begin()
    for _ in range(21):
        dialogue.respond({0}, [1] * 6)
    with pytest.raises(RuleError, match=r"Assumption 5\.1"):
        dialogue.finish(0)
    assert calibrator.log == []


def test_scores_are_normalised_over_the_label_space_without_unknown_labels():
    assert normalised("abc", {"a": 3, "b": 1, "invented": 50}) == [0.75, 0.25, 0]
    assert normalised("abc", np.array([1, 1, 2], np.float32)) == [0.25, 0.25, 0.5]


@pytest.mark.parametrize(
    ("raw", "message"),
    [
        ({"a": 2, "b": -0.1}, "'b' has -0.1"),
        ({"a": 2, "c": math.nan}, "'c' has nan"),
        ({"a": math.inf}, "'a' has inf"),
        ({"a": 0, "b": 0}, "No label has any"),
        ({"A": 1}, "No label has any"),
        ([1, 2], "2 probabilities for 3 labels"),
    ],
)
def test_what_is_no_distribution_is_refused_and_plays_no_round(raw, message):
    dialogue = Calibrator("abc", 0.1, 0.1).begin()
    with pytest.raises(ValueError, match=message):
        dialogue.respond({"a"}, raw)
    assert dialogue.human_sets == ()


@pytest.mark.parametrize("wrong", [{"harm": 5}, {"step": 0}, {"labels": "aa"}, {"harm_rule": "x"}])
def test_impossible_settings_are_refused(wrong):
    with pytest.raises(ValueError, match=r"must|no rule"):
        Calibrator(**{"labels": "ab", "harm": 0.1, "complementarity": 0.1} | wrong)


def test_tuning_finds_the_threshold_that_meets_a_target_and_the_target_that_needs_none():
    rng = random.Random(0)

    def play(dialogue):
        # The human is always right, and the truth's score is uniform: 1 − τ of the sets lack it.
        dialogue.respond({0}, {0: (score := rng.random()), 1: 1 - score})
        return 0

    start, _, idle = tune(Calibrator(LABELS, 0.2, 0.1).policy, play)
    assert (start, idle) == (pytest.approx((0.8, 0), abs=0.06), {"complementarity": 0})


def test_on_the_log_scale_a_confident_model_s_sets_stay_small_among_many_labels():
    chances = [rank**-2.0 for rank in range(1, 201)]

    def sizes(**scale):
        calibrator = Calibrator(range(200), 0.05, 0.1, **scale)
        for truth in random.Random(0).choices(range(200), chances, k=300):
            yield len((dialogue := calibrator.begin()).respond([], chances))
            dialogue.finish(truth)
        assert Calibrator.from_state(calibrator.state()).policy.log_scale == scale["log_scale"]

    assert sum(size > 190 for size in sizes(log_scale=False)) > 30
    assert max(sizes(log_scale=True)) < 100


def test_a_start_and_the_likeliest_label_outlast_a_save_and_a_start_over_1_is_refused():
    saved = Calibrator(LABELS, 0.1, 0.1, start=(0.3, 0.2), allow_empty=False).state()
    dialogue = Calibrator.from_state(saved).begin()
    assert (dialogue.thresholds, dialogue.respond({0}, {1: 2, 2: 3})) == ((0.3, 0.2), {2})
    with pytest.raises(ValueError, match="from 0 to 1"):
        Calibrator(LABELS, 0.1, 0.1, start=(1.5, 0))
