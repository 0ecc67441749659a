from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

from stimuli_pipeline.conformal import Aps, Lac, Raps, Saps
from stimuli_pipeline.conformal.methods import PENALTIES
from stimuli_pipeline.conformal.set_method import Fitter
from stimuli_pipeline.conformal.temperature import fit_temperature
from stimuli_pipeline.conformal.thresholds import conformal_rank, conformal_threshold, fewest_rows
from stimuli_pipeline.errors import PipelineError


def classifier_output(images, classes, seed=0, temperature=1.0):
    """Logits whose softmax at `temperature` is the true distribution of the labels."""
    generator = np.random.default_rng(seed)
    logits = generator.normal(size=(images, classes)) * generator.uniform(1, 7, size=(images, 1))
    labels = (logits + generator.gumbel(size=logits.shape)).argmax(axis=1)
    return (logits * temperature).astype(np.float32), labels


def mean_coverage(logits, labels, alpha, splits, method=Raps):
    covered = []
    for seed in range(splits):
        fit, test = np.split(np.random.default_rng(seed).permutation(len(labels)), 2)
        raps = method.fit(logits[fit], labels[fit], alpha, seed, allow_empty=True)
        covered.append(raps.predict(logits[test])[np.arange(len(test)), labels[test]].mean())
    return np.mean(covered)


@pytest.mark.parametrize("classes", [10, 1000])
@pytest.mark.parametrize("alpha", [0.05, 0.2])
@pytest.mark.parametrize("method", [Raps, Aps, Lac])
def test_exact_sets_cover_one_minus_alpha(method, classes, alpha):
    logits, labels = classifier_output(1200, classes, temperature=1.7)
    assert mean_coverage(logits, labels, alpha, 60, method) == pytest.approx(1 - alpha, abs=0.01)


def test_sets_match_a_case_worked_out_on_paper():
    # With u = 0.5, k_reg = 1 and a penalty of 0.1, these labels score 1.1, 0.25 and 0.75.
    logits, u = np.log([[0.2, 0.5, 0.3]]), [0.5]
    expected = {0.24: [0, 0, 0], 0.26: [0, 1, 0], 0.74: [0, 1, 0], 0.76: [0, 1, 1], 1.11: [1, 1, 1]}
    for threshold, members in expected.items():
        raps = Raps(alpha=0.1, k_reg=1, penalty=0.1, threshold=threshold, allow_empty=True)
        assert raps.predict(logits, u).tolist() == [members]
    assert Raps(alpha=0.1, threshold=0.24).predict(logits, u).tolist() == [[0, 1, 0]]


@given(st.integers(0, 10**6), st.integers(2, 40), st.floats(0.3, 1.2))
def test_each_method_s_sets_are_those_of_its_formula(seed, classes, threshold):
    logits = classifier_output(20, classes, seed)[0].astype(float) / 3
    logits[:5] = logits[:5].round()
    u, p = np.random.default_rng(seed).random(20), softmax(logits / 1.5, axis=1)
    above = p[:, None, :] > p[:, :, None]
    aps = (above * p[:, None, :]).sum(axis=2) + u[:, None] * p
    raps = aps + 0.02 * np.maximum(0, above.sum(axis=2) + 1 - 3)
    rank, top = above.sum(axis=2) + 1, p.max(axis=1, keepdims=True)
    saps = np.where(rank == 1, u[:, None] * top, top + (rank - 2 + u[:, None]) * 0.1)
    shared = {"alpha": 0.1, "temperature": 1.5, "threshold": threshold, "allow_empty": True}
    for method, scores in (
        (Lac(**shared), 1 - p),
        (Aps(**shared), aps),
        (Raps(**shared, k_reg=3, penalty=0.02), raps),
        (Saps(**shared, weight=0.1), saps),
    ):
        clear = np.abs(scores - threshold) > 1e-9
        assert np.array_equal(method.predict(logits, u)[clear], (scores <= threshold)[clear])
        own = threshold * np.random.default_rng(seed).uniform(0.5, 1.5, classes)
        sets = replace(method, class_thresholds=tuple(own)).predict(logits, u)
        assert np.array_equal(sets, scores <= own)


def test_shown_sets_are_the_exact_ones_with_the_top_label():
    logits, labels = classifier_output(600, 20)
    exact = Raps.fit(logits, labels, 0.2, allow_empty=True).predict(logits)
    assert not exact.any(axis=1).all()
    exact[np.arange(600), logits.argmax(axis=1)] = True
    assert np.array_equal(Raps.fit(logits, labels, 0.2).predict(logits), exact)


def test_nine_scores_at_one_half_give_the_fifth_smallest():
    assert conformal_threshold(np.array([9.0, 1, 8, 2, 7, 3, 6, 4, 5]), 0.5) == 5
    assert conformal_rank(9, 0.7) == 3
    assert conformal_rank(19, 0.05) == 19


def test_more_than_two_to_the_24_scores_work():
    assert conformal_threshold(np.arange(2**24 + 3, dtype=float), 0.5) == 2**23 + 1


@pytest.mark.parametrize("alpha", [0.01, 0.05, 0.1, 0.3, 0.5])
def test_too_few_photos_are_told_the_number_that_is_enough(alpha):
    needed = fewest_rows(alpha)
    logits, labels = classifier_output(needed, 5)
    assert np.isfinite(Raps.fit(logits, labels, alpha).threshold)
    with pytest.raises(PipelineError, match=f"at least {needed} calibration items"):
        Raps.fit(logits[1:], labels[1:], alpha)


def test_the_temperature_converges_on_the_true_one():
    assert fit_temperature(*classifier_output(20_000, 10, temperature=2.5)) == pytest.approx(
        2.5, rel=0.03
    )


def test_tuning_rows_and_threshold_rows_do_not_mix():
    logits, labels = classifier_output(40, 10)
    whole = Raps.fit(logits, labels, 0.2)
    moved = [
        Raps.fit(logits * (1 + (np.arange(40) == row))[:, None], labels, 0.2).temperature
        != pytest.approx(whole.temperature, abs=1e-5)
        for row in range(40)
    ]
    assert 0 < sum(moved) <= 12


def test_tuning_for_size_gives_smaller_sets():
    logits, labels = classifier_output(3000, 100)
    adaptive, small = (Raps.fit(logits, labels, tune_for=goal) for goal in PENALTIES)
    assert adaptive.penalty in PENALTIES["adaptiveness"]
    assert small.penalty in PENALTIES["size"]
    assert small.predict(logits).sum() <= adaptive.predict(logits).sum() * 1.02


@pytest.mark.parametrize("floor", [0.0, -30.0, -np.inf])
@pytest.mark.parametrize("method", [Raps, Aps, Lac, Saps])
def test_one_hot_scores_keep_their_coverage(method, floor):
    generator = np.random.default_rng(0)
    labels = generator.integers(10, size=1000)
    guesses = np.where(generator.random(1000) < 0.85, labels, generator.integers(10, size=1000))
    logits = np.where(np.eye(10, dtype=bool)[guesses], 1.0, floor)
    assert mean_coverage(logits, labels, 0.1, 30, method) >= 0.89


@given(st.integers(0, 10**6))
def test_sets_of_tied_scores_do_not_depend_on_the_order_of_classes(seed):
    logits, labels = classifier_output(100, 8, seed)
    logits, generator = (logits / 3).round(), np.random.default_rng(seed)
    order, u = generator.permutation(8), generator.random(100)
    raps = Raps.fit(logits, labels, 0.2)
    assert np.array_equal(raps.predict(logits, u)[:, order], raps.predict(logits[:, order], u))


def test_u_varies_between_images_and_not_with_batching():
    logits, labels = classifier_output(400, 10)
    raps = Raps.fit(logits, labels, 0.3, allow_empty=True)
    together = raps.predict(logits)
    assert np.array_equal(together, np.concatenate([raps.predict(row[None]) for row in logits]))
    confident = softmax(logits / raps.temperature, axis=1).max(axis=1) > 0.99
    assert 0.4 < together[confident].any(axis=1).mean() < 0.95


def test_tensors_give_what_arrays_give():
    logits, labels = classifier_output(200, 10)
    tensor = torch.tensor(logits, requires_grad=True)
    raps = Raps.fit(tensor, torch.tensor(labels))
    assert raps == Raps.fit(logits, labels)
    assert np.array_equal(raps.predict(tensor), raps.predict(logits))
    assert raps.predict(tensor.bfloat16()).shape == (200, 10)


def test_faulty_input_is_refused_with_the_cause():
    logits, labels = classifier_output(100, 10)
    with pytest.raises(PipelineError, match="class indices from 0 to 9"):
        Raps.fit(logits, labels + 1)
    with pytest.raises(PipelineError, match="between 0 and 1"):
        Raps.fit(logits, labels, alpha=5)
    logits[7, 2] = np.nan
    with pytest.raises(PipelineError, match="Row 7"):
        Raps.fit(logits, labels)


@pytest.mark.parametrize("method", [Raps, Aps, Lac, Saps])
def test_each_class_or_group_is_covered_when_it_has_a_threshold_of_its_own(method):
    logits, labels = classifier_output(24_000, 4)
    sites = np.where(np.arange(24_000) % 3, "near", "far")
    logits[sites == "far"] = logits[sites == "far"][::-1]
    logits[:, 0] -= 2
    known, new = slice(12_000), slice(12_000, None)

    def coverage(parts, **options):
        fitted = method.fit(logits[known], labels[known], 0.1, allow_empty=True, **options)
        hits = fitted.predict(logits[new], groups=sites[new])[np.arange(12_000), labels[new]]
        return [hits[parts[new] == part].mean() for part in np.unique(parts)]

    assert max(min(coverage(labels)), min(coverage(sites))) < 0.86
    assert coverage(labels, coverage_for="class") == pytest.approx([0.9] * 4, abs=0.025)
    assert coverage(sites, groups=list(sites[known])) == pytest.approx([0.9] * 2, abs=0.025)


def test_a_class_or_group_with_too_few_items_is_named():
    logits, labels = classifier_output(300, 3)
    labels[labels == 2], labels[:4] = 1, 2
    with pytest.raises(PipelineError, match=r'at least 9 .* each class(?s:.*)"2" has 4'):
        Lac.fit(logits, labels, 0.1, coverage_for="class")
    labels[:9] = 2
    assert np.isfinite(Raps.fit(logits, labels, 0.1, coverage_for="class").class_thresholds).all()
    fitted = Saps.fit(logits, labels, 0.1, groups=torch.arange(300) % 2)
    with pytest.raises(PipelineError, match='in the group "2"'):
        fitted.predict(logits, groups=np.arange(300) % 3)
    with pytest.raises(PipelineError, match="one group for each"):
        fitted.predict(logits)


def test_lac_gives_up_its_temperature_for_an_alpha_that_needs_every_row():
    logits, labels = classifier_output(120, 5)
    scores = 1 - softmax(logits.astype(float), axis=1)[np.arange(120), labels]
    fitted = Fitter(Lac, logits, labels, seed=0).at([step / 121 for step in range(1, 121)])
    assert [lac.threshold for lac in fitted] == pytest.approx(np.sort(scores)[::-1], abs=1e-6)


@pytest.mark.parametrize("coverage_for", ["all", "class"])
@pytest.mark.parametrize("method", [Raps, Aps, Lac, Saps])
def test_matched_sets_as_shown_cover_the_calibration_items_as_top_k_does(method, coverage_for):
    logits, labels = classifier_output(3000, 10)
    top2 = (np.argsort(-logits)[:, :2] == labels[:, None]).any(axis=1).mean()
    fitter = Fitter(method, logits, labels, 0, coverage_for=coverage_for)
    shown = fitter.matching(2).predict(logits, fitter.u)[np.arange(3000), labels].mean()
    assert top2 <= shown <= top2 + 0.002
