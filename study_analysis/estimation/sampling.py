"""Run Hamiltonian Monte Carlo on a NumPyro model until the reported quantities have converged.

NumPyro's own NUTS takes longer to compile than a pilot takes to sample. Here only its leapfrog
integrator is compiled, and all chains take the same steps, so that one pass serves them all.
"""

import math
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from threading import RLock
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from arviz_stats.base import array_stats
from numpy.typing import NDArray
from numpyro import handlers, validation_enabled
from numpyro.infer.hmc_util import IntegratorState, euclidean_kinetic_energy, velocity_verlet
from numpyro.infer.util import constrain_fn, potential_energy

from study_analysis.estimation.intervals import Interval

CHAINS, WARMUP, FIRST_DRAWS, MAX_DRAWS, PREDICTIONS = 4, 300, 1000, 16_000, 160
MAX_R_HAT, MIN_ESS, MAX_DIVERGENT_SHARE = 1.01, 400, 0.001
ACCEPTANCE_RATES = (0.85, 0.97, 0.995)
# With few answers, a tenth of the fits diverge at the first rate. Their steps cost little.
FEW_ANSWERS, RATE_FOR_FEW = 1500, 0.9
# The most steps in a typical trajectory, and the error in energy that is a divergence, as in Stan.
MAX_STEPS, MAX_ENERGY_ERROR = 512, 1000
# NumPyro keeps one stack of handlers, so two threads that trace models would mix up their sites.
_TRACING = RLock()

Draws = Mapping[str, NDArray[np.floating]]
Model = Callable[[Any], Draws]
Quantities = Callable[[Draws], NDArray[np.floating]]


@dataclass(frozen=True)
class Fit:
    """The posterior of the reported quantities, with `r_hat` and `ess` for each.

    `draws` is (chains, draws, quantities). `predictions` has what the model returns, for
    `PREDICTIONS` of the draws.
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


def highest_density(draws: NDArray[np.floating]) -> Interval:
    """Return the median, and the narrowest interval that holds 95% of the draws."""
    return Interval(float(np.median(draws)), *array_stats.hdi(draws.ravel(), 0.95).tolist())


def sample(model: Model, data: Any, quantities: Quantities, seed: int, title: str) -> Fit:
    """Fit a model, again with smaller steps if it diverges, or for longer until it has mixed.

    A model is compiled once for all `data` whose arrays have the same shapes.
    """
    length, (acceptance, *higher_rates) = FIRST_DRAWS, ACCEPTANCE_RATES
    is_small = max(map(np.size, jax.tree.leaves(data)), default=0) < FEW_ANSWERS
    chains = Chains(model, data, seed, RATE_FOR_FEW if is_small else acceptance)
    while True:
        sys.stderr.write(f"{title}: sampling {CHAINS} chains of {length:,} draws\n")
        fit = chains.run_to(length, quantities)
        if fit.has_diverged and higher_rates:
            chains = Chains(model, data, seed, higher_rates.pop(0))
        elif fit.has_diverged or fit.has_converged or length >= MAX_DRAWS:
            return fit
        else:
            length *= 2


class Chains:
    """Chains that are warmed up together, and can be continued. Arrays are (chains, parameters)."""

    def __init__(self, model: Model, data: Any, seed: int, acceptance: float) -> None:
        self._arguments = model, jax.device_put(data)
        self._generator = np.random.default_rng(seed)
        size = sum(math.prod(shape) for shape in _shapes(*self._arguments).values())
        position = self._generator.uniform(-1, 1, (CHAINS, size)).astype(np.float32)
        self._scale, self._step, self._duration = np.ones(size, np.float32), 0.02, np.pi / 2
        self._draws: list[NDArray[np.float32]] = []
        self._divergences = 0
        # A step of no length finds the energy and its gradient, without compiling the model again.
        start = IntegratorState(position, 0 * position, 0 * position[:, 0], 0 * position)
        self._state = jax.device_get(_leapfrog(*self._arguments, start, self._scale, 0.0, 1)[0])
        self._warm_up(acceptance)

    def run_to(self, length: int, quantities: Quantities) -> Fit:
        while len(self._draws) < length:
            self._divergences += self._move(MAX_STEPS)[1]
            self._draws.append(self._state.z)
        sites, predictions = jax.device_get(_results(*self._arguments, np.stack(self._draws, 1)))
        draws = quantities(sites)
        r_hat, ess = array_stats.rhat(draws, 0, 1), array_stats.ess(draws, 0, 1)
        return Fit(draws, predictions, r_hat, ess, self._divergences)

    def _warm_up(self, acceptance: float) -> None:
        """Learn each parameter's scale, the trajectories' duration, and then the size of a step."""
        # At a higher rate the steps could hardly grow, and the chains would not find the scales.
        usual = ACCEPTANCE_RATES[0]
        for share in (0.05, 0.1, 0.2, 0.4):
            # Until the scales are known, long trajectories cost much and gain little.
            self._learn(self._tune_step(round(share * WARMUP), usual, int(100 * share)))
        # The chance of a rejection grows with the square of the step.
        self._step *= math.sqrt((1 - acceptance) / (1 - usual))
        self._tune_step(WARMUP // 4, acceptance, MAX_STEPS)

    def _tune_step(self, length: int, acceptance: float, max_steps: int) -> NDArray[np.float32]:
        """Bring the chance of acceptance to its target. Return the later draws made meanwhile."""
        positions, log_steps = [], []
        for count in range(length):
            self._step *= math.exp((self._move(max_steps)[0] - acceptance) / math.sqrt(1 + count))
            positions.append(self._state.z)
            log_steps.append(math.log(self._step))
        self._step = math.exp(np.mean(log_steps[length // 2 :]))
        return np.stack(positions[length // 4 :], 1)

    def _learn(self, positions: NDArray[np.float32]) -> None:
        """Fit the scales to draws (chains, draws, parameters), and the duration to their spread."""
        centred = positions - positions.mean(axis=(0, 1))
        scale = np.sqrt((centred**2).mean(axis=(0, 1)) + 1e-3 * self._scale**2)
        self._step *= float(np.min(self._scale / scale)) ** 0.5
        self._scale = scale
        # Half of the chains find the widest direction, and the others measure it without bias.
        first, second = np.array_split((centred / scale).reshape(-1, len(scale)), 2)
        widest = np.linalg.eigh(first @ first.T).eigenvectors[:, -1] @ first
        self._duration = np.pi / 2 * max(1, np.std(second @ widest) / np.linalg.norm(widest))

    def _move(self, max_steps: int) -> tuple[float, int]:
        """Make one draw in each chain. Return the chance of acceptance, and the divergences."""
        generator = self._generator
        # A quarter of an orbit gives an independent draw. It varies, as scales do (Neal, 2011).
        steps = math.ceil(generator.uniform(0.5, 1.5) * min(self._duration / self._step, max_steps))
        noise = generator.standard_normal(self._state.z.shape, np.float32)
        start = self._state._replace(r=noise / self._scale)
        end, *energies = _leapfrog(*self._arguments, start, self._scale**2, self._step, steps)
        error, worst = np.asarray(energies) - start.potential_energy - (noise**2).sum(axis=1) / 2
        has_diverged = ~(worst < MAX_ENERGY_ERROR)
        chance = np.where(has_diverged, 0, np.exp(-np.maximum(error, 0)))
        moves = generator.random(CHAINS) < chance
        parts = zip(map(np.asarray, end), start, strict=True)
        self._state = IntegratorState(*(np.where(moves, new.T, old.T).T for new, old in parts))
        return float(chance.mean()), int(has_diverged.sum())


def _shapes(model: Model, data: Any) -> dict[str, tuple[int, ...]]:
    """Return the shape of each parameter, without running the model."""

    def parameters(data: Any) -> dict[str, Any]:
        trace = handlers.trace(handlers.substitute(model, substitute_fn=zeros)).get_trace(data)
        return {name: site["value"] for name, site in trace.items() if not site["is_observed"]}

    def zeros(site: dict[str, Any]) -> Any:
        return None if site["is_observed"] else jnp.zeros(site["fn"].shape())

    with _TRACING:
        return {name: value.shape for name, value in jax.eval_shape(parameters, data).items()}


def _named(shapes: Mapping[str, tuple[int, ...]], position: Any) -> dict[str, Any]:
    parts = jnp.split(position, np.cumsum([math.prod(shape) for shape in shapes.values()])[:-1])
    return {name: part.reshape(shapes[name]) for name, part in zip(shapes, parts, strict=True)}


@partial(jax.jit, static_argnums=0)
@partial(jax.vmap, in_axes=(None, None, 0, None, None, None))
def _leapfrog(model: Model, data: Any, start: Any, variance: Any, step: Any, steps: Any) -> Any:
    """Return a trajectory's last state, its energy there, and its highest energy on the way."""
    shapes = _shapes(model, data)
    _, update = velocity_verlet(
        lambda z: potential_energy(model, (data,), {}, _named(shapes, z)), euclidean_kinetic_energy
    )

    def advance(_: Any, carried: Any) -> Any:
        state = update(step, variance, carried[0])
        energy = state.potential_energy + euclidean_kinetic_energy(variance, state.r)
        return state, energy, jnp.maximum(carried[2], energy)

    with _TRACING, validation_enabled(False):
        return jax.lax.fori_loop(0, steps, advance, (start, 0.0, -np.inf))


# This runs once or twice, so optimising it would take longer than it saves.
@partial(jax.jit, static_argnums=0, compiler_options={"xla_backend_optimization_level": 0})
def _results(model: Model, data: Any, draws: Any) -> Any:
    """Return the parameters of all draws by name, and what the model returns for some of them."""
    shapes = _shapes(model, data)

    def named(position: Any) -> Any:
        return constrain_fn(model, (data,), {}, _named(shapes, position))

    flat = draws.reshape(-1, draws.shape[-1])
    some = flat[:: max(1, len(flat) // PREDICTIONS)][:PREDICTIONS]
    with _TRACING:
        predictions = jax.vmap(lambda z: handlers.substitute(model, named(z))(data))(some)
        return jax.vmap(jax.vmap(named))(draws), predictions
