"""What a researcher asks `build_stimuli` for."""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from stimuli_pipeline.bundle import SECOND_FOLDER
from stimuli_pipeline.errors import PipelineError
from stimuli_pipeline.scoring.model_scorer import Speed
from stimuli_pipeline.settings import StimuliSettings


@dataclass(frozen=True)
class Job:
    """The options of one run. Each field is the option of the same name."""

    images: Path
    out: Path
    settings: StimuliSettings = field(default_factory=StimuliSettings)
    model: str | None = None
    weights: Path | None = None
    input_size: str | None = None
    logits: Path | None = None
    probabilities: Path | None = None
    labels: Path | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    leave_out: Collection[str] = ()
    classes: Path | None = None
    tree: Path | None = None
    second_folder: Path | None = None
    second_logits: Path | None = None
    label_pictures: Path | None = None
    authors_stimuli: Path | None = None
    authors_representatives: Path | None = None
    calibration: str | None = None
    device: str | None = None
    speed: Speed = field(default_factory=Speed)

    @property
    def scores(self) -> Path | None:
        """The file of saved scores, if there is one."""
        return self.logits or self.probabilities

    def checked_settings(self) -> StimuliSettings:
        """Return the settings, and refuse options that do not go together.

        Unless corruptions are named, a second folder is the one shift, and saved scores have none.
        """
        settings, second = self.settings, (SECOND_FOLDER,) if self.second_folder else ()
        if (second or self.scores) and "corruptions" not in settings.model_fields_set:
            given = settings.model_dump(exclude_unset=True)
            settings = StimuliSettings.model_validate(given | {"corruptions": second})
        surveys = settings.survey or settings.pick_worst
        mistakes = {
            "Give --logits or --probabilities, not both.": self.logits and self.probabilities,
            "Give saved scores or a --model, not both.": self.scores
            and (self.model or self.weights or self.input_size),
            "Saved scores can't be corrupted or surveyed. In [stimuli], take out survey and "
            f"pick_worst, and write corruptions = {json.dumps(second)}.": (
                self.scores and (surveys or settings.corruptions != second)
            ),
            "--second-logits goes with both saved scores and --second-folder, and they need it.": (
                bool(self.second_logits) != bool(self.scores and self.second_folder)
            ),
            f'--second-folder and "{SECOND_FOLDER}" in stimuli.corruptions go together. Give '
            "both, or take the corruptions out of study.toml.": (
                bool(second) != (SECOND_FOLDER in settings.corruptions)
            ),
            "stimuli.pick_worst chooses the shifts, so it can't go with --second-folder, "
            "--calibration or --authors-stimuli.": (
                settings.pick_worst and (second or self.calibration or self.authors_stimuli)
            ),
        }
        for message, is_made in mistakes.items():
            if is_made:
                raise PipelineError(message)
        return settings
