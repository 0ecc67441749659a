"""Run `build_stimuli` on an upload, and read how far it has come."""

import re
from pathlib import Path
from typing import Any

import tomlkit

from labeling_study.labeling.researcher_pages.new_study.choices import ChoicesForm, in_page_words
from labeling_study.labeling.researcher_pages.new_study.designs import given_values
from labeling_study.labeling.researcher_pages.new_study.uploads import Upload

_BAR = re.compile(r"^(?P<stage>\w[\w ]*?) *: +(?P<percent>\d+)%\|.*\| (?P<rest>.*)", re.MULTILINE)


def start_build(upload: Upload, form: ChoicesForm) -> None:
    """Start the command with saved scores, and so with no model. The upload must be locked."""

    def prepare(work: Path) -> list[str]:
        # The other sections could name a file of this server, and the build needs none of them.
        values = given_values(form.design)
        needed = {n: part for n, part in values.items() if n in ("stimuli", "trials", "conditions")}
        (config := work / "study.toml").write_text(tomlkit.dumps(needed), "utf-8")
        arguments = ["build_stimuli", f"--config={config}", *form.options]
        if classes := form.cleaned_data["classes"]:
            (upload.files / "Classes").write_text(classes, "utf-8")
            arguments.append("--classes=Classes")
        return arguments

    upload.delete_build()
    upload.write("choices", form.cleaned_data)
    upload.build.start(prepare, cwd=upload.files)


def progress(upload: Upload) -> dict[str, Any]:
    """Return the build's notes so far, and its latest progress bar."""
    bars = [bar.groupdict() for bar in _BAR.finditer(upload.build.log)]
    return {"notes": map(in_page_words, upload.build.messages), "bar": bars[-1] if bars else None}
