"""The orders of conditions that participants can be assigned."""

from collections.abc import Sequence

from labeling_study.studies.models import ARM_SEPARATOR, Study
from labeling_study.studies.tasks import task_of


def counterbalanced(conditions: Sequence[str]) -> list[list[str]]:
    """Return the orders of a Williams square.

    Each condition comes in each place, and after each other condition, equally often.
    """
    n = len(conditions)
    first = [(place + 1) // 2 if place % 2 else -(place // 2) for place in range(n)]
    orders = [[conditions[(index + row) % n] for index in first] for row in range(n)]
    return orders + [order[::-1] for order in orders] if n % 2 and n > 1 else orders


def arms_of(study: Study) -> list[str]:
    conditions = task_of(study).conditions(study)
    if study.general.design == "between":
        return conditions
    return [ARM_SEPARATOR.join(order) for order in counterbalanced(conditions)]
