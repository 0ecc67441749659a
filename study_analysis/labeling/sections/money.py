"""Time and bonus (Figure 5), and what a display was worth (Tables 4 and S4, Figures S2 and 8)."""

from collections.abc import Mapping
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from study_analysis.estimation.intervals import RESAMPLES, Interval
from study_analysis.labeling.export import Export
from study_analysis.labeling.sections.wording import in_paper
from study_analysis.reporting import plotting
from study_analysis.reporting.report import Report

Samples = Mapping[str, "pd.Series[float]"]
BOOTSTRAPPED = "95% intervals from resampling participants, with the stimuli held fixed"


def report_time_and_bonus(report: Report, export: Export) -> None:
    people, answers = export.people.select(*export.dispositions), export.scored
    measures = {}
    # Simulated participants finish at once, so only their response times mean anything.
    if (
        "minutes" in people
        and people["minutes"].notna().any()
        and export.people.cohort != "simulated"
    ):
        measures["Minutes from consent to the end"] = people["minutes"]
    elif "response_ms" in answers:
        measures["Minutes on the trials"] = answers["response_ms"].groupby(level=0).sum() / 60_000
    if "bonus" in people and people["bonus"].any():
        measures[f"Bonus ({export.design.study.currency})"] = people["bonus"]
    groups: dict[str, dict[str, Any]] = {}
    for (title, values), arm in product(measures.items(), export.arm_names):
        if not (sample := values.reindex(export.arms.index)[export.arms == arm].dropna()).empty:
            groups.setdefault(title, {})[arm] = sample
    if groups:
        caption = (
            f"Participants in each condition{in_paper(export, 'Figure 5')}. The solid line is the "
            "mean, and the dotted ones are the quartiles."
        )
        with report.folded("; ".join(groups)):
            report.figure("time_and_bonus", caption, _histograms(groups, export.conditions))
            for title, samples in groups.items():
                report.table(f"{title}.", _summaries(samples))


def report_worth(report: Report, export: Export, seed: int) -> None:
    bonus, paying = export.max_bonus if export.has_known_pay else 0, willingness_to_pay(export)
    if not (paying or (bonus and export.is_stratified)):
        return
    report.section("What the displays were worth")
    report.method(
        f"Amounts of money have percentile intervals from {RESAMPLES:,} bootstrap resamples of "
        "participants, widened to match Student’s t."
    )
    bootstrap, baseline = export.bootstrap(seed), export.baseline
    currency = export.design.study.currency
    scored = export.scored
    earned = 1 - scored["brier"].fillna(1) if "brier" in scored else scored["correct"]
    earned = earned * (export.bonuses / export.bonuses.mean() if bonus else 1)
    accuracy = {c: bootstrap.means(earned[scored["condition"] == c]) for c in export.conditions}
    gains = {c: bonus * (a - accuracy[baseline]) for c, a in accuracy.items() if baseline and bonus}
    if bonus:
        if not export.description.settings:
            report.warn(
                "There is no study.json, so the paper’s design is assumed: a bonus of up to "
                f"{currency}{bonus:.2f}, and no predictions in a condition named baseline."
            )
        table = pd.DataFrame(index=pd.Index(list(accuracy), name="condition"))
        is_plain = "brier" not in scored and export.bonuses.nunique() == 1
        table["accuracy" if is_plain else "share earned"] = [
            f"{a[0]:.2f}" for a in accuracy.values()
        ]
        table["expected bonus"] = [f"{bonus * a[0]:.2f}" for a in accuracy.values()]
        what = "The share of correct answers, and the bonus that it earns" if is_plain else "Bonus"
        caption = f"{what} out of {currency}{bonus:.2f}{in_paper(export, 'Table 4')}"
        if gains:
            differences = [f"{Interval.percentile(gain):.2f}" for gain in gains.values()]
            table[f"difference from {baseline}"] = differences
            caption += f", with {BOOTSTRAPPED}"
        report.table(f"{caption}.", table)
    if not paying:
        return
    title = f"Willingness-to-pay ({currency})"
    summaries = _summaries(paying)
    summaries["mean"] = [f"{bootstrap.mean(amounts):.2f}" for amounts in paying.values()]
    report.table(f"{title}{in_paper(export, 'Table S4')}, with 95% intervals.", summaries)
    figure = _histograms({title: paying}, export.conditions)
    with report.folded("The amounts as a figure"):
        report.figure("willingness_to_pay", f"{title}{in_paper(export, 'Figure S2')}.", figure)
    if gains:
        excess = {c: Interval.percentile(bootstrap.means(paying[c]) - gains[c]) for c in paying}
        _report_overpaying(report, export, excess)


def willingness_to_pay(export: Export) -> Samples:
    people, samples = export.people.select(*export.dispositions), {}
    for condition in export.conditions:
        amounts = people.get(f"willingness_to_pay_{condition}")
        if amounts is None and "willingness_to_pay" in people:
            amounts = people.loc[people["condition"] == condition, "willingness_to_pay"]
        if amounts is not None and amounts.notna().any() and condition != export.baseline:
            samples[condition] = amounts.dropna()
    return samples


def _report_overpaying(report: Report, export: Export, excess: Mapping[str, Interval]) -> None:
    title = f"Willingness-to-overpay ({export.design.study.currency})"
    figure, (axes,) = plotting.rows_figure([[*excess]], series=5)
    axes.axvline(0, color="black", linewidth=0.8)
    plotting.plot_by_level(axes, [*excess], {"": [*excess.values()]}, is_share=False)
    axes.set_xlabel(title)
    caption = (
        f"Willingness-to-pay minus the bonus gained over {export.baseline}"
        f"{in_paper(export, 'Figure 8')}, with {BOOTSTRAPPED}."
    )
    report.figure("willingness_to_overpay", caption, figure)
    texts = pd.Series({condition: f"{interval:.2f}" for condition, interval in excess.items()})
    with report.folded("The same as a table"):
        report.table(f"{title}.", texts.rename_axis("condition").to_frame(title))


def _summaries(samples: Samples) -> pd.DataFrame:
    names = {"count": "people", "min": "minimum", "25%": "Q1", "50%": "median", "75%": "Q3"}
    names |= {"max": "maximum", "mean": "mean", "std": "SD"}
    table = pd.DataFrame({name: values.describe() for name, values in samples.items()}).T
    texts = table[list(names)].map("{:.2f}".format, na_action="ignore")
    texts["count"] = table["count"].astype(int)
    return texts.rename(columns=names).rename_axis("condition")


def _histograms(groups: Mapping[str, Samples], conditions: list[str]) -> Figure:
    arms = list(dict.fromkeys(arm for samples in groups.values() for arm in samples))
    figure, panels = plotting.panels(len(arms), len(groups), (3, 1.2), sharex="col", sharey="col")
    for column, (title, samples) in enumerate(groups.items()):
        bins = _bins(pd.concat(samples.values()))
        for row, arm in enumerate(arms):
            axes = panels[row * len(groups) + column]
            axes.set_title(arm)
            axes.yaxis.get_major_locator().set_params(integer=True, nbins=3)  # type: ignore[call-arg]
            if arm in samples:
                colour = plotting.colour(conditions.index(arm) if arm in conditions else 0)
                axes.hist(samples[arm].clip(upper=bins[-1]), bins, color=colour, alpha=0.7)
                axes.axvline(min(samples[arm].mean(), bins[-1]), color="black")
                for quartile in samples[arm].quantile([0.25, 0.75]):
                    axes.axvline(min(quartile, bins[-1]), color="black", linestyle=":")
        is_cut = any(values.max() > bins[-1] for values in samples.values())
        axes.set_xlabel(title + is_cut * "; the last bar includes all higher values")
    return figure


def _bins(values: "pd.Series[float]") -> list[float]:
    """Return the bins' edges: a bin for each value if there are few, and none for outliers."""
    steps = np.diff(np.unique(values.round(2)))
    if len(steps) and steps.sum() / steps.min() <= 40:
        step = steps.min()
        return np.arange(values.min() - step / 2, values.max() + step, step).tolist()
    return np.linspace(0, min(values.max(), 5 * values.quantile(0.9) or 1) or 1, 25).tolist()
