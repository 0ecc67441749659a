"""The paper's two mixed models (section 3.6), and a third with stimulus effects.

The full interaction of trial × condition × shift × difficulty × size is one intercept and one
slope for each cell. The trial is standardised, so an intercept is the value at the mean trial.
Each model returns the parameters of every answer's distribution, for the predictive checks.
"""

from typing import Any

import jax.numpy as jnp
import numpy as np
import numpyro
import pandas as pd
from jax.nn import log_sigmoid, softplus
from jax.scipy.special import gammaln
from numpy.typing import NDArray
from numpyro.distributions import Beta, Distribution, Exponential, HalfNormal, Normal

from study_analysis.estimation.sampling import Draws
from study_analysis.labeling.export import CELL

PRIORS = (
    "Priors were N(0, 1.5) for each cell’s logit, N(0, 0.5) for slopes per standard deviation of "
    "the trial number, half-N(0, 1) for standard deviations and LKJ(2) for correlations."
)


def accuracy(answers: pd.DataFrame, stimulus_effects: Any = 0) -> Draws:
    logit = _by_cell("logit", Normal(0, 1.5), answers) + _by_participant(answers) + stimulus_effects
    numpyro.factor("correct", jnp.sum(answers["correct"].to_numpy() * logit - softplus(logit)))
    return {"logit": logit}


def accuracy_with_stimuli(answers: pd.DataFrame) -> Draws:
    """Model accuracy where pictures differ in difficulty, and in how much each display helps."""
    effects = _intercepts("stimulus", answers, ["stimulus"])
    return accuracy(answers, effects + _intercepts("help", answers, ["stimulus", "condition"]))


def path_length(answers: pd.DataFrame) -> Draws:
    """Model the path length as a zero-inflated negative binomial."""
    zero = _by_cell("zero", Normal(0, 1.5), answers)
    log_mean = _by_cell("log_mean", Normal(1.5, 1), answers) + _by_participant(answers)
    shape: Any = numpyro.sample("shape", Exponential(0.1))
    paths = answers["path_length"].to_numpy()
    numpyro.factor("path", path_log_likelihood(zero, log_mean, shape, paths))
    return {"zero": zero, "log_mean": log_mean, "shape": shape}


def path_log_likelihood(zero: Any, log_mean: Any, shape: Any, paths: NDArray[np.integer]) -> Any:
    """Return the log likelihood, taking the slow gamma function only once for each path length."""
    odds = log_mean - jnp.log(shape)
    log_failure = -softplus(odds)
    counted = shape * log_failure + paths * (odds + log_failure)
    each = log_sigmoid(-zero) + jnp.where(paths == 0, jnp.logaddexp(zero, counted), counted)
    lengths = jnp.arange(paths.max() + 1)
    # Γ(k + shape) / (Γ(shape) k!) as a product, which keeps its precision at a large shape.
    rising = jnp.cumsum(jnp.log(shape + lengths)) - jnp.log(shape + lengths)
    return each.sum() + np.bincount(paths) @ (rising - gammaln(lengths + 1.0))


def group_numbers(answers: pd.DataFrame, key: list[str]) -> NDArray[np.integer]:
    """Return the number of each answer's group, with the groups in sorted order."""
    return answers.groupby(key, observed=True).ngroup().to_numpy(np.int32)


def _per_group(name: str, prior: Distribution, answers: pd.DataFrame, key: list[str]) -> Any:
    """Sample a value for each group, and return the value of each answer's group."""
    groups = group_numbers(answers, key)
    values = jnp.asarray(numpyro.sample(name, prior.expand([int(groups.max()) + 1])))
    return values.at[groups].get(mode="promise_in_bounds", wrap_negative_indices=False)


def _standardised_trial(answers: pd.DataFrame) -> NDArray[np.floating]:
    trial = answers["trial"].to_numpy(np.float32)
    return (trial - trial.mean()) / (trial.std() or 1)


def _by_cell(name: str, prior: Distribution, answers: pd.DataFrame) -> Any:
    slope = _per_group(f"{name}_slope", Normal(0, 0.5), answers, CELL)
    return _per_group(name, prior, answers, CELL) + slope * _standardised_trial(answers)


def _intercepts(name: str, answers: pd.DataFrame, key: list[str]) -> Any:
    return numpyro.sample(f"{name}_sd", HalfNormal()) * _per_group(name, Normal(), answers, key)


def _by_participant(answers: pd.DataFrame) -> Any:
    """Return the effect of each participant's correlated intercept and slope, non-centred."""
    sd = jnp.asarray(numpyro.sample("participant_sd", HalfNormal().expand([2])))
    z0, z1 = (_per_group(name, Normal(), answers, ["participant"]) for name in ("z0", "z1"))
    # In two dimensions, LKJ(2) is this distribution.
    rho = 2 * numpyro.sample("participant_correlation", Beta(2.0, 2.0)) - 1
    slope = sd[1] * (rho * z0 + jnp.sqrt(1 - rho**2) * z1)
    effects = sd[0] * z0 + slope * _standardised_trial(answers)
    if answers.groupby("participant")["condition"].nunique().max() == 1:
        return effects
    # Where people have several displays, some gain more from one than others do.
    return effects + _intercepts("block", answers, ["participant", "condition"])
