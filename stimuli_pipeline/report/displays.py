"""What participants will meet: each adviser and each display, on the trials as they are dealt."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from stimuli_pipeline.bundle import Bundle
from stimuli_pipeline.report.table import Row, Table


class Trials(NamedTuple):
    """A study's trials. `shares` says how often each stimulus is dealt, and `how` describes that.

    For each condition and stimulus, `shown` has the lists of labels that it may be shown with.
    """

    how: str
    shares: Sequence[float]
    shown: Mapping[str, Sequence[Sequence[Sequence[int]]]] = {}


def each_once(bundle: Bundle, why: str = "") -> Trials:
    return Trials(f"Each stimulus counts once. {why}", [1] * len(bundle.stimuli))


@dataclass(frozen=True)
class Conditions:
    """What the rest of study.toml means for the report: each k of a top-k, and the trials."""

    ks: Sequence[int] = ()
    deal: Callable[[Bundle], Trials] = each_once

    def top_ks(self, bundle: Bundle) -> list[int]:
        """Return 1 and each other k in use."""
        ks = {1, bundle.manifest.settings.match_top_k, *self.ks}
        return sorted(k for k in ks if k and k <= len(bundle.tree))


def tables(bundle: Bundle, trials: Trials) -> Iterator[Table]:
    stimuli, manifest, shares = bundle.stimuli, bundle.manifest, np.array(trials.shares, float)

    def mean(values: Any, among: Any = True, digits: int = 3) -> str:
        weights = shares * among
        return f"{np.average(values, weights=weights):.{digits}f}" if weights.any() else "–"

    rows: list[Row] = []
    for name, adviser in manifest.advisers.items():
        advice = [stimulus.advice[name] for stimulus in stimuli]
        answers = [adviser.has_scores or bool(each.labels) for each in advice]
        right = mean([each.is_right_within(1) for each in advice], answers)
        held_out = f"{adviser.top_k_accuracy[0]:.3f}"
        rows.append([name, adviser.identity.model, mean(answers), right, held_out])
    yield Table(
        "The advisers, on the trials",
        f"{trials.how} Top-1 is over the items that an adviser answers. A review can change these.",
        ["Adviser", "Source", "Answers", "Top-1", "Top-1, all held-out items"],
        rows,
        keys=2,
    )
    figures = {
        name: np.transpose(
            [
                np.mean([(s.true_label in labels, len(labels)) for labels in possible], axis=0)
                for s, possible in zip(stimuli, shown, strict=True)
            ]
        )
        for name, shown in trials.shown.items()
        if any(map(any, ([*map(len, possible)] for possible in shown)))
    }
    if figures:
        yield Table(
            "The displays, on the trials",
            "How often each condition's labels hold the true one, where it shows any.",
            ["Condition", "Coverage", "Mean labels"],
            [[name, mean(hits, n > 0), mean(n, n > 0, 2)] for name, (hits, n) in figures.items()],
        )
    rows = [
        [column, level, sum(these), mean(these)]
        + [mean(hits, (sizes > 0) & these) for hits, sizes in figures.values()]
        for column, levels in (manifest.factors | manifest.recorded).items()
        for level in levels
        if any(these := [(s.factors | s.recorded)[column] == level for s in stimuli])
    ]
    if rows:
        caption = (
            "Each level's share of the trials"
            + ", and each condition's coverage there" * bool(figures)
        )
        headings = ["Factor", "Level", "Stimuli", "Share of trials", *figures]
        yield Table("The trials, by factor", f"{caption}.", headings, rows, keys=2)
