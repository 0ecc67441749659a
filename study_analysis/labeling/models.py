"""The paper's two mixed models (section 3.6), of which the first may have stimulus effects.

The full interaction of trial, condition and the factors is one intercept and one slope for each
cell. The trial is standardised, so an intercept is the value at the mean trial. Each model returns
the parameters of every answer's distribution, for the predictive checks.
"""

from dataclasses import dataclass, field
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import pandas as pd
from jax.tree_util import register_dataclass
from numpy.typing import NDArray
from numpyro.distributions import Beta, Distribution, Exponential, HalfNormal, Normal

from study_analysis.estimation.sampling import Draws
from study_analysis.labeling.export import CELL, has_repeats, is_within


@register_dataclass
@dataclass(frozen=True)
class Groups:
    """The number of each answer's group, with the groups in sorted order."""

    numbers: NDArray[np.integer]
    count: int = field(metadata={"static": True})

    @classmethod
    def of(cls, answers: pd.DataFrame, key: list[str]) -> Self:
        grouped = answers.groupby(key, observed=True)
        return cls(grouped.ngroup().to_numpy(np.int32), grouped.ngroups)

    def sample(self, name: str, prior: Distribution) -> Any:
        return numpyro.sample(name, prior.expand([self.count]))

    def spread(self, values: Any) -> Any:
        """Return the value of each answer's group."""
        place = jnp.asarray(values).at[self.numbers]
        return place.get(mode="promise_in_bounds", wrap_negative_indices=False)

    def spread_lines(self, intercepts: Any, slopes: Any, x: Any) -> Any:
        """Return the value at `x` of each answer's group's line."""
        # As one complex number, the two are looked up together, which saves a third of the time.
        lines = self.spread(jax.lax.complex(intercepts, slopes))
        return lines.real + lines.imag * x


@register_dataclass
@dataclass(frozen=True)
class Data:
    """The answers as arrays. What a study lacks is None, and the models leave its terms out.

    `block` is a participant in a condition. `shown` is a stimulus in a condition, or in any if few
    were repeated within one. `stimulus` groups those of `shown`, and `path` the answers by length.
    A `stimulus_weight` of 0 in place of 1 takes the stimuli's effects out of the likelihood.
    """

    correct: NDArray[np.floating]
    trial: NDArray[np.floating] | None
    cell: Groups
    participant: Groups
    block: Groups | None
    stimulus: Groups | None
    shown: Groups | None
    path: Groups | None
    stimulus_weight: float

    @classmethod
    def of(cls, answers: pd.DataFrame, stimulus_weight: float = 1.0) -> Self:
        trial = stimulus = shown = path = None
        # People are numbered in the order of the rows, whatever their pseudonyms.
        answers = answers.set_axis(pd.Index(pd.factorize(answers.index)[0], name="participant"))
        if "trial" in answers and answers["trial"].nunique() > 1:
            # Each phase has its own mean trial, or its cells would be estimated outside of it.
            phases = np.asarray(answers.get("phase", [""] * len(answers)), str)
            centred = answers["trial"] - answers["trial"].groupby(phases).transform("mean")
            trial = (centred / (centred.std(ddof=0) or 1)).to_numpy(np.float32)
        if "path_length" in answers:
            lengths = answers["path_length"].to_numpy(np.int32)
            # A round count lets studies whose longest paths differ share a compiled model.
            path = Groups(lengths, 64 * (int(lengths.max()) // 64 + 1))
        if "stimulus" in answers:
            key = ["stimulus", "condition"]
            shown = Groups.of(answers, key := key if has_repeats(answers, key) else key[:1])
            stimulus = Groups.of(answers[key].drop_duplicates().sort_values(key), ["stimulus"])
        return cls(
            answers["correct"].to_numpy(np.float32),
            trial,
            Groups.of(answers, CELL),
            Groups.of(answers, ["participant"]),
            Groups.of(answers, ["participant", "condition"]) if is_within(answers) else None,
            stimulus,
            shown,
            path,
            stimulus_weight,
        )


@jax.custom_jvp
def softplus(x: Any) -> Any:
    """Return log(1 + eˣ). Most of a fit is spent here, so the slope shares its one exponential."""
    return jnp.maximum(x, 0) + jnp.log(1 + jnp.exp(-jnp.abs(x)))


@softplus.defjvp
def _softplus_with_slope(values: Any, changes: Any) -> Any:
    (x,), (change,) = values, changes
    small = jnp.exp(-jnp.abs(x))
    return softplus(x), change * (jnp.where(x > 0, 1, small) / (1 + small))


def accuracy(data: Data) -> Draws:
    """Model accuracy. Any stimuli differ in difficulty, and in how much each display helps."""
    effects = 0
    if data.stimulus and data.shown:
        own = data.stimulus.spread(_intercepts("stimulus", data.stimulus))
        is_compared = data.shown.count > data.stimulus.count
        effects = data.shown.spread(own + _intercepts("help", data.shown) if is_compared else own)
    logit = _by_cell("logit", Normal(0, 1.5), data) + _by_participant(data)
    logit += data.stimulus_weight * effects
    numpyro.factor("correct", jnp.sum(data.correct * logit - softplus(logit)))
    return {"logit": logit}


def path_length(data: Data) -> Draws:
    """Model the path length as a zero-inflated negative binomial."""
    assert data.path
    zero = _by_cell("zero", Normal(0, 1.5), data)
    log_mean = _by_cell("log_mean", Normal(1.5, 1), data) + _by_participant(data)
    shape: Any = numpyro.sample("shape", Exponential(0.1))
    numpyro.factor("path", path_log_likelihood(zero, log_mean, shape, data.path))
    return {"zero": zero, "log_mean": log_mean, "shape": shape}


def path_log_likelihood(zero: Any, log_mean: Any, shape: Any, path: Groups) -> Any:
    """Return the log likelihood, without the gamma function, which is slow and loses precision."""
    odds, paths = log_mean - jnp.log(shape), path.numbers
    counted = paths * odds - (shape + paths) * softplus(odds)
    each = counted + (paths == 0) * softplus(zero - counted) - softplus(zero)
    # Γ(k + shape) / (Γ(shape) k!) is a product over 0 to k − 1, so each longer path has a factor.
    lengths = jnp.arange(path.count)
    longer = len(paths) - jnp.cumsum(jnp.bincount(paths, length=path.count))
    return each.sum() + longer @ jnp.log((shape + lengths) / (1 + lengths))


def _by_cell(name: str, prior: Distribution, data: Data) -> Any:
    intercepts = data.cell.sample(name, prior)
    if data.trial is None:
        return data.cell.spread(intercepts)
    slopes = data.cell.sample(f"{name}_slope", Normal(0, 0.5))
    return data.cell.spread_lines(intercepts, slopes, data.trial)


def _intercepts(name: str, groups: Groups) -> Any:
    return numpyro.sample(f"{name}_sd", HalfNormal()) * groups.sample(name, Normal())


def _by_participant(data: Data) -> Any:
    """Return the effect of each participant's correlated intercept and slope, non-centred."""
    people = data.participant
    z0 = people.sample("z0", Normal())
    intercepts = numpyro.sample("participant_sd", HalfNormal()) * z0
    # Where people have several displays, some gain more from one than others do.
    effects = data.block.spread(_intercepts("block", data.block)) if data.block else 0
    if data.trial is None:
        return effects + people.spread(intercepts)
    # In two dimensions, LKJ(2) is this distribution.
    rho = 2 * numpyro.sample("participant_correlation", Beta(2.0, 2.0)) - 1
    z1 = rho * z0 + jnp.sqrt(1 - rho**2) * people.sample("z1", Normal())
    slopes = numpyro.sample("slope_sd", HalfNormal()) * z1
    return effects + people.spread_lines(intercepts, slopes, data.trial)
