"""What a trial has on the screen at this moment: its item's blocks, and those of its advice."""

from collections.abc import Iterable
from itertools import count
from typing import Any, NamedTuple

from labeling_study.labeling.models import Trial
from labeling_study.labeling.trials.dialogues import last_reply
from labeling_study.labeling.trials.holding import is_held
from labeling_study.labeling.trials.timing import awaits_look, look_ms
from labeling_study.studies.language.active import naming
from stimuli_pipeline.bundle import Block


class Screen(NamedTuple):
    """`item` is empty after a timed look. `display` is the block with the adviser's labels."""

    trial: Trial
    item: list[Block]
    display: dict[str, Any] | None
    explanations: dict[str, Block]

    @classmethod
    def of(cls, trial: Trial) -> "Screen":
        if not (stimulus := trial.stimulus):
            name = trial.participant.study.materials.bundle.tree.leaf(trial.true_label).name
            request = Block.model_validate({"kind": "request", "name": name})
            return cls(trial, [request], None, {})
        item = [] if look_ms(trial) else stimulus.blocks
        if not is_advice_due(trial):
            return cls(trial, item, None, {})
        condition, bundle = trial.condition_settings, trial.participant.study.materials.bundle
        with naming(condition.adviser_name):
            display = condition.show(bundle, stimulus, last_reply(trial))
        return cls(trial, item, display, condition.explained_by(stimulus))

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
        bundle = self.trial.participant.study.materials.bundle
        alpha = self.trial.condition_settings.shown_alpha(bundle)
        labels = (
            self.display["labels"] if self.display and "abstained" not in self.display else None
        )
        shown = {"labels": labels, "alpha": alpha, "explanations": [*self.explanations]}
        return shown if self.trial.advice_ms is None else shown | {"ms": self.trial.advice_ms}


def is_advice_due(trial: Trial) -> bool:
    """Tell whether the advice may be in view, which it is not before a look or a first answer."""
    return not (trial.step == 1 < trial.steps or awaits_look(trial) or is_held(trial))
