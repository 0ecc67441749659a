"""A run's advisers that have scores, and what every kind of adviser does."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby, repeat
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stimuli_pipeline.bundle import (
    CLEAN,
    Advice,
    Adviser,
    Block,
    BundleWriter,
    ModelIdentity,
    OverlayBlock,
    Prediction,
    StoredSettings,
)
from stimuli_pipeline.conformal.arrays import Ints
from stimuli_pipeline.conformal.outcomes import losses, ranking
from stimuli_pipeline.datasets.calibration_split.split import Split
from stimuli_pipeline.datasets.classes import Classes
from stimuli_pipeline.datasets.items import Item, Key, labels_of
from stimuli_pipeline.datasets.tables.details import Details
from stimuli_pipeline.datasets.tables.explanations import Explanations, add_picture
from stimuli_pipeline.notes import Notes
from stimuli_pipeline.progress import track
from stimuli_pipeline.sampling.calibration import Calibration
from stimuli_pipeline.sampling.fitting import check_enough_items
from stimuli_pipeline.sampling.held_out import HeldOut, measure_held_out
from stimuli_pipeline.sampling.samples import Sample
from stimuli_pipeline.scoring.accuracy import check_accuracy
from stimuli_pipeline.scoring.scorer import Logits, Picture, Png, Scorer


class Drawn(NamedTuple):
    """The item at a place in a sample's order."""

    sample: Sample
    place: int

    @property
    def item(self) -> Any:
        return self.sample.items[self.place]

    @property
    def id(self) -> str:
        return f"{self.sample.prefix}-{self.place + 1:02d}"

    @property
    def file(self) -> str:
        """The name of its picture in the bundle, if it has one."""
        return f"pictures/{self.id}.png"


Pictures = Iterator[Png | None]


class AdviceSource(ABC):
    """An adviser while a bundle is built. `held_out` is there once it has been measured."""

    identity: ModelIdentity
    held_out: HeldOut
    # The libraries whose versions its advice depends on, and what else it does.
    libraries: tuple[str, ...] = ()
    provenance: Mapping[str, Any] = {}

    def __init__(self, details: Details, classes: Classes, explanations: Explanations) -> None:
        self.details, self.classes, self.explanations = details, classes, explanations

    @abstractmethod
    def measure(
        self, split: Split, settings: StoredSettings, saved: Calibration | None, notes: Notes
    ) -> None:
        """Calibrate the adviser, if it has scores, and measure it on the held-out items."""

    @abstractmethod
    def record(self) -> Adviser:
        """Return the adviser as the manifest has it."""

    @abstractmethod
    def advise(self, drawn: Sequence[Drawn], prefix: str, writer: BundleWriter) -> list[Advice]:
        """Return the advice on these candidates. The names of its files start with `prefix`."""

    def render(
        self, drawn: Sequence[Drawn], as_they_are: Callable[[list[Any]], Pictures]
    ) -> Iterator[tuple[Png | None, bool]]:
        """Yield each item's picture, if it has one, and whether it still belongs in its pool."""
        return zip(as_they_are([each.item for each in drawn]), repeat(True))

    def top_k_accuracy(self, ranks: Sequence[int] | Ints) -> list[float]:
        """Return the share of the ranks that are at most 1, 2 and so on. A miss has the rank 0."""
        counts = np.bincount(ranks, minlength=len(self.classes) + 1)
        return (counts[1:].cumsum() / len(ranks)).tolist()


class ScoredAdviser(AdviceSource):
    """An adviser with scores. It is itself a `Scorer`, which leaves out all but an item's options.

    `numbered_headings` are its columns of scores, if their order gave the labels' numbers a class.
    """

    numbered_headings: Sequence[str] = ()

    def __init__(self, scorer: Scorer, *shared: Any) -> None:
        super().__init__(*shared)
        self.scorer, self.score, self.is_saved = scorer, scorer.score, scorer.is_saved
        self.identity, self.provenance = scorer.identity, scorer.provenance

    def logits(self, items: Sequence[Item], shift: str) -> Logits:
        return self.details.within_options(items, self.scorer.logits(items, shift))

    def exact_logits(self, items: Sequence[Item], shift: str) -> Logits:
        """Return the logits of candidates, as they are stored."""
        return self.logits(items, shift)

    def measure(
        self, split: Split, settings: StoredSettings, saved: Calibration | None, notes: Notes
    ) -> None:
        if settings.calibration_share and not saved:
            check_enough_items(split, settings, self.identity.model, notes.noun)
        items, details, classes = [*split.calibrating, *split.held_out], self.details, self.classes
        headings, least = self.numbered_headings, settings.least_accuracy
        check_accuracy(items, self, details.blocks_of, classes, headings, least, notes)
        self.held_out = measure_held_out(
            split, self, settings, details, classes.names, saved, notes
        )

    def record(self) -> Adviser:
        held_out, known = self.held_out, {"format_version", "identity"}
        calibration = held_out.calibration and held_out.calibration.model_dump(
            mode="json", exclude=known, exclude_defaults=True
        )
        return Adviser(
            identity=self.identity,
            set_kinds=[kind.kind for kind in held_out.sets.kinds],
            top_k_accuracy=self.top_k_accuracy(held_out.ranks[CLEAN]),
            provenance={"calibration": calibration, **self.provenance},
        )

    def advise(self, drawn: Sequence[Drawn], prefix: str, writer: BundleWriter) -> list[Advice]:
        advice, explained = [], iter(self.explain(drawn, writer))
        for shift, group in groupby(drawn, lambda each: each.sample.corruption):
            own = list(group)
            items = [each.item for each in own]
            orders = ranking(logits := self.exact_logits(items, shift))
            loss, ranked = losses(logits, labels_of(items)), np.take_along_axis(logits, orders, 1)
            sets = [_as_stored(s, orders) for s in self.held_out.sets.shown(items, logits, shift)]
            for row, each in enumerate(own):
                weights = np.exp(ranked[row].astype(np.float64) - ranked[row, 0])
                scores = [float(f"{score:.6g}") for score in (weights / weights.sum()).tolist()]
                prediction = Prediction(ranking=orders[row].tolist(), scores=scores)
                file = f"{prefix}{each.id}.json"
                writer.add(file, prediction.model_dump_json().encode())
                advice.append(
                    Advice(
                        prediction_file=file,
                        sets=[kind[row] for kind in sets],
                        true_rank=prediction.ranking.index(each.item.label) + 1,
                        loss=float(loss[row]),
                        explanations=next(explained),
                    )
                )
        return advice

    def explain(self, drawn: Sequence[Drawn], writer: BundleWriter) -> list[dict[str, Block]]:
        return self.explanations.stored([each.item for each in drawn], writer)


class ModelAdviser(ScoredAdviser):
    """A model that is run. It makes the shifted pictures, and a map with each of its `mappers`."""

    libraries: tuple[str, ...] = ("torch", "torchvision", "timm")

    def __init__(self, scorer: Any, mappers: Mapping[str, Any], *shared: Any) -> None:
        super().__init__(scorer, *shared)
        self._stored, self._mappers = scorer.stored, mappers
        self._exact: dict[tuple[Key, str], Logits] = {}
        self.libraries += ("captum",) * bool(mappers)

    def exact_logits(self, items: Sequence[Item], shift: str) -> Logits:
        rows = np.stack([self._exact[item.key, shift] for item in items])
        return self.details.within_options(items, rows)

    def render(self, drawn: Sequence[Drawn], as_they_are: Any) -> Iterator[tuple[Png, bool]]:
        for png, (sample, place) in zip(self._scored(drawn), drawn, strict=True):
            items, shift = [sample.items[place]], sample.corruption
            outcomes = self.held_out.sets.measure(items, self.exact_logits(items, shift), shift)
            main = next(outcomes, None)
            yield png, place < sample.given or not main or sample.still_holds(main)

    def advise(self, drawn: Sequence[Drawn], prefix: str, writer: BundleWriter) -> list[Advice]:
        if not self._exact:
            deque(track(self._scored(drawn), "Scoring candidates", len(drawn)), maxlen=0)
        return super().advise(drawn, prefix, writer)

    def explain(self, drawn: Sequence[Drawn], writer: BundleWriter) -> list[dict[str, Block]]:
        """Add a map for the top label, made from the picture's file in the bundle."""
        explained, files = super().explain(drawn, writer), [writer.folder / d.file for d in drawn]
        for name, mapper in self._mappers.items():
            tops = [int(self.exact_logits([d.item], d.sample.corruption).argmax()) for d in drawn]
            maps = track(mapper.maps(files, tops), "Making maps", len(drawn))
            for blocks, (png, box) in zip(explained, maps, strict=True):
                blocks[name] = OverlayBlock(files=[add_picture(png, writer)], box=box)
        return explained

    def _scored(self, drawn: Sequence[Drawn]) -> Iterator[Png]:
        """Yield each picture, and keep its logits in full precision."""
        pictures = [Picture(each.item, each.sample.corruption) for each in drawn]
        for (png, logits), (photo, shift) in zip(self._stored(pictures), pictures, strict=True):
            self._exact[photo.key, shift] = logits
            yield png


def _as_stored(sets: NDArray[np.bool_], orders: Ints) -> list[int | list[int]]:
    """Return each set's labels, best first, or just their number if they start the ranking."""
    ranked = np.take_along_axis(sets, orders, axis=1)
    stored = ranked.sum(axis=1).tolist()
    for row in np.flatnonzero((ranked[:, 1:] > ranked[:, :-1]).any(axis=1)):
        stored[row] = orders[row, ranked[row]].tolist()
    return stored
