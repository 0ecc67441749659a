"""Check a few clean items' scores before the long run."""

from collections.abc import Sequence

from stimuli_pipeline.bundle import CLEAN
from stimuli_pipeline.datasets.items import Item, labels_of
from stimuli_pipeline.errors import PipelineError, counted
from stimuli_pipeline.notes import Notes
from stimuli_pipeline.scoring.score_kinds import why_not_logits
from stimuli_pipeline.scoring.scorer import Scorer

SAMPLE_SIZE = 200


def check_accuracy(
    shuffled: Sequence[Item], scorer: Scorer, least_accuracy: float, notes: Notes
) -> None:
    """Note the top-1 accuracy. Stop if it is near chance, or if a model gives no logits."""
    sample, model = shuffled if scorer.is_saved else shuffled[:SAMPLE_SIZE], scorer.identity.model
    scorer.score(sample, (CLEAN,), "Checking accuracy")
    logits = scorer.logits(sample, CLEAN)
    if not scorer.is_saved and (reason := why_not_logits(logits)):
        raise PipelineError(
            f"The outputs of {model} are not logits: {reason}. Take its last step, such as a "
            "sigmoid, out of the model, or save its outputs and give them with --probabilities."
        )
    right, chance = int((logits.argmax(axis=1) == labels_of(sample)).sum()), 1 / logits.shape[1]
    items = counted(len(sample), f"clean {notes.noun}" if notes.noun == "photo" else notes.noun)
    if least_accuracy and right < (chance + least_accuracy * (1 - chance)) * len(sample):
        raise PipelineError(
            f"With {model}, {right} of {items} are right: "
            "accuracy is near chance. The labels are probably off by one, or in another order than "
            "the model's classes. Give labels as synset ids or names, and check the order of any "
            "--classes. If the model really is this weak, set stimuli.least_accuracy = 0."
        )
    notes.add(f"The model's top-1 accuracy is {right / len(sample):.1%}, on {items}.")
