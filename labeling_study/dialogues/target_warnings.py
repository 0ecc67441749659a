"""Tell the researcher of targets that ask nothing of the AI, or so much that its sets fill up."""

from collections.abc import Iterator, Sequence
from itertools import combinations

from labeling_study.dialogues.conditions import MANY_LABELS, DialogueCondition, failing_targets
from labeling_study.studies.models import Cohort
from multi_round.calibration.tuning import (
    COLUMNS,
    DIALOGUES,
    MIN_DIALOGUES_TO_JUDGE,
    Settled,
    settled,
)


def target_warnings(conditions: Sequence[DialogueCondition]) -> Iterator[str]:
    """Yield sentences for each such target, and for each pair that differ only in idle ones."""
    idle = {}
    for condition in conditions:
        real, name = _real_stream(condition), condition.name
        stream, source = real or condition.tuning, "its latest real" if real else "simulated"
        idle[name] = stream.idle_targets
        for kind, rate in idle[name].items():
            yield (
                f"In {name}, {kind} = {getattr(condition.policy, kind):g} asks nothing of the AI: "
                f"in {source} dialogues the rate is {rate:.2f} anyway."
            )
        if stream.set_size > MANY_LABELS:
            yield (
                f"In {name}, the AI needs {stream.set_size:,.0f} labels on average to meet its "
                f"targets in {source} dialogues."
            )
        for kind in failing_targets(stream):
            yield _remedy(condition, kind, real)
    for one, other in combinations(conditions, 2):
        differing = {name for name, value in one.settings.items() if other.settings[name] != value}
        if differing and differing <= idle[one.name].keys() & idle[other.name].keys():
            yield (
                f"So {one.name} and {other.name} would not differ: they are set apart only by "
                "targets that ask nothing."
            )


def _remedy(condition: DialogueCondition, kind: str, real: Settled | None) -> str:
    if real:
        rate = real.idle_targets.get(kind)
        value = 2 * getattr(condition.policy, kind) if rate is None else rate / 2
        return f"In a copy of the study, try {kind} = {min(max(value, 0.01), 0.9):.1g}."
    if kind in failing_targets(condition.corrected.tuning):
        return f"No value of {kind} both asks something of this AI and keeps its replies short."
    return f"In simulation, {kind} = {getattr(condition.corrected.policy, kind):g} works."


def _real_stream(condition: DialogueCondition) -> Settled | None:
    """Return what the real dialogues show, once there are enough of them."""
    history, policy = condition.history(Cohort.REAL, *COLUMNS, latest=DIALOGUES), condition.policy
    if len(history["set_size"]) < MIN_DIALOGUES_TO_JUDGE:
        return None
    return settled(policy.harm, policy.complementarity, history)
