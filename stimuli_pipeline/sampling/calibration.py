"""A saved calibration: the few numbers that turn one model's logits into sets and strata."""

from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Self

from pydantic import BaseModel, Field, TypeAdapter, model_validator

from stimuli_pipeline.bundle import CLEAN, ModelIdentity, StoredSettings
from stimuli_pipeline.bundle.versions import Migration, NewerFormatError, migrated
from stimuli_pipeline.conformal.split import Goal, SetMethod
from stimuli_pipeline.errors import PipelineError
from stimuli_pipeline.sampling.strata import Thresholds
from stimuli_pipeline.set_methods import SET_METHODS

SHIPPED = "shipped"
SHIPPED_FOLDER = Path(__file__).parents[1] / "data"
# The first would take version 1 to version 2. A set method that gains a parameter needs one.
MIGRATIONS: tuple[Migration, ...] = ()


def set_method(name: str) -> type[SetMethod]:
    return resolve_name(SET_METHODS[name])


class SavedSets(BaseModel, frozen=True, extra="forbid"):
    method: str
    parameters: dict[str, Any]

    @classmethod
    def of(cls, method: str, fitted: SetMethod) -> Self:
        return cls(method=method, parameters=asdict(fitted))

    @cached_property
    def fitted(self) -> SetMethod:
        return TypeAdapter(set_method(self.method)).validate_python(self.parameters)

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if self.method not in SET_METHODS or asdict(self.fitted).keys() != self.parameters.keys():
            raise ValueError("these are not that method's parameters")
        return self


class Calibration(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """The contents of calibration.json. `photos` is a checksum, and `sets[0]` makes the strata."""

    format_version: int = len(MIGRATIONS) + 1
    identity: ModelIdentity
    photos: str
    calibrated_on: int
    severity: int
    tune_for: Goal
    sets: list[SavedSets] = Field(min_length=1)
    thresholds: Thresholds


def reuse_advice(model: str) -> str:
    """Return a sentence that offers the shipped calibration, if this model has one."""
    is_shipped = (SHIPPED_FOLDER / f"{model}.json").is_file()
    return f" Or reuse a calibration: --calibration {SHIPPED}." if is_shipped else ""


def read_calibration(source: str, identity: ModelIdentity, settings: StoredSettings) -> Calibration:
    """Read a file, or the one shipped for this model, and refuse one that does not fit the run."""
    path = SHIPPED_FOLDER / f"{identity.model}.json" if source == SHIPPED else Path(source)
    if not path.is_file():
        models = ", ".join(file.stem for file in SHIPPED_FOLDER.glob("*.json"))
        raise PipelineError(
            f'There is no calibration "{source}" for {identity.model}. Give the calibration.json '
            f'of an earlier run, or leave out --calibration. "{SHIPPED}" is only for {models}.'
        )
    try:
        saved = Calibration.model_validate(migrated(path.read_bytes(), MIGRATIONS))
    except NewerFormatError as error:
        raise PipelineError(f"The calibration {path} {error}") from None
    except ValueError:
        raise PipelineError(f"{path} is not a calibration.json that build_stimuli wrote.") from None

    comparisons = [
        *((name, value, getattr(identity, name)) for name, value in saved.identity),
        ("method", saved.sets[0].method, settings.method),
        ("alpha", saved.sets[0].fitted.alpha, settings.alpha),
        ("tune_for", saved.tune_for, settings.tune_for),
        ("severity", saved.severity, settings.severity),
    ]
    for name, theirs, ours in comparisons:
        if theirs != ours:
            raise PipelineError(
                f"{path} was made with {name} {theirs}, but this run has {ours}. Match it, or "
                "leave out --calibration to calibrate afresh."
            )
    for corruption in (CLEAN, *settings.corruptions):
        if set(saved.thresholds.sizes.get(corruption, ())) != {"easy", "hard"}:
            raise PipelineError(
                f"{path} has no strata for {corruption}. Take it out of stimuli.corruptions, or "
                "leave out --calibration to calibrate afresh."
            )
    held = {(sets.method, sets.fitted.alpha): sets for sets in saved.sets}
    for method, alpha, _ in settings.set_kinds:
        if (method, alpha) not in held:
            raise PipelineError(
                f"{path} has no {method} sets at alpha {alpha}. Take them out of other_methods and "
                "other_alphas in [stimuli], or leave out --calibration to calibrate afresh."
            )
    return saved.model_copy(update={"sets": [held[kind[:2]] for kind in settings.set_kinds]})
