"""The strata, and the `[stimuli]` settings that say how a bundle is made."""

from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import BaseModel, Field, field_validator, model_validator

from stimuli_pipeline.corruptions import CORRUPTIONS

CLEAN = "none"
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


def counts_setting(default: int, description: str) -> Any:
    return Field(CellCounts.model_validate(default), description=description)


class StimuliSettings(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """How build_stimuli makes the bundle."""

    seed: int = Field(0, ge=0, description="Seeds the split, the corruptions and every draw.")
    alpha: float = Field(0.05, gt=0, lt=1, description="The share of true labels a set may miss.")
    other_alphas: tuple[Annotated[float, Field(gt=0, lt=1)], ...] = Field(
        (), max_length=20, description="Further α to hold sets for. Strata use only alpha."
    )
    tune_for: Literal["adaptiveness", "size"] = Field(
        "adaptiveness",
        description='What RAPS\'s λ is tuned for: "adaptiveness" (even coverage over set sizes) '
        'or "size" (the smallest mean set).',
    )
    corruptions: tuple[str, ...] = Field(tuple(CORRUPTIONS), description="The shifts to apply.")
    severity: int = Field(5, ge=1, le=5, description="How strong each corruption is, from 1 to 5.")
    candidates: int = Field(50, ge=1, le=1000, description="Candidates drawn from each stratum.")
    clean: CellCounts = counts_setting(10, "Stimuli from each stratum of clean photos.")
    corrupted: CellCounts = counts_setting(2, "Stimuli from each stratum of each corruption.")
    widest_aspect: float = Field(
        2.0,
        ge=1,
        description="A candidate whose long side is over this many times its short side "
        "is not used as a stimulus.",
    )
    least_accuracy: float = Field(
        0.1,
        ge=0,
        le=1,
        description="The run stops if top-1 accuracy on clean photos is below this, which usually "
        "means that the labels are in another order than the model's.",
    )

    @field_validator("corruptions")
    @classmethod
    def _known(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        names = tuple(dict.fromkeys(name.lower() for name in names))
        if unknown := [name for name in names if name not in CORRUPTIONS]:
            raise ValueError(f'"{unknown[0]}" is not one of {", ".join(CORRUPTIONS)}')
        return names

    @model_validator(mode="after")
    def _quotas_can_be_met(self) -> Self:
        quotas = self.quotas().values()
        if not any(quotas):
            raise ValueError("clean and corrupted ask for no stimulus at all")
        if max(quotas) > self.candidates:
            raise ValueError(f"candidates must be at least {max(quotas)}, the largest quota")
        return self

    @property
    def alphas(self) -> tuple[float, ...]:
        """Every α that the bundle holds sets for, the main one first."""
        return tuple(dict.fromkeys((self.alpha, *self.other_alphas)))

    def quotas(self) -> dict[Stratum, int]:
        """Every stratum, with the number of stimuli that it gives."""
        return {
            Stratum(corruption, *cell): (self.clean if corruption == CLEAN else self.corrupted).of(
                cell
            )
            for corruption in (CLEAN, *self.corruptions)
            for cell in CELLS
        }
