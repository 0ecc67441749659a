"""Each condition's shared thresholds. A stream is locked after a participant, never before."""

from labeling_study.dialogues.conditions import DialogueCondition
from labeling_study.dialogues.models import StoredDialogue, Stream
from multi_round.calibration.rules import Transcript


def open_stream(condition: DialogueCondition, cohort: str) -> None:
    """Give a cohort its stream if it has none yet, while the study is locked."""
    if not condition.stream(cohort).exists():
        stream = Stream(study=condition.study, cohort=cohort, condition=condition.name)
        stream.thresholds = condition.start
        stream.save()


def begin_dialogue(condition: DialogueCondition, cohort: str, dialogue: StoredDialogue) -> None:
    """Give a dialogue its stream's present thresholds. The caller saves it."""
    stream = condition.stream(cohort).get()
    dialogue.thresholds, dialogue.began_after = stream.thresholds, stream.length


def finish_dialogue(
    condition: DialogueCondition,
    cohort: str,
    dialogue: StoredDialogue,
    rounds: tuple[Transcript, Transcript],
    truth: int,
    may_overlap: bool = True,
) -> None:
    """Update the stream, in the transaction that saves the final answer and the dialogue.

    `rounds` has the human's sets and the AI's. Without `may_overlap`, a dialogue makes no update
    if another has finished since it began.
    """
    policy, (human_sets, ai_sets) = condition.policy, rounds
    outcome = policy.judge(human_sets, ai_sets, truth)
    # Without this lock, two who finish together read the same thresholds, and one update is lost.
    stream = condition.stream(cohort).select_for_update().get()
    if not may_overlap and stream.length != dialogue.began_after:
        return
    stream.thresholds = policy.updated(stream.thresholds, *outcome[:2])
    stream.length += 1
    stream.save()
    began = {"thresholds": dialogue.thresholds, "began_after": dialogue.began_after}
    dialogue.update = stream.updates.create(
        number=stream.length, set_size=len(ai_sets[-1]), **began, **outcome._asdict()
    )
