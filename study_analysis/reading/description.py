"""Read an export's study.json, which describes its study."""

from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd
from pydantic import BaseModel, ValidationError

from spreadsheets import Sheet
from study_analysis.errors import AnalysisError

FILE = "study.json"
FORMAT_VERSION = 1
MAX_BYTES = 20 * 2**20
_TIME = "%Y-%m-%d at %H:%M UTC"
Model = TypeVar("Model", bound=BaseModel)


class Description(BaseModel):
    """The contents of study.json. The defaults are for a folder that has none."""

    format_version: int = FORMAT_VERSION
    task: str = "labeling"
    slug: str = ""
    study_id: str = ""
    exported_at: datetime | None = None
    protocol_sha256: str = ""
    settings: dict[str, Any] = {}
    exclusion_rules: dict[str, str] = {}
    differences_from_paper: list[str] = []
    provenance: dict[str, Any] = {}
    factors: dict[str, list[str]] = {}
    recorded: dict[str, list[str]] = {}
    told: dict[str, list[str]] = {}
    classes: list[str] = []
    item_kind: str = "picture"

    def settings_as(self, model: type[Model]) -> Model:
        try:
            return model.model_validate(self.settings)
        except ValidationError as error:
            raise _invalid(f"{FILE}, settings", error) from None


def read_description(folder: Path) -> Description:
    if not folder.is_dir():
        remedy = (
            "Unzip it first." if folder.suffix.lower() == ".zip" else "Name an export's folder."
        )
        raise AnalysisError(f"{folder} is not a folder. {remedy}")
    if not (path := folder / FILE).exists():
        if (folder / "dialogues.csv").exists():
            raise AnalysisError(f"{folder} has dialogues but no {FILE}. Export the study again.")
        return Description()
    if path.stat().st_size > MAX_BYTES:
        raise AnalysisError(f"{path} is over the limit of {MAX_BYTES // 2**20} MB.")
    try:
        description = Description.model_validate_json(path.read_text("utf-8-sig", "replace"))
    except ValidationError as error:
        raise _invalid(str(path), error) from None
    if description.format_version > FORMAT_VERSION:
        raise AnalysisError(f"{path} is from a newer release. Upgrade labeling-study.")
    return description


def when_taken(folder: Path, description: Description) -> str:
    """Say when the data were exported or, if that is not recorded, when the last answer came."""
    if description.exported_at:
        exported_at = pd.to_datetime(description.exported_at, utc=True)
        return f"The data were exported on {exported_at:{_TIME}}."
    unknown = "The export does not say when it was made."
    for path in (folder / "responses.csv", folder / "rounds.csv"):
        if path.exists():
            rows = Sheet(str(path), path, {"answered_at": ()}).rows("answered_at")
            cells = [cell for _, (cell,) in rows]
            times = pd.to_datetime(cells, errors="coerce", utc=True, format="ISO8601").dropna()
            if len(times):
                return f"{unknown} Its last answer was given on {times.max():{_TIME}}."
    return unknown


def _invalid(place: str, error: ValidationError) -> AnalysisError:
    first = error.errors()[0]
    where = ".".join(map(str, first["loc"]))
    return AnalysisError(f"{place}: {where} {first['msg']}. Export the study again.")
