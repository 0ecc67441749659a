import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from numpyro.distributions import NegativeBinomial2, ZeroInflatedDistribution

from study_analysis import sampling
from study_analysis.analyze import analyze
from study_analysis.errors import AnalysisError
from study_analysis.intervals import Interval
from study_analysis.labeling import fitting, models
from tests.study_analysis.made_up import covered, made_up, write
from tests.study_analysis.reading import text_of


@pytest.mark.parametrize("shape", [0.3, 4.0, 60.0])
def test_the_path_likelihood_is_numpyro_s_zero_inflated_negative_binomial(shape):
    data = models.as_arrays(made_up(0, each=3)[0])
    zero, log_mean = np.random.default_rng(0).normal([[0], [1.5]], 1, (2, len(data.path)))
    oracle = ZeroInflatedDistribution(NegativeBinomial2(jnp.exp(log_mean), shape), gate_logits=zero)
    ours = models.path_log_likelihood(zero, log_mean, shape, data)
    assert float(ours) == pytest.approx(
        float(oracle.log_prob(data.path.astype(int)).sum()), rel=1e-4
    )


def test_intervals_cover_known_effects_about_95_times_in_100():
    hits = []
    for seed in range(8):
        answers, cells = made_up(seed)
        hits += list(covered(fitting.fit(fitting.ACCURACY, answers, seed).table, cells, "accuracy"))
    assert len(hits) == 128
    assert 0.89 < np.mean(hits) < 1


def test_the_same_seed_gives_the_same_numbers_and_another_does_not():
    first, again, other = (fitting.fit(fitting.ACCURACY, made_up(0)[0], s).table for s in (1, 1, 2))
    assert first.equals(again)
    assert not first.equals(other)


def test_a_fit_that_has_not_converged_is_run_longer(monkeypatch):
    monkeypatch.setattr(sampling, "FIRST_DRAWS", 50)
    fit = fitting.fit(fitting.ACCURACY, made_up(0)[0], 0).fit
    assert fit.length > 50
    assert fit.has_converged


def test_a_fit_that_never_converges_is_withheld(monkeypatch, tmp_path):
    monkeypatch.setattr(sampling, "FIRST_DRAWS", 50)
    monkeypatch.setattr(sampling, "MOST_DRAWS", 50)
    answers = made_up(0)[0].drop(columns=["path_length", "stimulus"])
    with pytest.raises(AnalysisError, match="Accuracy: the fit did not converge"):
        analyze(write(tmp_path, answers), out := tmp_path / "results")
    assert pd.read_csv(out / "estimates.csv").empty
    assert not (out / "accuracy.png").exists()
    assert "its results are withheld" in text_of(out)


def test_r_hat_sees_a_chain_that_is_elsewhere_or_wider_and_ess_sees_autocorrelation():
    draws = np.random.default_rng(0).normal(size=(4, 2000, 4))
    draws[0, :, 1] += 0.5
    draws[0, :, 2] *= 3
    for step in range(1, 2000):
        draws[:, step, 3] += 0.8 * draws[:, step - 1, 3]
    r_hat, ess = sampling.diagnose(draws)
    assert list(r_hat[:3] < 1.01) == [True, False, False]
    assert ess[[0, 3]] == pytest.approx([8000, 8000 * (1 - 0.8) / (1 + 0.8)], rel=0.2)


def test_the_highest_density_interval_of_an_exponential_starts_at_zero():
    interval = Interval.highest_density(np.random.default_rng(0).exponential(size=100_000))
    expected = [np.log(2), 0, -np.log(0.05)]
    assert [interval.estimate, interval.low, interval.high] == pytest.approx(expected, abs=0.03)
