"""Build stimuli, pilot a study and analyse it from Python, with the commands' own code.

Paths in a data frame or in a `config` start from the current folder.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory
from typing import Any
from unittest.mock import patch

import django
import numpy as np
import pandas as pd
import tomlkit
from django.core.management import CommandError, call_command

from labeling_study.errors import StudyError
from study_analysis import analyze as analysis
from study_analysis.analyze import Results
from study_analysis.reporting.results_folder import ResultsFolder, Source

Place = str | os.PathLike[str]
Config = Mapping[str, Any] | Place | None
_PILOT = "pilot"


def build(
    items: pd.DataFrame,
    *,
    out: Place,
    probabilities: Any = None,
    logits: Any = None,
    advice: Any = None,
    classes: Sequence[Any] | None = None,
    config: Config = None,
) -> Results:
    """Build a bundle, as `build_stimuli` does, from items with id, label, and text, file or fields.

    `probabilities` and `logits` are arrays (items, classes), in the order of `items` and of
    `classes`. `advice` has a label for each item, or None to abstain. Each can also be a data frame
    with the columns of that option's file, or a dict with one for each adviser's name. An index
    named "id" or "file" counts as that column.
    """
    index, is_key = items.index, items.index.name in {"id", "file"} - {*items}
    items = items.reset_index(drop=not is_key)
    key = "file" if "file" in items else "id"
    if key not in items:
        raise StudyError('The items need a column "id", or for pictures "file".')
    frames = {Path("items"): items}
    arguments: list[Any] = ["--texts" if "text" in items else "--table", "items"]
    options = {"probabilities": probabilities, "logits": logits, "advice": advice}
    for option, given in options.items():
        for name, values in (given if isinstance(given, Mapping) else {"main": given}).items():
            if values is not None:
                what = f"{option} of {name}"
                headings = ["advice"] if option == "advice" else classes
                frames[Path(what)] = _rows(values, items[key].set_axis(index), headings, what)
                arguments += [f"--{option}", f"{name}={what}"]
    if key == "file":
        images = os.path.commonpath([Path(file).absolute().parent for file in items["file"]])
        arguments[:2] = "--images", images, "--labels", "items"
        for path, rows in frames.items():
            frames[path] = rows.assign(file=[os.path.relpath(f, images) for f in rows["file"]])
    _start_django()
    names = None if classes is None else [*map(str, classes)]
    # A fork could deadlock on the threads of a notebook, or those of JAX once `analyze` has run.
    with _config_option(config) as settings, patch("stimuli_pipeline.workers.CAN_FORK", False):
        try:
            arguments += [*settings, "--out", out]
            call_command("build_stimuli", *map(os.fspath, arguments), frames=frames, classes=names)
        except CommandError as error:
            raise StudyError(str(error)) from None
    return Results(Path(out, "bundle"), Path(out, "report.html").read_text("utf-8"))


def _rows(values: Any, keys: "pd.Series[Any]", headings: Any, what: str) -> pd.DataFrame:
    """Return an adviser's table, in which each row names its item."""
    if isinstance(values, pd.Series) and what.startswith("advice"):
        values = values.to_frame("advice")
    if isinstance(values, pd.DataFrame):
        if keys.name in (*values, values.index.name):
            return values.reset_index(drop=keys.name in values)
        if {*values.index} == {*keys.index} and not values.index.equals(keys.index):
            raise StudyError(
                f"The {what} and the items differ in order. Give both the {keys.name}."
            )
    else:
        if headings is None:
            raise StudyError(f"The {what} have no headings. Give classes, in their columns' order.")
        values = pd.DataFrame(np.asarray(values, object))
        if values.shape[1] != len(headings):
            raise StudyError(f"The {what} have {values.shape[1]} columns, not {len(headings)}.")
        values.columns = headings
    if len(values) != len(keys):
        raise StudyError(f"The {what} have {len(values):,} rows, for {len(keys):,} items.")
    return pd.concat([keys.reset_index(drop=True), values.reset_index(drop=True)], axis=1)


def pilot(bundle: Place, *, out: Place, config: Config = None, participants: int = 30) -> Results:
    """Send simulated participants through a study, and export them. No data folder is touched.

    An earlier pilot in `out` is replaced.
    """
    folder = ResultsFolder(Path(out), _PILOT, "study.json", Source(_PILOT, "simulated"))
    with TemporaryDirectory() as home, _config_option(config) as option:
        own = {"LABELING_STUDY_HOME": home, "DATABASE_URL": "", "LABELING_STUDY_URL": ""}
        _run("load_study", bundle, "--slug", _PILOT, "--draft", *option, **own)
        _run("simulate", _PILOT, "--participants", participants, **own)
        _run("export", _PILOT, "--include-simulated", "--out", Path(home, "export"), **own)
        files = {path.name: path.read_bytes() for path in Path(home, "export").iterdir()}
    # All pilots count as one study, so that a later one's results may replace an earlier one's.
    described = json.loads(files["study.json"]) | {"study_id": _PILOT}
    folder.write(files | {"study.json": json.dumps(described, indent=1).encode()})
    answers = pd.read_csv(Path(out, "responses.csv"))
    look = "<style>td, th { font: 13px system-ui; padding: 4px; white-space: nowrap }</style>"
    return Results(Path(out), look + answers.to_html(max_rows=20, border=0), {"responses": answers})


def analyze(
    data: Place | pd.DataFrame,
    *,
    out: Place,
    config: Config = None,
    reference: str | None = None,
    **options: Any,
) -> Results:
    """Analyse an export, or a table of trials as a file or a data frame, as `analyze` does.

    The `options` are the command's: quick, by, crossed, columns (a dict), where, cohort and seed.
    """
    _start_django()
    from labeling_study.labeling.design.analysis import given_plan

    with _config_option(config) as option:
        plan = given_plan(Path(option[1]) if option else None, reference)
    for name in {"by", "crossed", "where"} & options.keys():
        options[name] = [options[name]] if isinstance(options[name], str) else options[name]
    source = data if isinstance(data, pd.DataFrame) else Path(data)
    return analysis.analyze(source, Path(out), analysis=plan, **options)


@cache
def _start_django() -> None:
    """Load the settings, which opens no database. Django would also set the clock to UTC."""
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "labeling_study.settings")
    with patch.dict(os.environ):
        django.setup()
    time.tzset()


@contextmanager
def _config_option(config: Config) -> Iterator[list[Any]]:
    """Yield --config with its file. A dict's is in the current folder, where its paths start."""
    if not isinstance(config, Mapping):
        yield [] if config is None else ["--config", config]
        return
    with NamedTemporaryFile(prefix="config-", suffix=".toml", dir=".") as file:
        file.write(tomlkit.dumps(config).encode())
        file.flush()
        yield ["--config", Path(file.name).name]


def _run(*arguments: Any, **environment: str) -> None:
    """Run a command in a process that can have its own data folder. Raise its refusal."""
    words = [os.fspath(word) if isinstance(word, os.PathLike) else str(word) for word in arguments]
    done = subprocess.run(
        [sys.executable, "-P", "-X", "utf8", "-m", "labeling_study", *words],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)} | environment,
        capture_output=True,
        encoding="utf-8",
    )
    if done.returncode:
        raise StudyError(done.stderr.rpartition("CommandError: ")[2].strip())
