"""Time and bonus (Figure 5), and what a display was worth (Tables 4 and S4, Figures S2 and 8)."""

from typing import Any

import pandas as pd

from study_analysis.estimation.intervals import RESAMPLES, Bootstrap, Interval
from study_analysis.labeling.averages import Averages
from study_analysis.labeling.design import Outcome
from study_analysis.labeling.export import PRICE, Export
from study_analysis.reporting.report import Report

BOOTSTRAPPED = "95% intervals from resampling participants, with the stimuli held fixed"
RESAMPLING = f"percentiles of {RESAMPLES:,} bootstrap resamples, widened to match Student’s t"
STATISTICS = {"count": "people", "min": "minimum", "25%": "Q1", "50%": "median", "75%": "Q3"}
STATISTICS |= {"max": "maximum", "mean": "mean", "std": "SD"}


def report_time_and_bonus(report: Report, export: Export) -> None:
    people = export.people.table.reindex(export.arms.index)
    people["condition"] = pd.Categorical(export.arms, export.arm_names)
    minutes = "minutes from consent to the end"
    # Simulated participants finish at once, so only their response times mean anything.
    if people["minutes"].isna().all() or export.cohort == "simulated":
        times = export.scored.reindex(columns=["response_ms"]).groupby(level=0).sum(min_count=1)
        minutes, people["minutes"] = "minutes on the trials", times / 60_000
    titles = {"minutes": minutes, "bonus": f"bonus ({export.design.study.currency})"}
    both = [Averages(export, Outcome(titles[name], name, "amount"), people) for name in titles]
    if known := [amounts for amounts in both if amounts.rows["value"].any()]:
        with report.folded("Time and bonus"):
            known[0].show_figure(report, "time_and_bonus", export.in_paper("Figure 5"), *known[1:])
            for amounts in known:
                _show_statistics(report, amounts)


def report_worth(report: Report, export: Export, seed: int) -> None:
    # The pay is known from study.json, or because the design is the paper's.
    bonus = export.max_bonus if export.description.settings or export.is_stratified else 0
    if not ((paying := _willingness_to_pay(export)) or (bonus and export.is_stratified)):
        return
    report.section("What the displays were worth")
    bootstrap = export.bootstrap(seed)
    gains = _report_bonus(report, export, bootstrap, bonus) if bonus else {}
    if paying:
        paying.show_figure(report, PRICE, export.in_paper("Figure S2"))
        _show_statistics(report, paying, export.in_paper("Table S4"))
    if paying and gains:
        title = f"Willingness-to-overpay ({export.design.study.currency})"
        excess = {c: bootstrap.means(own["value"]) - gains[c] for c, own in paying.groups.items()}
        table = pd.Series(excess).map(Interval.percentile).rename_axis("condition").to_frame(title)
        caption = (
            f"Willingness-to-pay minus the bonus gained over {export.baseline}"
            f"{export.in_paper('Figure 8')}, with {BOOTSTRAPPED}."
        )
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
    if gains:
        caption += f", with {BOOTSTRAPPED}"
        report.method(f"Gains in money have {BOOTSTRAPPED}: {RESAMPLING}.")
    report.table(f"{caption}.", pd.DataFrame(table).rename_axis("condition"), spec=".2f")
    return gains


def _willingness_to_pay(export: Export) -> Averages:
    """Return the amounts for each display. In a within design, each has a column of its own."""
    people = export.people.select(*export.dispositions)
    asked = people.reindex(columns=[PRICE])[PRICE]
    amounts = {
        name: people.get(f"{PRICE}_{name}", asked[people["condition"] == name])
        for name in export.conditions
    }
    rows = pd.concat(amounts, names=["condition"]).reset_index("condition", name=PRICE)
    rows = rows.astype({"condition": export.answers["condition"].dtype})
    outcome = Outcome(f"Willingness-to-pay ({export.design.study.currency})", PRICE, "amount")
    return Averages(export, outcome, rows[rows["condition"] != export.baseline])


def _show_statistics(report: Report, amounts: Averages, in_paper: str = "") -> None:
    table = amounts.rows.groupby("condition", observed=True)["value"].describe()
    table = table.assign(count=table["count"].astype(int), mean=pd.Series(amounts))
    table = table[[*STATISTICS]].rename(columns=STATISTICS).set_index("people", append=True)
    report.table(f"{amounts.outcome.heading}{in_paper}, with 95% intervals.", table, spec=".2f")
