"""The section that checks the fits: their convergence, and posterior predictive checks."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import NDArray
from scipy.special import expit

from study_analysis.estimation import sampling
from study_analysis.labeling.fitting import Result
from study_analysis.reporting import plotting
from study_analysis.reporting.report import Report


def report_checks(report: Report, results: Sequence[Result], seed: int) -> None:
    report.section("Checks of the models")
    results = [*{result.title: result for result in results}.values()]
    rows = {
        result.title: {
            "Draws": f"{sampling.CHAINS} × {result.fit.length:,}",
            "Largest R-hat": f"{result.fit.r_hat.max():.4f}",
            "Smallest effective sample": f"{result.fit.ess.min():,.0f}",
            "Divergences": result.fit.divergences,
            "Converged": "yes" if result.fit.has_converged else "NO",
        }
        for result in results
    }
    report.table(
        f"Diagnostics over all estimates and contrasts. A fit has converged when R-hat is under "
        f"{sampling.MAX_R_HAT}, the effective sample is over {sampling.MIN_ESS}, and at most "
        f"{sampling.MAX_DIVERGENT_SHARE:.1%} of its draws diverged.",
        pd.DataFrame(rows).T.rename_axis("Model"),
    )
    report.failures += [
        f"{result.title}: the fit did not converge, even when run longer, so its results are "
        "withheld. Try another --seed."
        for result in results
        if not result.fit.has_converged
    ]
    if converged := [result for result in results if result.fit.has_converged]:
        figure, panels = plotting.panels(len(converged), 1, 1.3)
        for axes, result in zip(panels, converged, strict=True):
            _predictive_check(axes, result, seed)
        plotting.legend_below(figure)
        caption = (
            "The data beside studies simulated from each fit. Where a model describes the data, "
            "about 19 points in 20 lie within their bars."
        )
        if any(result.data.path for result in converged):
            caption += " A tree makes some path lengths more common than any count model predicts."
        with report.folded("Posterior predictive checks"):
            report.figure("predictive_checks", caption, figure)


def _simulate(result: Result, seed: int) -> NDArray[Any]:
    """Return the outcome of every answer in studies simulated from a fit: (studies, answers)."""
    generator, predicted = np.random.default_rng(seed), result.fit.predictions
    if "logit" in predicted:
        return generator.binomial(1, expit(predicted["logit"]))
    shape, mean = predicted["shape"][:, None], np.exp(predicted["log_mean"].astype(float))
    counts = generator.negative_binomial(shape, shape / (shape + mean))
    return counts * generator.binomial(1, expit(-predicted["zero"]))


def _predictive_check(axes: Axes, result: Result, seed: int) -> None:
    """Plot how common each path length is, or each number of a person's right answers."""
    path, person = result.data.path, result.data.participant.numbers
    studies = np.vstack([path.numbers if path else result.data.correct, _simulate(result, seed)])
    values = studies if path else np.array([np.bincount(person, study) for study in studies])
    top = int(path.numbers.max() + 1 if path else np.bincount(person).max())
    shares = [np.bincount(v.clip(0, top).astype(int), minlength=top + 1) / len(v) for v in values]
    low, high = np.quantile(shares[1:], [0.025, 0.975], axis=0)
    axes.vlines(range(top + 1), low, high, "#9cc3e6", linewidth=2.5, label="95% of simulations")
    axes.plot(shares[0], ".", markersize=3, color="black", label="The data")
    inside = np.sum((low <= shares[0]) & (shares[0] <= high))
    axes.set(xlabel="Path length" if path else "A person’s right answers", ylabel="Share")
    axes.locator_params("x", integer=True)
    axes.set_title(f"{result.title}: {inside} of {top + 1} within")
