"""The tables about one adviser with scores, on all held-out items."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from stimuli_pipeline.bundle import CLEAN, SetKind
from stimuli_pipeline.conformal.outcomes import Outcomes, Results
from stimuli_pipeline.datasets.items import labels_of
from stimuli_pipeline.report.table import Row, Table, mean, with_interval
from stimuli_pipeline.sampling.advice_source import AdviceSource

# The highest set size in each band of the paper's Table 1, and in 61 to 100, which it omits.
BAND_TOPS = (1, 15, 30, 45, 60, 100, np.inf)
# With few classes, nearly every set would be in the first two of those.
FEW_CLASSES_BAND_TOPS = (1, 2, 3, 6, 15)


def held_out_tables(adviser: AdviceSource, ks: Sequence[int]) -> Iterator[Table]:
    settings, outcomes = adviser.settings, adviser.outcomes
    kinds = [sets.kind for sets in adviser.calibration.sets] if adviser.calibration else []
    clean = "Held-out photos under no shift." if settings.corruptions else "Held-out items."

    def numbered(number: str, title: str) -> str:
        return f"Table {number}. {title}" if settings.has_strata else title

    def by_shift(results: Mapping[str, Results]) -> list[Row]:
        return [
            {"Shift": shift} | _top_k(ranks, ks) | (_of_sets(sets[0]) if sets else {})
            for shift, (ranks, sets) in results.items()
        ]

    if outcomes:
        yield Table(numbered("1", "Coverage by set size"), clean, _by_size(outcomes[CLEAN]))
    title = "Accuracy" + " and coverage" * bool(outcomes) + " by shift" * bool(settings.corruptions)
    title = title if adviser.survey else numbered("S1", title)
    caveat = " No coverage is guaranteed under a shift." if len(outcomes) > 1 else ""
    yield Table(title, f"All held-out items.{caveat}", by_shift(adviser.results))
    if adviser.survey:
        best_first = sorted(adviser.survey.items(), key=lambda item: -(item[1].ranks == 1).sum())
        caption = f"Held-out photos at severity {settings.severity}. Those in use are bold."
        title = numbered("S1", "Survey of the corruptions")
        yield Table(title, caption, by_shift(dict(best_first)), bold=settings.corruptions)
    for part, rows in _by_class_and_factor(adviser, kinds, ks):
        yield Table(f"{'Coverage and size' if kinds else 'Accuracy'} by {part}", clean, rows)
    if len(kinds) > 1:
        rows = [
            {"Shift": shift, "Method": method.upper(), "Coverage for": part, "α": f"{alpha:g}"}
            | _of_sets(own)
            for shift, results in adviser.results.items()
            for (method, alpha, part), own in zip(kinds, results.sets, strict=True)
        ]
        yield Table("Set methods", "Every kind of set, on all held-out items.", rows, keys=4)


def _top_k(ranks: Any, ks: Sequence[int]) -> Row:
    return {"Items": f"{len(ranks):,}"} | {f"Top-{k}": mean(ranks <= k) for k in ks}


def _coverage(outcomes: Outcomes, rows: Any = ...) -> Row:
    hits = {"shown": outcomes.covered, "exact": outcomes.covered_exactly}
    return {f"Coverage, {name}": with_interval(own[rows]) for name, own in hits.items()}


def _of_sets(outcomes: Outcomes) -> Row:
    return _coverage(outcomes) | {"Mean set size": mean(outcomes.set_size, 2)}


def _by_size(outcomes: Outcomes) -> list[Row]:
    """Return a row for each band of set sizes that has an item, and one for all sizes."""
    sizes, bands = outcomes.set_size, {}
    for below, top in pairwise((0, *(BAND_TOPS if sizes.max() > 15 else FEW_CLASSES_BAND_TOPS))):
        name = {below + 1: top, np.inf: f"over {below}"}.get(top, f"{below + 1} to {top}")
        bands[name] = (below < sizes) & (sizes <= top)
    return [
        {"Size": name, "Count": f"{rows.sum():,}"} | _coverage(outcomes, rows)
        for name, rows in (bands | {"All": sizes > 0}).items()
        if rows.any()
    ]


def _by_class_and_factor(
    adviser: AdviceSource, kinds: Sequence[SetKind], ks: Sequence[int]
) -> Iterator[tuple[str, list[Row]]]:
    """Yield the rows by class, and by each factor, with every method's sets at its main α."""
    items, (ranks, sets) = adviser.split.held_out, adviser.results[CLEAN]
    labels, main = labels_of(items), dict[str, Outcomes]()
    for (method, _, part), outcomes in zip(kinds, sets, strict=True):
        main.setdefault(method.upper() + f" for each {part}" * (part != "all"), outcomes)
    parts = {"class": {name: labels == n for n, name in enumerate(adviser.classes.names)}}
    for factor, levels in adviser.details.levels.items():
        own = np.array(adviser.details.levels_of(factor, items))
        parts[factor] = {level: own == level for level in levels}

    def figures(rows: Any) -> Row:
        row = _top_k(ranks[rows], ks)
        for title, outcomes in main.items():
            row[f"{title}: coverage"] = with_interval(outcomes.covered[rows])
            row[f"{title}: mean size"] = mean(outcomes.set_size[rows], 2)
        return row

    for part, members in parts.items():
        key = "Class" if part == "class" else "Level"
        yield part, [{key: name} | figures(rows) for name, rows in members.items() if rows.any()]
