"""Each condition's shared thresholds. A stream is locked after a participant, never before."""

from django.db.models import QuerySet

from labeling_study.dialogues.conditions import DialogueCondition
from labeling_study.dialogues.models import StoredDialogue, Stream, Update
from multi_round.calibration.rules import Transcript


def _stream_of(condition: DialogueCondition, cohort: str) -> QuerySet[Stream]:
    return Stream.objects.filter(study=condition.study, cohort=cohort, condition=condition.name)


def open_stream(condition: DialogueCondition, cohort: str) -> None:
    """Give a cohort its stream if it has none yet, while the study is locked."""
    if not _stream_of(condition, cohort).exists():
        stream = Stream(study=condition.study, cohort=cohort, condition=condition.name)
        stream.thresholds = condition.start
        stream.save()


def begin_dialogue(condition: DialogueCondition, cohort: str, dialogue: StoredDialogue) -> None:
    """Give a dialogue its stream's present thresholds. The caller saves it."""
    stream = _stream_of(condition, cohort).get()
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
    stream = _stream_of(condition, cohort).select_for_update().get()
    if not may_overlap and stream.length != dialogue.began_after:
        return
    stream.thresholds = policy.updated(stream.thresholds, *outcome[:2])
    stream.length += 1
    stream.save()
    update = Update(stream=stream, number=stream.length, **outcome._asdict())
    update.thresholds, update.began_after = dialogue.thresholds, dialogue.began_after
    update.set_size = len(ai_sets[-1])
    update.save()
    dialogue.update = update
