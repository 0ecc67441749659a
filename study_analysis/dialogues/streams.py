"""Read dialogues, and report each stream's error rates, thresholds and set sizes over time."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from multi_round.calibration.tuning import COLUMNS
from multi_round.columns import ERRORS, running_rates
from study_analysis.errors import AnalysisError
from study_analysis.reading import columns
from study_analysis.reading.people import COHORT
from study_analysis.reporting import plotting
from study_analysis.reporting.report import Report

MAX_STREAMS, WINDOW = 24, 50
COUNT = columns.integer(0, 10**7)
# These are empty in an export that hides the order in which people took part.
ORDER = ["update", "began_after", *COLUMNS]
HIDES_ORDER = "this export hides the AI’s replies, which would tell who took part when"
FIELDS = {
    "cohort": COHORT,
    "participant": columns.PSEUDONYM.nullable,
    "step": columns.decimal(1e-9, 1000),
    **dict.fromkeys(("update", "began_after", "set_size"), COUNT.optional),
    **{f"{kind}_target": columns.decimal(0, 1) for kind in ERRORS},
    **{f"{kind}_threshold": columns.decimal(0, 10**6).optional for kind in ERRORS},
    **{f"{kind}_fired": columns.BOOLEAN for kind in ERRORS},
    **{f"{kind}_error": columns.BOOLEAN.optional for kind in ERRORS},
    **dict.fromkeys(("first_had_truth", "final_had_truth"), columns.BOOLEAN.nullable),
}
RATES = {
    "condition": columns.NAME,
    "cohort": COHORT,
    "kind": columns.one_of(*ERRORS),
    **dict.fromkeys(("dialogues", "errors", "open_at_once"), COUNT),
    **dict.fromkeys(("bound", "set_size"), columns.decimal(0, 10**6)),
    **dict.fromkeys(("within_bound", "idle"), columns.BOOLEAN),
}


@dataclass(frozen=True)
class Stream:
    """One condition's dialogues, and its running `rates` in the columns of error_rates.csv."""

    name: str
    dialogues: pd.DataFrame
    rates: pd.DataFrame

    def target(self, kind: str) -> float:
        return float(self.dialogues[f"{kind}_target"].iloc[0])

    @property
    def title(self) -> str:
        targets = f"ε = {self.target('harm'):g}, δ = {self.target('complementarity'):g}"
        return targets if self.name.startswith("harm_") else f"{self.name} ({targets})"


def read_dialogues(folder: Path, more: Mapping[str, columns.Field]) -> pd.DataFrame:
    """Read dialogues.csv. Only an erased person's rows may lack a cell of the task's own fields."""
    dialogues = columns.read_table(path := folder / "dialogues.csv", {**FIELDS, **more})
    if dialogues.empty:
        raise AnalysisError(f"{path} has no finished dialogue.")
    cells = dialogues.reindex(columns=[*{**FIELDS, **more}])
    for name in ("first_had_truth", "final_had_truth", *more):
        is_missing = cells["participant"].notna() & cells[name].isna()
        columns.refuse_rows(dialogues, is_missing, f"{name} is empty. Export the study again.")
    for name in ORDER if "update" in dialogues else ():
        columns.refuse_rows(dialogues, cells[name].isna(), f"{name} is empty, but update is not.")
    is_wrong = cells["began_after"] >= cells["update"]
    columns.refuse_rows(dialogues, is_wrong, "began_after must be less than update.")
    return dialogues


def as_streams(folder: Path, dialogues: pd.DataFrame, cohort: str) -> list[Stream]:
    """Return a cohort's streams. Without the dialogues' order, the rates are error_rates.csv's."""
    if "cohort" in dialogues:
        dialogues = dialogues[dialogues["cohort"] == cohort]
    if dialogues["condition"].nunique() > MAX_STREAMS:
        raise AnalysisError(f"dialogues.csv is over the limit of {MAX_STREAMS} conditions.")
    if "update" not in dialogues:
        rates = columns.read_table(folder / "error_rates.csv", RATES).sort_values("dialogues")
        rates = rates[rates["cohort"] == cohort]
        return [
            Stream(str(name), rows, rates[rates["condition"] == str(name).lower()])
            for name, rows in dialogues.groupby("condition")
        ]
    ordered = dialogues.sort_values(["condition", "update"])
    is_misplaced = ordered["update"] != ordered.groupby("condition").cumcount() + 1
    problem = "{condition} has update {update} twice, or lacks the one before. Export it again."
    columns.refuse_rows(ordered, is_misplaced, problem)
    return [Stream(str(name), rows, _rates(rows)) for name, rows in ordered.groupby("condition")]


def _rates(ordered: pd.DataFrame) -> pd.DataFrame:
    history: Any = ordered.to_dict("list")
    targets = {kind: history[f"{kind}_target"][0] for kind in ERRORS}
    return pd.DataFrame(running_rates(history, targets, history["step"][0], history["update"]))


def report_streams(report: Report, streams: list[Stream], figures: str) -> None:
    report.section("Error rates")
    report.say(
        "In counterfactual harm, the person had the true label and the AI’s set left it out. In a "
        "complementarity error, neither had it. The targets ε and δ, and the bound, are for rates "
        "over all dialogues, whether or not the rule fired."
    )
    rows, idle = {}, []
    figure, panels = plotting.panels(len(streams), 2, 1.25, sharex=True)
    for (stream, kind), axes in zip(product(streams, ERRORS), panels, strict=True):
        rates, target = stream.rates[stream.rates["kind"] == kind], stream.target(kind)
        if rates.empty or (last := rates.iloc[-1])["dialogues"] != len(stream.dialogues):
            raise AnalysisError(f"error_rates.csv and dialogues.csv disagree on {stream.name}.")
        rate, fired = rates["errors"] / rates["dialogues"], stream.dialogues[f"{kind}_fired"].sum()
        idle += [f"{kind} in {stream.title}"] * int(last["idle"])
        rows[stream.title, ERRORS[kind]] = {
            "Dialogues": last["dialogues"],
            "Step, η": f"{stream.dialogues['step'].iloc[0]:g}",
            "Open at once": last["open_at_once"],
            "Rate": f"{rate.iloc[-1]:.3f}",
            "Bound": f"{last['bound']:.3f}",
            "Always within it": "yes" if last["within_bound"] else "NO",
            "Rule fired": fired,
            "Rate when it fired": f"{last['errors'] / fired:.3f}" if fired else None,
            "Mean set": f"{last['set_size']:.1f}",
        }
        dots = "." * (len(rates) < 30)
        axes.plot(rates["dialogues"], rate, f"{dots}-C0", label="Rate")
        axes.axhline(target, color="black", linestyle="--", linewidth=1, label="Target")
        axes.plot(rates["dialogues"], rates["bound"], f"{dots}:C1", label="Bound")
        top = max(target + 0.3, 1.1 * rate.iloc[len(rate) // 10 :].max())
        axes.set(title=f"{ERRORS[kind]}: {stream.title}", ylim=(-0.01, min(1.01, top)))
    report.table(
        "The bound after T dialogues is the target plus (1 + ηD)/(ηT), where at most D were open "
        "at once. With D = 1 it is Theorem 5.2. A bound of 1 means too few dialogues to tell.",
        pd.DataFrame(rows).T.rename_axis(["Stream", "Error"]),
    )
    if idle:
        report.warn(
            "People met some targets with no help from the AI, so streams that differ only in "
            f"those show the same kind of sets. This applies to: {'; '.join(idle)}."
        )
    caption = f"Running error rates against the targets and the bound (the paper’s {figures})."
    report.figure("error_rates", caption, _with_labels(figure))
    _report_thresholds(report, streams)


def _report_thresholds(report: Report, streams: list[Stream]) -> None:
    report.section("Thresholds and sets")
    if "update" not in streams[0].dialogues:
        report.left_out("the thresholds, and the rates between the points above", HIDES_ORDER)
        return
    figure, panels = plotting.panels(len(streams), 2, 1.1, sharex=True, sharey="col")
    for stream, left, right in zip(streams, panels[::2], panels[1::2], strict=True):
        rows = stream.dialogues.set_index("update")
        for kind, symbol in zip(ERRORS, "τλ", strict=True):
            left.plot(rows[f"{kind}_threshold"], label=f"{symbol}, {kind}", linewidth=0.9)
        right.plot(rows["set_size"].rolling(WINDOW, 1).mean(), color="black")
        left.set_title(f"Thresholds: {stream.title}")
        right.set_title(f"Set size: {stream.title}")
    panels[1].set_ylim(0, max(1, panels[1].get_ylim()[1]))
    caption = (
        f"The thresholds that each dialogue began with, and the mean size of the AI’s last set "
        f"over up to {WINDOW} dialogues."
    )
    report.figure("thresholds", caption, _with_labels(figure))


def _with_labels(figure: Figure) -> Figure:
    figure.axes[0].set_xlim(left=0)
    for axes in figure.axes[-2:]:
        axes.set_xlabel("Dialogues")
    plotting.legend_below(figure)
    return figure
