"""How far coders agree. The console uses this too, so it needs no library."""

from collections.abc import Iterable, Sequence


def krippendorff_alpha(units: Iterable[Sequence[bool]]) -> float | None:
    """For one code. A unit holds, for each coder who read it, whether they gave the code.

    Krippendorff (2011), "Computing Krippendorff's Alpha-Reliability". It is undefined where no
    unit has two coders, or where the code was always or never given.
    """
    paired = [(sum(unit), len(unit)) for unit in units if len(unit) > 1]
    given, values = sum(yes for yes, _ in paired), sum(n for _, n in paired)
    if given in (0, values):
        return None
    disagreement = sum(yes * (n - yes) / (n - 1) for yes, n in paired)
    return 1 - (values - 1) * disagreement / (given * (values - given))
