"""Lists and p-values as a report writes them."""

from collections.abc import Iterable, Mapping


def listed(items: Iterable[object]) -> str:
    *others, last = map(str, items)
    return f"{', '.join(others)} and {last}" if others else last


def in_each(values: Mapping[str, object]) -> str:
    return listed(f"{value} in {name}" for name, value in values.items())


def p_value(p: float) -> str:
    return "< 0.001" if p < 0.001 else f"{p:.3f}".replace("nan", "–")
