"""Run NumPyro's NUTS until what will be reported has converged."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from typing import Any

import jax
import numpy as np
from jax.flatten_util import ravel_pytree
from numpy.typing import NDArray
from numpyro import handlers
from numpyro.diagnostics import effective_sample_size, gelman_rubin
from numpyro.infer.hmc import hmc
from numpyro.infer.util import constrain_fn, potential_energy
from scipy.special import ndtri
from scipy.stats import rankdata
from tqdm import tqdm

CHAINS, WARMUP, BLOCK = 4, 400, 25
FIRST_DRAWS, MOST_DRAWS = 1000, 16_000
MOST_R_HAT, LEAST_ESS, MOST_DIVERGENT = 1.01, 400, 0.001
ACCEPTANCE = (0.85, 0.97, 0.995)

Model = Callable[[Any], None]
Draws = Mapping[str, NDArray[np.floating]]
Reported = Callable[[Draws], NDArray[np.floating]]


@dataclass(frozen=True)
class Fit:
    """`draws` are (chains, draws, …), of the sites that were asked for.

    `thinned` are (draws / BLOCK × chains, …), of all sites. `r_hat` and `ess` have one entry for
    each reported quantity.
    """

    draws: Draws
    thinned: Draws
    r_hat: NDArray[np.floating]
    ess: NDArray[np.floating]
    divergences: int
    length: int

    @property
    def has_mixed(self) -> bool:
        return bool(np.all(self.r_hat < MOST_R_HAT) and np.all(self.ess > LEAST_ESS))

    @property
    def has_diverged(self) -> bool:
        return self.divergences > MOST_DIVERGENT * CHAINS * self.length

    @property
    def has_converged(self) -> bool:
        return self.has_mixed and not self.has_diverged


def diagnose(values: NDArray[np.floating]) -> tuple[NDArray[np.floating], NDArray[np.floating]]:
    """R-hat and the bulk effective sample size of (chains, draws, quantities).

    Split, rank-normalised and folded, as in Vehtari et al. (2021).
    """

    def normalised(x: NDArray[np.floating]) -> NDArray[np.floating]:
        flat = x.reshape(-1, x.shape[-1])
        scores = ndtri((rankdata(flat, axis=0) - 3 / 8) / (len(flat) + 1 / 4))
        return scores.reshape(2 * len(x), -1, x.shape[-1])

    bulk, tails = normalised(values), normalised(abs(values - np.median(values, axis=(0, 1))))
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.maximum(gelman_rubin(bulk), gelman_rubin(tails)), effective_sample_size(bulk)


def sample(
    model: Model, data: Any, kept: tuple[str, ...], reported: Reported, seed: int, title: str
) -> Fit:
    """Chains that have not mixed run on. Ones that diverge start again with smaller steps."""
    data = jax.device_put(data)
    with tqdm(desc=f"{title:<36}", total=0, unit=" draws", mininterval=1) as bar:
        for acceptance in ACCEPTANCE:
            fit = _run(_compiled(model, kept, acceptance), data, reported, seed, bar)
            if not fit.has_diverged:
                break
    return fit


def _run(sampler: tuple[Any, Any], data: Any, reported: Reported, seed: int, bar: Any) -> Fit:
    start, advance = sampler
    states = [start(seed, chain, data) for chain in range(CHAINS)]
    advance = advance.lower(states[0], data).compile()
    blocks: list[list[Any]] = [[] for _ in states]

    def run_block(chain: int) -> None:
        states[chain], results = advance(states[chain], data)
        blocks[chain].append(jax.device_get(results))

    length = FIRST_DRAWS
    # JAX lets go of the interpreter's lock, so threads use every core. Each chain has its own key,
    # which makes the draws the same on any number of them.
    with ThreadPoolExecutor(CHAINS) as pool:
        while True:
            due = (WARMUP + length) // BLOCK - len(blocks[0])
            bar.total += due * BLOCK * CHAINS
            for _ in range(due):
                list(pool.map(run_block, range(CHAINS)))
                bar.update(BLOCK * CHAINS)
            fit = _gather([chain[WARMUP // BLOCK :] for chain in blocks], reported)
            if fit.has_mixed or fit.has_diverged or length >= MOST_DRAWS:
                return fit
            length *= 2


def _gather(chains: list[list[Any]], reported: Reported) -> Fit:
    blocks = [block for chain in chains for block in chain]
    draws, thinned, diverging = jax.tree.map(lambda *parts: np.stack(parts), *blocks)
    draws = {name: x.reshape(CHAINS, -1, *x.shape[2:]).astype(float) for name, x in draws.items()}
    r_hat, ess = diagnose(reported(draws))
    return Fit(draws, thinned, r_hat, ess, int(diverging.sum()), len(chains[0]) * BLOCK)


@cache
def _compiled(model: Model, kept: tuple[str, ...], acceptance: float) -> tuple[Any, Any]:
    """NUTS on one flat vector, which compiles and steps much faster than on a dict of sites."""

    def layout(data: Any) -> tuple[Any, Any]:
        def latent() -> dict[str, Any]:
            sites = handlers.trace(handlers.seed(model, 0)).get_trace(data).values()
            return {s["name"]: s["value"] for s in sites if s.get("is_observed") is False}

        return ravel_pytree(jax.tree.map(jax.numpy.zeros_like, jax.eval_shape(latent)))

    def energy(data: Any) -> Any:
        _, unravel = layout(data)
        return lambda position: potential_energy(model, (data,), {}, unravel(position))

    begin, step = hmc(potential_fn_gen=energy, algo="NUTS")

    def start(seed: int, chain: int, data: Any) -> Any:
        place, key = jax.random.split(jax.random.fold_in(jax.random.PRNGKey(seed), chain))
        position = jax.random.uniform(place, layout(data)[0].shape, minval=-1, maxval=1)
        options = {"step_size": 0.1, "target_accept_prob": acceptance, "trajectory_length": None}
        state = begin(position, WARMUP, model_args=(data,), rng_key=key, **options)
        return jax.tree.map(lambda x: jax.numpy.asarray(x, jax.numpy.result_type(x)), state)

    def advance(state: Any, data: Any) -> Any:
        def sites(position: Any) -> Any:
            unconstrained = layout(data)[1](position)
            return constrain_fn(model, (data,), {}, unconstrained, return_deterministic=True)

        def one(state: Any, _: None) -> Any:
            state = step(state, model_args=(data,))
            values = sites(state.z)
            return state, ({name: values[name] for name in kept}, state.diverging)

        state, (draws, diverging) = jax.lax.scan(one, state, length=BLOCK)
        return state, (draws, sites(state.z), diverging)

    return jax.jit(start), jax.jit(advance)
