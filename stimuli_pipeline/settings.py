"""The `[stimuli]` settings of study.toml. A web host can check them without torch."""

import math
import re
from collections.abc import Collection, Mapping
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import AfterValidator, Field, ModelWrapValidatorHandler, model_validator

from spreadsheets import plain_heading
from stimuli_pipeline.bundle import (
    BLOCKS,
    CELLS,
    CLEAN,
    SECOND_FOLDER,
    CellCounts,
    StoredSettings,
    Stratum,
)
from stimuli_pipeline.bundle.design import even_alphas
from stimuli_pipeline.corruptions import CORRUPTIONS, PAPER_CORRUPTIONS, SHIFTS
from stimuli_pipeline.set_methods import SET_METHODS
from user_errors import SettingError, named, phrase

SHIFTED_PER_CELL = 10
MAX_ALPHAS = 500
MAX_STIMULI = 10_000
ADVISER_NAME = r"\w[\w-]{0,39}"
# The overlays that can be made from a model, each with its class in Captum.
MAP_METHODS = {"gradcam": "LayerGradCam"}


class Sampler(NamedTuple):
    """A way to pick stimuli, with the `defaults` that it changes and the `factors` that it adds.

    Its function is named, so that a web host can check settings without importing it.
    """

    function: str
    defaults: Mapping[str, Any] = {"corruptions": (), "widest_aspect": None}
    factors: tuple[str, ...] = ()
    takes_count: bool = False
    needs_every_class: bool = False


SAMPLERS = {
    "strata": Sampler(
        "stimuli_pipeline.sampling.by_strata:sample_strata",
        defaults={},
        factors=tuple(Stratum(CLEAN, *CELLS[0]).factors),
    ),
    "random": Sampler("stimuli_pipeline.sampling.at_random:sample_at_random", takes_count=True),
    "by_class": Sampler(
        "stimuli_pipeline.sampling.at_random:sample_by_class",
        takes_count=True,
        needs_every_class=True,
    ),
    "all": Sampler("stimuli_pipeline.sampling.at_random:sample_all"),
}


def counts_setting(default: int, description: str) -> Any:
    return Field(CellCounts.model_validate(default), description=description)


def _plain_name(written: str) -> str:
    return "_".join(written.lower().replace("-", " ").split())


def one_of(names: Collection[str]) -> AfterValidator:
    def check(written: str) -> str:
        if (name := _plain_name(written)) not in names:
            raise ValueError(f'"{written}" is not one of {", ".join(names)}')
        return name

    return AfterValidator(check)


def _column_name(written: str) -> str:
    if not re.fullmatch(r"[^\W\d_][\w .-]{0,39}", name := written.strip()):
        raise ValueError(
            f'"{name[:60]}" must start with a letter, and have up to 40 letters, digits, spaces, '
            "dots and dashes. Rename the column"
        )
    return name


def _explanation_kind(written: str) -> str:
    kinds = [kind for kind, block in BLOCKS.items() if block.cell_form]
    if (kind := _plain_name(written)) not in kinds:
        raise ValueError(f'"{written}" is not one of {", ".join(kinds)}')
    return kind


MethodName = Annotated[str, one_of(SET_METHODS)]
ShiftName = Annotated[str, one_of([*SHIFTS, SECOND_FOLDER])]
ColumnName = Annotated[str, AfterValidator(_column_name)]
Heading = Annotated[str, Field(min_length=1, max_length=100)]
CoverageFor = Annotated[
    ColumnName, AfterValidator(lambda n: n.lower() if n.lower() in ("all", "class") else n)
]
WithoutRepeats = AfterValidator(lambda names: tuple(dict.fromkeys(names)))


class StimuliSettings(StoredSettings, frozen=True, extra="forbid"):
    """How build_stimuli makes the bundle."""

    seed: int = Field(0, ge=0, description="Seeds the split, the corruptions and every draw.")
    sampling: Annotated[str, one_of(SAMPLERS)] = Field(
        "strata",
        description='How stimuli are picked from the held-out items: the paper\'s "strata" of '
        'difficulty and set size, "random", "by_class" (equally many of each), or "all".',
    )
    count: int | None = Field(
        None,
        ge=1,
        le=MAX_STIMULI,
        examples=[100],
        description='Stimuli, for "random" and "by_class". Without it there are up to 100.',
    )
    factors: Annotated[tuple[ColumnName, ...], WithoutRepeats] = Field(
        (),
        max_length=10,
        description="Columns of the labels file. Trials are balanced over them, and the export has "
        "a column for each.",
    )
    record: Annotated[tuple[ColumnName, ...], WithoutRepeats] = Field(
        (),
        max_length=10,
        description="Columns that are exported and analysed like factors. Trials are not balanced "
        "over them.",
    )
    fields: Annotated[tuple[Heading, ...], WithoutRepeats] = Field(
        (),
        max_length=50,
        description="Columns to show as a small table, alone or beside a picture or a text.",
    )
    options: Heading | None = Field(
        None,
        examples=["choices"],
        description="A column with each item's own labels to choose from, with | between them.",
    )
    split: Heading | None = Field(
        None,
        examples=["part"],
        description='A column of "calibration" or "test", in place of a split at random.',
    )
    explain: Annotated[tuple[Annotated[str, one_of(MAP_METHODS)], ...], WithoutRepeats] = Field(
        (), description=f"Overlays to make from each --model: {', '.join(MAP_METHODS)}."
    )
    explanations: dict[ColumnName, Annotated[str, AfterValidator(_explanation_kind)]] = Field(
        {},
        max_length=20,
        examples=[{"why": "text"}],
        description="Columns of an adviser's file or, for all advisers, of the items' file. Each "
        'is a "text", an "overlay", "pictures", "highlights" or "bars".',
    )
    calibration_share: float = Field(
        0.5,
        ge=0,
        lt=1,
        description="The share of the items that calibrates the sets. The rest are held out. "
        "0 makes no sets.",
    )
    alpha: float = Field(
        0.05, gt=0, lt=1, examples=[0.05], description="The share of true labels a set may miss."
    )
    other_alphas: tuple[Annotated[float, Field(gt=0, lt=1)], ...] = Field(
        (), max_length=MAX_ALPHAS, description="Further α to hold sets for. Strata use only alpha."
    )
    alpha_grid: int = Field(
        0,
        ge=0,
        le=MAX_ALPHAS,
        description="Hold sets for this many evenly spaced α: 120 gives 1/121, 2/121 and so on.",
    )
    match_top_k: int | None = Field(
        None,
        ge=1,
        examples=[3],
        description="In place of alpha, use the α at which the sets, as shown, cover as often as "
        "the top k labels do.",
    )
    coverage_for: CoverageFor = Field(
        "all",
        description='Whom the coverage holds for: "all" items together, each "class", or each '
        "level of the factor named here.",
    )
    other_coverage_for: Annotated[tuple[CoverageFor, ...], WithoutRepeats] = Field(
        (), description="Further kinds of coverage to hold sets for, each by every method."
    )
    method: MethodName = Field(
        "raps", description=f"The main set method: {', '.join(SET_METHODS)}."
    )
    other_methods: Annotated[tuple[MethodName, ...], WithoutRepeats] = Field(
        (), description="Further methods to hold sets for, each at every α."
    )
    tune_for: Literal["adaptiveness", "size"] = Field(
        "adaptiveness",
        description='What RAPS and SAPS are tuned for: "adaptiveness" (even coverage over set '
        'sizes) or "size" (the smallest mean set).',
    )
    corruptions: Annotated[tuple[ShiftName, ...], WithoutRepeats] = Field(
        PAPER_CORRUPTIONS,
        examples=[PAPER_CORRUPTIONS],
        description='The shifts. Only "strata" has any by default. The others are '
        f"{', '.join(name for name in SHIFTS if name not in PAPER_CORRUPTIONS)}, and "
        f"{SECOND_FOLDER} for the photos of --second-folder.",
    )
    severity: int = Field(5, ge=1, le=5, description="How strong each shift is, from 1 to 5.")
    survey: bool = Field(False, description="Try all 15 corruptions, for the report's Table S1.")
    survey_photos: int = Field(5000, ge=1, description="The most held-out photos to survey.")
    pick_worst: int = Field(
        0,
        ge=0,
        le=len(CORRUPTIONS),
        description="In place of corruptions, use this many that lower top-1 accuracy the most in "
        "the survey. The paper picked 5.",
    )
    candidates: int = Field(
        50,
        ge=1,
        le=1000,
        description="Candidates drawn from each stratum. Other samplers keep up to this many "
        "spares for each pool.",
    )
    clean: CellCounts = counts_setting(10, "Stimuli from each stratum of clean photos.")
    corrupted: CellCounts = counts_setting(
        2, "Stimuli from each stratum of each shift. Left out, the shifts share 10 for each cell."
    )
    widest_aspect: float | None = Field(
        2.0,
        ge=1,
        examples=[2.0],
        description="A candidate whose long side is over this many times its short side "
        'is not used as a stimulus. Only "strata" has a limit by default.',
    )
    least_accuracy: float = Field(
        0.1,
        ge=0,
        le=1,
        description="The run stops if clean top-1 accuracy is less than this share of the way from "
        "chance to perfect, or if another order of the classes fits clearly better. 0 turns both "
        "checks off.",
    )

    @classmethod
    def from_record(cls, stored: StoredSettings) -> Self:
        """Return the settings that would build a bundle like the one that stores these."""
        return cls.model_validate(stored.model_dump())

    @model_validator(mode="wrap")
    @classmethod
    def _fill_in_what_follows(cls, values: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        """Apply the sampler's defaults, and take the default α from the grid if there is one."""
        if not isinstance(values, dict):
            return validate(values)
        sampler = SAMPLERS.get(_plain_name(str(values.get("sampling"))))
        defaults = dict(sampler.defaults if sampler else {})
        if isinstance(grid := values.get("alpha_grid"), int) and 0 < grid <= MAX_ALPHAS:
            usual = cls.model_fields["alpha"].default
            defaults["alpha"] = min(even_alphas(grid), key=lambda alpha: abs(alpha - usual))
        settings = validate(defaults | values)
        settings.model_fields_set.difference_update(defaults.keys() - values.keys())
        return settings

    @model_validator(mode="before")
    @classmethod
    def _share_out_the_shifted(cls, values: Any) -> Any:
        if not isinstance(values, dict) or "corrupted" in values:
            return values
        named = values.get("corruptions")
        shifts = values.get("pick_worst") or (isinstance(named, list | tuple) and len(named))
        if isinstance(shifts, int) and shifts > 0:
            return values | {"corrupted": math.ceil(SHIFTED_PER_CELL / shifts)}
        return values

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if len({*map(plain_heading, columns := self.factors + self.record)}) < len(columns):
            raise ValueError(f"factors{' or record' * bool(self.record)} names one column twice")
        if both := self.explanations.keys() & {*self.explain}:
            raise ValueError(f'"{min(both)}" is in explain and in explanations. Rename the column')
        for name in (self.coverage_for, *self.other_coverage_for):
            if name not in ("all", "class", *self.factors):
                raise SettingError(
                    phrase(
                        '{stimuli.coverage_for} must be "all", "class" or one of '
                        "{stimuli.factors}, not "
                        '"{name}". If that is a column, add it there, spelled the same',
                        name=name,
                    )
                )
        if self.count and not SAMPLERS[self.sampling].takes_count:
            raise SettingError(
                phrase(
                    '{stimuli.count} does not go with {stimuli.sampling} = "{sampling}". Take it '
                    'out, or choose "random" or "by_class"',
                    sampling=self.sampling,
                )
            )
        if not self.calibration_share and self.has_strata:
            raise SettingError(
                phrase(
                    "{stimuli.calibration_share} = 0 makes no sets, and the paper's strata need "
                    "them. "
                    'Set {stimuli.sampling} = "random", "by_class" or "all"'
                )
            )
        for name in ("match_top_k", "alpha_grid", "survey", "pick_worst", "split"):
            if getattr(self, name) and not self.calibration_share:
                problem = "{name} needs sets, and {stimuli.calibration_share} = 0 makes none"
                raise SettingError(phrase(problem, name=named(f"stimuli.{name}")))
        return self

    @model_validator(mode="after")
    def _quotas_can_be_met(self) -> Self:
        if not self.has_strata:
            return self
        quotas = self.quotas().values()
        if not any(quotas):
            raise ValueError("clean and corrupted ask for no stimulus at all")
        if max(quotas) > self.candidates:
            raise ValueError(f"candidates must be at least {max(quotas)}, the largest quota")
        return self

    @property
    def degrades(self) -> bool:
        """Whether any shift spoils a photo for the eye."""
        return any(name in CORRUPTIONS for name in self.corruptions)
