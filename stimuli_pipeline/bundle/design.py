"""The strata, and the record of the settings that a bundle was built with."""

from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, Field, model_validator

CLEAN, SECOND_FOLDER = "none", "second_folder"
Difficulty = Literal["easy", "hard"]
Size = Literal["small", "large"]
Cell = tuple[Difficulty, Size]
CELLS: tuple[Cell, ...] = (
    ("easy", "small"),
    ("easy", "large"),
    ("hard", "small"),
    ("hard", "large"),
)


class Stratum(NamedTuple):
    corruption: str
    difficulty: Difficulty
    size: Size

    @property
    def cell(self) -> Cell:
        return self.difficulty, self.size

    def __str__(self) -> str:
        shift = "clean" if self.corruption == CLEAN else self.corruption
        return f"{shift}, {self.difficulty}, {self.size}"


class CellCounts(BaseModel, frozen=True, extra="forbid"):
    """A number for each difficulty × size cell. A single number stands for all four."""

    easy_small: int = Field(ge=0, le=1000, strict=True)
    easy_large: int = Field(ge=0, le=1000, strict=True)
    hard_small: int = Field(ge=0, le=1000, strict=True)
    hard_large: int = Field(ge=0, le=1000, strict=True)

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
    alpha: float
    other_alphas: tuple[float, ...]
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
    widest_aspect: float
    least_accuracy: float

    @property
    def alphas(self) -> tuple[float, ...]:
        """Every α that the bundle holds sets for, the main one first."""
        return tuple(dict.fromkeys((self.alpha, *self.other_alphas)))

    @property
    def sets(self) -> list[tuple[str, float]]:
        """Every method and α that the bundle holds sets for, the main pair first."""
        methods = dict.fromkeys((self.method, *self.other_methods))
        return [(method, alpha) for method in methods for alpha in self.alphas]

    def quotas(self) -> dict[Stratum, int]:
        """Return every stratum, with the number of stimuli that it gives."""
        return {
            Stratum(corruption, *cell): (self.clean if corruption == CLEAN else self.corrupted).of(
                cell
            )
            for corruption in (CLEAN, *self.corruptions)
            for cell in CELLS
        }
