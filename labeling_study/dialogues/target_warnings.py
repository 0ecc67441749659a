"""Tell the researcher of targets that ask nothing of the AI, or so much that its sets fill up."""

from collections.abc import Iterator, Sequence
from itertools import combinations

from labeling_study.dialogues.conditions import DialogueCondition
from labeling_study.studies.models import Cohort
from multi_round.calibration.tuning import (
    COLUMNS,
    DIALOGUES,
    MIN_DIALOGUES_TO_JUDGE,
    Settled,
    settled,
)

MANY_LABELS = 20


def target_warnings(conditions: Sequence[DialogueCondition]) -> Iterator[str]:
    """Yield a sentence for each such target, and for each pair that differ only in idle ones."""
    idle = {}
    for condition in conditions:
        source, (_, set_size, idle[condition.name]) = _evidence(condition)
        for kind, rate in idle[condition.name].items():
            yield (
                f"In {condition.name}, {kind} = {getattr(condition.policy, kind):g} asks nothing "
                f"of the AI: in {source} dialogues the rate is {rate:.2f} anyway."
            )
        if set_size > MANY_LABELS:
            yield (
                f"In {condition.name}, the AI needs {set_size:,.0f} labels on average to meet its "
                f"targets in {source} dialogues. For fewer, raise the target for complementarity."
            )
    for one, other in combinations(conditions, 2):
        differing = {name for name, value in one.settings.items() if other.settings[name] != value}
        if differing and differing <= idle[one.name].keys() & idle[other.name].keys():
            yield (
                f"So {one.name} and {other.name} would not differ: they are set apart only by "
                "targets that ask nothing. To make them differ, set one below its rate."
            )


def _evidence(condition: DialogueCondition) -> tuple[str, Settled]:
    """Return which dialogues are judged, and what they show."""
    history = condition.history(Cohort.REAL, *COLUMNS, latest=DIALOGUES)
    if len(history["set_size"]) < MIN_DIALOGUES_TO_JUDGE:
        return "simulated", condition.tuning
    policy = condition.policy
    return "its latest real", settled(policy.harm, policy.complementarity, history)
