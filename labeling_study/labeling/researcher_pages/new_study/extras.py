"""The optional part of a new study's form: more advisers, fields, options and explanations."""

import re
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath
from typing import Any

from django import forms

from labeling_study.labeling.design.displays.base import as_key
from labeling_study.labeling.design.settings import StudyFile
from labeling_study.labeling.researcher_pages.new_study.uploads import Upload
from stimuli_pipeline.bundle import BLOCKS
from stimuli_pipeline.settings import ADVISER_NAME, StimuliSettings

ADVISER_KINDS = {"": "No further adviser", "scores": "Scores", "advice": "Labels as given"}
COLUMN_LABELS = {
    "stimuli.fields": "Fields",
    "stimuli.record": "Recorded columns",
    "stimuli.options": "Options",
    "stimuli.split": "Calibration split",
}
MAX_FOLDERS_OFFERED = 100
_KINDS = [kind for kind, block in BLOCKS.items() if block.cell_form]


def adviser_fields(upload: Upload, named: set[str | None]) -> Iterator[tuple[str, forms.Field]]:
    """Yield two fields for each file that could be an adviser's: its kind, and its name.

    A file is taken for one if it has a column of advice, or a name that some design gives one.
    """
    for place, path in enumerate(upload.score_files):
        name = re.sub(r"\W+", "_", PurePosixPath(path).stem)[:40]
        is_given = "advice" in (upload.tables[path]["roles"] if path in upload.tables else ())
        kind = forms.ChoiceField(label=f"Advice in {path}", choices=ADVISER_KINDS, required=False)
        kind.initial = "advice" if is_given else "scores" if name in named else ""
        yield f"adviser_kind_{place}", kind
        called = forms.RegexField(
            f"^{ADVISER_NAME}$",
            label=f"Adviser’s name for {path}",
            required=False,
            initial=name,
            error_messages={"invalid": "Use up to 40 letters, digits and _, with no spaces."},
        )
        yield f"adviser_name_{place}", called


def adviser_options(upload: Upload, chosen: Mapping[str, Any]) -> list[tuple[str, str, str]]:
    """Return each adviser's option of build_stimuli, its name and its file, the main one first."""
    advisers: list[tuple[str, str, str]] = []
    for place, path in enumerate(upload.score_files):
        kind, name = chosen[f"adviser_kind_{place}"], chosen[f"adviser_name_{place}"]
        if path == chosen["scores"]:
            advisers.insert(0, (chosen["kind"], name, path))
        elif kind:
            advisers.append((chosen["kind"] if kind == "scores" else kind, name, path))
    return advisers


def folder_field(upload: Upload) -> forms.Field:
    """Return the choice of the folder with the items' pictures, where others hold explanations."""
    paths = map(PurePosixPath, upload.pictures)
    folders = sorted({str(folder) for path in paths for folder in (path, *path.parents[:-1])})
    return forms.ChoiceField(
        label="Folder of the items",
        choices=[("", "All pictures"), *((f, f) for f in folders[:MAX_FOLDERS_OFFERED])],
        required=False,
        help_text="Choose one if other folders hold explanations.",
    )


def column_fields(headings: list[str]) -> Iterator[tuple[str, forms.Field]]:
    """Yield a field for each setting of `[stimuli]` that names columns, and each explanation."""
    choices = [(heading, heading) for heading in headings]
    for name, label in COLUMN_LABELS.items():
        declared = StimuliSettings.model_fields[name.removeprefix("stimuli.")]
        shared: dict[str, Any] = {"label": label, "help_text": declared.description}
        if declared.default is None:
            yield (
                name,
                forms.ChoiceField(choices=[("", "None"), *choices], required=False, **shared),
            )
        else:
            shared["help_text"] += " Hold Ctrl or ⌘ to choose several."
            yield name, forms.MultipleChoiceField(choices=choices, required=False, **shared)
    for kind in _KINDS:
        field = forms.ChoiceField(choices=[("", "None"), *choices], required=False)
        field.label, field.help_text = f"Explanation: {kind}", f"It holds {BLOCKS[kind].cell_form}."
        yield f"explanation_{kind}", field


def with_columns(values: dict[str, Any], chosen: Mapping[str, Any]) -> StudyFile:
    """Return a design with the chosen columns in place of its own, in its conditions too."""
    stimuli = values["stimuli"]
    stimuli |= {name.partition(".")[2]: chosen[name] for name in COLUMN_LABELS if chosen[name]}
    for kind in (kind for kind in _KINDS if chosen[f"explanation_{kind}"]):
        held, new = stimuli.setdefault("explanations", {}), as_key(chosen[f"explanation_{kind}"])
        if old := next((name for name in held if held[name] == kind), None):
            del held[old]
        held[new] = kind
        for condition in (c for c in values.get("conditions", []) if "explanations" in c):
            condition["explanations"] = [new if n == old else n for n in condition["explanations"]]
    return StudyFile.model_validate(values)
