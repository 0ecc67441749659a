"""A counting study's conditions, as the code that all dialogues share needs them."""

from collections.abc import Mapping
from functools import lru_cache, partial

from labeling_study.counting.settings import design_of
from labeling_study.counting.trials.simulated import simulate_dialogue
from labeling_study.dialogues.conditions import DialogueCondition
from labeling_study.studies.models import Study
from multi_round import Policy
from multi_round.shapes.scenes import COUNTS


def conditions_of(study: Study) -> Mapping[str, DialogueCondition]:
    return _conditions(study.revision, study)


@lru_cache(maxsize=32)
def _conditions(revision: str, study: Study) -> Mapping[str, DialogueCondition]:
    design, found = design_of(study), {}
    method = design.trials.model_dump(include={"step", "allow_empty", "log_scale"})
    tuning = design.trials.tuned_start, partial(simulate_dialogue, design.ai.counter)
    for arm in design.conditions:
        policy = Policy(COUNTS, arm.harm, arm.complementarity, **method)
        found[arm.name] = DialogueCondition(study, arm.name, policy.targets, policy, *tuning)
    return found
