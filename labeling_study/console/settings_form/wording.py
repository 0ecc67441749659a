"""Say what is wrong with a setting in the words of the page, not those of study.toml."""

import re
from collections.abc import Iterator
from functools import cache

from pydantic import BaseModel
from pydantic_core import ErrorDetails

from labeling_study.console.settings_form.controls import Control, Rows, Table, controls_of
from labeling_study.studies.models import Study
from labeling_study.studies.tasks import task_of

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
    "literal_error": "choose one of the options",
    "decimal_max_places": "use at most {decimal_places} decimals",
}
_NAME_PATTERN = "]{0,29}$"
_ADVICE_FOR_FILE = re.compile(r" Write \w+ = .* under \[\w+\][^.]*\.")
# What is in quotes is the researcher's own text, and is left as it is.
_SETTING = re.compile(r'"[^"]*"|`?\b([a-z_]+[._][a-z_]+|(?<=`)\w+)\b`?')


def remedy(problem: ErrorDetails) -> str:
    limits = problem.get("ctx", {})
    if limits.get("pattern", "").endswith(_NAME_PATTERN):
        return "start with a letter, and use up to 30 letters, digits and _, with no spaces"
    if problem["type"] in _REMEDIES:
        return _REMEDIES[problem["type"]].format(**limits)
    return problem["msg"].removeprefix("Value error, ")


def settings_named_in(text: str) -> list[str]:
    return [name for name in _SETTING.findall(text) if name]


def in_page_words(text: str, study: Study) -> str:
    """Replace each setting's name in a text, such as trials.count, by its label on the page."""
    task = task_of(study)
    labels = _labels(task.settings_model, *task.hidden_settings(study))
    text = _ADVICE_FOR_FILE.sub("", text)
    return _SETTING.sub(lambda m: f"“{labels[m[1]]}”" if m[1] in labels else m[0], text)


@cache
def _labels(model: type[BaseModel], *hidden: str) -> dict[str, str]:
    return {
        name: control.label
        for owner, control in _all_controls("", model)
        for name in (control.key, f"{owner}.{control.key}")
        if owner not in hidden
    }


def _all_controls(owner: str, model: type[BaseModel]) -> Iterator[tuple[str, Control]]:
    for key, control in controls_of(model).items():
        yield owner, control
        if isinstance(table := control.row if isinstance(control, Rows) else control, Table):
            for kind in table.kinds.values():
                yield from _all_controls(key, kind)
