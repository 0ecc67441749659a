"""Read an export's study.json, which describes its study."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from spreadsheets import read_text
from study_analysis.errors import AnalysisError

FILE = "study.json"
FORMAT_VERSION = 1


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

    @property
    def when_exported(self) -> str:
        if not self.exported_at:
            return "The export does not say when it was made."
        return f"The data were exported on {self.exported_at.astimezone(UTC):%F at %H:%M} UTC."


def read_description(folder: Path) -> Description:
    if not folder.is_dir():
        is_zip = folder.suffix.lower() == ".zip"
        remedy = "Unzip it first." if is_zip else "Name an export's folder."
        raise AnalysisError(f"{folder} is not a folder. {remedy}")
    if not (path := folder / FILE).exists():
        if (folder / "dialogues.csv").exists():
            raise AnalysisError(f"{folder} has dialogues but no {FILE}. Export the study again.")
        return Description()
    description: Description = validated(Description.model_validate_json, read_text(path), path)
    if description.format_version > FORMAT_VERSION:
        raise AnalysisError(f"{path} is from a newer release. Upgrade labeling-study.")
    return description


def validated(validate: Any, content: object, place: object) -> Any:
    """Return what a pydantic model's `validate` makes of some content, or name the first fault."""
    try:
        return validate(content)
    except ValidationError as error:
        where, problem = ".".join(map(str, error.errors()[0]["loc"])), error.errors()[0]["msg"]
        raise AnalysisError(f"{place}: {where} {problem}. Export the study again.") from None
