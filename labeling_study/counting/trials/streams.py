"""A counting trial's part in its arm's stream."""

from collections.abc import Mapping, Sequence
from functools import lru_cache, partial

from labeling_study.counting.models import LOOKS, Round, Trial
from labeling_study.counting.settings import design_of
from labeling_study.counting.trials.simulated import simulate_dialogue
from labeling_study.dialogues import streams
from labeling_study.dialogues.conditions import DialogueCondition
from labeling_study.studies.models import Participant, Study


def conditions_of(study: Study) -> Mapping[str, DialogueCondition]:
    return _conditions(study.revision, study)


@lru_cache(maxsize=32)
def _conditions(revision: str, study: Study) -> Mapping[str, DialogueCondition]:
    design = design_of(study)
    return {
        condition.name: DialogueCondition(
            study,
            condition.name,
            condition.model_dump(exclude={"name"}),
            design.policy(condition.name),
            design.trials.tuned_start,
            partial(simulate_dialogue, design.ai.counter),
        )
        for condition in design.conditions
    }


def begin_dialogue(participant: Participant, trial: Trial) -> None:
    condition = conditions_of(participant.study)[participant.arm]
    streams.begin_dialogue(condition, participant.cohort, trial)


def finish_dialogue(participant: Participant, trial: Trial, rounds: Sequence[Round]) -> None:
    """Update the arm's thresholds, in the transaction that saves the final guess.

    Practice makes no update, and nor does a dialogue in which the AI failed to reply.
    """
    study, played = participant.study, rounds[: len(LOOKS)]
    if trial.number is None or any(past.ai_failure for past in played):
        return
    condition = conditions_of(study)[participant.arm]
    sets = [past.guess for past in played], [frozenset(past.ai_set or ()) for past in played]
    # Someone who lost their turn can come back to their trial. Of two that overlap, one counts.
    may_overlap = not design_of(study).trials.one_at_a_time
    streams.finish_dialogue(condition, participant.cohort, trial, sets, trial.truth, may_overlap)
