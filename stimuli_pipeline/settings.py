"""The `[stimuli]` settings of study.toml. A web host can check them without torch."""

import math
import re
from collections.abc import Collection, Mapping
from functools import partial
from typing import Annotated, Any, Literal, NamedTuple, Self, TypeVar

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
_NO_SUCH_COVERAGE = (
    '{stimuli.coverage_for} must be "all", "class" or one of {stimuli.factors}, not "{name}". If '
    "that is a column, add it there, spelled the same"
)
_TAKES_NO_COUNT = (
    '{stimuli.count} does not go with {stimuli.sampling} = "{sampling}". Take it out, or choose '
    '"random" or "by_class"'
)
_STRATA_NEED_SETS = (
    "{stimuli.calibration_share} = 0 makes no sets, and the paper's strata need them. Set "
    '{stimuli.sampling} = "random", "by_class" or "all"'
)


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


def counts_setting(default: int, title: str, description: str) -> Any:
    return Field(CellCounts.model_validate(default), title=title, description=description)


def _plain_name(written: str) -> str:
    return "_".join(written.lower().replace("-", " ").split())


def _checked(names: Collection[str], written: str) -> str:
    if (name := _plain_name(written)) not in names:
        raise ValueError(f'"{written}" is not one of {", ".join(names)}')
    return name


def one_of(names: Collection[str]) -> AfterValidator:
    return AfterValidator(partial(_checked, names))


def _column_name(written: str) -> str:
    if not re.fullmatch(r"[^\W\d_][\w .-]{0,39}", name := written.strip()):
        raise ValueError(
            f'"{name[:60]}" must start with a letter, and have up to 40 letters, digits, spaces, '
            "dots and dashes. Rename the column"
        )
    return name


def _explanation_kind(written: str) -> str:
    # A plug-in can add a block after this module is imported.
    return _checked([kind for kind, block in BLOCKS.items() if block.cell_form], written)


MethodName = Annotated[str, one_of(SET_METHODS)]
ShiftName = Annotated[str, one_of([*SHIFTS, SECOND_FOLDER])]
ColumnName = Annotated[str, AfterValidator(_column_name)]
Heading = Annotated[str, Field(min_length=1, max_length=100)]
CoverageFor = Annotated[
    ColumnName, AfterValidator(lambda n: n.lower() if n.lower() in ("all", "class") else n)
]
_METHODS = f"One of {', '.join(SET_METHODS)}."
Alpha = Annotated[float, Field(gt=0, lt=1)]
Entry = TypeVar("Entry")
Distinct = Annotated[tuple[Entry, ...], AfterValidator(lambda names: tuple(dict.fromkeys(names)))]


class StimuliSettings(StoredSettings, frozen=True, extra="forbid", use_attribute_docstrings=True):
    """How build_stimuli makes the bundle."""

    seed: int = Field(0, ge=0, title="Random seed of the stimuli")
    """It decides the split, the corruptions and every draw."""
    sampling: Annotated[str, one_of(SAMPLERS)] = Field("strata", title="How stimuli are picked")
    """From the held-out items: by the paper's "strata" of difficulty and set size, at "random",
    "by_class" (equally many of each), or "all"."""
    count: int | None = Field(None, ge=1, le=MAX_STIMULI, examples=[100], title="Number of stimuli")
    """When they are picked at random or by class. Without it there are up to 100."""
    factors: Distinct[ColumnName] = Field((), max_length=10, title="Columns to balance trials over")
    """Columns of the items' file. Each is also exported and analysed."""
    record: Distinct[ColumnName] = Field((), max_length=10, title="Other columns to export")
    """They are analysed like factors, but trials are not balanced over them."""
    fields: Distinct[Heading] = Field((), max_length=50, title="Columns to show")
    """They form a small table, alone or beside a picture or a text."""
    options: Heading | None = Field(None, examples=["choices"], title="Column of answer options")
    """It has each item's own labels to choose from, with | between them."""
    split: Heading | None = Field(None, examples=["part"], title="Column of your own split")
    """It says "calibration" or "test", in place of a split at random."""
    explain: Distinct[Annotated[str, one_of(MAP_METHODS)]] = Field((), title="Overlays to make")
    """Each --model can make "gradcam"."""
    explanations: dict[ColumnName, Annotated[str, AfterValidator(_explanation_kind)]] = Field(
        {}, max_length=20, examples=[{"why": "text"}], title="Columns of explanations"
    )
    """They are in an adviser's file or, for all advisers, in the items' file. Each is a "text", an
    "overlay", "pictures", "highlights" or "bars"."""
    calibration_share: float = Field(0.5, ge=0, lt=1, title="Share of items to calibrate sets on")
    """The rest are held out, and can become stimuli. 0 makes no prediction sets."""
    alpha: Alpha = Field(0.05, examples=[0.05], title="Error rate of the sets (α)")
    """The share of true labels that a set may miss."""
    other_alphas: tuple[Alpha, ...] = Field((), max_length=MAX_ALPHAS, title="More error rates")
    """Sets are also made at each of these. Strata use only the main one."""
    alpha_grid: int = Field(0, ge=0, le=MAX_ALPHAS, title="Number of evenly spaced error rates")
    """120 makes sets at 1/121, 2/121 and so on."""
    match_top_k: int | None = Field(None, ge=1, examples=[3], title="Match the sets to the top k")
    """Use the error rate at which the sets, as shown, are right as often as the top k labels."""
    coverage_for: CoverageFor = Field("all", title="The error rate holds for")
    """It holds for "all" items together, each "class", or each level of a factor named here."""
    other_coverage_for: Distinct[CoverageFor] = Field((), title="More kinds of coverage")
    """Sets are also made for each of these, by every method."""
    method: MethodName = Field("raps", title="Main set method", description=_METHODS)
    other_methods: Distinct[MethodName] = Field((), title="More set methods")
    """Sets are also made by each of these, at every error rate."""
    tune_for: Literal["adaptiveness", "size"] = Field(
        "adaptiveness", title="Tune RAPS and SAPS for"
    )
    """Either "adaptiveness" (even coverage over set sizes) or "size" (the smallest mean set)."""
    corruptions: Distinct[ShiftName] = Field(
        PAPER_CORRUPTIONS,
        examples=[PAPER_CORRUPTIONS],
        title="Corruptions and other shifts",
        description='Only "strata" has any by default. The others are '
        f"{', '.join(name for name in SHIFTS if name not in PAPER_CORRUPTIONS)}, and "
        f"{SECOND_FOLDER} for the photos of --second-folder.",
    )
    severity: int = Field(5, ge=1, le=5, title="Strength of each shift, from 1 to 5")
    survey: bool = Field(False, title="Survey all 15 corruptions, for the report's Table S1")
    survey_photos: int = Field(5000, ge=1, title="Most held-out photos to survey")
    pick_worst: int = Field(0, ge=0, le=len(CORRUPTIONS), title="Number of corruptions to pick")
    """Use those that lower top-1 accuracy the most in the survey. The paper picked 5."""
    candidates: int = Field(50, ge=1, le=1000, title="Candidates for the review")
    """This many are drawn from each stratum. Without strata, each pool has up to as many spares."""
    clean: CellCounts = counts_setting(10, "Clean stimuli", "From each stratum.")
    corrupted: CellCounts = counts_setting(
        2, "Corrupted stimuli", "From each stratum of each shift. Left out, the shifts share 10."
    )
    widest_aspect: float | None = Field(2.0, ge=1, examples=[2.0], title="Widest aspect ratio")
    """A longer or wider picture is not used as a stimulus. Only "strata" has a limit by default."""
    least_accuracy: float = Field(0.1, ge=0, le=1, title="Lowest believable accuracy")
    """The build stops if top-1 accuracy is less than this share of the way from chance to perfect,
    or if another order of the classes fits clearly better. 0 turns both checks off."""

    @classmethod
    def from_record(cls, stored: StoredSettings) -> Self:
        """Return the settings that would build a bundle like the one that stores these."""
        return cls.model_validate(stored.model_dump())

    @model_validator(mode="wrap")
    @classmethod
    def _fill_in_what_follows(cls, values: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        """Fill in the defaults that follow from the sampler, the grid of α and the shifts."""
        if not isinstance(values, dict):
            return validate(values)
        sampler = SAMPLERS.get(_plain_name(str(values.get("sampling"))))
        defaults = dict(sampler.defaults if sampler else {})
        if isinstance(grid := values.get("alpha_grid"), int) and 0 < grid <= MAX_ALPHAS:
            usual = cls.model_fields["alpha"].default
            defaults["alpha"] = min(even_alphas(grid), key=lambda alpha: abs(alpha - usual))
        listed = values.get("corruptions")
        shifts = values.get("pick_worst") or (isinstance(listed, list | tuple) and len(listed))
        if isinstance(shifts, int) and shifts > 0:
            values = {"corrupted": math.ceil(SHIFTED_PER_CELL / shifts)} | values
        settings = validate(defaults | values)
        settings.model_fields_set.difference_update(defaults.keys() - values.keys())
        return settings

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if len({*map(plain_heading, columns := self.factors + self.record)}) < len(columns):
            raise ValueError(f"factors{' or record' * bool(self.record)} names one column twice")
        if both := self.explanations.keys() & {*self.explain}:
            raise ValueError(f'"{min(both)}" is in explain and in explanations. Rename the column')
        for name in (self.coverage_for, *self.other_coverage_for):
            if name not in ("all", "class", *self.factors):
                raise SettingError(phrase(_NO_SUCH_COVERAGE, name=name))
        if self.count and not SAMPLERS[self.sampling].takes_count:
            raise SettingError(phrase(_TAKES_NO_COUNT, sampling=self.sampling))
        if not self.calibration_share and self.has_strata:
            raise SettingError(phrase(_STRATA_NEED_SETS))
        for name in ("match_top_k", "alpha_grid", "survey", "pick_worst", "split"):
            if getattr(self, name) and not self.calibration_share:
                problem = "{name} needs sets, and {stimuli.calibration_share} = 0 makes none"
                raise SettingError(phrase(problem, name=named(f"stimuli.{name}")))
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
