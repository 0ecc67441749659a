"""Read and write study.toml, from the models that declare its settings."""

import io
import re
import textwrap
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from typing import Any, TypeVar

import tomlkit
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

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
_TOML_RULES = "Use straight quotes, decimal points, and true and false in small letters."
_NAME_RULES = "start with a letter, and use up to 30 letters, digits and _, with no spaces"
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
        # tomllib's memory grows with the square of a dotted key's length.
        if _LONG_KEY.search(text):
            raise RecursionError
        values = _plain_keys(tomllib.loads(text))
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
        limit = f"A key may have up to {MAX_KEY_PARTS} parts."
        raise StudyError(f"{path} is nested too deeply to be a study.toml.", limit) from None
    except ValueError as error:
        raise StudyError(f"{path} is not valid TOML: {error}.", _TOML_RULES) from None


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
        return Message.of(_NAME_RULES)
    remedy = _REMEDIES.get(problem["type"], "").format(**limits)
    return Message.of(remedy or str(error or problem["msg"]))


def explain(problem: ErrorDetails) -> str:
    place = ".".join(str(part + 1) if isinstance(part, int) else part for part in problem["loc"])
    if problem["type"] == "extra_forbidden":
        return f"{place} is not a setting. Check its spelling and section against what init writes."
    message = (found := message_of(problem)).text
    if problem["type"] not in ("value_error", "missing") and not isinstance(problem["input"], dict):
        message += f", not {str(problem['input'])[:60]!r}"
    is_placed = not place or found.place.startswith(f"{place}.")
    return f"{message}." if is_placed else f"{place}: {message}."


def write_new(path: Path, text: str) -> None:
    if path.exists():
        raise StudyError(f"{path} exists already, and is left as it is. Give another name.")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def settings_text(settings: BaseModel) -> str:
    """Return a study.toml in which each setting has its description as a comment."""
    # TOML wants plain keys before every table.
    keys: list[str] = []
    tables: list[str] = []
    for name, value in settings:
        declared = type(settings).model_fields[name]
        about = _comments(description_in_file(declared))
        if isinstance(value, BaseModel):
            tables += ["", f"[{name}]", *_comments(value.__doc__), "", *_lines(value, set())]
        elif value == [] == declared.default:
            # As a key, it would be in the way of the tables that a researcher adds.
            example = (pair for table in declared.examples or [] for pair in table.items())
            lines = (f"# {key} = {toml_value(part)}" for key, part in example)
            tables += ["", *about, f"# [[{name}]]", *lines]
        elif isinstance(value, list) and value:
            described: set[str] = set()
            for entry in value:
                tables += ["", f"[[{name}]]", *([] if described else [*about, ""])]
                tables += _lines(entry, described)
        else:
            keys += [*about, f"{name} = {toml_value(value)}"]
    return "\n".join([*keys, *tables, ""])


def _lines(section: BaseModel, described: set[str]) -> Iterator[str]:
    """Yield a table's settings, with a comment above each that is not yet `described`."""
    for name, value in section:
        declared, is_new = type(section).model_fields[name], name not in described
        yield from _comments(description_in_file(declared) if is_new else None)
        described.add(name)
        # A setting with an example stays a comment until it is set: its default may follow others.
        is_default = value == declared.default and name not in section.model_fields_set
        if not (declared.examples and (value is None or is_default)):
            yield f"{name} = {toml_value(value)}"
        elif is_new:
            yield f"# {name} = {toml_value(declared.examples[0])}"


def _comments(text: str | None) -> list[str]:
    return [f"# {line}" for line in textwrap.wrap(text or "", 96)]


def toml_value(value: Any) -> str:
    if isinstance(value, BaseModel | dict):
        given = ((key, part) for key, part in dict(value).items() if part is not None)
        pairs = (f"{tomlkit.key(key).as_string()} = {toml_value(part)}" for key, part in given)
        return f"{{{', '.join(pairs)}}}"
    if isinstance(value, list) and any(isinstance(entry, BaseModel) for entry in value):
        entries = "".join(f"\n{toml_value(entry)}," for entry in value)
        return "[" + entries.replace("\n", "\n  ") + "\n]"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(toml_value, value))}]"
    # An amount keeps its trailing zeros.
    if isinstance(value, Decimal):
        return f"{value:f}"
    return "none" if value is None else tomlkit.item(value).as_string()
