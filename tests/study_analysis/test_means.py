"""Intervals that allow for people and stimuli, against textbook cases and simulations."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from study_analysis.estimation.means import mean, weighted_sum
from tests.study_analysis.simulated import simulate_design

RNG = np.random.default_rng(0)
A, B = RNG.normal(size=(2, 12))


def of(values, people, scale="number"):
    return mean(pd.DataFrame(index=people), values, scale)


def test_people_alone_give_student_s_intervals_however_often_each_repeats_an_answer():
    first, same, others = (
        of(A.repeat(3), np.arange(36) // 3),
        of(B, range(12)),
        of(B, range(12, 24)),
    )
    for ours, test in [
        (first, stats.ttest_1samp(A, 0)),
        (first - same, stats.ttest_rel(A, B)),
        (first - others, stats.ttest_ind(A, B)),
    ]:
        assert list(ours.interval())[1:] == pytest.approx(list(test.confidence_interval()))


def test_where_all_people_answer_alike_the_stimuli_are_the_sample():
    answers = pd.DataFrame({"stimulus": np.tile(range(12), 200)}, np.arange(200).repeat(12))
    ours = mean(answers, np.tile(A, 200)).interval()
    expected = list(stats.ttest_1samp(A, 0).confidence_interval())
    assert [ours.low, ours.high] == pytest.approx(expected, abs=0.01)


def test_a_share_of_none_has_wilson_s_interval_and_four_people_have_no_interval():
    assert f"{of(np.zeros(6), range(6), 'share'):.2f}" == "0.00 [0.00, 0.39]"
    assert f"{of([0, 1, 1, 1], range(4), 'share'):.2f}" == "0.75"


def test_an_interval_is_cut_to_what_its_scale_allows():
    scores = [of([0, 1, 0, 1, 1], range(n, n + 5), "score") for n in range(0, 20, 5)]
    assert list(scores[0]) == [0.6, 0, 1]
    far = of([1, 1, 1, 1, 0], range(5), "share") - of([0, 0, 0, 0, 1], range(5, 10), "share")
    assert f"{far}" == "+60.0 [−5.2, +100.0]"
    assert weighted_sum(scores, [1, -1, -1, 1]).interval().high > 1


def test_differences_between_fixed_strata_do_not_widen_an_interval():
    answers = pd.DataFrame({"stimulus": np.tile(range(12), 20)}, np.arange(20).repeat(12))
    answers["stratum"], noise = answers["stimulus"] % 2, RNG.normal(size=240)
    flat, apart = (
        mean(answers, noise + gap * answers["stratum"], quotas=["stratum"]).interval()
        for gap in (0, 10)
    )
    assert apart.high - apart.low == pytest.approx(flat.high - flat.low)


def test_intervals_cover_the_truth_where_people_and_stimuli_vary():
    shares, differences = [], []
    for seed in range(150):
        answers, cells = simulate_design(seed, each=10)
        groups = answers.set_index("participant").groupby("condition")
        (alone, aided), truth = (mean(s, s["correct"], "share") for _, s in groups), cells["mean"]
        shares.append(aided.interval().low < truth[1] < aided.interval().high)
        difference = (aided - alone).interval()
        differences.append(difference.low < truth[1] - truth[0] < difference.high)
    assert [np.mean(shares), np.mean(differences)] == pytest.approx([0.95, 0.95], abs=0.036)
