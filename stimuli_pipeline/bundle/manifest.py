"""What a bundle's JSON files hold."""

from collections import Counter
from collections.abc import Container
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, PositiveInt, model_validator

from stimuli_pipeline.bundle.design import SetKind, StoredSettings
from stimuli_pipeline.errors import PipelineError

Checksum = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
ItemKind = Literal["picture", "text"]


class BundleError(PipelineError):
    """A bundle is missing, damaged or too new."""


class ModelIdentity(BaseModel, frozen=True):
    """A model, by all that its logits depend on. `weights` and `classes` are checksums."""

    model: str
    weights: Checksum
    preprocessing: str
    classes: Checksum


class Prediction(BaseModel, frozen=True):
    """Every label from best to worst, each with its softmax score."""

    ranking: list[int]
    scores: list[Annotated[float, Field(ge=0, le=1)]]

    @cached_property
    def by_label(self) -> list[float]:
        """The scores in the order of the labels."""
        return [score for _, score in sorted(zip(self.ranking, self.scores, strict=True))]

    def in_order(self, labels: Container[int]) -> list[int]:
        """Return some of the labels, best first."""
        return [label for label in self.ranking if label in labels]


class Pool(BaseModel, frozen=True):
    """What candidates were sampled from: a stratum, a class, or all held-out items.

    It gives `quota` stimuli, or every candidate if that is None. Practice items come from the pools
    of lowest `practice_rank`. `coverage` is that of the main sets on all of its `items`.
    """

    name: str
    quota: int | None = Field(ge=0)
    practice_rank: int
    items: int
    coverage: float | None


class Candidate(BaseModel, frozen=True):
    """A picture or a text that may serve as a stimulus.

    `item` is the photo's path in the dataset's folder, or the text's id. One that was `given` was
    put in its pool by the paper's authors, and not drawn. `sets` has a set for each of the
    manifest's `set_kinds`: its labels, best first, or just their number if they start the ranking.
    """

    id: str = Field(pattern=r"^[a-z0-9_-]{1,80}$")
    item: str
    item_checksum: Checksum
    picture: str | None
    text: str | None
    note: str
    checksum: Checksum
    width: PositiveInt | None
    height: PositiveInt | None
    factors: dict[str, str]
    pool: str
    given: bool
    true_label: int = Field(ge=0)
    true_rank: int = Field(ge=1)
    loss: float
    u: float
    sets: list[PositiveInt | Annotated[list[int], Field(min_length=1)]]

    @property
    def source(self) -> str:
        return self.item.rpartition("/")[2] if self.picture else self.item

    @property
    def set_size(self) -> int | None:
        """The size of the main set, if there are sets."""
        return next((held if isinstance(held, int) else len(held) for held in self.sets), None)

    @property
    def set_covers(self) -> bool:
        """Whether there is a main set, and it holds the true label."""
        held = self.sets[0] if self.sets else 0
        return self.true_rank <= held if isinstance(held, int) else self.true_label in held

    @property
    def prediction_file(self) -> str:
        return f"predictions/{self.id}.json"

    def is_within(self, aspect: float | None) -> bool:
        """Tell whether no side of the picture is over `aspect` times the other."""
        sides = self.width or 1, self.height or 1
        return aspect is None or max(sides) <= aspect * min(sides)


class Manifest(BaseModel, frozen=True):
    """A bundle's contents. A study starts with the `stimuli` and `practice` among `candidates`.

    `factors` has each factor's levels in order. The main kind of set is first in `set_kinds`.
    `top_k_accuracy[k - 1]` is measured on the clean held-out items. `label_pictures[label]` lists
    that label's picture and then its spares, and is empty unless every label has one.
    """

    format_version: int
    settings: StoredSettings
    identity: ModelIdentity
    provenance: dict[str, Any]
    notes: list[str]
    item_kind: ItemKind
    factors: dict[str, list[str]]
    set_kinds: list[SetKind]
    top_k_accuracy: list[float]
    stimuli: list[str] = Field(min_length=1)
    practice: list[str]
    label_pictures: list[Annotated[list[str], Field(min_length=1)]]
    pools: list[Pool]
    candidates: list[Candidate]

    @cached_property
    def set_places(self) -> dict[SetKind, int]:
        """Each kind's place in a candidate's `sets`."""
        return {kind: place for place, kind in enumerate(self.set_kinds)}

    def set_kind(
        self, method: str | None = None, alpha: float | None = None, coverage_for: str | None = None
    ) -> SetKind | None:
        """Return the kind of set that a condition asks for, if the bundle holds it.

        What is left out is the main one. With `match_top_k`, each method has a main α of its own.
        """
        asked = method or self.settings.method, coverage_for or self.settings.coverage_for
        kinds = (kind for kind in self.set_kinds if (kind.method, kind.coverage_for) == asked)
        return next((kind for kind in kinds if alpha in (None, kind.alpha)), None)

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        ids, selected = {c.id for c in self.candidates}, [*self.stimuli, *self.practice]
        if len(ids) < len(self.candidates) or len(set(selected)) < len(selected):
            raise ValueError("a candidate is listed twice")
        if not ids.issuperset(selected):
            raise ValueError("a stimulus is not among the candidates")
        pools, is_text = {pool.name for pool in self.pools}, self.item_kind == "text"
        for c in self.candidates:
            if (
                c.pool not in pools
                or len(c.sets) != len(self.set_kinds)
                or {not c.picture, not c.width, not c.height, bool(c.text)} != {is_text}
                or any(c.factors.get(name) not in levels for name, levels in self.factors.items())
            ):
                raise ValueError(f"{c.id} does not fit the settings")
        stimuli = set(self.stimuli)
        used = Counter(c.pool for c in self.candidates if c.id in stimuli)
        is_filled = all(pool.quota in (None, used[pool.name]) for pool in self.pools)
        if not (is_filled and isinstance(self.provenance.get("held_out_photos"), int)):
            raise ValueError("the stimuli do not fit the settings and the provenance")
        return self
