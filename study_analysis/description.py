"""An export's study.json."""

from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from study_analysis.errors import AnalysisError

FILE = "study.json"
FORMAT_VERSION = 1
MOST_BYTES = 20 * 2**20
Model = TypeVar("Model", bound=BaseModel)


class Description(BaseModel):
    """Its defaults stand for a folder that has no study.json."""

    format_version: int = FORMAT_VERSION
    task: str = "labeling"
    slug: str = ""
    protocol_sha256: str = ""
    settings: dict[str, Any] = {}
    exclusion_rules: dict[str, str] = {}
    differences_from_paper: list[str] = []
    provenance: dict[str, Any] = {}

    def settings_as(self, model: type[Model]) -> Model:
        try:
            return model.model_validate(self.settings)
        except ValidationError as error:
            raise _problem(f"{FILE}, settings", error) from None


def read_description(folder: Path) -> Description:
    if not folder.is_dir():
        remedy = "Unzip it first." if folder.suffix.lower() == ".zip" else "Give an export's."
        raise AnalysisError(f"{folder} is not a folder. {remedy}")
    if not (path := folder / FILE).exists():
        if (folder / "dialogues.csv").exists():
            raise AnalysisError(f"{folder} has dialogues, but not their {FILE}. Put it back.")
        return Description()
    if path.stat().st_size > MOST_BYTES:
        raise AnalysisError(f"{path} is over the limit of {MOST_BYTES // 2**20} MB.")
    try:
        description = Description.model_validate_json(path.read_text("utf-8-sig", "replace"))
    except ValidationError as error:
        raise _problem(str(path), error) from None
    if description.format_version > FORMAT_VERSION:
        raise AnalysisError(f"{path} is from a later labeling-study. Upgrade this one.")
    return description


def _problem(place: str, error: ValidationError) -> AnalysisError:
    first = error.errors()[0]
    where = ".".join(map(str, first["loc"]))
    return AnalysisError(f"{place}: {where} {first['msg']}. Export the study again.")
