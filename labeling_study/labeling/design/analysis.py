"""The `[analysis]` settings: the plan that is registered with a study."""

from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, Field, model_validator

from labeling_study.studies.design.marks import InFile
from labeling_study.studies.design.settings import AnyCase, Section
from labeling_study.studies.design.settings_file import read_settings
from study_analysis.labeling.design import ACCURACY, OUTCOMES, SAME_TRIALS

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

    def check(self, conditions: Collection[str], scored_questionnaires: Collection[str]) -> None:
        """Raise `ValueError` if the plan names what the study lacks."""
        named = [self.reference, *(entry.name for entry in self.conditions)]
        outcomes = [*OUTCOMES, *scored_questionnaires]
        for contrast in self.contrasts:
            if contrast.outcome not in outcomes:
                raise ValueError(
                    f'analysis.contrasts: {contrast.name} has the outcome "{contrast.outcome}". '
                    f"Name one of {', '.join(outcomes)}"
                )
            is_same_trials = contrast.reference.lower() in map(str.lower, SAME_TRIALS)
            named += [contrast.condition, "" if is_same_trials else contrast.reference]
        if unknown := [name for name in named if name and name.lower() not in conditions]:
            raise ValueError(
                f'analysis names the condition "{unknown[0]}". Name one of {", ".join(conditions)}'
            )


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
