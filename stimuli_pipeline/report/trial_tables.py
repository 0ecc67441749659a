"""The tables about what participants will meet: the advisers and the displays, on the trials."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from stimuli_pipeline.bundle import Bundle
from stimuli_pipeline.report.table import Row, Table


class Trials(NamedTuple):
    """A study's trials. `shares` says how often each stimulus is dealt, and `how` describes that.

    For each condition and stimulus, `shown` has the lists of labels that it may be shown with.
    `ks` has the k of each top-k display.
    """

    how: str = "Each stimulus counts once."
    shares: Sequence[float] = ()
    shown: Mapping[str, Sequence[Sequence[Sequence[int]]]] = {}
    ks: Sequence[int] = ()


def trial_tables(bundle: Bundle, trials: Trials) -> Iterator[Table]:
    stimuli, manifest = bundle.stimuli, bundle.manifest

    def mean(values: Any, among: Any = True, digits: int = 3) -> str:
        weights = np.array(trials.shares or [1.0] * len(stimuli)) * among
        return f"{np.average(values, weights=weights):.{digits}f}" if weights.any() else "–"

    rows: list[Row] = []
    for name, adviser in manifest.advisers.items():
        answers = [adviser.has_scores or bool(s.advice[name].labels) for s in stimuli]
        right = mean([s.advice[name].is_right_within(1) for s in stimuli], answers)
        rows.append(
            {"Adviser": name, "Source": adviser.identity.model, "Answers": mean(answers)}
            | {"Top-1": right, "Top-1, all held-out items": f"{adviser.top_k_accuracy[0]:.3f}"}
        )
    caption = "Top-1 is over the items that an adviser answers. A review can change these."
    yield Table("The advisers, on the trials", f"{trials.how} {caption}", rows, keys=2)

    rows, figures = [], {}
    for name, shown in trials.shown.items():
        pairs = zip(stimuli, shown, strict=True)
        each = [[(s.true_label in labels, len(labels)) for labels in lists] for s, lists in pairs]
        hits, sizes = np.transpose([np.mean(possible, axis=0) for possible in each])
        if (shows := sizes > 0).any():
            figures[f"Coverage in {name}"] = hits, shows
            size = mean(sizes, shows, 2)
            rows.append({"Condition": name, "Coverage": mean(hits, shows), "Mean labels": size})
    caption = "How often each condition's labels hold the true one, where it shows any."
    yield Table("The displays, on the trials", caption, rows)

    rows = [
        {"Factor": column, "Level": level, "Stimuli": sum(these), "Share of trials": mean(these)}
        | {name: mean(hits, shows & these) for name, (hits, shows) in figures.items()}
        for column, levels in (manifest.factors | manifest.recorded).items()
        for level in levels
        if any(these := [(s.factors | s.recorded)[column] == level for s in stimuli])
    ]
    yield Table("The trials, by factor", trials.how, rows, keys=2)
