"""Time and bonus (Figure 5), and what a display was worth (Tables 4 and S4, Figures S2 and 8)."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from study_analysis.estimation.intervals import RESAMPLES, Bootstrap, Interval
from study_analysis.labeling.export import PRICE, Export
from study_analysis.reporting import plotting
from study_analysis.reporting.report import Report

Samples = Mapping[str, "pd.Series[float]"]
BOOTSTRAPPED = "95% intervals from resampling participants, with the stimuli held fixed"
STATISTICS = {"min": "minimum", "25%": "Q1", "50%": "median", "75%": "Q3", "max": "maximum"}


def report_time_and_bonus(report: Report, export: Export, seed: int) -> None:
    people = export.people.table.reindex(export.arms.index, columns=["minutes", "bonus"])
    measures = {}
    # Simulated participants finish at once, so only their response times mean anything.
    if people["minutes"].notna().any() and export.cohort != "simulated":
        measures["minutes"] = "Minutes from consent to the end", people["minutes"]
    elif "response_ms" in export.scored:
        minutes = export.scored["response_ms"].groupby(level=0).sum() / 60_000
        measures["minutes"] = "Minutes on the trials", minutes.reindex(people.index)
    if people["bonus"].any():
        measures["bonus"] = f"Bonus ({export.design.study.currency})", people["bonus"]
    for name, (title, values) in measures.items():
        samples = {arm: values[export.arms == arm] for arm in export.arm_names}
        with report.folded(title):
            _show_amounts(report, export, seed, name, (title, "Figure 5"), samples)


def report_worth(report: Report, export: Export, seed: int) -> None:
    # The pay is known from study.json, or because the design is the paper's.
    bonus = export.max_bonus if export.description.settings or export.is_stratified else 0
    paying, currency = _willingness_to_pay(export), export.design.study.currency
    if not (paying or (bonus and export.is_stratified)):
        return
    report.section("What the displays were worth")
    bootstrap = export.bootstrap(seed)
    gains = _report_bonus(report, export, bootstrap, bonus) if bonus else {}
    if paying:
        words = f"Willingness-to-pay ({currency})", "Figure S2 and Table S4"
        _show_amounts(report, export, seed, PRICE, words, paying)
    if paying and gains:
        excess = {c: Interval.percentile(bootstrap.means(paying[c]) - gains[c]) for c in paying}
        caption = (
            f"Willingness-to-pay minus the bonus gained over {export.baseline}"
            f"{export.in_paper('Figure 8')}, with {BOOTSTRAPPED}."
        )
        title = f"Willingness-to-overpay ({currency})"
        table = pd.DataFrame({title: excess}).rename_axis("condition")
        report.chart("willingness_to_overpay", caption, table, "+.2f", title)


def _report_bonus(report: Report, export: Export, bootstrap: Bootstrap, bonus: float) -> Any:
    """Add what each condition earns of the most `bonus`. Return its resampled gain, if known."""
    scored, baseline = export.scored, export.baseline
    most = f"{export.design.study.currency}{bonus:.2f}"
    if not export.description.settings:
        report.warn(
            f"There is no study.json, so the paper’s design is assumed: a bonus of up to {most}, "
            "and no predictions in a condition named baseline."
        )
    earned = 1 - scored["brier"].fillna(1) if "brier" in scored else scored["correct"]
    earned = earned * export.bonuses / export.bonuses.mean()
    shares = {c: bootstrap.means(earned[scored["condition"] == c]) for c in export.conditions}
    gains = {c: bonus * (share - shares[baseline]) for c, share in shares.items() if baseline}
    table = {
        "share earned": {c: share[0] for c, share in shares.items()},
        "expected bonus": {c: bonus * share[0] for c, share in shares.items()},
        f"difference from {baseline}": {c: Interval.percentile(gain) for c, gain in gains.items()},
    }
    caption = f"The bonus out of {most}{export.in_paper('Table 4')}"
    caption += f", with {BOOTSTRAPPED}." if gains else "."
    report.table(caption, pd.DataFrame(table).rename_axis("condition"), spec=".2f")
    return gains


def _willingness_to_pay(export: Export) -> Samples:
    people, samples = export.people.select(*export.dispositions), {}
    for condition in export.conditions:
        amounts = people.get(f"{PRICE}_{condition}")
        if amounts is None and PRICE in people:
            amounts = people.loc[people["condition"] == condition, PRICE]
        if amounts is not None and amounts.notna().any() and condition != export.baseline:
            samples[condition] = amounts
    return samples


def _show_amounts(
    report: Report, export: Export, seed: int, name: str, words: tuple[str, str], samples: Samples
) -> None:
    """Add a figure and a table of people's amounts. `words` are its title and the paper's."""
    (title, place_in_paper), bootstrap = words, export.bootstrap(seed)
    samples = {arm: values.dropna() for arm, values in samples.items() if values.notna().any()}
    means = {arm: bootstrap.mean(values) for arm, values in samples.items()}
    rows = {arm: (export.colour_of(arm), values, means[arm]) for arm, values in samples.items()}
    figure, everyone = plotting.people_figure(rows, "", title), pd.concat(samples.values())
    caption = f"{title}{export.in_paper(place_in_paper)}. Means have 95% intervals."
    note = " Each small point is a person."
    if everyone.max() > (limit := 5 * everyone.quantile(0.9)) > 0:
        figure.axes[0].set_xlim(0, limit)
        note += f" Not drawn: {(everyone > limit).sum()} beyond the axis."
    report.figure(name, caption + note, figure)
    described = pd.DataFrame({arm: values.describe() for arm, values in samples.items()}).T
    table = described[[*STATISTICS]].rename(columns=STATISTICS)
    table = table.assign(mean=pd.Series(means), SD=described["std"])
    index = [(arm, len(values)) for arm, values in samples.items()]
    table.index = pd.MultiIndex.from_tuples(index, names=["condition", "people"])
    report.table(caption, table, spec=".2f")
    report.method(
        f"Amounts of money and minutes have percentile intervals from {RESAMPLES:,} bootstrap "
        "resamples of participants, widened to match Student’s t."
    )
