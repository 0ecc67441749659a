"""What every kind of adviser has and does while a bundle is built."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from stimuli_pipeline.bundle import (
    Advice,
    Adviser,
    Block,
    BundleWriter,
    ModelIdentity,
    Pool,
    StoredSettings,
    Stratum,
)
from stimuli_pipeline.conformal.arrays import Floats, Ints
from stimuli_pipeline.conformal.outcomes import Outcomes, Results
from stimuli_pipeline.datasets.calibration_split.split import Split
from stimuli_pipeline.datasets.classes import Classes
from stimuli_pipeline.datasets.items import Item, Key
from stimuli_pipeline.datasets.tables.details import Details
from stimuli_pipeline.datasets.tables.explanations import Explanations
from stimuli_pipeline.notes import Notes
from stimuli_pipeline.sampling.calibration import Calibration
from stimuli_pipeline.scoring.scorer import Png
from stimuli_pipeline.seeds import uniform

# Gives each item's picture under no shift, if it has one.
PlainPictures = Callable[[list[Any]], Iterator[Png | None]]
# Every adviser asks for the same numbers.
_uniform = lru_cache(maxsize=2**17)(uniform)


class Drawn(NamedTuple):
    """An item that was drawn as a candidate. In a `stratum`, it must still belong there."""

    id: str
    item: Any
    shift: str
    stratum: Stratum | None

    @property
    def file(self) -> str:
        """The name of its picture in the bundle, if it has one."""
        return f"pictures/{self.id}.png"


class AdviceSource(ABC):
    """An adviser, and once it is measured, how it did on the held-out items.

    `results` are by shift, with rows as in `split.under`, and empty without scores. `settings` name
    the corruptions that were picked and the α that was matched. `exemplars` are the calibration
    items, lowest loss first. `libraries` are those whose versions the advice depends on.
    """

    identity: ModelIdentity
    # The true label's place in the advice on each item that has any, from 1. A miss has 0.
    ranks: Sequence[int] | Ints
    libraries: tuple[str, ...] = ()
    provenance: Mapping[str, Any] = {}
    results: Mapping[str, Results] = {}
    survey: Mapping[str, Results] = {}
    calibration: Calibration | None = None
    exemplars: Sequence[Item] = ()

    def __init__(self, details: Details, classes: Classes, explanations: Explanations) -> None:
        self.details, self.classes, self.explanations = details, classes, explanations

    def measure(
        self, split: Split, settings: StoredSettings, saved: Calibration | None, notes: Notes
    ) -> None:
        """Calibrate the adviser, if it has scores, and measure it on the held-out items."""
        self.split, self.settings, self.notes = split, settings, notes

    @abstractmethod
    def advise(self, drawn: Sequence[Drawn], prefix: str, writer: BundleWriter) -> Iterator[Advice]:
        """Yield the advice on these candidates. The names of its files start with `prefix`."""

    def explain(self, drawn: Sequence[Drawn], writer: BundleWriter) -> list[dict[str, Block]]:
        """Return the adviser's own explanations of these candidates."""
        return self.explanations.stored([each.item for each in drawn], writer)

    def record(self) -> Adviser:
        """Return the adviser as the manifest has it."""
        hits = np.bincount(self.ranks, minlength=len(self.classes) + 1)[1:].cumsum()
        calibration = self.calibration and self.calibration.model_dump(
            mode="json", exclude={"format_version", "identity"}, exclude_defaults=True
        )
        return Adviser(
            identity=self.identity,
            has_scores=bool(self.results),
            set_kinds=[sets.kind for sets in self.calibration.sets] if self.calibration else [],
            top_k_accuracy=(hits / len(self.ranks)).tolist(),
            answered=len(self.ranks) / len(self.split.held_out),
            provenance={"calibration": calibration, **self.provenance},
        )

    def render(self, drawn: Sequence[Drawn], plain: PlainPictures) -> Iterator[Png | None]:
        """Yield each item's picture, if it has one."""
        return plain([each.item for each in drawn])

    def still_holds(self, drawn: Drawn) -> bool:
        """Tell whether an item, now that it is rendered, still belongs in its stratum."""
        return True

    @property
    def outcomes(self) -> dict[str, Outcomes]:
        """The outcomes of the main sets by shift, if there are sets."""
        return {shift: results.sets[0] for shift, results in self.results.items() if results.sets}

    def pool(self, name: str, items: list[Item], shift: str, quota: int | None, rank: int) -> Pool:
        """Return the pool of these held-out items, with how often the main sets cover them."""
        rows, outcomes = [self._rows[item.key] for item in items], self.outcomes.get(shift)
        coverage = float(outcomes.covered[rows].mean()) if outcomes and rows else None
        return Pool(name=name, quota=quota, practice_rank=rank, items=len(items), coverage=coverage)

    def uniforms(self, items: Sequence[Item], purpose: str, shift: str) -> Floats:
        """Return one uniform number for each item under this shift."""
        return np.array([_uniform(self.settings.seed, purpose, shift, i.checksum) for i in items])

    def shuffled(self, items: Sequence[Item], shift: str) -> list[Item]:
        """Return the items in the order in which they are drawn."""
        return [items[i] for i in np.argsort(self.uniforms(items, "draw", shift), kind="stable")]

    @cached_property
    def _rows(self) -> dict[Key, int]:
        folders = self.split.held_out, self.split.second
        return {item.key: row for items in folders for row, item in enumerate(items)}
