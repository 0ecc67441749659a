import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import pandas as pd
import pytest
from numpyro.distributions import NegativeBinomial2, Normal, ZeroInflatedDistribution

from study_analysis.estimation import sampling
from study_analysis.labeling import fitting, models
from tests.commands import refusal
from tests.study_analysis.reading import read, text_of
from tests.study_analysis.simulated import simulate, write


@pytest.mark.parametrize("shape", [0.3, 4.0, 60.0])
def test_the_path_likelihood_is_numpyro_s_zero_inflated_negative_binomial(shape):
    paths = simulate(0, each=3)[0]["path_length"].to_numpy()
    zero, log_mean = np.random.default_rng(0).normal([[0], [1.5]], 1, (2, len(paths)))
    oracle = ZeroInflatedDistribution(NegativeBinomial2(jnp.exp(log_mean), shape), gate_logits=zero)
    ours = models.path_log_likelihood(zero, log_mean, shape, models.Groups(paths, 64))
    assert float(ours) == pytest.approx(float(oracle.log_prob(paths).sum()), rel=1e-4)


def test_softplus_and_its_slope_are_jax_s():
    x = jnp.array([-90, -3, 0, 0.5, 90.0])
    for ours, theirs in zip(
        *(jax.vmap(jax.value_and_grad(f))(x) for f in (models.softplus, jax.nn.softplus)),
        strict=True,
    ):
        assert np.allclose(ours, theirs, atol=1e-6)


def test_stimuli_without_weight_leave_the_model_that_holds_them_fixed(tmp_path):
    answers = read(write(tmp_path, simulate(0, each=3)[0])).scored.drop(columns="path_length")
    plain, weightless, full = (
        models.Data.of(answers.drop(columns="stimulus")),
        models.Data.of(answers, stimulus_weight=0),
        models.Data.of(answers),
    )

    def logits(data):
        def ramp(site):
            shape = site["fn"].shape()
            return np.linspace(0.3, 0.9, int(np.prod(shape))).reshape(shape)

        return numpyro.handlers.substitute(models.accuracy, substitute_fn=ramp)(data)["logit"]

    expected, found, other = jax.jit(lambda: [*map(logits, (plain, weightless, full))])()
    assert np.allclose(found, expected)
    assert not np.allclose(other, expected, atol=0.1)


def normal(data):
    return {"x": numpyro.sample("x", Normal())}


def spoilt(sites):
    """Return the draws as they are, with a chain moved, with a chain widened, and in slow runs."""
    draws = np.repeat(sites["x"][..., None], 4, axis=-1)
    draws[0, :, 1] += 0.5
    draws[0, :, 2] *= 3
    draws[..., 3] = sites["x"][:, ::50].repeat(50, axis=1)
    return draws


def test_a_seed_decides_the_draws_and_bad_chains_are_detected(monkeypatch):
    monkeypatch.setattr(sampling, "MAX_DRAWS", sampling.FIRST_DRAWS)
    first, again, other = (sampling.sample(normal, None, spoilt, seed, "") for seed in (1, 1, 2))
    assert np.array_equal(first.draws, again.draws)
    assert not np.array_equal(first.draws, other.draws)
    assert list(first.r_hat[:3] < 1.01) == [True, False, False]
    assert first.ess[3] < 150 < 1000 < first.ess[0]
    assert not first.has_converged


def test_chains_that_are_continued_keep_their_draws():
    chains = sampling.Chains(normal, None, 0, 0.85)
    short, long = (chains.run_to(length, spoilt).draws[..., 0] for length in (100, 2000))
    assert np.array_equal(short, long[:, :100])
    assert (long.mean(), long.std()) == pytest.approx((0, 1), abs=0.06)


@pytest.mark.parametrize(
    ("outcomes", "runs", "has_converged"),
    [
        ([(1.2, 0), (1.1, 0), (1.0, 0)], [(1000, 0.85), (2000, 0.85), (4000, 0.85)], True),
        ([(1.0, 5), (1.0, 4)], [(1000, 0.85), (1000, 0.97)], True),
        ([(1.0, 5)] * 3, [(1000, 0.85), (1000, 0.97), (1000, 0.995)], False),
        ([(1.2, 0)] * 5, [(1000 * 2**n, 0.85) for n in range(5)], False),
    ],
)
def test_a_fit_is_run_longer_or_with_smaller_steps(monkeypatch, outcomes, runs, has_converged):
    asked = []

    class Chains:
        def __init__(self, model, data, seed, rate):
            self.rate = rate

        def run_to(self, length, quantities):
            r_hat, divergences = outcomes[len(asked)]
            asked.append((length, self.rate))
            draws = np.zeros((4, length, 1))
            return sampling.Fit(draws, {}, np.array([r_hat]), np.array([999]), divergences)

    monkeypatch.setattr(sampling, "Chains", Chains)
    assert sampling.sample(normal, np.zeros(2000), spoilt, 0, "").has_converged == has_converged
    assert asked == runs
    asked.clear()
    sampling.sample(normal, np.zeros(500), spoilt, 0, "")
    assert asked[0] == (1000, 0.9)


def test_a_fit_that_never_converges_is_withheld(monkeypatch, tmp_path):
    def stuck(model, data, quantities, seed, title):
        draws = quantities({"logit": np.random.default_rng(0).normal(size=(4, 50, 16))})
        return sampling.Fit(draws, {}, *np.full((2, draws.shape[-1]), 2), 0)

    monkeypatch.setattr(fitting, "sample", stuck)
    write(tmp_path, simulate(0, each=3)[0].drop(columns=["path_length", "stimulus"]))
    said = refusal("analyze", tmp_path, "--out", out := tmp_path / "results")
    assert "Accuracy: the fit did not converge" in said
    assert pd.read_csv(out / "estimates.csv").empty
    assert not (out / "accuracy.png").exists()
    assert "its results are withheld" in text_of(out)


def test_the_highest_density_interval_of_an_exponential_starts_at_zero():
    interval = sampling.highest_density(np.random.default_rng(0).exponential(size=100_000))
    expected = [np.log(2), 0, -np.log(0.05)]
    assert [interval.estimate, interval.low, interval.high] == pytest.approx(expected, abs=0.03)


def test_no_random_draw_depends_on_pseudonyms_or_the_order_of_rows(tmp_path):
    answers, _ = simulate(0, each=6, within=True)
    names = answers["participant"].unique()
    renamed = answers.replace({"participant": dict(zip(names, names[::-1], strict=True))})
    found = []
    for name, rows in {"own": answers, "public": renamed.sample(frac=1, random_state=0)}.items():
        (tmp_path / name).mkdir()
        export = read(write(tmp_path / name, rows))
        data, resampled = models.Data.of(export.answers), export.bootstrap(0)
        means = resampled.means(export.answers["correct"])
        found.append([data.correct, data.participant.numbers, data.block.numbers, means])
    for own, public in zip(*found, strict=True):
        assert own.tolist() == public.tolist()


def test_smaller_steps_learn_the_same_scales():
    def wide(_):
        numpyro.sample("x", Normal(0, jnp.array([0.01, 30.0])))
        return {}

    fit = sampling.Chains(wide, None, 0, 0.995).run_to(500, lambda sites: sites["x"])
    assert fit.ess.min() > sampling.MIN_ESS
    assert fit.draws.std(axis=(0, 1)) == pytest.approx([0.01, 30], rel=0.1)
