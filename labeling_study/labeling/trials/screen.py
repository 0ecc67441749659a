"""What a trial has on the screen at this moment: its item's blocks, and those of its advice."""

from functools import cached_property
from itertools import count

from labeling_study.labeling.models import Trial
from labeling_study.labeling.trials.dialogues import replies
from labeling_study.labeling.trials.timing import awaits_look, is_held, look_ms
from labeling_study.studies.flow.steps import Json
from labeling_study.studies.language.active import naming
from stimuli_pipeline.bundle import Block


class Screen:
    """`item` is empty after a timed look. `advised` is the stimulus, once its advice is in view."""

    def __init__(self, trial: Trial) -> None:
        self.trial, self.condition, stimulus = trial, trial.condition_settings, trial.stimulus
        if stimulus:
            self.item = [] if look_ms(trial) else stimulus.blocks
        else:
            name = trial.bundle.tree.leaf(trial.true_label).name
            self.item = [Block.model_validate({"kind": "request", "name": name})]
        is_first_answer = trial.step == 1 and trial.steps > 1
        is_early = is_first_answer or awaits_look(trial) or is_held(trial)
        self.advised = None if is_early else stimulus
        self.explanations = self.condition.explained_by(self.advised) if self.advised else {}

    @cached_property
    def display(self) -> Json | None:
        """The block with the adviser's labels, if they are in view."""
        if not self.advised:
            return None
        last_reply = sets[-1] if (sets := replies(self.trial)) else ()
        with naming(self.condition.adviser_name):
            return self.condition.show(self.trial.bundle, self.advised, last_reply)

    @property
    def shown(self) -> list[int]:
        """The adviser's labels that are in view."""
        return self.display["labels"] if self.display else []

    @property
    def is_strict(self) -> bool:
        """Whether the answer must be one of those labels."""
        return bool(self.shown) and self.condition.is_strict

    @property
    def files(self) -> list[str]:
        """The files in view. An address holds only a file's place here, and so tells nothing."""
        return [name for block in (*self.item, *self.explanations.values()) for name in block.files]

    def for_page(self) -> Json:
        addresses = (f"pictures/{self.trial.position}/{place}/" for place in count())

        def with_addresses(block: Block) -> Json:
            return block.for_page([next(addresses) for _ in block.files])

        return {
            "item": [with_addresses(block) for block in self.item],
            "display": self.display,
            "explanations": [with_addresses(block) for block in self.explanations.values()],
        }

    def for_record(self) -> Json:
        """Return what is saved as `shown` with an answer."""
        if not (self.display or self.explanations):
            return {}
        labels = self.shown if self.display and "abstained" not in self.display else None
        alpha = self.condition.shown_alpha(self.trial.bundle)
        shown = {"labels": labels, "alpha": alpha, "explanations": [*self.explanations]}
        return shown if self.trial.advice_ms is None else shown | {"ms": self.trial.advice_ms}
