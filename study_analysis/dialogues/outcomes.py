"""The section on how often the human lost or gained the true label during a dialogue."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import mode

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from study_analysis.dialogues.streams import ERRORS, Stream
from study_analysis.estimation.intervals import MIN_PEOPLE, Bootstrap, Interval
from study_analysis.reporting import plotting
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
    """The outcomes of each stream's `analysed` dialogues, indexed by the bootstrap's `units`."""

    streams: Sequence[Stream]
    analysed: Mapping[str, pd.DataFrame]
    bootstrap: Bootstrap
    units: str

    @property
    def intervals(self) -> str:
        return f"with 95% intervals from resampling {self.units}, if there are {MIN_PEOPLE} or more"

    @cached_property
    def results(self) -> dict[str, dict[str, Interval]]:
        return {stream.name: self._measure(stream) for stream in self.streams}

    def _measure(self, stream: Stream) -> dict[str, Interval]:
        rows = self.analysed[stream.name]
        measures = {name: rows[column] for column, name in HAD_TRUTH.items() if column in rows}
        measures |= {name: changes(rows, kind) for kind, name in CHANGES.items()}
        return {name: self.bootstrap.share(values) for name, values in measures.items()}

    def table(self) -> pd.DataFrame:
        rows = {
            s.title: {n: f"{i:.1%}" for n, i in self.results[s.name].items()} for s in self.streams
        }
        return pd.DataFrame(rows).T.rename_axis("Stream")

    def sweep(self, kind: str) -> list[Stream]:
        """Return the largest group of streams that differ only in this target."""
        (other,) = CHANGES.keys() - {kind}
        commonest = mode(stream.target(other) for stream in self.streams)
        group = [stream for stream in self.streams if stream.target(other) == commonest]
        return sorted(group, key=lambda stream: stream.target(kind))


def report_outcomes(
    report: Report, outcomes: Outcomes, figure: str, file: str = "estimates.csv"
) -> None:
    report.section("Truths gained and lost")
    report.table(
        f"How often the answer held the truth, {outcomes.intervals}. “Human alone” is the first "
        "set. Losses are a share of the first sets that held the truth, and gains of the others.",
        outcomes.table(),
    )
    rows = [
        {"outcome": name.lower().replace(" ", "_"), "condition": condition, **vars(interval)}
        for condition, measures in outcomes.results.items()
        for name, interval in measures.items()
    ]
    report.csv(file, pd.DataFrame(rows))
    caption = f"Truths lost and gained at each target (the paper’s {figure}), {outcomes.intervals}."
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
        series = pd.Series(differences).rename_axis(["Outcome", "Stream", "Compared with"])
        caption = f"Differences from the strictest target, {outcomes.intervals}."
        report.table(caption, series.to_frame("Percentage points"))


def report_errors_and_answers(report: Report, outcomes: Outcomes) -> None:
    report.section("What the AI’s errors did")
    figure, panels = plotting.panels(2, len(outcomes.streams), (3, 2.4), sharey="row")
    rows, remaining = {}, iter(panels)
    for kind, name in CHANGES.items():
        for stream, axes in zip(outcomes.streams, remaining, strict=False):
            dialogues, cells = outcomes.analysed[stream.name], {}
            dialogues = dialogues[dialogues[f"{kind}_fired"] == 1]
            for error, title in enumerate(("Without the error", "With it")):
                changed = changes(dialogues[dialogues[f"{kind}_error"] == error], kind)
                interval = outcomes.bootstrap.share(changed)
                plotting.plot_interval(axes, error, interval, plotting.colour(5 if error else 2))
                cells[title] = f"{interval:.1%} of {len(changed)}" if len(changed) else None
            plotting.label_ticks(axes, ["No error", ERRORS[kind].split()[-1].capitalize()])
            axes.set(title=stream.title, ylabel=name)
            axes.yaxis.set_major_formatter(PercentFormatter(1))
            rows[name, stream.title] = cells
    for axes in panels:
        axes.set_ylim(0, min(1.02, max(0.1, axes.get_ylim()[1])))
    caption = (
        "Where the rule fired: truths lost with and without harm, and gained with and without a "
        f"complementarity error (the paper’s Figure 4), {outcomes.intervals}. Errors fall on "
        "harder items, so only differences between arms show a causal effect."
    )
    report.figure("errors_and_answers", caption, figure)
    report.table("The same as a table.", pd.DataFrame(rows).T.rename_axis(["Outcome", "Arm"]))


def _sweep_figure(outcomes: Outcomes) -> Figure:
    results = outcomes.results
    figure, panels = plotting.panels(1, 3, (3.5, 3.1))
    for axes, (kind, name), symbol in zip(panels, CHANGES.items(), "εδ", strict=False):
        streams = outcomes.sweep(kind)
        for x, stream in enumerate(streams):
            colour = plotting.colour(1 + list(results).index(stream.name))
            plotting.plot_interval(axes, x, results[stream.name][name], colour, stream.title)
        plotting.label_ticks(axes, [f"{stream.target(kind):g}" for stream in streams])
        axes.set(title=name, xlabel=f"Target for {kind}, {symbol}", ylim=(0, None))
    held = [name for name in HAD_TRUTH.values() if name in next(iter(results.values()))]
    for place, measures in enumerate(results.values()):
        for x, name in enumerate(held):
            offset = 0.6 * (place + 0.5) / len(results) - 0.3
            plotting.plot_interval(
                panels[2], x + offset, measures[name], plotting.colour(1 + place)
            )
    plotting.label_ticks(panels[2], held)
    panels[2].set(title="The answer held the truth", ylim=(0, 1.02))
    for axes in panels:
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    plotting.legend_below(figure, 5)
    return figure
