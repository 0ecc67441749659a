"""Run NumPyro's NUTS until the quantities to be reported have converged."""

import sys
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from arviz_stats.base import array_stats
from jax.flatten_util import ravel_pytree
from numpy.typing import NDArray
from numpyro import handlers
from numpyro.infer.hmc import hmc
from numpyro.infer.util import constrain_fn, potential_energy

CHAINS, WARMUP, FIRST_DRAWS, MAX_DRAWS, PREDICTIONS = 4, 400, 1000, 16_000, 160
MAX_R_HAT, MIN_ESS, MAX_DIVERGENT_SHARE = 1.01, 400, 0.001
ACCEPTANCE_RATES = (0.85, 0.97, 0.995)
# Chains advance by this many draws at a time, so one compiled program serves every length.
BLOCK = 25

Draws = Mapping[str, NDArray[np.floating]]
Model = Callable[[Any], Draws]
Quantities = Callable[[Draws], NDArray[np.floating]]


@dataclass(frozen=True)
class Fit:
    """The posterior of the reported quantities, with `r_hat` and `ess` for each.

    `draws` is (chains, draws, quantities). `predictions` has what the model returns, for up to
    `PREDICTIONS` draws that are `BLOCK` apart.
    """

    draws: NDArray[np.floating]
    predictions: Draws
    r_hat: NDArray[np.floating]
    ess: NDArray[np.floating]
    divergences: int

    @property
    def length(self) -> int:
        return self.draws.shape[1]

    @property
    def has_diverged(self) -> bool:
        return self.divergences > MAX_DIVERGENT_SHARE * CHAINS * self.length

    @property
    def has_converged(self) -> bool:
        return all(self.r_hat < MAX_R_HAT) and all(self.ess > MIN_ESS) and not self.has_diverged


def sample(model: Model, data: Any, quantities: Quantities, seed: int, title: str) -> Fit:
    """Fit a model, again with smaller steps if it diverges, or for longer until it has mixed.

    A model is compiled once for all `data` whose arrays have the same shapes.
    """
    length, (acceptance, *higher_rates) = FIRST_DRAWS, ACCEPTANCE_RATES
    chains = Chains(model, data, seed, acceptance)
    while True:
        print(f"{title}: sampling {CHAINS} chains of {length:,} draws", file=sys.stderr)
        fit = chains.run_to(length, quantities)
        if fit.has_diverged and higher_rates:
            chains = Chains(model, data, seed, higher_rates.pop(0))
        elif fit.has_diverged or fit.has_converged or length >= MAX_DRAWS:
            return fit
        else:
            length *= 2


class Chains:
    """Chains that run side by side, in threads, and can be continued."""

    def __init__(self, model: Model, data: Any, seed: int, acceptance: float) -> None:
        arguments = model, WARMUP, jax.device_put(data), acceptance
        self._advance = partial(_advance, *arguments)
        self._states = [_start(*arguments, seed, chain) for chain in range(CHAINS)]
        self._blocks_run = 0
        self._blocks: list[list[Any]] = []
        self._predictions: list[Draws] = []

    def run_to(self, length: int, quantities: Quantities) -> Fit:
        def advance(state: Any) -> Any:
            state, *results = self._advance(state)
            return state, *jax.device_get(results)

        with ThreadPoolExecutor(CHAINS) as pool:
            while self._blocks_run * BLOCK < WARMUP + length:
                states, blocks, predictions = zip(*pool.map(advance, self._states), strict=True)
                self._states, self._blocks_run = list(states), self._blocks_run + 1
                if self._blocks_run * BLOCK > WARMUP:
                    self._blocks.append(jax.tree.map(_stack, *blocks))
                    self._predictions += predictions[: PREDICTIONS - len(self._predictions)]
        sites, diverged = jax.tree.map(lambda *parts: np.concatenate(parts, 1), *self._blocks)
        draws = quantities(sites)
        r_hat, ess = array_stats.rhat(draws, 0, 1), array_stats.ess(draws, 0, 1)
        return Fit(draws, jax.tree.map(_stack, *self._predictions), r_hat, ess, int(diverged.sum()))


def _stack(*arrays: NDArray[Any]) -> NDArray[Any]:
    return np.stack(arrays)


def _kernel(model: Model, warmup: int, data: Any, acceptance: Any, key: Any) -> Any:
    """Return a first state, the step from one state to the next, and a state's named values.

    The state is one flat vector, which is quicker to compile and to run than one for each site.
    """
    trace = handlers.trace(handlers.seed(model, key)).get_trace(data)
    latent = [s for s in trace.values() if s["type"] == "sample" and not s["is_observed"]]
    zeros, unravel = ravel_pytree({s["name"]: jnp.zeros(jnp.shape(s["value"])) for s in latent})
    start, step = hmc(lambda z: potential_energy(model, (data,), {}, unravel(z)))
    place, key = jax.random.split(key)
    position = jax.random.uniform(place, zeros.shape, minval=-1, maxval=1)
    # Until the warm-up has learned the scales, long trajectories cost much and gain little.
    options = {"step_size": 0.1, "target_accept_prob": acceptance, "max_tree_depth": (6, 10)}
    state = start(position, warmup, rng_key=key, **options)
    return state, step, lambda z: constrain_fn(model, (data,), {}, unravel(z))


@partial(jax.jit, static_argnums=(0, 1))
def _start(model: Model, warmup: int, data: Any, acceptance: Any, seed: Any, chain: Any) -> Any:
    key = jax.random.fold_in(jax.random.PRNGKey(seed), chain)
    state = _kernel(model, warmup, data, acceptance, key)[0]
    # Python's numbers would be weakly typed here, and the second block be compiled anew.
    return jax.tree.map(lambda x: jnp.asarray(x, jnp.result_type(x)), state)


@partial(jax.jit, static_argnums=(0, 1))
def _advance(model: Model, warmup: int, data: Any, acceptance: Any, state: Any) -> Any:
    """Return the next state, a block's draws and divergences, and its last draw's predictions."""
    _, step, named = _kernel(model, warmup, data, acceptance, state.rng_key)

    def draw(state: Any, _: None) -> Any:
        state = step(state)
        return state, (named(state.z), state.diverging)

    state, block = jax.lax.scan(draw, state, length=BLOCK)
    return state, block, handlers.substitute(model, named(state.z))(data)
