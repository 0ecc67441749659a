"""A saved calibration: the few numbers that turn one model's logits into sets and strata."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Self

from pydantic import BaseModel, Field, TypeAdapter, model_validator

from stimuli_pipeline.bundle import CLEAN, ModelIdentity, SetKind, StoredSettings
from stimuli_pipeline.bundle.migrations import migrated
from stimuli_pipeline.conformal.set_method import Goal, SetMethod
from stimuli_pipeline.datasets.items import Item
from stimuli_pipeline.errors import PipelineError
from stimuli_pipeline.sampling.strata import Thresholds
from stimuli_pipeline.scoring.logit_store import fingerprint
from stimuli_pipeline.set_methods import SET_METHODS

SHIPPED_FOLDER = Path(__file__).parents[1] / "data"
AFRESH = "or leave out --calibration to calibrate afresh."
_LEFT_OUT_IF_EMPTY = ("class_thresholds", "group_thresholds")


def set_method(name: str) -> type[SetMethod]:
    return resolve_name(SET_METHODS[name])


def dataset_checksum(items: Sequence[Item]) -> str:
    return fingerprint(sorted((item.checksum, item.label) for item in items))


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
        is_known = self.method in SET_METHODS
        if not is_known or _parameters(self.fitted).keys() != self.parameters.keys():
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


def read_calibration(source: str, identity: ModelIdentity, settings: StoredSettings) -> Calibration:
    """Read a file, or the one shipped for this model, and refuse one that does not fit the run."""
    path = SHIPPED_FOLDER / f"{identity.model}.json" if source == "shipped" else Path(source)
    if not path.is_file():
        problem = f'There is no calibration "{source}" for {identity.model}.'
        raise PipelineError(f"{problem} Give the calibration.json of an earlier run, {AFRESH}")
    document = migrated(path.read_bytes(), (), f"The calibration {path}")
    try:
        saved = Calibration.model_validate(document)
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
            problem = f"{path} was made with {name} {theirs}, but this run has {ours}."
            raise PipelineError(f"{problem} Match it, {AFRESH}")
    # With match_top_k, each method's first sets stand for those at stimuli.alpha.
    matched = {sets.kind._replace(alpha=settings.alpha): sets for sets in reversed(saved.sets)}
    held = {sets.kind: sets for sets in saved.sets} | (matched if settings.match_top_k else {})
    sizes = saved.thresholds.sizes if saved.thresholds else {}
    shifts = (CLEAN, *settings.corruptions) if settings.has_strata else ()
    lacking = [f"strata for {s}" for s in shifts if {*sizes.get(s, ())} != {"easy", "hard"}]
    lacking += [
        "{} sets at alpha {} for {}".format(*k) for k in settings.set_kinds if k not in held
    ]
    if lacking:
        raise PipelineError(f"{path} has no {lacking[0]}. Ask for none in [stimuli], {AFRESH}")
    asked = {held[kind].kind: held[kind] for kind in settings.set_kinds}
    return saved.model_copy(update={"sets": list(asked.values())})
