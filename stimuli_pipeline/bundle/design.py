"""The strata, and the record of the settings that a bundle was built with."""

from itertools import product
from typing import Any, Literal, NamedTuple, get_args

from pydantic import BaseModel, Field, model_validator

CLEAN, SECOND_FOLDER = "none", "second_folder"
Difficulty = Literal["easy", "hard"]
Size = Literal["small", "large"]
Cell = tuple[Difficulty, Size]
CELLS: tuple[Cell, ...] = tuple(product(get_args(Difficulty), get_args(Size)))


def shift_factors(corruption: str) -> dict[str, str]:
    return {"corruption": corruption, "shift": "in" if corruption == CLEAN else "out"}


def even_alphas(count: int) -> list[float]:
    """Return 1 / (count + 1) and its multiples below 1, rounded up to four decimals.

    With `count` calibration items, these are all the α that give different sets.
    """
    return [-(-10_000 * step // (count + 1)) / 10_000 for step in range(1, count + 1)]


class SetKind(NamedTuple):
    """A kind of prediction set. `coverage_for` is "all", "class", or a factor's name."""

    method: str
    alpha: float
    coverage_for: str


class Stratum(NamedTuple):
    corruption: str
    difficulty: Difficulty
    size: Size

    @property
    def practice_rank(self) -> int:
        """Lowest for the best pictures to learn on, which are clear and easy."""
        return 2 * (self.corruption != CLEAN) + (self.difficulty == "hard")

    @property
    def factors(self) -> dict[str, str]:
        return shift_factors(self.corruption) | {"difficulty": self.difficulty, "size": self.size}

    def __str__(self) -> str:
        shift = "clean" if self.corruption == CLEAN else self.corruption
        return f"{shift}, {self.difficulty}, {self.size}"


class CellCounts(BaseModel, frozen=True, extra="forbid"):
    """A number for each difficulty × size cell. A single number stands for all four."""

    easy_small: int = Field(ge=0, le=1000, strict=True, title="Easy, small set")
    easy_large: int = Field(ge=0, le=1000, strict=True, title="Easy, large set")
    hard_small: int = Field(ge=0, le=1000, strict=True, title="Hard, small set")
    hard_large: int = Field(ge=0, le=1000, strict=True, title="Hard, large set")

    @model_validator(mode="before")
    @classmethod
    def _spread(cls, value: Any) -> Any:
        return dict.fromkeys(cls.model_fields, value) if isinstance(value, int) else value

    def of(self, cell: Cell) -> int:
        return getattr(self, "_".join(cell))

    def total(self) -> int:
        return sum(self.of(cell) for cell in CELLS)


class StoredSettings(BaseModel, frozen=True, allow_inf_nan=False):
    """The `[stimuli]` settings as a manifest stores them.

    No field has a default, and no name is looked up, so a new option can't change what a stored
    bundle means. A new field comes with a migration that gives older bundles its value.
    """

    seed: int
    sampling: str
    count: int | None
    factors: tuple[str, ...]
    record: tuple[str, ...]
    fields: tuple[str, ...]
    options: str | None
    split: str | None
    explain: tuple[str, ...]
    explanations: dict[str, str]
    calibration_share: float
    alpha: float
    other_alphas: tuple[float, ...]
    alpha_grid: int
    match_top_k: int | None
    coverage_for: str
    other_coverage_for: tuple[str, ...]
    method: str
    other_methods: tuple[str, ...]
    tune_for: Literal["adaptiveness", "size"]
    corruptions: tuple[str, ...]
    severity: int
    survey: bool
    survey_photos: int
    pick_worst: int
    candidates: int
    clean: CellCounts
    corrupted: CellCounts
    widest_aspect: float | None
    least_accuracy: float

    @property
    def alphas(self) -> tuple[float, ...]:
        """Every α that the settings ask for, the main one first."""
        return tuple(dict.fromkeys((self.alpha, *self.further_alphas)))

    @property
    def further_alphas(self) -> tuple[float, ...]:
        return tuple(dict.fromkeys((*self.other_alphas, *even_alphas(self.alpha_grid))))

    @property
    def has_strata(self) -> bool:
        return self.sampling == "strata"

    @property
    def set_kinds(self) -> list[SetKind]:
        """Every kind of set that the settings ask for, the main one first."""
        return [
            SetKind(method, alpha, coverage_for)
            for coverage_for in dict.fromkeys((self.coverage_for, *self.other_coverage_for))
            for method in dict.fromkeys((self.method, *self.other_methods))
            for alpha in self.alphas
            if self.calibration_share
        ]

    def quotas(self) -> dict[Stratum, int]:
        """Return every stratum, with the number of stimuli that it gives."""
        counts = {CLEAN: self.clean} | dict.fromkeys(self.corruptions, self.corrupted)
        return {Stratum(shift, *cell): counts[shift].of(cell) for shift in counts for cell in CELLS}
