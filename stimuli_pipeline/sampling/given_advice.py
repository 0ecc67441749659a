"""An adviser whose labels are given in a table, with a confidence or none, and who may abstain."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from spreadsheets import number
from stimuli_pipeline.bundle import Advice, Adviser, BundleWriter, ModelIdentity, StoredSettings
from stimuli_pipeline.datasets.calibration_split.split import Split
from stimuli_pipeline.datasets.items import Item, Key
from stimuli_pipeline.datasets.tables.columns import ItemRows, labels_in
from stimuli_pipeline.errors import PipelineError, counted
from stimuli_pipeline.notes import Notes
from stimuli_pipeline.sampling.advice_source import AdviceSource, Drawn
from stimuli_pipeline.sampling.calibration import Calibration
from stimuli_pipeline.scoring.logit_store import fingerprint

# How people, R and pandas write an empty cell.
EMPTY = ("", "na", "n/a", "nan")


class GivenAdviser(AdviceSource):
    def __init__(self, rows: ItemRows, *shared: Any) -> None:
        super().__init__(*shared)
        table, classes = rows.table, self.classes
        self._labels: dict[Key, list[int]] = {}
        for name, cell, where in rows.cells(table.require("advice")):
            abstains = cell.lower() in EMPTY and not classes.choices(cell)
            labels = self._labels[rows.keys[name]] = (
                [] if abstains else labels_in(cell, classes, where)
            )
            if not {*labels} <= {*self.details.options.get(rows.keys[name], labels)}:
                raise PipelineError(f"{where} is not among that item's options. Correct it.")
        named = table.columns.get("confidence")
        place = table.require("confidence") if named else table.find("confidence")
        self._confidence = {
            rows.keys[name]: _share(cell, where)
            for name, cell, where in (() if place is None else rows.cells(place))
            if cell.lower() not in EMPTY and self._labels[rows.keys[name]]
        }
        said = {n: (self._labels[key], self._confidence.get(key)) for n, key in rows.keys.items()}
        self.identity = ModelIdentity(
            model=table.path.name,
            weights=fingerprint(said),
            preprocessing="none",
            classes=classes.checksum,
        )

    def measure(
        self, split: Split, settings: StoredSettings, saved: Calibration | None, notes: Notes
    ) -> None:
        super().measure(split, settings, saved, notes)
        items = split.held_out
        self._ranks = [self._rank(item) for item in items if self._labels[item.key]]
        if not self._ranks:
            raise PipelineError(
                f"{self.identity.model} has no advice on any held-out {notes.noun}. Write a label "
                'in its column "advice" wherever the adviser does not abstain.'
            )
        notes.add(
            f"{self.identity.model} gives advice on {len(self._ranks):,} of "
            f"{counted(len(items), f'held-out {notes.noun}')}. Its first label is right on "
            f"{self._ranks.count(1) / len(self._ranks):.1%} of those."
        )

    def record(self) -> Adviser:
        return Adviser(
            identity=self.identity,
            has_scores=False,
            top_k_accuracy=self.top_k_accuracy(self._ranks),
            answered=len(self._ranks) / len(self.split.held_out),
        )

    def advise(self, drawn: Sequence[Drawn], prefix: str, writer: BundleWriter) -> list[Advice]:
        items = [each.item for each in drawn]
        return [
            Advice(
                labels=self._labels[item.key],
                confidence=self._confidence.get(item.key),
                true_rank=self._rank(item) or None,
                explanations=explanations,
            )
            for item, explanations in zip(
                items, self.explanations.stored(items, writer), strict=True
            )
        ]

    def _rank(self, item: Item) -> int:
        """Return the true label's place in the advice, from 1, or 0 if it is not there."""
        labels = self._labels[item.key]
        return labels.index(item.label) + 1 if item.label in labels else 0


def _share(cell: str, where: str) -> float:
    with suppress(ValueError):
        if 0 <= (share := number(cell.removesuffix("%")) / (100 if "%" in cell else 1)) <= 1:
            return share
    raise PipelineError(
        f'{where} is "{cell[:60]}". Write a number from 0 to 1, or one such as 80%.'
    )
