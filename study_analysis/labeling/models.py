"""The paper's two mixed models (3.6), and one with stimulus effects.

The full interaction of trial × condition × shift × difficulty × size is one intercept and one
slope for each cell. The trial is standardised, so an intercept is the cell's value at the mean one.
"""

from dataclasses import dataclass, field
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import pandas as pd
from jax.nn import log_sigmoid, softplus
from jax.scipy.special import gammaln
from numpyro.distributions import Beta, Distribution, Exponential, HalfNormal, Normal

from study_analysis.labeling.data import CELL

PRIORS = (
    "Priors were N(0, 1.5) for each cell’s logit, N(0, 0.5) for slopes per standard deviation of "
    "the trial number, half-N(0, 1) for standard deviations and LKJ(2) for correlations."
)


def _size() -> Any:
    return field(metadata={"static": True})


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Answers:
    """Arrays with one entry for each answer, but for `path_counts`: how often each path occurs."""

    cell: Any
    person: Any
    stimulus: Any
    showing: Any
    block: Any
    trial: Any
    correct: Any
    path: Any
    path_counts: Any
    cells: int = _size()
    people: int = _size()
    stimuli: int = _size()
    showings: int = _size()
    blocks: int = _size()


def as_arrays(answers: pd.DataFrame) -> Answers:
    """Cells are numbered in sorted order.

    A showing is a stimulus in one condition, and a block is a participant in one.
    """
    answers = answers.reset_index()
    answers = answers.assign(**{c: 0 for c in ("stimulus", "path_length") if c not in answers})
    keys = (
        CELL,
        ["participant"],
        ["stimulus"],
        ["stimulus", "condition"],
        ["participant", "condition"],
    )
    numbers = [answers.groupby(key, observed=True).ngroup().to_numpy(np.int32) for key in keys]
    trial, path = answers["trial"].to_numpy(np.float32), answers["path_length"].to_numpy(np.int32)
    cell, person, stimulus, showing, block = numbers
    return Answers(
        cell,
        person,
        stimulus,
        showing,
        block,
        (trial - trial.mean()) / (trial.std() or 1),
        answers["correct"].to_numpy(np.float32),
        path.astype(np.float32),
        np.bincount(path, minlength=64).astype(np.float32),
        *(int(column.max()) + 1 for column in numbers),
    )


def _pick(values: Any, places: Any) -> Any:
    return values.at[places].get(mode="promise_in_bounds", wrap_negative_indices=False)


def _by_cell(name: str, prior: Distribution, data: Answers) -> Any:
    intercept = numpyro.sample(name, prior.expand([data.cells]))
    slope = numpyro.sample(f"{name}_slope", Normal(0, 0.5).expand([data.cells]))
    return _pick(intercept, data.cell) + _pick(slope, data.cell) * data.trial


def _by_participant(data: Answers) -> Any:
    """A correlated intercept and trial slope, non-centred."""
    sd = jnp.asarray(numpyro.sample("participant_sd", HalfNormal().expand([2])))
    z = jnp.asarray(numpyro.sample("participant_z", Normal().expand([2, data.people])))
    # In two dimensions, LKJ(2) is this distribution.
    rho = 2 * numpyro.sample("participant_correlation", Beta(2.0, 2.0)) - 1
    slope = sd[1] * (rho * z[0] + jnp.sqrt(1 - rho**2) * z[1])
    effects = _pick(sd[0] * z[0], data.person) + _pick(slope, data.person) * data.trial
    if data.blocks == data.people:
        return effects
    # Where people have several displays, some gain more from one than others do.
    block_sd = numpyro.sample("block_sd", HalfNormal())
    block_z = numpyro.sample("block_z", Normal().expand([data.blocks]))
    return effects + _pick(block_sd * block_z, data.block)


def _observe_correct(logit: Any, data: Answers) -> None:
    numpyro.deterministic("answer_logit", logit)
    numpyro.factor("correct", jnp.sum(data.correct * logit - softplus(logit)))


def accuracy(data: Answers) -> None:
    _observe_correct(_by_cell("logit", Normal(0, 1.5), data) + _by_participant(data), data)


def accuracy_with_stimuli(data: Answers) -> None:
    """A picture can be hard for everyone, and a display can help with it more than with others."""
    sd = jnp.asarray(numpyro.sample("stimulus_sd", HalfNormal().expand([2])))
    stimulus = sd[0] * numpyro.sample("stimulus_z", Normal().expand([data.stimuli]))
    showing = sd[1] * numpyro.sample("showing_z", Normal().expand([data.showings]))
    logit = _by_cell("logit", Normal(0, 1.5), data) + _by_participant(data)
    _observe_correct(logit + _pick(stimulus, data.stimulus) + _pick(showing, data.showing), data)


def path_length(data: Answers) -> None:
    """A zero-inflated negative binomial."""
    zero = numpyro.deterministic("answer_zero", _by_cell("zero", Normal(0, 1.5), data))
    log_mean = _by_cell("log_mean", Normal(1.5, 1), data) + _by_participant(data)
    numpyro.deterministic("answer_log_mean", log_mean)
    shape = numpyro.sample("shape", Exponential(0.1))
    numpyro.factor("path", path_log_likelihood(zero, log_mean, shape, data))


def path_log_likelihood(zero: Any, log_mean: Any, shape: Any, data: Answers) -> Any:
    """Written out so that the costly gamma function is taken once for each length, not answer."""
    odds = log_mean - jnp.log(shape)
    log_failure = -softplus(odds)
    counted = shape * log_failure + data.path * (odds + log_failure)
    each = log_sigmoid(-zero) + jnp.where(data.path == 0, jnp.logaddexp(zero, counted), counted)
    lengths = jnp.arange(len(data.path_counts))
    # Γ(k + shape) / (Γ(shape) k!) as a product, which keeps its precision at a large shape.
    rising = jnp.cumsum(jnp.log(shape + lengths)) - jnp.log(shape + lengths)
    return each.sum() + data.path_counts @ (rising - gammaln(lengths + 1.0))
