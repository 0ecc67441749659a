"""Read and write study.toml, from the models that declare its settings."""

import io
import re
import textwrap
import tomllib
from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from typing import Any, TypeVar

import tomlkit
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails
from tomlkit.items import Comment, Item, Table

from labeling_study.errors import StudyError
from labeling_study.studies.design.marks import description_in_file
from labeling_study.studies.tasks import TASKS
from user_errors import Message, UserError

MAX_BYTES = 6 * 2**20
MAX_KEY_PARTS = 32
_KEY_PART = r"""[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+'"""
_LONG_KEY = re.compile(rf"(?:\.[ \t]*+(?:{_KEY_PART})[ \t]*+){{{MAX_KEY_PARTS}}}")
_REMEDIES = {
    "missing": "fill this in",
    "string_too_short": "fill this in",
    "string_too_long": "use at most {max_length:,} characters",
    "too_short": "give at least {min_length}",
    "too_long": "give at most {max_length}",
    "greater_than": "enter a number above {gt:g}",
    "greater_than_equal": "enter at least {ge:g}",
    "less_than": "enter a number below {lt:g}",
    "less_than_equal": "enter at most {le:g}",
    "literal_error": "choose {expected}",
    "decimal_max_places": "use at most {decimal_places} decimals",
    "decimal_parsing": "enter an amount, such as 5.00",
}
_END_OF_NAME_PATTERN = "]{0,29}$"
Model = TypeVar("Model", bound=BaseModel)


def read_settings(model: type[Model], path: Path) -> Model:
    if not path.is_file():
        raise StudyError(f"There is no file {path}. The init command writes one.")
    with path.open("rb") as file:
        return parse_settings(model, str(path), file.read(MAX_BYTES + 1), path.parent)


def parse_settings(
    model: type[Model], path: str, content: bytes, folder: Path | None = None
) -> Model:
    """Read the content of a study.toml. It may name files in `folder`, if there is one."""
    if len(content) > MAX_BYTES:
        raise StudyError(f"{path} is over the limit of 6 MB for a study.toml.")
    try:
        text = io.StringIO(content.decode("utf-8-sig"), newline=None).read()
        values = _plain_keys(parse_toml(text))
        return model.model_validate(values, context={"folder": folder})
    except ValidationError as error:
        # One stray setting is more likely a slip.
        if sum(problem["type"] == "extra_forbidden" for problem in error.errors()) > 1:
            _refuse_file_of_another_task(model, path, values)
        problems = dict.fromkeys(f"  {explain(problem)}" for problem in error.errors())
        raise StudyError("\n".join([f"Correct {path}:", *problems])) from None
    except UnicodeDecodeError:
        raise StudyError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except RecursionError:
        raise StudyError(
            f"{path} is nested too deeply to be a study.toml. A key may have up to "
            f"{MAX_KEY_PARTS} parts."
        ) from None
    except ValueError as error:
        raise StudyError(
            f"{path} is not valid TOML: {error}. Text needs straight quotes, a number a decimal "
            "point, and true and false small letters."
        ) from None


def parse_toml(text: str) -> dict[str, Any]:
    """Parse TOML, or raise `RecursionError` if it is nested too deeply."""
    # tomllib's memory grows with the square of a dotted key's length.
    if _LONG_KEY.search(text):
        raise RecursionError
    return tomllib.loads(text)


def _refuse_file_of_another_task(model: type[BaseModel], path: str, values: Any) -> None:
    for task in TASKS.values():
        with suppress(ValidationError):
            if task.settings_model is not model and task.settings_model.model_validate(values):
                raise StudyError(f"{path} is for a {task.name} study, not this kind.")


def _plain_keys(value: Any) -> Any:
    """Rewrite keys such as `Base-Pay` as `base_pay`, at every depth."""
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


def message_of(problem: ErrorDetails) -> Message:
    """Return what pydantic found wrong with a setting, as a clause that says what to do."""
    limits = problem.get("ctx", {})
    if isinstance(error := limits.get("error"), UserError):
        return error.message
    if limits.get("pattern", "").endswith(_END_OF_NAME_PATTERN):
        return Message.of(
            "start with a letter, and use up to 30 letters, digits and _, with no spaces"
        )
    remedy = _REMEDIES.get(problem["type"], "").format(**limits)
    return Message.of(remedy or str(error or problem["msg"]))


def explain(problem: ErrorDetails) -> str:
    place = ".".join(str(part + 1) if isinstance(part, int) else part for part in problem["loc"])
    if problem["type"] == "extra_forbidden":
        return f"{place} is not a setting. Check its spelling and section against what init writes."
    message = (found := message_of(problem)).text
    if problem["type"] not in ("value_error", "missing") and not isinstance(problem["input"], dict):
        message += f", not {str(problem['input'])[:60]!r}"
    return (
        f"{place}: {message}."
        if place and not found.place.startswith(f"{place}.")
        else f"{message}."
    )


def write_settings(settings: BaseModel, path: Path) -> None:
    write_new(path, settings_text(settings))


def write_new(path: Path, text: str) -> None:
    if path.exists():
        raise StudyError(f"{path} exists already, and is left as it is. Give another name.")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def settings_text(settings: BaseModel) -> str:
    """Return a study.toml in which each setting has its description as a comment."""
    document = tomlkit.document()
    fields, examples = type(settings).model_fields, []
    # An empty list is a plain key, and those come before every table.
    for name, value in sorted(settings, key=lambda setting: setting[1] != []):
        description = description_in_file(fields[name])
        if isinstance(value, BaseModel):
            document.add(name, _table(value, value.__doc__, set()))
        elif value == [] == fields[name].default:
            # As a key, it would be in the way of the tables that a researcher adds.
            lines = [*textwrap.wrap(description or "", 96), f"[[{name}]]"]
            for example in fields[name].examples or []:
                lines += [f"{key} = {toml_value(part)}" for key, part in example.items()]
            examples += ["\n", *(f"# {line}\n" for line in "\n".join(lines).splitlines())]
        elif isinstance(value, list) and value:
            described: set[str] = set()
            tables = tomlkit.aot()
            for entry in value:
                tables.append(_table(entry, None if described else description, described))
            document.add(name, tables)
        else:
            for comment in _comments(description):
                document.add(comment)
            document.add(name, _item(value))
    return tomlkit.dumps(document) + "".join(examples)


def _table(section: BaseModel, introduction: str | None, described: set[str]) -> Table:
    """Return a section as a table, with a comment above each setting not yet `described`."""
    table = tomlkit.table()
    if introduction:
        for comment in _comments(introduction):
            table.add(comment)
        table.add(tomlkit.nl())
    for name, value in section:
        field = type(section).model_fields[name]
        is_new = name not in described
        for comment in _comments(description_in_file(field) if is_new else None):
            table.add(comment)
        described.add(name)
        # A setting with an example stays a comment until it is set: its default may follow others.
        is_default = value == field.default and name not in section.model_fields_set
        if not (field.examples and (value is None or is_default)):
            table.add(name, _item(value))
        elif is_new:
            table.add(tomlkit.comment(f"{name} = {toml_value(field.examples[0])}"))
    return table


def _comments(text: str | None) -> list[Comment]:
    return [tomlkit.comment(line) for line in textwrap.wrap(text or "", 96)]


def toml_value(value: Any) -> str:
    return "none" if value is None else _item(value).as_string()


def _item(value: Any) -> Item:
    if isinstance(value, BaseModel | dict):
        table = tomlkit.inline_table()
        table.update({name: _item(part) for name, part in dict(value).items() if part is not None})
        return table
    if isinstance(value, list) and any(isinstance(entry, BaseModel) for entry in value):
        entries = "".join(f"\n{toml_value(entry)}," for entry in value)
        return tomlkit.value("[" + entries.replace("\n", "\n  ") + "\n]")
    if isinstance(value, list | tuple):
        array = tomlkit.array()
        array.extend(map(_item, value))
        return array
    # An amount keeps its trailing zeros.
    return tomlkit.value(f"{value:f}") if isinstance(value, Decimal) else tomlkit.item(value)
