"""The sections on how often the human lost or gained the true label during a dialogue."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import pandas as pd

from multi_round.columns import comparisons
from study_analysis.dialogues.streams import HIDES_ORDER, Stream, report_streams
from study_analysis.estimation.intervals import MIN_PEOPLE, Bootstrap, Interval
from study_analysis.reporting.report import Report

# Each change is keyed by the kind of error that is thought to cause it.
CHANGES = {"harm": "Truths lost", "complementarity": "Truths gained"}
HAD_TRUTH = {
    "first_had_truth": "Human alone",
    "ai_alone_had_truth": "AI alone",
    "final_had_truth": "Together",
}


def changes(dialogues: pd.DataFrame, kind: str) -> "pd.Series[float]":
    """Score whether the true label was lost (for harm) or gained, wherever it could have been."""
    began_with = int(kind == "harm")
    final = dialogues.loc[dialogues["first_had_truth"] == began_with, "final_had_truth"]
    return (final != began_with).astype(float)


@dataclass(frozen=True)
class Outcomes:
    """Streams, and those of their dialogues that are `analysed`, indexed by the resampled units."""

    streams: list[Stream]
    analysed: pd.DataFrame
    bootstrap: Bootstrap
    units: str = "participants"

    @property
    def intervals(self) -> str:
        return f"with 95% intervals from resampling {self.units}, if there are {MIN_PEOPLE} or more"

    def of(self, stream: Stream) -> pd.DataFrame:
        return self.analysed[self.analysed["condition"] == stream.name]

    def shares(self, by: str = "condition", groups: Sequence[str] = ()) -> pd.DataFrame:
        """Return a table of intervals, with a row for each measure and a column for each group."""
        table = {}
        for group in groups or [stream.name for stream in self.streams]:
            rows = self.analysed[self.analysed[by] == group]
            measures = {name: rows[column] for column, name in HAD_TRUTH.items() if column in rows}
            measures |= {name: changes(rows, kind) for kind, name in CHANGES.items()}
            table[group] = {name: self.bootstrap.share(values) for name, values in measures.items()}
        return pd.DataFrame(table).rename_axis("Outcome")


def report_study(report: Report, outcomes: Outcomes, file: str) -> None:
    """Add the sections that every study with people in dialogues has."""
    report.say(
        "The error rates and thresholds use all "
        f"{sum(len(stream.dialogues) for stream in outcomes.streams):,} dialogues, as the "
        "guarantee does, including those of people who dropped out, were excluded or were erased."
    )
    report_streams(report, outcomes.streams, "Figures 3 and 11")
    report_outcomes(report, outcomes, "Figure 5", file)
    _report_errors_and_answers(report, outcomes)


def report_outcomes(report: Report, outcomes: Outcomes, figure: str, file: str) -> None:
    report.section("Truths gained and lost")
    shares, titles = outcomes.shares(), {stream.name: stream.title for stream in outcomes.streams}
    caption = (
        f"How often the answer held the truth (the paper’s {figure}), {outcomes.intervals}. Losses "
        "are a share of the human’s first sets that held the truth, and gains of the others."
    )
    report.chart("gained_and_lost", caption, shares.rename(columns=titles), ".1%", "Share")
    rows = [
        {"outcome": str(name).lower().replace(" ", "_"), "condition": condition, **vars(interval)}
        for condition in shares
        for name, interval in shares[condition].items()
    ]
    report.csv(file, pd.DataFrame(rows))
    differences, streams = {}, {stream.name: stream for stream in outcomes.streams}
    targets = {name: {kind: own.target(kind) for kind in CHANGES} for name, own in streams.items()}
    for kind, name, strictest in comparisons(targets):
        own, base = (changes(outcomes.of(streams[n]), kind) for n in (name, strictest))
        change = outcomes.bootstrap.means(own) - outcomes.bootstrap.means(base)
        differences[CHANGES[kind], titles[name], titles[strictest]] = Interval.percentile(change)
    if differences:
        series = pd.Series(differences).rename_axis(["Outcome", "Stream", "Compared with"])
        caption = f"Differences from the strictest target, {outcomes.intervals}."
        report.table(caption, series.to_frame("Percentage points"), spec="+.1%")


def _report_errors_and_answers(report: Report, outcomes: Outcomes) -> None:
    report.section("What the AI’s errors did")
    if "update" not in outcomes.analysed:
        report.left_out("the paper’s Figure 4", HIDES_ORDER)
        return
    table: dict[str, dict[str, Interval]] = {"Without the error": {}, "With it": {}}
    for (kind, name), stream in product(CHANGES.items(), outcomes.streams):
        fired = outcomes.of(stream).query(f"{kind}_fired == 1")
        for error, column in enumerate(table.values()):
            changed = changes(fired[fired[f"{kind}_error"] == error], kind)
            column[f"{name}: {stream.title}"] = outcomes.bootstrap.share(changed)
    caption = (
        "Where the rule fired: truths lost with and without harm, and gained with and without a "
        f"complementarity error (the paper’s Figure 4), {outcomes.intervals}. Errors fall on "
        "harder items, so only differences between arms show a causal effect."
    )
    report.chart("errors_and_answers", caption, pd.DataFrame(table), ".1%", "Share")
