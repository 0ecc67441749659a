"""Read and write study.toml, from the models that declare its settings."""

import io
import json
import textwrap
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from labeling_study.errors import StudyError
from labeling_study.studies.tasks import TASKS

MAX_BYTES = 2**20
Model = TypeVar("Model", bound=BaseModel)


def read_settings(model: type[Model], path: Path) -> Model:
    if not path.is_file():
        raise StudyError(f"There is no file {path}. The init command writes one.")
    with path.open("rb") as file:
        return parse_settings(model, str(path), file.read(MAX_BYTES + 1), path.parent)


def parse_settings(
    model: type[Model], path: str, content: bytes, folder: Path | None = None
) -> Model:
    """`folder` is where the files that it names lie. Without one, it may name none."""
    if len(content) > MAX_BYTES:
        raise StudyError(f"{path} is over the limit of 1 MB for a study.toml.")
    try:
        text = io.StringIO(content.decode("utf-8-sig"), newline=None).read()
        values = _plain_keys(tomllib.loads(text))
        return model.model_validate(values, context={"folder": folder})
    except ValidationError as error:
        # One stray setting is more likely a slip.
        if sum(problem["type"] == "extra_forbidden" for problem in error.errors()) > 1:
            _refuse_another_task_s(model, path, values)
        problems = dict.fromkeys(f"  {explain(problem)}" for problem in error.errors())
        raise StudyError("\n".join([f"Correct {path}:", *problems])) from None
    except UnicodeDecodeError:
        raise StudyError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except RecursionError:
        raise StudyError(f"{path} is nested too deeply to be a study.toml.") from None
    except ValueError as error:
        raise StudyError(
            f"{path} is not valid TOML: {error}. Text needs straight quotes, a number a decimal "
            "point, and true and false small letters."
        ) from None


def _refuse_another_task_s(model: type[BaseModel], path: str, values: Any) -> None:
    for task in TASKS.values():
        with suppress(ValidationError):
            if task.settings_model is not model and task.settings_model.model_validate(values):
                raise StudyError(f"{path} is for a {task.name} study, which this does not make.")


def _plain_keys(value: Any) -> Any:
    """Take `Base-Pay` for `base_pay`."""
    if isinstance(value, list):
        return [_plain_keys(item) for item in value]
    if not isinstance(value, dict):
        return value
    table = {}
    for key, item in value.items():
        if (name := key.lower().replace("-", "_")) in table:
            raise ValueError(f"{name} is set twice")
        table[name] = _plain_keys(item)
    return table


def explain(problem: ErrorDetails) -> str:
    place = ".".join(str(part + 1) if isinstance(part, int) else part for part in problem["loc"])
    if problem["type"] == "extra_forbidden":
        return f"{place} is not a setting. Check its spelling and section against what init writes."
    message = problem["msg"].removeprefix("Value error, ")
    if problem["type"] not in ("value_error", "missing") and not isinstance(problem["input"], dict):
        message += f", not {str(problem['input'])[:60]!r}"
    return f"{place}: {message}." if place else f"{message}."


def write_settings(settings: BaseModel, path: Path) -> None:
    if path.exists():
        raise StudyError(f"{path} exists already, and is left as it is. Give another name.")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(settings_text(settings), encoding="utf-8")


def settings_text(settings: BaseModel) -> str:
    return "\n".join(_file_lines(settings)).strip() + "\n"


def _file_lines(settings: BaseModel) -> Iterator[str]:
    explained: set[str] = set()
    for name, value in settings:
        description = type(settings).model_fields[name].description
        if isinstance(value, BaseModel):
            yield from ("", *_comment(value.__doc__), f"[{name}]", *_table_lines(value, set()))
        elif isinstance(value, list):
            yield from ("", *_comment(description))
            for entry in value:
                yield from (f"[[{name}]]", *_table_lines(entry, explained), "")
        else:
            yield from (*_comment(description), f"{name} = {toml_value(value)}")


def _table_lines(table: BaseModel, explained: set[str]) -> Iterator[str]:
    for name, value in table:
        field = type(table).model_fields[name]
        if name not in explained:
            explained.add(name)
            yield from _comment(field.description)
        if value is None and field.examples:
            yield f"# {name} = {toml_value(field.examples[0])}"
        else:
            yield f"{name} = {toml_value(value)}"


def _comment(text: str | None) -> list[str]:
    return textwrap.wrap(text or "", 98, initial_indent="# ", subsequent_indent="# ")


def toml_value(value: Any) -> str:
    if isinstance(value, BaseModel):
        return (
            "{ "
            + ", ".join(f"{name} = {toml_value(item)}" for name, item in value if item is not None)
            + " }"
        )
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(toml_value, value)) + "]"
    return str(value) if isinstance(value, Decimal) else json.dumps(value, ensure_ascii=False)
