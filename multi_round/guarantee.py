"""What the error rates are bounded by."""

from collections.abc import Sequence
from itertools import accumulate


def error_bound(target: float, step: float, dialogues: int, open_at_once: int = 1) -> float:
    """Theorem 5.2, for up to D dialogues open at once.

    Only those that were open when a threshold last stood below 1 can still err, so it stays under
    1 + ηD. It is at least η times the errors in excess of the target, which gives the bound.
    """
    return target + (1 + step * open_at_once) / (step * dialogues)


def most_open_at_once(began_after: Sequence[int]) -> int:
    """D, from the number of updates made before each dialogue began, in order of update."""
    changes = [0] * (len(began_after) + 1)
    for place, start in enumerate(began_after):
        changes[start] += 1
        changes[place + 1] -= 1
    return max(1, *accumulate(changes))
