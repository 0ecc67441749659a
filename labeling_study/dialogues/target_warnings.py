"""Tell the researcher of targets that ask nothing of the AI, or so much that its sets fill up."""

from collections.abc import Iterator, Sequence
from itertools import chain, combinations
from statistics import fmean

from labeling_study.dialogues.conditions import DialogueCondition
from labeling_study.studies.models import Cohort
from multi_round import Thresholds
from multi_round.calibration.rules import COMPLEMENTARITY_RULE
from multi_round.calibration.tuning import MIN_DIALOGUES_TO_JUDGE, asks_nothing

MANY_LABELS = 20


def full_set_warnings(conditions: Sequence[DialogueCondition]) -> Iterator[str]:
    """Yield a warning for each condition where one error takes λ to 1, which admits any label."""
    for condition in conditions:
        policy = condition.policy
        if (
            len(policy.labels) < MANY_LABELS
            or policy.complementarity_rule.name != COMPLEMENTARITY_RULE
        ):
            continue
        if policy.updated(condition.tuning.start, False, True).complementarity >= 1:
            yield (
                f"In {condition.name}, the AI will often reply with nearly all "
                f"{len(policy.labels):,} labels, to judge by simulated dialogues. Lower the step, "
                "or raise the target for complementarity."
            )


def idle_target_warnings(conditions: Sequence[DialogueCondition]) -> Iterator[str]:
    """Yield a warning for each idle target, and for each pair that differ only in such targets."""
    idle = {}
    for condition in conditions:
        source, idle[condition.name] = _idle_targets(condition)
        for kind, rate in idle[condition.name].items():
            yield (
                f"In {condition.name}, {kind} = {getattr(condition.policy, kind):g} asks nothing "
                f"of the AI: in {source} dialogues the rate is {rate:.2f} anyway."
            )
    for one, other in combinations(conditions, 2):
        differing = {name for name, value in one.settings.items() if other.settings[name] != value}
        if differing and differing <= idle[one.name].keys() & idle[other.name].keys():
            yield (
                f"So {one.name} and {other.name} would not differ: they are set apart only by "
                "targets that ask nothing. To make them differ, set one below its rate."
            )


def _idle_targets(condition: DialogueCondition) -> tuple[str, dict[str, float]]:
    """Return which dialogues were judged, and the error rate of each target that asks nothing."""
    if condition.updates(Cohort.REAL).count() < MIN_DIALOGUES_TO_JUDGE:
        return "simulated", condition.tuning.idle_targets
    names = {kind: (f"{kind}_error", f"{kind}_threshold") for kind in Thresholds._fields}
    history, idle = condition.history(Cohort.REAL, *chain(*names.values())), {}
    for kind in names:
        errors, thresholds = (history[name] for name in names[kind])
        if asks_nothing(getattr(condition.policy, kind), errors, thresholds):
            idle[kind] = fmean(errors)
    return f"its {len(errors):,} real", idle
