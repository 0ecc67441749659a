"""What a researcher asks `build_stimuli` for."""

import json
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError

from spreadsheets import plain_heading
from stimuli_pipeline.bundle import CLEAN, MAIN_ADVISER, SECOND_FOLDER, Bundle
from stimuli_pipeline.bundle.design import shift_factors
from stimuli_pipeline.bundle.stimuli_table import COLUMNS
from stimuli_pipeline.corruptions import ATTACKS
from stimuli_pipeline.errors import PipelineError
from stimuli_pipeline.report.trial_tables import Trials
from stimuli_pipeline.scoring.scorer import Speed
from stimuli_pipeline.settings import SAMPLERS, StimuliSettings
from user_errors import named, phrase

ADVISER_OPTIONS = ("probabilities", "logits", "model", "advice")


class Source(NamedTuple):
    """An option that is given for one adviser, with its file or its model's name."""

    option: str
    value: Any
    adviser: str = MAIN_ADVISER


@dataclass(frozen=True)
class Job:
    """The options of one run. Most fields are the option of the same name.

    `sources` are the `ADVISER_OPTIONS`, "weights" and "second_logits", in the order given.
    `frames` are tables in memory, each in place of the file of its name. `practice` and
    `deal` come from the rest of study.toml. `taken_columns` are the export's, which no factor
    may be named after.
    """

    images: Path | None
    out: Path
    settings: StimuliSettings = field(default_factory=StimuliSettings)
    sources: Sequence[Source] = ()
    texts: Path | None = None
    table: Path | None = None
    input_size: str | None = None
    labels: Path | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    leave_out: Collection[str] = ()
    decode_html: bool = False
    classes: Path | Sequence[str] | None = None
    tree: Path | None = None
    second_folder: Path | None = None
    label_pictures: Path | None = None
    authors_stimuli: Path | None = None
    authors_representatives: Path | None = None
    calibration: str | None = None
    device: str | None = None
    speed: Speed = field(default_factory=Speed)
    frames: Mapping[Path, Any] = field(default_factory=dict)
    practice: int = 1
    deal: Callable[[Bundle], Trials] = field(default=lambda _: Trials())
    taken_columns: Collection[str] = ()

    def by_adviser(self, option: str) -> dict[str, Any]:
        return {source.adviser: source.value for source in self.sources if source.option == option}

    @property
    def advisers(self) -> dict[str, Source]:
        """Each adviser's source, those with scores first. Without any, it is the paper's model."""
        found = [source for source in self.sources if source.option in ADVISER_OPTIONS]
        found.sort(key=lambda source: source.option == "advice")
        return {source.adviser: source for source in found or [Source("model", None)]}

    def advisers_from(self, *options: str) -> set[str]:
        return {name for name, source in self.advisers.items() if source.option in options}

    def checked_settings(self) -> StimuliSettings:
        """Return the settings, and refuse options that do not go together.

        Unless corruptions are named, a second folder is the one shift, and saved scores or advice
        have none. Without scores, the default is to sample at random and to calibrate nothing.
        """
        settings, second = self.settings, (SECOND_FOLDER,) if self.second_folder else ()
        saved, models = self.advisers_from("probabilities", "logits"), self.advisers_from("model")
        advice, defaults = self.advisers_from("advice"), dict[str, Any]()
        if second or saved or advice:
            defaults["corruptions"] = second
        if not (saved or models):
            defaults["sampling"] = "random"
            defaults |= {} if settings.split else {"calibration_share": 0}
        if defaults.keys() - settings.model_fields_set:
            given = settings.model_dump(exclude_unset=True)
            with suppress(ValidationError):
                settings = StimuliSettings.model_validate(defaults | given)
        surveys = settings.survey or settings.pick_worst
        attacks = {*ATTACKS} & {*settings.corruptions}
        of_photos = [self.second_folder, self.label_pictures, self.authors_stimuli]
        uses = {(name, "" if o in ADVISER_OPTIONS else o) for o, _, name in self.sources}
        mistakes = {
            "One name is given to two advisers' files. Give one of the two and not both, or give "
            "each its own name, as in --logits second=FILE.": len(uses) < len({*self.sources}),
            "Give --images, --texts or --table, and not two of them.": (
                sum(map(bool, (self.images, self.texts, self.table))) != 1
            ),
            "Texts and tables need saved scores or advice, and take no --model. Give "
            "--probabilities, --logits or --advice, which may name the same file.": (
                models and not self.images
            ),
            "--second-folder, --label-pictures and the authors' files go only with --images.": (
                not self.images and any([*of_photos, self.authors_representatives])
            ),
            phrase("A table needs {stimuli.fields}: the columns that participants see."): (
                self.table and not settings.fields
            ),
            phrase('Strata need scores. Set {stimuli.sampling} to "random" or "by_class".'): (
                settings.has_strata and not (saved or models)
            ),
            phrase("{stimuli.explain} needs a --model to make maps."): settings.explain
            and not models,
            "An attack is made against one model, so it can't go with several. Take it out of "
            "stimuli.corruptions.": attacks and len(models) > 1,
            "--calibration needs one adviser with scores, a stimuli.calibration_share above 0, and "
            "no stimuli.split.": self.calibration
            and (len(saved | models) != 1 or settings.split or not settings.calibration_share),
            "--advice can't go with --second-folder.": advice and second,
            '--authors-stimuli needs stimuli.sampling = "strata", and no stimuli.split.': (
                self.authors_stimuli and (settings.split or not settings.has_strata)
            ),
            "--weights and --input-size are for a --model. With NAME=MODEL, give --weights "
            "NAME=FILE.": self.by_adviser("weights").keys() - models
            or (self.input_size and not models),
            phrase(
                "Saved scores and advice can't be corrupted or surveyed. In [stimuli], take out "
                "survey and pick_worst, and write corruptions = {shifts}.",
                page="Saved scores can't be corrupted or surveyed. Choose another design.",
                shifts=json.dumps(second),
            ): ((saved or advice) and (surveys or settings.corruptions != second)),
            "--second-logits goes with both saved scores and --second-folder, and they need it, "
            "under the same names.": (
                self.by_adviser("second_logits").keys() != (saved if second else set())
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
        taken = [*map(plain_heading, [*taken, "all", "class"])]
        for setting in ("factors", "record"):
            for name in (n for n in getattr(settings, setting) if plain_heading(n) in taken):
                problem = '{setting} has "{name}", a name that is used for something else.'
                raise PipelineError(
                    phrase(problem, setting=named(f"stimuli.{setting}"), name=name),
                    f'Rename the column, as to "item_{name}", in its file.',
                    phrase("Rename it in study.toml too.", page=""),
                )
