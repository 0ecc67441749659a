"""The settings of the calibrator, which each task puts where they belong in its study.toml."""

from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from labeling_study.studies.design.settings import AnyCase, InOlderStudies
from multi_round import RULES

if TYPE_CHECKING:
    RuleName = str
else:
    RuleName = Annotated[Literal[tuple(RULES)], AnyCase]
Harm = Annotated[float, Field(gt=0, lt=1, title="Target rate of harm (ε)")]
Complementarity = Annotated[
    float, Field(gt=0, lt=1, title="Target rate of complementarity errors (δ)")
]
Step = Annotated[float, Field(ge=0.001, le=1, title="Step size of the thresholds (η)")]
_TUNED = "They are tuned on simulated dialogues. The paper starts at 0."
TunedStart = Annotated[
    bool, InOlderStudies(False), Field(title="Start from tuned thresholds", description=_TUNED)
]
_EMPTY = "The paper does. Otherwise the likeliest label is shown."
AllowEmpty = Annotated[
    bool, InOlderStudies(True), Field(title="Allow an empty reply", description=_EMPTY)
]
_LOG = "With the paper's score, 1 − p, one step can let every label in."
LogScale = Annotated[
    bool, InOlderStudies(False), Field(title="Score labels by log probability", description=_LOG)
]
