"""What the dialogues did to the human's answers: truths lost, and truths gained."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from study_analysis import plotting
from study_analysis.dialogues.streams import Stream
from study_analysis.intervals import FEWEST, Bootstrap, Interval
from study_analysis.report import Report

# Each change belongs with the error that is thought to drive it.
CHANGES = {"harm": "Truths lost", "complementarity": "Truths gained"}
HELD = {
    "first_had_truth": "Human alone",
    "ai_alone_had_truth": "AI alone",
    "final_had_truth": "Together",
}


def changes(dialogues: pd.DataFrame, kind: str) -> "pd.Series[float]":
    """Of those who began with the truth, who ended without it. Or the other way round."""
    began_with = int(kind == "harm")
    final = dialogues.loc[dialogues["first_had_truth"] == began_with, "final_had_truth"]
    return (final != began_with).astype(float)


@dataclass(frozen=True)
class Outcomes:
    """`analysed` has each stream's dialogues that count, indexed by the bootstrap's `units`."""

    streams: Sequence[Stream]
    analysed: Mapping[str, pd.DataFrame]
    bootstrap: Bootstrap
    units: str

    @property
    def intervals(self) -> str:
        return f"with 95% intervals from resampling {self.units}, if there are {FEWEST} or more"

    @cached_property
    def results(self) -> dict[str, dict[str, Interval]]:
        return {stream.name: self._of(stream) for stream in self.streams}

    def _of(self, stream: Stream) -> dict[str, Interval]:
        rows = self.analysed[stream.name]
        measures = {name: rows[column] for column, name in HELD.items() if column in rows}
        measures |= {name: changes(rows, kind) for kind, name in CHANGES.items()}
        return {name: self.bootstrap.share(values) for name, values in measures.items()}

    def table(self) -> pd.DataFrame:
        rows = {
            s.title: {n: f"{i:.1%}" for n, i in self.results[s.name].items()} for s in self.streams
        }
        return pd.DataFrame(rows).T.rename_axis("Stream")

    def sweep(self, kind: str) -> list[Stream]:
        """The most streams that differ in this target alone."""
        (other,) = CHANGES.keys() - {kind}
        groups = (
            [s for s in self.streams if s.target(other) == t.target(other)] for t in self.streams
        )
        largest = max(groups, key=len)
        return sorted(largest, key=lambda stream: stream.target(kind))


def report_outcomes(report: Report, outcomes: Outcomes, figure: str) -> None:
    report.section("Truths gained and lost")
    report.table(
        f"How often the answer held the truth, {outcomes.intervals}. The human alone is their "
        "first set. Truths lost is of those whose first set had it, and gained of the others.",
        outcomes.table(),
    )
    rows = [
        {"outcome": name.lower().replace(" ", "_"), "condition": condition, **vars(interval)}
        for condition, measures in outcomes.results.items()
        for name, interval in measures.items()
    ]
    report.csv("estimates.csv", pd.DataFrame(rows))
    caption = (
        f"Truths lost and gained across the targets (the paper’s {figure}), {outcomes.intervals}."
    )
    report.figure("gained_and_lost", caption, _sweep_figure(outcomes))
    differences = {}
    for kind, name in CHANGES.items():
        strictest, *others = outcomes.sweep(kind)
        base = outcomes.bootstrap.means(changes(outcomes.analysed[strictest.name], kind))
        for stream in others:
            change = outcomes.bootstrap.means(changes(outcomes.analysed[stream.name], kind)) - base
            key = name, stream.title, strictest.title
            differences[key] = f"{Interval.percentile(100 * change):+.1f}"
    if differences:
        series = pd.Series(differences).rename_axis(["Outcome", "Stream", "Less that of"])
        caption = f"Differences from the strictest target, {outcomes.intervals}."
        report.table(caption, series.to_frame("Percentage points"))


def _sweep_figure(outcomes: Outcomes) -> Figure:
    results = outcomes.results
    figure, panels = plotting.panels(1, 3, (3.5, 3.1))
    for axes, (kind, name), symbol in zip(panels, CHANGES.items(), "εδ", strict=False):
        streams = outcomes.sweep(kind)
        for x, stream in enumerate(streams):
            shade = plotting.colour(1 + list(results).index(stream.name))
            plotting.point(axes, x, results[stream.name][name], shade, stream.title)
        plotting.name_ticks(axes, [f"{stream.target(kind):g}" for stream in streams])
        axes.set(title=name, xlabel=f"Target for {kind}, {symbol}", ylim=(0, None))
    held = [name for name in HELD.values() if name in next(iter(results.values()))]
    for place, measures in enumerate(results.values()):
        for x, name in enumerate(held):
            offset = 0.6 * (place + 0.5) / len(results) - 0.3
            plotting.point(panels[2], x + offset, measures[name], plotting.colour(1 + place))
    plotting.name_ticks(panels[2], held)
    panels[2].set(title="The answer held the truth", ylim=(0, 1.02))
    for axes in panels:
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    plotting.legend_below(figure, 5)
    return figure
