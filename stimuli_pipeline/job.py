"""What a researcher asks `build_stimuli` for."""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from spreadsheets import plain_heading
from stimuli_pipeline.bundle import CLEAN, SECOND_FOLDER
from stimuli_pipeline.bundle.design import shift_factors
from stimuli_pipeline.bundle.stimuli_table import COLUMNS
from stimuli_pipeline.errors import PipelineError
from stimuli_pipeline.report.displays import Conditions
from stimuli_pipeline.scoring.scorer import Speed
from stimuli_pipeline.settings import SAMPLERS, StimuliSettings
from user_errors import phrase


@dataclass(frozen=True)
class Job:
    """The options of one run. Each field is the option of the same name, but for the last three.

    `practice` and `conditions` come from the rest of study.toml. `taken_columns` are the export's,
    which no factor may be named after.
    """

    images: Path | None
    out: Path
    settings: StimuliSettings = field(default_factory=StimuliSettings)
    model: str | None = None
    texts: Path | None = None
    weights: Path | None = None
    input_size: str | None = None
    logits: Path | None = None
    probabilities: Path | None = None
    labels: Path | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    leave_out: Collection[str] = ()
    decode_html: bool = False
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
    practice: int = 1
    conditions: Conditions = field(default_factory=Conditions)
    taken_columns: Collection[str] = ()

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
        of_photos = [self.second_folder, self.label_pictures, self.authors_stimuli]
        mistakes = {
            "Give --images or --texts, and not both.": bool(self.images) == bool(self.texts),
            "Texts need saved scores. Give them with --probabilities or --logits, which may name "
            "the same file as --texts.": self.texts and not self.scores,
            "--second-folder, --label-pictures and the authors' files go with --images, not with "
            "--texts.": self.texts and any([*of_photos, self.authors_representatives]),
            'The authors\' stimuli need stimuli.sampling = "strata".': (
                self.authors_stimuli and not settings.has_strata
            ),
            "stimuli.calibration_share = 0 makes no sets, so it can't go with --calibration.": (
                self.calibration and not settings.calibration_share
            ),
            "Give --logits or --probabilities, not both.": self.logits and self.probabilities,
            "Give saved scores or a --model, not both.": self.scores
            and (self.model or self.weights or self.input_size),
            phrase(
                "Saved scores can't be corrupted or surveyed. In [stimuli], take out survey and "
                "pick_worst, and write corruptions = {shifts}.",
                page="Saved scores can't be corrupted or surveyed. Choose another design.",
                shifts=json.dumps(second),
            ): (self.scores and (surveys or settings.corruptions != second)),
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
        self._check_factor_names(settings)
        return settings

    def _check_factor_names(self, settings: StimuliSettings) -> None:
        shifts = shift_factors(CLEAN) if settings.corruptions or settings.pick_worst else ()
        taken = [*COLUMNS, *self.taken_columns, *SAMPLERS[settings.sampling].factors, *shifts]
        for factor in settings.factors:
            if plain_heading(factor) in map(plain_heading, [*taken, "all", "class"]):
                raise PipelineError(
                    phrase(
                        '{stimuli.factors} has "{name}", a name that is used for something else.',
                        name=factor,
                    ),
                    f'Rename the column, as to "item_{factor}", in its file.',
                    phrase("Rename it in study.toml too.", page=""),
                )
