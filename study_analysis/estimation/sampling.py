"""Run NumPyro's NUTS until the quantities to be reported have converged."""

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import numpy as np
import numpyro
from arviz_stats.base import array_stats
from numpy.typing import NDArray
from numpyro.infer import MCMC, NUTS, init_to_uniform

CHAINS, WARMUP, FIRST_DRAWS, MAX_DRAWS, PREDICTIONS = 4, 400, 1000, 16_000, 160
MAX_R_HAT, MIN_ESS, MAX_DIVERGENT_SHARE = 1.01, 400, 0.001
ACCEPTANCE_RATES = (0.85, 0.97, 0.995)

Draws = Mapping[str, NDArray[np.floating]]
Model = Callable[[], Draws]
Quantities = Callable[[Draws], NDArray[np.floating]]

# JAX runs chains side by side only if it sees a device for each.
numpyro.set_host_device_count(CHAINS)


@dataclass(frozen=True)
class Fit:
    """The posterior of the reported quantities, with `r_hat` and `ess` for each.

    `draws` is (chains, draws, quantities). `predictions` has what the model returns, for about
    `PREDICTIONS` evenly spaced draws.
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


def sample(model: Model, quantities: Quantities, seed: int, title: str) -> Fit:
    """Fit a model, again with smaller steps if it diverges, or for longer until it has mixed."""
    length, (acceptance, *higher_rates) = FIRST_DRAWS, ACCEPTANCE_RATES
    while True:
        print(f"{title}: sampling {CHAINS} chains of {length:,} draws", file=sys.stderr)
        fit = _run_chains(model, quantities, seed, length, acceptance)
        if fit.has_diverged and higher_rates:
            acceptance = higher_rates.pop(0)
        elif fit.has_diverged or fit.has_converged or length >= MAX_DRAWS:
            return fit
        else:
            length *= 2


def _run_chains(model: Model, quantities: Quantities, seed: int, length: int, rate: float) -> Fit:
    start = partial(init_to_uniform, radius=1)
    kernel = NUTS(model, step_size=0.1, target_accept_prob=rate, init_strategy=start)
    options = {"num_chains": CHAINS, "progress_bar": sys.stderr.isatty()}
    mcmc = MCMC(kernel, num_warmup=WARMUP, num_samples=length, **options)
    mcmc.run(jax.random.PRNGKey(seed))
    sites, extra = jax.device_get((mcmc.get_samples(True), mcmc.get_extra_fields(True)))
    step = max(1, CHAINS * length // PREDICTIONS)
    thinned = {name: np.concatenate(values[:, ::step]) for name, values in sites.items()}

    def predict(draw: Draws) -> Any:
        return numpyro.handlers.substitute(model, draw)()

    predictions, draws = jax.device_get(jax.jit(jax.vmap(predict))(thinned)), quantities(sites)
    r_hat, ess = array_stats.rhat(draws, 0, 1), array_stats.ess(draws, 0, 1)
    return Fit(draws, predictions, r_hat, ess, int(extra["diverging"].sum()))
