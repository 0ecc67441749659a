"""What a bundle's JSON files hold."""

from collections import Counter
from collections.abc import Container
from functools import cached_property
from typing import Annotated, Any, Self

from pydantic import BaseModel, Field, NonNegativeInt, PositiveInt, model_validator

from stimuli_pipeline.bundle.blocks import AnyBlock, Block
from stimuli_pipeline.bundle.design import SetKind, StoredSettings
from stimuli_pipeline.errors import PipelineError

Checksum = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
Share = Annotated[float, Field(ge=0, le=1)]
# The name of an adviser that the researcher did not name, and of the explanation in a note.
MAIN_ADVISER, NOTE = "main", "note"


class BundleError(PipelineError):
    """A bundle is missing, damaged or too new."""


class ModelIdentity(BaseModel, frozen=True):
    """A model, by all that its logits depend on. `weights` and `classes` are checksums."""

    model: str
    weights: Checksum
    preprocessing: str
    classes: Checksum


class Prediction(BaseModel, frozen=True):
    """Every label from best to worst, each with its softmax score. An item's options are first."""

    ranking: list[int]
    scores: list[Share]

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


class Adviser(BaseModel, frozen=True):
    """A source of advice on every item: a model's scores, or labels as they were given.

    The main kind of set is first in `set_kinds`. `top_k_accuracy[k - 1]` is measured on the clean
    held-out items that the adviser answered, and `answered` is their share.
    """

    identity: ModelIdentity
    has_scores: bool = True
    set_kinds: list[SetKind] = []
    top_k_accuracy: list[Share]
    answered: Share = 1
    provenance: dict[str, Any] = {}

    @cached_property
    def set_places(self) -> dict[SetKind, int]:
        """Each kind's place in the `sets` of this adviser's advice."""
        return {kind: place for place, kind in enumerate(self.set_kinds)}


class Advice(BaseModel, frozen=True):
    """What one adviser says about one item.

    An adviser with scores has a `Prediction` in `prediction_file`, and a set for each of its
    `set_kinds`: the labels, best first, or just their number if they start the ranking. Any other
    has `labels`, best first, and none where it abstains. `true_rank` is empty if none is true.
    """

    prediction_file: str | None = None
    sets: list[PositiveInt | Annotated[list[int], Field(min_length=1)]] = []
    labels: list[NonNegativeInt] = []
    confidence: Share | None = None
    true_rank: PositiveInt | None
    loss: float | None = None
    explanations: dict[str, AnyBlock] = {}

    def is_right_within(self, k: int) -> bool:
        """Tell whether the true label is among the first k."""
        return self.true_rank is not None and self.true_rank <= k


class Candidate(BaseModel, frozen=True):
    """An item that may serve as a stimulus, with each adviser's advice on it.

    `item` is the photo's path in the dataset's folder, or else the item's id, and `source` is the
    last part of that path. `row` is its place in the items' file. One that was `given` was put in
    its pool by the paper's authors, and not drawn. With `options`, only those labels can be chosen.
    Trials are balanced over `factors`, and not over `recorded`. `explanations` are every adviser's.
    """

    id: str = Field(pattern=r"^[a-z0-9_-]{1,80}$")
    item: str
    source: str
    row: NonNegativeInt
    item_checksum: Checksum
    blocks: list[AnyBlock] = Field(min_length=1)
    checksum: Checksum
    options: list[NonNegativeInt] = []
    factors: dict[str, str]
    recorded: dict[str, str] = {}
    pool: str
    given: bool
    true_label: int = Field(ge=0)
    u: float
    advice: dict[str, Advice] = Field(min_length=1)
    explanations: dict[str, AnyBlock] = {}

    def advice_of(self, adviser: str | None = None) -> Advice:
        """Return an adviser's advice, or without a name the main adviser's."""
        return self.advice[adviser or next(iter(self.advice))]

    def explanations_of(self, adviser: str | None = None) -> dict[str, Block]:
        return self.explanations | self.advice_of(adviser).explanations

    @property
    def set_size(self) -> int | None:
        """The size of the main adviser's main set, if it has sets."""
        return next((s if isinstance(s, int) else len(s) for s in self.advice_of().sets), None)

    @property
    def set_covers(self) -> bool:
        """Whether the main adviser has sets, and its main one holds the true label."""
        advice = self.advice_of()
        held = advice.sets[0] if advice.sets else 0
        return advice.is_right_within(held) if isinstance(held, int) else self.true_label in held

    @property
    def picture(self) -> str | None:
        """The item's first file, if it has any."""
        return next((name for block in self.blocks for name in block.files), None)

    @property
    def text(self) -> str:
        """The item's words, if it has any."""
        return "\n".join(block.words for block in self.blocks if block.words)

    @property
    def note(self) -> str:
        """The note that goes with the main adviser's advice."""
        return block.words if (block := self.explanations_of().get(NOTE)) else ""

    @property
    def files(self) -> list[str]:
        """Every picture of the item and of its explanations."""
        explained = (block for name in self.advice for block in self.explanations_of(name).values())
        return [name for block in (*self.blocks, *explained) for name in block.files]


class Manifest(BaseModel, frozen=True):
    """A bundle's contents. A study starts with the `stimuli` and `practice` among `candidates`.

    The main adviser is first in `advisers`. `factors` and `recorded` have each column's levels in
    order. `label_pictures[label]` lists that label's picture and then its spares, and is empty
    unless every label has one.
    """

    format_version: int
    settings: StoredSettings
    advisers: dict[str, Adviser] = Field(min_length=1)
    provenance: dict[str, Any]
    notes: list[str]
    factors: dict[str, list[str]]
    recorded: dict[str, list[str]] = {}
    stimuli: list[str] = Field(min_length=1)
    practice: list[str]
    label_pictures: list[Annotated[list[str], Field(min_length=1)]]
    pools: list[Pool]
    candidates: list[Candidate] = Field(min_length=1)

    def adviser(self, name: str | None = None) -> Adviser:
        """Return the adviser of this name, or without a name the main one."""
        return self.advisers[name or next(iter(self.advisers))]

    @property
    def noun(self) -> str:
        """What an item is called, such as "picture"."""
        return self.candidates[0].blocks[0].noun

    def explanation_names(self, adviser: str | None = None) -> list[str]:
        """Return the explanations that an adviser has, for any item at all."""
        return list(dict.fromkeys(n for c in self.candidates for n in c.explanations_of(adviser)))

    def set_kind(
        self,
        method: str | None = None,
        alpha: float | None = None,
        coverage_for: str | None = None,
        adviser: str | None = None,
    ) -> SetKind | None:
        """Return the kind of set that a condition asks for, if the bundle holds it.

        What is left out is the main one. With `match_top_k`, each method has a main α of its own.
        """
        asked = method or self.settings.method, coverage_for or self.settings.coverage_for
        held = self.adviser(adviser).set_kinds
        kinds = (kind for kind in held if (kind.method, kind.coverage_for) == asked)
        return next((kind for kind in kinds if alpha in (None, kind.alpha)), None)

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        ids, selected = {c.id for c in self.candidates}, [*self.stimuli, *self.practice]
        if len(ids) < len(self.candidates) or len(set(selected)) < len(selected):
            raise ValueError("a candidate is listed twice")
        if not ids.issuperset(selected):
            raise ValueError("a stimulus is not among the candidates")
        pools, columns = {pool.name for pool in self.pools}, self.factors | self.recorded
        shapes = [(name, a.has_scores, len(a.set_kinds)) for name, a in self.advisers.items()]
        for c in self.candidates:
            own = c.factors | c.recorded
            held = [(name, bool(a.prediction_file), len(a.sets)) for name, a in c.advice.items()]
            if (
                c.pool not in pools
                or held != shapes
                or any(own.get(name) not in levels for name, levels in columns.items())
                or (c.options and c.true_label not in c.options)
            ):
                raise ValueError(f"{c.id} does not fit the settings")
        stimuli = set(self.stimuli)
        used = Counter(c.pool for c in self.candidates if c.id in stimuli)
        is_filled = all(pool.quota in (None, used[pool.name]) for pool in self.pools)
        if not (is_filled and isinstance(self.provenance.get("held_out_photos"), int)):
            raise ValueError("the stimuli do not fit the settings and the provenance")
        return self
