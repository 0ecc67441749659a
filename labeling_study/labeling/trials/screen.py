"""What a trial has on the screen at this moment: its item's blocks, and those of its advice."""

from collections.abc import Iterable
from functools import cached_property
from itertools import count
from typing import Any

from labeling_study.labeling.models import Trial
from labeling_study.labeling.trials.dialogues import last_reply
from labeling_study.labeling.trials.holding import is_held
from labeling_study.labeling.trials.timing import awaits_look, look_ms
from labeling_study.studies.language.active import naming
from stimuli_pipeline.bundle import Block


class Screen:
    """`item` is empty after a timed look. `advised` is the stimulus, once its advice is in view."""

    def __init__(self, trial: Trial) -> None:
        self.trial, self.bundle = trial, trial.participant.study.materials.bundle
        if stimulus := trial.stimulus:
            self.item = [] if look_ms(trial) else stimulus.blocks
        else:
            name = self.bundle.tree.leaf(trial.true_label).name
            self.item = [Block.model_validate({"kind": "request", "name": name})]
        self.advised = advised = stimulus if stimulus and is_advice_due(trial) else None
        self.explanations = trial.condition_settings.explained_by(advised) if advised else {}

    @cached_property
    def display(self) -> dict[str, Any] | None:
        """The block with the adviser's labels."""
        if not self.advised:
            return None
        condition = self.trial.condition_settings
        with naming(condition.adviser_name):
            return condition.show(self.bundle, self.advised, last_reply(self.trial))

    @property
    def files(self) -> list[str]:
        """The files in view. An address holds only a file's place here, and so tells nothing."""
        return [name for block in (*self.item, *self.explanations.values()) for name in block.files]

    def for_page(self) -> dict[str, Any]:
        addresses = (f"pictures/{self.trial.position}/{place}/" for place in count())

        def told(blocks: Iterable[Block]) -> list[dict[str, Any]]:
            return [block.for_page([next(addresses) for _ in block.files]) for block in blocks]

        item, explanations = told(self.item), told(self.explanations.values())
        return {"item": item, "display": self.display, "explanations": explanations}

    def for_record(self) -> dict[str, Any]:
        """Return what is saved as `shown` with an answer."""
        if not (self.display or self.explanations):
            return {}
        alpha = self.trial.condition_settings.shown_alpha(self.bundle)
        labels = (
            self.display["labels"] if self.display and "abstained" not in self.display else None
        )
        shown = {"labels": labels, "alpha": alpha, "explanations": [*self.explanations]}
        return shown if self.trial.advice_ms is None else shown | {"ms": self.trial.advice_ms}


def is_advice_due(trial: Trial) -> bool:
    """Tell whether the advice may be in view, which it is not before a look or a first answer."""
    return not (trial.step == 1 < trial.steps or awaits_look(trial) or is_held(trial))
