"""The settings of the calibrator, which each task puts where they belong in its study.toml."""

from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from labeling_study.studies.design.settings import AnyCase, InOlderStudies
from multi_round import RULES

if TYPE_CHECKING:
    RuleName = str
else:
    RuleName = Annotated[Literal[tuple(RULES)], AnyCase]
Harm = Annotated[float, Field(gt=0, lt=1, description="The target rate of counterfactual harm, ε.")]
Complementarity = Annotated[
    float, Field(gt=0, lt=1, description="The target rate of complementarity errors, δ.")
]
Step = Annotated[float, Field(ge=0.001, le=1, description="The thresholds' step size, η.")]
TunedStart = Annotated[
    bool,
    InOlderStudies(False),
    Field(description="Start from thresholds tuned on simulated dialogues. The paper starts at 0."),
]
AllowEmpty = Annotated[
    bool,
    InOlderStudies(True),
    Field(description="Show an empty set, as the paper does, and not the likeliest label for it."),
]
LogScale = Annotated[
    bool,
    InOlderStudies(False),
    Field(description="Score labels by log p. With the paper's 1 − p, a step can let them all in."),
]
