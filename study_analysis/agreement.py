"""Agreement between coders. The console uses it too, so it imports no analysis library."""

from collections.abc import Iterable, Sequence


def krippendorff_alpha(units: Iterable[Sequence[bool]]) -> float | None:
    """Return α for one code (Krippendorff 2011). A unit lists whether each coder gave the code.

    α is undefined if no unit has two coders, or if the code was always or never given.
    """
    paired = [(sum(unit), len(unit)) for unit in units if len(unit) > 1]
    given, values = sum(yes for yes, _ in paired), sum(n for _, n in paired)
    if given in (0, values):
        return None
    disagreement = sum(yes * (n - yes) / (n - 1) for yes, n in paired)
    return 1 - (values - 1) * disagreement / (given * (values - given))
