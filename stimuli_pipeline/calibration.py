"""A saved calibration: the few numbers that turn one model's logits into sets and strata."""

from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from stimuli_pipeline.bundle import CLEAN, ModelIdentity, StimuliSettings
from stimuli_pipeline.conformal import Goal, Raps
from stimuli_pipeline.errors import PipelineError
from stimuli_pipeline.strata import Thresholds

SHIPPED = "shipped"
SHIPPED_FOLDER = Path(__file__).parent / "data"


class Calibration(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """`photos` is a checksum of the whole dataset that it was made from."""

    identity: ModelIdentity
    photos: str
    calibrated_on: int
    severity: int
    tune_for: Goal
    sets: list[Raps] = Field(min_length=1)
    thresholds: Thresholds

    @property
    def raps(self) -> Raps:
        """The sets that the strata are made from."""
        return self.sets[0]


def read_calibration(
    source: str, identity: ModelIdentity, settings: StimuliSettings
) -> Calibration:
    """Read a file, or the one shipped for this model, and refuse one that does not fit the run."""
    path = SHIPPED_FOLDER / f"{identity.model}.json" if source == SHIPPED else Path(source)
    if not path.is_file():
        models = ", ".join(file.stem for file in SHIPPED_FOLDER.glob("*.json"))
        raise PipelineError(
            f'There is no calibration "{source}" for {identity.model}. Give the calibration.json '
            f'of an earlier run, or "{SHIPPED}" with --model {models}.'
        )
    try:
        saved = Calibration.model_validate_json(path.read_bytes())
    except ValidationError:
        raise PipelineError(f"{path} is not a calibration.json that build_stimuli wrote.") from None

    comparisons = [
        *((name, value, getattr(identity, name)) for name, value in saved.identity),
        ("alpha", saved.raps.alpha, settings.alpha),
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
    held = {raps.alpha: raps for raps in saved.sets}
    if missing := [alpha for alpha in settings.alphas if alpha not in held]:
        raise PipelineError(
            f"{path} has no sets at alpha {missing[0]}. Take it out of stimuli.other_alphas, or "
            "leave out --calibration to calibrate afresh."
        )
    return saved.model_copy(update={"sets": [held[alpha] for alpha in settings.alphas]})
