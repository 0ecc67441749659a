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
    for result in results:
        if not result.fit.has_converged:
            report.failures.append(
                f"{result.title}: the fit did not converge, even when run longer, so its results "
                "are withheld. Try another --seed."
            )
    if converged := [result for result in results if result.fit.has_converged]:
        figure, panels = plotting.panels(len(converged), 2, (3, 2.4))
        for place, result in enumerate(converged):
            _predictive_check(panels[2 * place], panels[2 * place + 1], result, seed)
        plotting.legend_below(figure)
        caption = (
            "Posterior predictive checks: the data beside studies simulated from each fit. Where a "
            "model describes the data, about 19 points in 20 lie within their bars."
        )
        if any(result.data.path for result in converged):
            caption += (
                " A tree makes some path lengths more common than any count model predicts, but "
                "the estimates depend only on the means, on the right."
            )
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


def _predictive_check(left: Axes, right: Axes, result: Result, seed: int) -> None:
    data, is_accuracy = result.data, "logit" in result.fit.predictions
    person, cell = data.participant.numbers, data.cell.numbers
    observed: NDArray[Any] = data.path.numbers if data.path else data.correct
    studies = np.vstack([observed, _simulate(result, seed)])
    values = [np.bincount(person, s) if is_accuracy else s for s in studies]
    top = int(np.bincount(person).max() if is_accuracy else observed.max() + 1)
    shares = [np.bincount(v.clip(0, top).astype(int), minlength=top + 1) / len(v) for v in values]
    _plot_check(left, np.array(shares), result.title)
    left.set(xlabel="A person’s right answers" if is_accuracy else "Path", ylabel="Share")
    means = np.array([np.bincount(cell, s) / np.bincount(cell) for s in studies])
    _plot_check(right, means[:, np.argsort(means[1:].mean(axis=0))], "By cell")
    right.set(xlabel="Cells, from the lowest", ylabel="Mean", xticks=[])


def _plot_check(axes: Axes, statistics: NDArray[Any], title: str) -> None:
    """Plot the observed statistics, in the first row, against the simulated ones below it."""
    observed, (low, high) = statistics[0], np.quantile(statistics[1:], [0.025, 0.975], axis=0)
    places, inside = np.arange(len(observed)), (low <= observed) & (observed <= high)
    axes.vlines(places, low, high, "#9cc3e6", linewidth=2.5, label="95% of simulated studies")
    axes.plot(places, observed, ".", markersize=3, color="black", label="The data")
    axes.set_title(f"{title}: {inside.sum()} of {len(inside)} within")
