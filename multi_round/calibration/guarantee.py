"""The bound on the error rates."""

from collections.abc import Sequence
from itertools import accumulate


def error_bound(target: float, step: float, dialogues: int, open_at_once: int = 1) -> float:
    """Return the bound of Theorem 5.2, extended to D dialogues that are open at once.

    Only dialogues that began with a threshold below 1 can err, so a threshold stays under 1 + ηD.
    It is also at least η times the errors in excess of the target, which gives the bound. Both hold
    from any start between 0 and 1. No rate is over 1, so no bound is.
    """
    return min(1.0, target + (1 + step * open_at_once) / (step * dialogues))


def max_open_at_once(began_after: Sequence[int]) -> int:
    """Return D, from the number of updates before each dialogue began, in order of update."""
    changes = [0] * (len(began_after) + 1)
    for place, start in enumerate(began_after):
        changes[start] += 1
        changes[place + 1] -= 1
    return max(1, *accumulate(changes))
