"""Warn of targets that people meet with no help, or that make the AI's sets very long."""

from collections.abc import Iterator, Sequence
from itertools import combinations

from labeling_study.dialogues.conditions import MANY_LABELS, DialogueCondition, failing_targets
from labeling_study.studies.models import Cohort
from multi_round.calibration import tuning


def target_warnings(conditions: Sequence[DialogueCondition]) -> Iterator[str]:
    """Yield sentences for each such target, and for each pair that differ only in idle ones."""
    idle = {}
    for condition in conditions:
        name, policy = condition.name, condition.policy
        history = condition.history(Cohort.REAL, *tuning.COLUMNS, latest=tuning.DIALOGUES)
        is_real = len(history["set_size"]) >= tuning.MIN_DIALOGUES_TO_JUDGE
        stream = tuning.settled(policy.targets, history) if is_real else condition.tuning
        source = "its latest real" if is_real else "simulated"
        idle[name] = stream.idle_targets
        for kind, rate in idle[name].items():
            yield (
                f"In {name}, people meet {kind} = {policy.targets[kind]:g} with no help from the "
                f"AI: in {source} dialogues their rate is {rate:.2f} anyway."
            )
        if stream.set_size > MANY_LABELS:
            yield (
                f"In {name}, the AI needs {stream.set_size:,.0f} labels on average to meet its "
                f"targets in {source} dialogues."
            )
        for kind in failing_targets(stream):
            if is_real:
                value = idle[name][kind] / 2 if kind in idle[name] else 2 * policy.targets[kind]
                yield f"In a copy of the study, try {kind} = {min(max(value, 0.01), 0.9):.1g}."
            elif kind in failing_targets(condition.corrected.tuning):
                yield f"No value of {kind} makes this AI help and also keeps its replies short."
            else:
                yield f"In simulation, {kind} = {condition.corrected.policy.targets[kind]:g} works."
    for one, other in combinations(conditions, 2):
        differing = {name for name, value in one.settings.items() if other.settings[name] != value}
        if differing and differing <= idle[one.name].keys() & idle[other.name].keys():
            yield (
                f"So {one.name} and {other.name} would not differ: their only difference is in "
                "targets that people meet with no help."
            )
