"""The rounds of a dialogue. Each is a step of its trial, and the final answer is the last step."""

from collections.abc import Mapping
from functools import lru_cache, partial
from typing import Any

from labeling_study.dialogues.conditions import DialogueCondition
from labeling_study.dialogues.streams import begin_dialogue, finish_dialogue
from labeling_study.labeling.design.answering import AnswerError
from labeling_study.labeling.design.dealt_bundle import DealtBundle
from labeling_study.labeling.design.displays import DialogueDisplay
from labeling_study.labeling.models import Dialogue, Trial
from labeling_study.labeling.trials.dealing.shares import as_dealt, dealt_shares
from labeling_study.labeling.trials.simulated import simulate_dialogue
from labeling_study.studies.flow.steps import Json
from labeling_study.studies.models import Study
from multi_round import Thresholds


def conditions_of(study: Study) -> Mapping[str, DialogueCondition]:
    """Return the study's conditions that have dialogues, by name."""
    return _conditions(study.revision, study)


@lru_cache(maxsize=32)
def _conditions(revision: str, study: Study) -> Mapping[str, DialogueCondition]:
    displays = (c for c in study.materials.design.conditions if isinstance(c, DialogueDisplay))
    return {one.name: _condition(study, as_dealt(study.materials), one) for one in displays}


def _condition(study: Study, bundle: DealtBundle, display: DialogueDisplay) -> DialogueCondition:
    settings, policy = display.model_dump(exclude={"name"}), display.policy(bundle)
    play = partial(simulate_dialogue, bundle, display)
    return DialogueCondition(study, display.name, settings, policy, display.tuned_start, play)


def with_targets(study: Study, design: Any) -> Any:
    """Return the design, with a value chosen for each target that a dialogue leaves out."""
    draft, conditions = Study(settings=design.model_dump(mode="json")), [*design.conditions]
    for place, display in enumerate(conditions):
        kinds = [kind for kind in Thresholds._fields if getattr(display, kind, 0) is None]
        if isinstance(display, DialogueDisplay) and kinds:
            stimuli = study.materials.stimuli_in_use
            bundle = DealtBundle(study.materials.bundle, stimuli, dealt_shares(stimuli, design))
            policy = _condition(draft, bundle, display).with_chosen_targets(kinds).policy
            conditions[place] = display.model_copy(update={k: getattr(policy, k) for k in kinds})
    return design.model_copy(update={"conditions": conditions})


def dialogue_display(trial: Trial) -> DialogueDisplay | None:
    """Return a trial's condition if the trial is a dialogue, which an attention check never is."""
    condition = trial.steps > 1 and trial.condition_settings
    return condition if isinstance(condition, DialogueDisplay) else None


def label_limit(trial: Trial) -> int | None:
    """Return how many labels may be proposed, or None if the step that is due is no proposal."""
    display = trial.step < trial.steps and dialogue_display(trial)
    return display.label_limit(trial.bundle) if display else None


def replies(trial: Trial) -> list[list[int]]:
    """Return the AI's sets so far, if the trial is a dialogue."""
    return trial.dialogue.ai_sets if trial.step > 1 and dialogue_display(trial) else []


def dialogue_state(trial: Trial) -> Json | None:
    """Return what the page may know of a dialogue, besides the AI's last set."""
    if not dialogue_display(trial):
        return None
    proposal = trial.dialogue.human_sets[-1] if trial.step > 1 else []
    earlier_replies = replies(trial)[:-1]
    return {
        "max_labels": label_limit(trial),
        "proposal": proposal,
        # A reply is compared with the one before. That is sorted, as the study may hide its order.
        "before": sorted(earlier_replies[-1] if earlier_replies else proposal),
        "may_end": _may_end(trial),
        "ends_with_confidence": trial.design.trials.confidence,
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


def follow_answer(trial: Trial, labels: list[int]) -> None:
    """Reply to a proposal, or end the dialogue, if the trial is one. The participant is locked."""
    if not (display := dialogue_display(trial)):
        return
    cohort = trial.participant.cohort
    condition = conditions_of(trial.participant.study)[trial.condition]
    dialogue = trial.dialogue if trial.step > 1 else Dialogue(trial=trial)
    if trial.step == 1:
        begin_dialogue(condition, cohort, dialogue)
    if trial.step < trial.steps:
        dialogue.human_sets.append(labels)
        scores = trial.bundle.prediction(trial.bundle.candidates[trial.candidate], display.adviser)
        so_far = [*map(frozenset, dialogue.human_sets)]
        ai_set = condition.policy.prediction_set(dialogue.thresholds, so_far, scores.by_label)
        dialogue.ai_sets.append([one for one in scores.in_order(ai_set) if one in trial.options])
        dialogue.save()
    elif trial.kind == Trial.Kind.SCORED:
        sets = [*map(frozenset, dialogue.human_sets)], [*map(frozenset, dialogue.ai_sets)]
        finish_dialogue(condition, cohort, dialogue, sets, trial.true_label)
        dialogue.save(update_fields=["update"])
