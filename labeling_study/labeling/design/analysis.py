"""The `[analysis]` settings: the plan that is registered with a study."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, Field, model_validator

from labeling_study.studies.design.marks import InFile
from labeling_study.studies.design.settings import AnyCase, Section
from labeling_study.studies.design.settings_file import read_settings
from study_analysis.labeling.design import (
    ACCURACY,
    FIRST_ANSWER,
    OUTCOMES,
    SAME_TRIALS,
    Condition,
    Design,
    side_name,
)
from user_errors import SettingError

_OUTCOMES = f"One of {', '.join(OUTCOMES)}, or a questionnaire's name."
_CONTRASTS = InFile('Write [{ name = "H1", hypothesis = "…", outcome = "…", condition = "…" }].')


class Contrast(Section, frozen=True, str_strip_whitespace=True):
    name: str = Field(min_length=1, max_length=40, title="Short name")
    hypothesis: str = Field("", max_length=1000, title="What you expect")
    outcome: Annotated[str, AnyCase] = Field(ACCURACY, title="Outcome", description=_OUTCOMES)
    condition: str = Field(min_length=1, title="Condition that is tested")
    reference: str = Field("", title="Compared with")
    """If not the plan's reference: a condition or, for accuracy, "AI alone" or "first answer"."""
    phase: Annotated[str, AnyCase] = Field("", title="Only in this phase")
    """By default, the scored phases with advice are taken together."""
    reference_phase: Annotated[str, AnyCase] = Field("", title="Instead, compare with itself in")
    """Name another phase here to compare the condition with itself, such as after with before."""

    @model_validator(mode="after")
    def _has_one_reference(self) -> Self:
        if self.reference_phase and (self.reference or self.phase in ("", self.reference_phase)):
            problem = "to compare two phases of a condition, name both, and no other reference"
            raise ValueError(problem)
        return self


class Title(Section, frozen=True, str_strip_whitespace=True):
    name: str = Field(title="Condition")
    title: str = Field("", max_length=80, title="Title in the report")


class AnalysisSettings(Section, frozen=True, str_strip_whitespace=True):
    """The plan of the analysis. It is part of the protocol, and the report leads with it."""

    reference: str = Field("", title="Reference condition")
    """The others are compared with it. Left empty, it is the one without advice."""
    contrasts: Annotated[list[Contrast], _CONTRASTS] = Field(
        [], max_length=50, title="Planned comparisons"
    )
    """They share Holm's correction. All other comparisons are exploratory."""
    conditions: Annotated[list[Title], InFile('Write [{ name = "…", title = "…" }].')] = Field(
        [], max_length=16, title="Order and titles in the report"
    )

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        titles = [entry.title or entry.name for entry in self.conditions]
        for names in ([e.name for e in self.contrasts], [e.name for e in self.conditions], titles):
            if len(set(names)) < len(names):
                raise ValueError(f'"{max(names, key=names.count)}" is there twice. Rename one')
        return self

    def check(self, settings: dict[str, Any]) -> None:
        """Refuse a plan that the study with these settings could not carry out."""
        if self == AnalysisSettings():
            return
        design = Design.model_validate(settings)
        for name in filter(None, [self.reference, *(entry.name for entry in self.conditions)]):
            _condition(design, name, "reference" if name == self.reference else "conditions")
        for contrast in self.contrasts:
            if problem := _problem(contrast, design):
                raise SettingError(f"in {contrast.name}, {problem}", place="analysis.contrasts")


def _condition(design: Design, name: str, place: str = "contrasts") -> Condition:
    """Return the condition of this name, in any letter case."""
    if found := next((c for c in design.conditions if c.name.lower() == name.lower()), None):
        return found
    names = ", ".join(condition.name for condition in design.conditions)
    problem = f'the analysis names "{name}", which is no condition. Name one of {names}'
    raise SettingError(problem, place=f"analysis.{place}")


def _problem(contrast: Contrast, design: Design) -> str:
    """Return why a contrast can't be estimated, or ""."""
    other = "" if contrast.reference_phase else contrast.reference or design.reference
    own, phase = _condition(design, contrast.condition), contrast.phase
    for name in filter(None, (phase, contrast.reference_phase)):
        if not design.compared_phases(name):
            scored = ", ".join(one.name for one in design.phases if one.scored) or "none"
            return f'"{name}" is no scored phase. The study has: {scored}'
    compared = [(own.name, phase)]
    if contrast.reference_phase:
        compared.append((own.name, contrast.reference_phase))
    elif other.lower() not in map(str.lower, SAME_TRIALS):
        compared.append((_condition(design, other).name, phase))
    elif contrast.outcome != ACCURACY:
        return f'only accuracy can be compared with "{other}"'
    if own.name.lower() == other.lower():
        return f"{own.name} is compared with itself. Give it another reference"
    if other.lower() == FIRST_ANSWER and not design.condition(own.name, phase).has_first_answer:
        return f"{side_name(*compared[0])} has no first answer. Give it one, or another reference"
    for side in compared:
        if contrast.outcome not in (measured := design.outcomes_in(*side)):
            problem = f'the outcome "{contrast.outcome}" is not measured in {side_name(*side)}'
            return f"{problem}. Name one of {', '.join(sorted(measured))}"
    return ""


class PlanFile(BaseModel):
    """A study.toml of which only `[analysis]` is read."""

    analysis: AnalysisSettings


def given_plan(config: Path | None, reference: str | None) -> dict[str, Any]:
    """Return the settings that replace a study's own plan: those of a file, and a reference."""
    plan = read_settings(PlanFile, config).analysis if config else AnalysisSettings()
    given = plan.model_dump(exclude_unset=True)
    for contrast in given.get("contrasts", []):
        contrast["reference"] = contrast.get("reference") or plan.reference
    return given | ({"reference": reference} if reference else {})
