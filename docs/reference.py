"""Write reference.md from the declarations of commands, settings and columns: `make docs`."""

import argparse
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import SimpleNamespace

import django
from django.core.management import load_command_class
from pydantic import BaseModel

from docs.limits import limits

PAGE = Path(__file__).with_name("reference.md")


def _table(title: str, headings: list[str], rows: Iterable[list[str]]) -> Iterator[str]:
    yield from ("", title, "")
    for cells in (headings, ["---"] * len(headings), *rows):
        yield "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def _settings(title: str, model: type[BaseModel], names: Iterable[str]) -> Iterator[str]:
    from labeling_study.studies.design.marks import description_in_file
    from labeling_study.studies.design.settings_file import toml_value

    def row(name: str) -> list[str]:
        field = model.model_fields[name]
        default = field.default
        if isinstance(default, BaseModel) and len(counts := set(dict(default).values())) == 1:
            (default,) = counts
        shown = "" if default is None else "required" if field.is_required() else None
        shown = f"`{toml_value(default)}`" if shown is None else shown
        return [f"`{name}`", shown, description_in_file(field)]

    return _table(title, ["Setting", "Default", "Meaning"], map(row, names))


def _meanings(title: str, heading: str, meanings: Iterable[tuple[str, str]]) -> Iterator[str]:
    return _table(title, [heading, "Meaning"], ([f"`{name}`", text] for name, text in meanings))


def _commands() -> Iterator[str]:
    from labeling_study.cli import COMMANDS

    for name in COMMANDS:
        parser = load_command_class("labeling_study", name).create_parser("labeling-study", name)
        rows = []
        for action in parser._actions:
            if action.help != argparse.SUPPRESS and action.dest not in ("help", "traceback"):
                value = action.metavar or "|".join(
                    map(str, action.choices or [action.dest.upper()])
                )
                values = [] if action.nargs == 0 else [value] if type(value) is str else value
                form = " ".join([", ".join(action.option_strings), *values]).strip()
                form += "…" * (action.nargs not in (None, 0, "?"))
                rows.append([f"`{form}`", (action.help or "") % vars(action)])
        yield from _table(f"### `{name}`\n\n{parser.description}", ["Argument", "Meaning"], rows)


def reference() -> str:
    from labeling_study.counting.results import export as counting
    from labeling_study.counting.settings import Condition, CountingFile
    from labeling_study.labeling.design.analysis import Contrast
    from labeling_study.labeling.design.displays import DISPLAYS
    from labeling_study.labeling.design.phases import Phase
    from labeling_study.labeling.design.settings import StudyFile
    from labeling_study.labeling.design.survey import KINDS, Questionnaire
    from labeling_study.labeling.models import Materials
    from labeling_study.labeling.results import dialogues
    from labeling_study.studies.export.shared_tables import RECRUITER_IDS, tables_of
    from labeling_study.studies.flow.events import event_kinds
    from labeling_study.studies.models import Study
    from labeling_study.studies.questionnaires.kinds import Question
    from labeling_study.studies.tasks import TASKS

    design = StudyFile()
    study = Materials(
        study=Study(pk=0, task="labeling", settings=design.model_dump(mode="json"))
    ).study
    # The columns depend on the bundle. This stands in for one with a factor, texts and notes.
    factors = {
        "FACTOR": ["each has a column, such as the paper's `shift`, `difficulty` and `size`"]
    }
    manifest = SimpleNamespace(
        settings=design.stimuli,
        recorded={},
        factors=factors,
        candidates=[SimpleNamespace(text="…", note="…")],
    )
    study.materials.bundle = SimpleNamespace(manifest=manifest, tree=None)
    lines = [
        "# Reference",
        "",
        "`make docs` writes this page from the code. It has the [commands](#commands), the "
        "[limits](#limits), the [settings](#settings) and the [export's columns](#responsescsv).",
        "",
        "## Commands",
        *_commands(),
        *_table("## Limits", ["What", "Limit"], limits()),
        *_settings(
            "## Settings\n\nA count by cell, such as `clean`, is one number for all four cells, or "
            "`{ easy_small = 1, easy_large = 0, hard_small = 1, hard_large = 2 }`. Labels are "
            "class indices, as in torchvision.",
            StudyFile,
            ["preset"],
        ),
    ]
    for name, section in design:
        if isinstance(section, BaseModel):
            lines += _settings(f"### `[{name}]`", type(section), type(section).model_fields)
    for name, display in DISPLAYS.items():
        title = f'### `[[conditions]]` with `display = "{name}"`\n\n{display.__doc__}'
        lines += _settings(title, display, [n for n in display.model_fields if n != "display"])
    lines += _settings("### `[[phases]]`", Phase, Phase.model_fields)
    lines += _settings("### A contrast in `[analysis]`", Contrast, Contrast.model_fields)
    lines += _settings("### `[[questionnaires]]`", Questionnaire, Questionnaire.model_fields)
    lines += _settings("### Every question", Question, Question.model_fields)
    for name, kind in KINDS.items():
        own = [n for n in kind.model_fields if n in kind.__annotations__]
        title = f'### A question with `kind = "{name}"`\n\n{" ".join(kind.__doc__.split())}'
        lines += _settings(title, kind, own)
    for table in (*tables_of(study), RECRUITER_IDS):
        if table.file == "practice.csv":
            lines += ["", "## practice.csv", "", "It has the columns of responses.csv."]
            continue
        columns = ((column.name, column.description) for column in table.columns)
        lines += _meanings(f"## {table.file}", "Column", columns)
    for table in dialogues.tables(study):
        columns = ((column.name, column.description) for column in table.columns)
        lines += _meanings(f"## {table.file}, with dialogues", "Column", columns)
    lines += _meanings("## Kinds of event", "Kind", event_kinds(study).items())
    lines += [
        "",
        "## A counting study",
        "",
        "`[recruiting]`, `[[questionnaires]]` and the other files are as above.",
        *_settings("### study.toml", CountingFile, ["preset"]),
    ]
    for name, section in CountingFile():
        if isinstance(section, BaseModel) and name != "recruiting":
            fields = type(section).model_fields
            own = [n for n in fields if name != "study" or n in type(section).__annotations__]
            title = f"### `[{name}]`" + ", where it differs" * (name == "study")
            lines += _settings(title, type(section), own)
    lines += _settings("### `[[conditions]]`", Condition, Condition.model_fields)
    files = {table.file: table.columns for table in counting.tables(Study(pk=0, settings={}))}
    for file, own_columns in (files | {"participants.csv": counting.PARTICIPANT_COLUMNS}).items():
        lines += _meanings(f"### {file}", "Column", ((c.name, c.description) for c in own_columns))
    lines += _meanings("### Kinds of event", "Kind", TASKS["counting"].event_kinds.items())
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "labeling_study.settings"
    django.setup()
    PAGE.write_text(reference(), encoding="utf-8")
