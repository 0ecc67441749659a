"""The rounds of a dialogue. Each is a step of its trial, and the final answer is the last step."""

from collections.abc import Mapping
from functools import lru_cache, partial
from typing import Any

from labeling_study.dialogues.conditions import DialogueCondition
from labeling_study.dialogues.streams import begin_dialogue, finish_dialogue
from labeling_study.labeling.design.answering import AnswerError, Asked
from labeling_study.labeling.design.dealt_bundle import DealtBundle
from labeling_study.labeling.design.displays import DialogueDisplay
from labeling_study.labeling.design.settings import StudyFile
from labeling_study.labeling.models import Dialogue, Materials, Trial
from labeling_study.labeling.trials.dealing.shares import as_dealt, dealt_shares
from labeling_study.labeling.trials.simulated import Proposer, simulate_dialogue
from labeling_study.studies.models import Study
from multi_round import Thresholds


def conditions_of(study: Study) -> Mapping[str, DialogueCondition]:
    """Return the study's conditions that have dialogues, by name."""
    return _conditions(study.revision, study)


@lru_cache(maxsize=32)
def _conditions(revision: str, study: Study) -> Mapping[str, DialogueCondition]:
    return {
        display.name: _condition(study, as_dealt(study.materials), display)
        for display in study.materials.design.conditions
        if isinstance(display, DialogueDisplay)
    }


def _condition(study: Study, bundle: DealtBundle, display: DialogueDisplay) -> DialogueCondition:
    return DialogueCondition(
        study,
        display.name,
        display.model_dump(exclude={"name"}),
        display.policy(bundle),
        display.tuned_start,
        partial(simulate_dialogue, bundle, display),
    )


def with_targets(materials: Materials, design: StudyFile) -> StudyFile:
    """Return the design, with a value chosen for each target that a dialogue leaves out."""
    draft, conditions = Study(settings=design.model_dump(mode="json")), [*design.conditions]
    for place, display in enumerate(conditions):
        kinds = [kind for kind in Thresholds._fields if getattr(display, kind, 0) is None]
        if isinstance(display, DialogueDisplay) and kinds:
            stimuli = materials.stimuli_in_use
            bundle = DealtBundle(materials.bundle, stimuli, dealt_shares(stimuli, design))
            policy = _condition(draft, bundle, display).with_chosen_targets(kinds).policy
            conditions[place] = display.model_copy(update={k: getattr(policy, k) for k in kinds})
    return design.model_copy(update={"conditions": conditions})


def dialogue_display(trial: Trial) -> DialogueDisplay | None:
    """Return a trial's condition if the trial is a dialogue, which an attention check never is."""
    condition = trial.steps > 1 and trial.condition_settings
    return condition if isinstance(condition, DialogueDisplay) else None


def label_limit(trial: Trial) -> int | None:
    """Return how many labels may be proposed, or None if the step that is due is no proposal."""
    if trial.step < trial.steps and (display := dialogue_display(trial)):
        return display.label_limit(trial.participant.study.materials.bundle)
    return None


def dialogue_state(trial: Trial) -> dict[str, Any] | None:
    """Return what the page may know of a dialogue, besides the AI's last set."""
    if not dialogue_display(trial):
        return None
    proposals: list[list[int]] = [[]]
    replies: list[list[int]] = []
    if trial.step > 1:
        proposals, replies = trial.dialogue.human_sets, trial.dialogue.ai_sets
    return {
        "max_labels": label_limit(trial),
        "proposal": proposals[-1],
        # What a reply is compared with. Its order could be one that the study hides.
        "before": sorted(replies[-2] if len(replies) > 1 else proposals[-1]),
        "may_end": _may_end(trial),
        "ends_with_confidence": trial.participant.study.materials.design.trials.confidence,
    }


def _may_end(trial: Trial) -> bool:
    display = dialogue_display(trial)
    return bool(display and display.early_answer and 1 < trial.step < trial.steps)


def end_early(trial: Trial) -> None:
    """Make the step that is due the final answer. The participant must be locked."""
    if not _may_end(trial):
        raise AnswerError("This step can't be made the final answer.")
    trial.steps = trial.step
    trial.save(update_fields=["steps"])


def last_reply(trial: Trial) -> list[int]:
    return trial.dialogue.ai_sets[-1] if trial.step > 1 and dialogue_display(trial) else []


def simulated_proposal(trial: Trial) -> list[int]:
    """Return a simulated person's labels for the step that is due, if the trial is a dialogue."""
    if not ((display := dialogue_display(trial)) and trial.stimulus):
        return []
    # Every step repeats the same draws, so a proposal changes only by what the AI has said.
    draws = trial.participant.rng_for("simulated dialogue", trial.position)
    person = Proposer(trial.participant.study.materials.bundle, display, trial.stimulus, draws)
    for reply in trial.dialogue.ai_sets if trial.step > 1 else ():
        person.hear(reply)
    return person.labels[: label_limit(trial) or 1]


def follow_answer(trial: Trial, labels: list[int]) -> None:
    """Reply to a proposal, or end the dialogue, if the trial is one."""
    if label_limit(trial):
        reply_to(trial, labels)
    elif dialogue_display(trial):
        conclude(trial)


def reply_to(trial: Trial, proposal: list[int]) -> None:
    """Save a proposal with the AI's reply. The participant must be locked."""
    participant = trial.participant
    condition = conditions_of(participant.study)[trial.condition]
    if trial.step == 1:
        dialogue = Dialogue(trial=trial)
        begin_dialogue(condition, participant.cohort, dialogue)
    else:
        dialogue = trial.dialogue
    dialogue.human_sets.append(proposal)
    bundle = participant.study.materials.bundle
    prediction = bundle.prediction(
        bundle.candidates[trial.candidate], trial.condition_settings.adviser
    )
    so_far = [frozenset(labels) for labels in dialogue.human_sets]
    ai_set = condition.policy.prediction_set(dialogue.thresholds, so_far, prediction.by_label)
    options = Asked(trial, None).options
    dialogue.ai_sets.append([label for label in prediction.in_order(ai_set) if label in options])
    dialogue.save()


def conclude(trial: Trial) -> None:
    """Update the condition's thresholds, as the final answer is saved, in a scored trial."""
    if trial.kind == Trial.Kind.SCORED:
        participant, dialogue = trial.participant, trial.dialogue
        condition = conditions_of(participant.study)[trial.condition]
        sets = list(map(frozenset, dialogue.human_sets)), list(map(frozenset, dialogue.ai_sets))
        finish_dialogue(condition, participant.cohort, dialogue, sets, trial.true_label)
        dialogue.save(update_fields=["update"])
