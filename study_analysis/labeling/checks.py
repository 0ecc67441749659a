"""Whether the fits can be trusted: convergence, and what they predict of the data."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import NDArray
from scipy.special import expit

from study_analysis import plotting, sampling
from study_analysis.labeling import models
from study_analysis.labeling.fitting import Result
from study_analysis.report import Report

REPLICATES = 160


def report_checks(report: Report, results: Sequence[Result], seed: int) -> None:
    report.section("Checks of the models")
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
        f"Over every estimate and contrast. A fit has converged when R-hat is under "
        f"{sampling.MOST_R_HAT}, the effective sample is over {sampling.LEAST_ESS}, and at most "
        f"{sampling.MOST_DIVERGENT:.1%} of its draws diverged.",
        pd.DataFrame(rows).T.rename_axis("Model"),
    )
    for result in results:
        if not result.fit.has_converged:
            report.failures.append(
                f"{result.title}: the fit did not converge, even when run longer, so its results "
                "are withheld. Try another --seed."
            )
    if converged := [result for result in results if result.fit.has_converged]:
        figure, panels = plotting.panels(len(converged), 2, (5, 2.5))
        for place, result in enumerate(converged):
            _predictive_check(panels[2 * place], panels[2 * place + 1], result, seed)
        plotting.legend_below(figure)
        caption = (
            "Posterior predictive checks: the data beside studies simulated from each fit. Where a "
            "model describes the data, about 19 points in 20 lie within their bars. Paths in a "
            "tree favour some lengths, which no count model follows; the estimates need only the "
            "means, on the right."
        )
        report.figure("predictive_checks", caption, figure)


def replicates(result: Result, seed: int) -> NDArray[Any]:
    """The outcome of every answer in simulated studies: (studies, answers)."""
    generator, sites = np.random.default_rng(seed), result.fit.thinned
    some = slice(None, None, max(1, len(sites["participant_sd"]) // REPLICATES))
    if "answer_logit" in sites:
        return generator.binomial(1, expit(sites["answer_logit"][some]))
    shape, mean = sites["shape"][some, None], np.exp(sites["answer_log_mean"][some].astype(float))
    counts = generator.negative_binomial(shape, shape / (shape + mean))
    return counts * generator.binomial(1, expit(-sites["answer_zero"][some]))


def _predictive_check(left: Axes, right: Axes, result: Result, seed: int) -> None:
    data, is_accuracy = models.as_arrays(result.answers), "logit" in result.fit.draws
    studies = np.vstack([data.correct if is_accuracy else data.path, replicates(result, seed)])
    values = [np.bincount(data.person, s) if is_accuracy else s for s in studies]
    top = int(np.bincount(data.person).max() if is_accuracy else data.path.max() + 1)
    shares = [
        np.bincount(np.minimum(v, top).astype(int), minlength=top + 1) / len(v) for v in values
    ]
    _beside(left, np.array(shares), result.title)
    left.set(xlabel="Correct answers of a participant" if is_accuracy else "Path", ylabel="Share")
    means = np.array([np.bincount(data.cell, s) / np.bincount(data.cell) for s in studies])
    _beside(right, means[:, np.argsort(means[1:].mean(axis=0))], "By cell")
    right.set(xlabel="Cells, from the lowest", ylabel="Mean", xticks=[])


def _beside(axes: Axes, statistics: NDArray[Any], title: str) -> None:
    """The first row is the data's."""
    observed, (low, high) = statistics[0], np.quantile(statistics[1:], [0.025, 0.975], axis=0)
    places, inside = np.arange(len(observed)), (low <= observed) & (observed <= high)
    axes.vlines(places, low, high, "#9cc3e6", linewidth=5, label="95% of simulated studies")
    axes.plot(places, observed, ".", color="black", label="The data")
    axes.set_title(f"{title}: {inside.sum()} of {len(inside)} within")
