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
    Design,
    default_reference,
)
from user_errors import SettingError

_SAME_TRIALS = " or ".join(f'"{name}"' for name in SAME_TRIALS)


class Contrast(Section, frozen=True, str_strip_whitespace=True):
    name: str = Field(min_length=1, max_length=40, description="A short name, such as H1.")
    hypothesis: str = Field("", max_length=1000, description="What you expect, in a sentence.")
    outcome: Annotated[str, AnyCase] = Field(
        ACCURACY, description=f"One of {', '.join(OUTCOMES)}, or a questionnaire's name."
    )
    condition: str = Field(min_length=1, description="The condition that is tested.")
    reference: str = Field(
        "",
        description="What it is compared with, if not the plan's reference: another condition "
        f"or, for accuracy, {_SAME_TRIALS}.",
    )


class Title(Section, frozen=True, str_strip_whitespace=True):
    name: str = Field(description="The condition's name.")
    title: str = Field("", max_length=80, description="What figures and tables call it.")


class AnalysisSettings(Section, frozen=True, str_strip_whitespace=True):
    """The plan of the analysis. It is part of the protocol, and the report leads with it."""

    reference: str = Field(
        "", description="The condition with which the others are compared. By default, the unaided."
    )
    contrasts: Annotated[
        list[Contrast],
        InFile('Write [{ name = "H1", hypothesis = "…", outcome = "accuracy", condition = "…" }].'),
    ] = Field(
        [],
        max_length=50,
        description="The planned comparisons, which share Holm's correction. All others are "
        "exploratory.",
    )
    conditions: Annotated[list[Title], InFile('Write [{ name = "…", title = "…" }].')] = Field(
        [], max_length=16, title="Titles", description="Conditions' titles, in the report's order."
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
        names = [condition.name for condition in design.conditions]
        for name in filter(None, [self.reference, *(entry.name for entry in self.conditions)]):
            if name.lower() not in names:
                place = "reference" if name == self.reference else "conditions"
                raise SettingError(_unknown(name, names), place=f"analysis.{place}")
        for contrast in self.contrasts:
            if problem := _problem(contrast, design):
                raise SettingError(f"in {contrast.name}, {problem}", place="analysis.contrasts")


def _unknown(name: str, names: list[str]) -> str:
    return f'the analysis names "{name}", which is no condition. Name one of {", ".join(names)}'


def _problem(contrast: Contrast, design: Design) -> str:
    names = [condition.name for condition in design.conditions]
    unaided = [condition.name for condition in design.conditions if condition.is_unaided]
    own = contrast.condition.lower()
    other = contrast.reference or default_reference(
        design.analysis.reference.lower(), unaided, names
    )
    is_same_trials = other.lower() in map(str.lower, SAME_TRIALS)
    compared = [own] if is_same_trials else [own, other.lower()]
    if unknown := [name for name in compared if name not in names]:
        return _unknown(unknown[0], names)
    if own == other.lower():
        return f"{own} is compared with itself. Give it another reference"
    if is_same_trials and contrast.outcome != ACCURACY:
        return f'only accuracy can be compared with "{other}"'
    measured = set.intersection(*(design.outcomes_in(name) for name in compared))
    if contrast.outcome not in measured:
        return (
            f'the outcome "{contrast.outcome}" is not measured in {" and ".join(compared)}. Name '
            f"one of {', '.join(sorted(measured))}"
        )
    if other.lower() == FIRST_ANSWER and not design.condition(own).has_first_answer:
        return f"{own} has no first answer. Give it one, or another reference"
    return ""


class PlanFile(BaseModel):
    """A study.toml of which only `[analysis]` is read."""

    analysis: AnalysisSettings


def given_plan(config: Path | None, reference: str | None) -> dict[str, Any]:
    """Return the settings that replace a study's own plan: those of a file, and a reference."""
    given: dict[str, Any] = {}
    if config is not None:
        plan = read_settings(PlanFile, config)
        given = plan.analysis.model_dump(exclude_unset=True)
        for contrast in given.get("contrasts", []):
            contrast["reference"] = contrast.get("reference") or plan.analysis.reference
    return given | ({"reference": reference} if reference else {})
