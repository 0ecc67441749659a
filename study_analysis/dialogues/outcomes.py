"""The sections on how often the human lost or gained the true label during a dialogue."""

from collections.abc import Mapping
from dataclasses import dataclass
from statistics import mode

import pandas as pd

from study_analysis.dialogues.streams import HIDES_ORDER, Stream, report_streams
from study_analysis.estimation.intervals import MIN_PEOPLE, Bootstrap, Interval
from study_analysis.reporting.plotting import interval_figure
from study_analysis.reporting.report import Report

# Each change is keyed by the kind of error that is thought to cause it.
CHANGES = {"harm": "Truths lost", "complementarity": "Truths gained"}
HAD_TRUTH = {
    "first_had_truth": "Human alone",
    "ai_alone_had_truth": "AI alone",
    "final_had_truth": "Together",
}
# Intervals by the name of a row, and then of a column.
Estimates = Mapping[str, Mapping[str, Interval]]


def changes(dialogues: pd.DataFrame, kind: str) -> "pd.Series[float]":
    """Score whether the true label was lost (for harm) or gained, wherever it could have been."""
    began_with = int(kind == "harm")
    final = dialogues.loc[dialogues["first_had_truth"] == began_with, "final_had_truth"]
    return (final != began_with).astype(float)


def as_table(estimates: Estimates, heading: str, style: str = "{:.1%}") -> pd.DataFrame:
    return pd.DataFrame(estimates).T.map(style.format).rename_axis(heading)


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

    def shares(self, rows: pd.DataFrame) -> dict[str, Interval]:
        measures = {name: rows[column] for column, name in HAD_TRUTH.items() if column in rows}
        measures |= {name: changes(rows, kind) for kind, name in CHANGES.items()}
        return {name: self.bootstrap.share(values) for name, values in measures.items()}

    def by_stream(self) -> Estimates:
        return {stream.title: self.shares(self.of(stream)) for stream in self.streams}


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
    report.table(
        f"How often the answer held the truth, {outcomes.intervals}. “Human alone” is the first "
        "set. Losses are a share of the first sets that held the truth, and gains of the others.",
        as_table(results := outcomes.by_stream(), "Stream"),
    )
    rows = [
        {"outcome": name.lower().replace(" ", "_"), "condition": stream.name, **vars(interval)}
        for stream in outcomes.streams
        for name, interval in results[stream.title].items()
    ]
    report.csv(file, pd.DataFrame(rows))
    caption = f"Truths lost and gained at each target (the paper’s {figure}), {outcomes.intervals}."
    report.figure("gained_and_lost", caption, interval_figure(pd.DataFrame(results), ".0%", ""))
    differences = {}
    for kind, other in zip(CHANGES, reversed(CHANGES), strict=True):
        # Streams are compared only if they differ in this target alone.
        commonest = mode(stream.target(other) for stream in outcomes.streams)
        alike = [stream for stream in outcomes.streams if stream.target(other) == commonest]
        strictest, *others = sorted(alike, key=lambda stream: stream.target(kind))
        base = outcomes.bootstrap.means(changes(outcomes.of(strictest), kind))
        for stream in others:
            change = outcomes.bootstrap.means(changes(outcomes.of(stream), kind)) - base
            key = CHANGES[kind], stream.title, strictest.title
            differences[key] = f"{Interval.percentile(100 * change):+.1f}"
    if differences:
        series = pd.Series(differences).rename_axis(["Outcome", "Stream", "Compared with"])
        caption = f"Differences from the strictest target, {outcomes.intervals}."
        report.table(caption, series.to_frame("Percentage points"))


def _report_errors_and_answers(report: Report, outcomes: Outcomes) -> None:
    report.section("What the AI’s errors did")
    if "update" not in outcomes.analysed:
        report.left_out("the paper’s Figure 4", HIDES_ORDER)
        return
    drawn: dict[str, dict[str, Interval]] = {}
    rows: dict[tuple[str, str], dict[str, str | None]] = {}
    for kind, name in CHANGES.items():
        for stream in outcomes.streams:
            fired = outcomes.of(stream).query(f"{kind}_fired == 1")
            cells = rows.setdefault((name, stream.title), {})
            for error, title in enumerate(("Without the error", "With it")):
                changed = changes(fired[fired[f"{kind}_error"] == error], kind)
                interval = outcomes.bootstrap.share(changed)
                drawn.setdefault(title, {})[f"{name}: {stream.title}"] = interval
                cells[title] = f"{interval:.1%} of {len(changed)}" if len(changed) else None
    caption = (
        "Where the rule fired: truths lost with and without harm, and gained with and without a "
        f"complementarity error (the paper’s Figure 4), {outcomes.intervals}. Errors fall on "
        "harder items, so only differences between arms show a causal effect."
    )
    report.figure("errors_and_answers", caption, interval_figure(pd.DataFrame(drawn), ".0%", ""))
    report.table("The same as a table.", pd.DataFrame(rows).T.rename_axis(["Outcome", "Arm"]))
