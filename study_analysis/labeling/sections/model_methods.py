"""The methods' paragraph on the mixed models."""

from importlib.metadata import version

from study_analysis.estimation import sampling
from study_analysis.labeling.export import Export
from study_analysis.labeling.fitting import MAIN, WITH_STIMULI, Results
from study_analysis.labeling.sections.wording import listed


def describe_models(export: Export, results: Results, seed: int) -> str:
    return " ".join([*_models(export, results), *_sampler(results, seed)])


def _models(export: Export, results: Results) -> list[str]:
    has_slopes = results["accuracy", MAIN].data.trial is not None
    is_compared = len(export.conditions) > 1
    terms = [*["trial"] * has_slopes, *["condition"] * is_compared, *export.varied]
    fixed = f"the full interaction of {listed(terms)}" if terms[1:] else "".join(terms)
    own = "a correlated intercept and trial slope" if has_slopes else "an intercept"
    sentences = [
        "Following Zhang et al. (2024), we modelled accuracy by Bayesian logistic regression on "
        f"{fixed or 'a constant'}, with {own} for each participant"
        + (
            ", and an intercept for each participant in each condition."
            if export.is_within
            else "."
        )
    ]
    main = results["accuracy", MAIN]
    if (varying := results.get(("accuracy", WITH_STIMULI), main)) is not main:
        shown, stimuli = varying.data.shown, varying.data.stimulus
        is_compared = bool(shown and stimuli and shown.count > stimuli.count)
        sentences.append(
            "The model that we report first added an intercept for each stimulus"
            + (", and for each stimulus in each condition." if is_compared else ".")
        )
    priors = ["N(0, 1.5) for each cell’s logit", "half-N(0, 1) for standard deviations"]
    if has_slopes:
        priors += ["N(0, 0.5) for slopes per standard deviation of the trial number"]
        priors += ["LKJ(2) for the correlation"]
    sentences.append(f"Priors were {listed(priors)}.")
    if ("path_length", MAIN) in results:
        sentences.append(
            "Path length had a zero-inflated negative binomial model with the same fixed effects "
            "in both parts, and the participants’ effects in the count part. Its further priors "
            "were N(1.5, 1) for each cell’s log mean, and Exp(0.1) for the shape."
        )
    trial = " at each phase’s mean trial" if "phase" in export.varied else " at the mean trial"
    return [
        *sentences,
        f"A model’s estimates are expected values{has_slopes * trial} from the "
        "fixed effects: posterior medians with 95% highest-density intervals"
        + (", or equal-tailed ones for path length." if ("path_length", MAIN) in results else "."),
    ]


def _sampler(results: Results, seed: int) -> list[str]:
    lengths = sorted({result.fit.length for result in results.values()})
    sentences = [
        f"We ran {sampling.CHAINS} chains of Hamiltonian Monte Carlo, with the leapfrog integrator "
        f"of NumPyro {version('numpyro')} and trajectories of random length (seed {seed}), "
        f"each with {sampling.WARMUP} warm-up steps and "
        f"{' or '.join(f'{length:,}' for length in lengths)} draws."
    ]
    if converged := [result.fit for result in results.values() if result.fit.has_converged]:
        sentences.append(
            f"For every estimate that we report from a model, R-hat was at most "
            f"{max(fit.r_hat.max() for fit in converged):.4f} and the effective sample size at "
            f"least {min(fit.ess.min() for fit in converged):,.0f}."
        )
    return sentences
