"""A saved calibration: the few numbers that turn one model's logits into sets and strata."""

from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Self

from pydantic import BaseModel, Field, TypeAdapter, model_validator

from stimuli_pipeline.bundle import CLEAN, ModelIdentity, SetKind, StoredSettings
from stimuli_pipeline.bundle.versions import Migration, NewerFormatError, migrated
from stimuli_pipeline.conformal import SetMethod
from stimuli_pipeline.conformal.split import Goal
from stimuli_pipeline.errors import PipelineError
from stimuli_pipeline.sampling.strata import Thresholds
from stimuli_pipeline.set_methods import SET_METHODS

SHIPPED = "shipped"
SHIPPED_FOLDER = Path(__file__).parents[1] / "data"
# The first would take version 1 to version 2. A field that is left out at its default needs none.
MIGRATIONS: tuple[Migration, ...] = ()
FORMAT_VERSION = len(MIGRATIONS) + 1
_LEFT_OUT_IF_EMPTY = ("class_thresholds", "group_thresholds")


def set_method(name: str) -> type[SetMethod]:
    return resolve_name(SET_METHODS[name])


def _parameters(fitted: SetMethod) -> dict[str, Any]:
    return {name: v for name, v in asdict(fitted).items() if v or name not in _LEFT_OUT_IF_EMPTY}


class SavedSets(BaseModel, frozen=True, extra="forbid"):
    method: str
    coverage_for: str = "all"
    parameters: dict[str, Any]

    @classmethod
    def of(cls, method: str, fitted: SetMethod, coverage_for: str) -> Self:
        return cls(method=method, coverage_for=coverage_for, parameters=_parameters(fitted))

    @property
    def kind(self) -> SetKind:
        return SetKind(self.method, self.fitted.alpha, self.coverage_for)

    @cached_property
    def fitted(self) -> SetMethod:
        return TypeAdapter(set_method(self.method)).validate_python(self.parameters)

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if (
            self.method not in SET_METHODS
            or _parameters(self.fitted).keys() != self.parameters.keys()
        ):
            raise ValueError("these are not that method's parameters")
        return self


class Calibration(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """calibration.json. `photos` is the items' checksum; `thresholds` are the strata's."""

    format_version: int
    identity: ModelIdentity
    photos: str
    calibrated_on: int
    severity: int
    tune_for: Goal
    match_top_k: int | None = None
    sets: list[SavedSets] = Field(min_length=1)
    thresholds: Thresholds | None = None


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
        ("coverage_for", saved.sets[0].coverage_for, settings.coverage_for),
        ("match_top_k", saved.match_top_k or "unset", settings.match_top_k or "unset"),
        *[("alpha", saved.sets[0].fitted.alpha, settings.alpha)] * (not settings.match_top_k),
        ("tune_for", saved.tune_for, settings.tune_for),
        ("severity", saved.severity, settings.severity),
    ]
    for name, theirs, ours in comparisons:
        if theirs != ours:
            raise PipelineError(
                f"{path} was made with {name} {theirs}, but this run has {ours}. Match it, or "
                "leave out --calibration to calibrate afresh."
            )
    if settings.has_strata and not saved.thresholds:
        raise PipelineError(
            f'{path} has no strata. Write sampling = "random" under [stimuli], or leave out '
            "--calibration to calibrate afresh."
        )
    for corruption in (CLEAN, *settings.corruptions) if settings.has_strata else ():
        if saved.thresholds and set(saved.thresholds.sizes.get(corruption, ())) != {"easy", "hard"}:
            raise PipelineError(
                f"{path} has no strata for {corruption}. Take it out of stimuli.corruptions, or "
                "leave out --calibration to calibrate afresh."
            )
    # With match_top_k, each method's first sets stand for those at stimuli.alpha.
    matched = {sets.kind._replace(alpha=settings.alpha): sets for sets in reversed(saved.sets)}
    held = {sets.kind: sets for sets in saved.sets} | (matched if settings.match_top_k else {})
    for kind in settings.set_kinds:
        if kind not in held:
            raise PipelineError(
                f"{path} has no {kind.method} sets at alpha {kind.alpha} for {kind.coverage_for}. "
                "Take them out of [stimuli], or leave out --calibration to calibrate afresh."
            )
    asked = {held[kind].kind: held[kind] for kind in settings.set_kinds}
    return saved.model_copy(update={"sets": list(asked.values())})
