"""Read dialogues, and report each stream's error rates, thresholds and set sizes over time."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from multi_round import error_bound, max_open_at_once
from multi_round.calibration.tuning import COLUMNS, MIN_DIALOGUES_TO_JUDGE, settled
from study_analysis.errors import AnalysisError
from study_analysis.reading import columns
from study_analysis.reading.description import Description
from study_analysis.reading.people import People
from study_analysis.reporting import plotting
from study_analysis.reporting.report import Report

ERRORS = {"harm": "Counterfactual harm", "complementarity": "Complementarity error"}
MAX_STREAMS, WINDOW = 24, 50
FIELDS = {
    "condition": columns.NAME,
    "dialogue": columns.PSEUDONYM,
    "update": columns.integer(1, 10**7),
    "began_after": columns.integer(0, 10**7),
    "step": columns.decimal(1e-9, 1000),
    "set_size": columns.integer(0, 10**6),
    **{f"{kind}_target": columns.decimal(0, 1) for kind in ERRORS},
    **{f"{kind}_threshold": columns.decimal(0, 10**6) for kind in ERRORS},
    **{f"{kind}_{what}": columns.BOOLEAN for kind in ERRORS for what in ("error", "fired")},
    **dict.fromkeys(("first_had_truth", "set_covers", "final_had_truth"), columns.BOOLEAN.nullable),
}


@dataclass(frozen=True)
class Stream:
    """One condition's dialogues, in the order in which they updated its thresholds."""

    name: str
    dialogues: pd.DataFrame

    def target(self, kind: str) -> float:
        return float(self.dialogues[f"{kind}_target"].iloc[0])

    @property
    def targets(self) -> str:
        return f"ε = {self.target('harm'):g}, δ = {self.target('complementarity'):g}"

    @property
    def title(self) -> str:
        return self.targets if self.name.startswith("harm_") else f"{self.name} ({self.targets})"

    @property
    def step(self) -> float:
        return float(self.dialogues["step"].iloc[0])

    @property
    def open_at_once(self) -> int:
        return max_open_at_once(self.dialogues["began_after"].tolist())

    def running_rate(self, kind: str) -> "pd.Series[float]":
        return self.dialogues[f"{kind}_error"].expanding().mean()

    @property
    def idle_targets(self) -> list[str]:
        if len(self.dialogues) < MIN_DIALOGUES_TO_JUDGE:
            return []
        history = {name: self.dialogues[name].tolist() for name in COLUMNS}
        return [*settled(self.target("harm"), self.target("complementarity"), history).idle_targets]

    def bounds(self, kind: str) -> list[float]:
        target, step, overlap = self.target(kind), self.step, self.open_at_once
        return [error_bound(target, step, count, overlap) for count in self.dialogues["update"]]


@dataclass(frozen=True)
class Export:
    """One cohort's dialogues. Only a study with participants has `people`."""

    folder: Path
    description: Description
    cohort: str
    dialogues: pd.DataFrame
    people: People | None = None


def read_dialogues(folder: Path, more: Mapping[str, columns.Field]) -> pd.DataFrame:
    dialogues = columns.read_table(folder / "dialogues.csv", {**FIELDS, **more})
    if dialogues.empty:
        raise AnalysisError(f"{folder / 'dialogues.csv'} has no finished dialogue.")
    is_wrong = dialogues["began_after"] >= dialogues["update"]
    columns.refuse_rows(dialogues, is_wrong, "began_after must be less than update.")
    return dialogues


def as_streams(dialogues: pd.DataFrame) -> list[Stream]:
    columns.refuse_repeats(dialogues, ["condition", "update"])
    if dialogues["condition"].nunique() > MAX_STREAMS:
        raise AnalysisError(f"dialogues.csv is over the limit of {MAX_STREAMS} conditions.")
    ordered = dialogues.sort_values(["condition", "update"])
    is_after_gap = ordered["update"] != ordered.groupby("condition").cumcount() + 1
    problem = "{condition} lacks the update before {update}. The error rates need every row."
    columns.refuse_rows(ordered, is_after_gap, problem)
    return [Stream(str(name), rows) for name, rows in ordered.groupby("condition")]


def report_streams(report: Report, streams: list[Stream], figures: str) -> None:
    report.section("Error rates")
    report.say(
        "In counterfactual harm, the person had the true label and the AI’s set left it out. In a "
        "complementarity error, neither had it. The targets ε and δ, and the bound, are for rates "
        "over all dialogues, whether or not the rule fired."
    )
    rows = {}
    for stream in streams:
        for kind, name in ERRORS.items():
            rate, bounds = stream.running_rate(kind), stream.bounds(kind)
            fired = stream.dialogues.loc[stream.dialogues[f"{kind}_fired"] == 1, f"{kind}_error"]
            rows[stream.title, name] = {
                "Dialogues": len(rate),
                "Step, η": f"{stream.step:g}",
                "Open at once": stream.open_at_once,
                "Rate": f"{rate.iloc[-1]:.3f}",
                "Bound": f"{bounds[-1]:.3f}",
                "Always within it": "yes" if (rate <= bounds).all() else "NO",
                "Rule fired": len(fired),
                "Rate when it fired": f"{fired.mean():.3f}" if len(fired) else None,
            }
    report.table(
        "The bound after T dialogues is the target plus (1 + ηD)/(ηT), where at most D were open "
        "at once. With D = 1 it is Theorem 5.2. A bound of 1 means too few dialogues to tell.",
        pd.DataFrame(rows).T.rename_axis(["Stream", "Error"]),
    )
    if idle := [f"{kind} in {stream.title}" for stream in streams for kind in stream.idle_targets]:
        report.warn(
            "A target asks nothing of the AI if the rate stays under it with the threshold near 0. "
            "Streams that differ only in such targets show the same kind of sets. This applies to: "
            f"{'; '.join(idle)}."
        )
    caption = f"Running error rates against the targets and the bound (the paper’s {figures})."
    report.figure("error_rates", caption, _rates_figure(streams))
    report.section("Thresholds and sets")
    caption = (
        f"The thresholds that each dialogue began with, and the mean size of the AI’s last set "
        f"over up to {WINDOW} dialogues."
    )
    report.figure("thresholds", caption, _thresholds_figure(streams))


def _rates_figure(streams: list[Stream]) -> Figure:
    figure, panels = plotting.panels(len(streams), 2, (5, 1.9), sharex=True)
    for row, stream in enumerate(streams):
        for axes, (kind, name) in zip(panels[2 * row :], ERRORS.items(), strict=False):
            updates, target = stream.dialogues["update"], stream.target(kind)
            rate, line = stream.running_rate(kind), ".-" if len(updates) < 30 else "-"
            axes.plot(updates, rate, line, color=plotting.colour(2), label="Rate")
            axes.axhline(target, color="black", linestyle="--", linewidth=1, label="Target")
            axes.plot(updates, stream.bounds(kind), ":", color=plotting.colour(5), label="Bound")
            top = max(target + 0.3, 1.1 * rate.iloc[len(updates) // 10 :].max())
            axes.set(title=f"{name}: {stream.title}", ylim=(-0.01, min(1.01, top)))
    return _with_labels(figure)


def _thresholds_figure(streams: list[Stream]) -> Figure:
    figure, panels = plotting.panels(len(streams), 2, (5, 1.7), sharex=True, sharey="col")
    for stream, left, right in zip(streams, panels[::2], panels[1::2], strict=True):
        rows = stream.dialogues
        for colour, kind, symbol in ((2, "harm", "τ"), (1, "complementarity", "λ")):
            style = {"color": plotting.colour(colour), "linewidth": 0.9}
            left.plot(rows["update"], rows[f"{kind}_threshold"], label=f"{symbol}, {kind}", **style)  # type: ignore[arg-type]
        right.plot(rows["update"], rows["set_size"].rolling(WINDOW, 1).mean(), color="black")
        left.set_title(f"Thresholds: {stream.title}")
        right.set_title(f"Set size: {stream.title}")
    panels[1].set_ylim(0, max(1, panels[1].get_ylim()[1]))
    return _with_labels(figure)


def _with_labels(figure: Figure) -> Figure:
    for axes in figure.axes[-2:]:
        axes.set_xlabel("Dialogues")
    plotting.legend_below(figure)
    return figure
