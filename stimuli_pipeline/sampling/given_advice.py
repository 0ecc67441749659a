"""An adviser whose labels are given in a table, with a confidence or none, and who may abstain."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from spreadsheets import number
from stimuli_pipeline.bundle import Advice, BundleWriter, ModelIdentity, StoredSettings
from stimuli_pipeline.datasets.calibration_split.split import Split
from stimuli_pipeline.datasets.items import Item
from stimuli_pipeline.datasets.listing import Listing
from stimuli_pipeline.datasets.tables.table import NO_VALUE, Table
from stimuli_pipeline.errors import PipelineError, counted
from stimuli_pipeline.notes import Notes
from stimuli_pipeline.sampling.advice_source import AdviceSource, Drawn
from stimuli_pipeline.sampling.calibration import Calibration
from stimuli_pipeline.scoring.logit_store import fingerprint


class GivenAdviser(AdviceSource):
    def __init__(self, listing: Listing, table: Table, *shared: Any) -> None:
        super().__init__(*shared)
        self._labels = listing.cells(table, table.require("advice"), self._read_labels)
        place = table.optional("confidence")
        self._confidence = {} if place is None else listing.cells(table, place, self._read_share)
        keys = {name: item.key for name, item in listing.items.items()}
        said = {name: (self._labels[key], self._confidence.get(key)) for name, key in keys.items()}
        self.identity = ModelIdentity(
            model=table.path.name,
            weights=fingerprint(said),
            preprocessing="none",
            classes=self.classes.checksum,
        )

    def _read_labels(self, item: Item, cell: str) -> list[int]:
        abstains = cell.lower() in NO_VALUE and not self.classes.choices(cell)
        labels = [] if abstains else self.classes.listed_in(cell)
        if not {*labels} <= {*self.details.options.get(item.key, labels)}:
            raise ValueError("is not among that item's options")
        return labels

    def _read_share(self, item: Item, cell: str) -> float | None:
        if cell.lower() in NO_VALUE or not self._labels[item.key]:
            return None
        with suppress(ValueError):
            if 0 <= (share := number(cell.removesuffix("%")) / (100 if "%" in cell else 1)) <= 1:
                return share
        raise ValueError(f'is "{cell[:60]}". Write a number from 0 to 1, or one such as 80%')

    def measure(
        self, split: Split, settings: StoredSettings, saved: Calibration | None, notes: Notes
    ) -> None:
        super().measure(split, settings, saved, notes)
        items = split.held_out
        self.ranks = ranks = [self._rank(item) for item in items if self._labels[item.key]]
        if not ranks:
            raise PipelineError(
                f"{self.identity.model} has no advice on any held-out {notes.noun}. Write a label "
                'in its column "advice" wherever the adviser does not abstain.'
            )
        notes.add(
            f"{self.identity.model} gives advice on {len(ranks):,} of "
            f"{counted(len(items), f'held-out {notes.noun}')}. Its first label is right on "
            f"{ranks.count(1) / len(ranks):.1%} of those."
        )

    def advise(self, drawn: Sequence[Drawn], prefix: str, writer: BundleWriter) -> Iterator[Advice]:
        for item in (each.item for each in drawn):
            labels, confidence = self._labels[item.key], self._confidence.get(item.key)
            yield Advice(labels=labels, confidence=confidence, true_rank=self._rank(item) or None)

    def _rank(self, item: Item) -> int:
        """Return the true label's place in the advice, from 1, or 0 if it is not there."""
        labels = self._labels[item.key]
        return labels.index(item.label) + 1 if item.label in labels else 0
