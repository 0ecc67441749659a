"""What a bundle's JSON files hold."""

from collections import Counter
from typing import Annotated, Any, Self

from pydantic import BaseModel, Field, model_validator

from stimuli_pipeline.bundle.design import CLEAN, Difficulty, Size, StoredSettings, Stratum
from stimuli_pipeline.bundle.versions import Migration
from stimuli_pipeline.errors import PipelineError

# The manifest's migrations: the first would take version 1 to version 2.
MIGRATIONS: tuple[Migration, ...] = ()
FORMAT_VERSION = len(MIGRATIONS) + 1
Checksum = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]


class BundleError(PipelineError):
    """A bundle is missing, damaged or too new."""


class ModelIdentity(BaseModel, frozen=True):
    """A model, by all that its logits depend on. `weights` and `classes` are checksums."""

    model: str
    weights: Checksum
    preprocessing: str
    classes: Checksum


class SetSize(BaseModel, frozen=True):
    """A prediction set is the first `size` labels of the ranking."""

    method: str
    alpha: float
    size: int = Field(ge=1)


class Prediction(BaseModel, frozen=True):
    """Every label from best to worst, each with its softmax score."""

    ranking: list[int]
    scores: list[Annotated[float, Field(ge=0, le=1)]]


class PoolFigures(BaseModel, frozen=True):
    """The pictures that a stratum's candidates were drawn from, and how their sets cover."""

    corruption: str
    difficulty: Difficulty
    size: Size
    pictures: int
    coverage: float | None

    @property
    def stratum(self) -> Stratum:
        return Stratum(self.corruption, self.difficulty, self.size)


class Candidate(BaseModel, frozen=True):
    """A picture that may serve as a stimulus. `photo` is its path in the dataset's folder.

    One that was `given` was put in its stratum by the paper's authors, and not drawn.
    """

    id: str = Field(pattern=r"^[a-z0-9_-]{1,80}$")
    photo: str
    photo_checksum: Checksum
    picture: str
    checksum: Checksum
    width: int = Field(ge=1)
    height: int = Field(ge=1)
    corruption: str
    difficulty: Difficulty
    size: Size
    given: bool
    true_label: int = Field(ge=0)
    true_rank: int = Field(ge=1)
    loss: float
    u: float
    sets: list[SetSize] = Field(min_length=1)

    @property
    def source(self) -> str:
        return self.photo.rpartition("/")[2]

    @property
    def shift(self) -> str:
        return "in" if self.corruption == CLEAN else "out"

    @property
    def stratum(self) -> Stratum:
        return Stratum(self.corruption, self.difficulty, self.size)

    @property
    def set_size(self) -> int:
        """The size of the set that the strata were made from."""
        return self.sets[0].size

    @property
    def set_covers(self) -> bool:
        return self.true_rank <= self.set_size

    @property
    def prediction_file(self) -> str:
        return f"predictions/{self.id}.json"


class Manifest(BaseModel, frozen=True):
    """A bundle's contents. A study starts with the `stimuli` and `practice` among `candidates`.

    `label_pictures[label]` lists that label's picture and then its spares. It is empty unless every
    label has one.
    """

    format_version: int
    settings: StoredSettings
    identity: ModelIdentity
    provenance: dict[str, Any]
    notes: list[str]
    stimuli: list[str]
    practice: str
    label_pictures: list[Annotated[list[str], Field(min_length=1)]]
    pools: list[PoolFigures]
    candidates: list[Candidate]

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        ids, selected = {c.id for c in self.candidates}, {*self.stimuli, self.practice}
        if len(ids) < len(self.candidates) or len(selected) <= len(self.stimuli):
            raise ValueError("a candidate is listed twice")
        if not selected <= ids:
            raise ValueError("a stimulus is not among the candidates")
        strata, sets = self.settings.quotas(), self.settings.sets
        for c in self.candidates:
            if c.stratum not in strata or [(held.method, held.alpha) for held in c.sets] != sets:
                raise ValueError(f"{c.id} does not fit the settings")
        used = Counter(c.stratum for c in self.candidates if c.id in selected - {self.practice})
        if used != Counter(strata) or not isinstance(self.provenance.get("held_out_photos"), int):
            raise ValueError("the stimuli do not fit the settings and the provenance")
        return self
