"""Words and numbers as the sections write them."""

from collections.abc import Iterable

from study_analysis.estimation.intervals import Interval
from study_analysis.labeling.export import Export

SHIFTS = {"in": "Clean", "out": "Corrupted"}


def listed(items: Iterable[str]) -> str:
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last


def points(difference: Interval) -> str:
    """Write a difference between shares in percentage points."""
    return f"{difference:+.1%}".replace("%", "")


def p_value(p: float) -> str:
    return "< 0.001" if p < 0.001 else f"{p:.3f}".replace("nan", "–")


def in_paper(export: Export, place: str) -> str:
    """Name the paper's figure or table, if the study has the paper's design."""
    return f" (as in {place} of Zhang et al., 2024)" if export.is_stratified else ""
