"""Build stimuli, pilot a study and analyse it from Python, with the commands' own code.

`build` and `pilot` run their commands in a process of their own, so a notebook needs no Django.
Paths in a data frame or in a `config` start from the current folder.
"""

import html
import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import tomlkit

from labeling_study.errors import StudyError
from labeling_study.labeling.design.analysis import given_plan
from study_analysis import analyze as analysis
from study_analysis.reporting.report import in_frame

Place = str | os.PathLike[str]
Config = Mapping[str, Any] | Place | None
_PILOT = "pilot"


@dataclass(frozen=True)
class Stimuli:
    """A run folder that `build` wrote. As a path it is the bundle, and it draws as its report."""

    run: Path

    def __fspath__(self) -> str:
        return str(self.run / "bundle")

    def _repr_html_(self) -> str:
        return in_frame((self.run / "report.html").read_text("utf-8"))


@dataclass(frozen=True)
class Export:
    """An export's folder, which can be used as a path."""

    folder: Path

    def __fspath__(self) -> str:
        return str(self.folder)

    @property
    def responses(self) -> pd.DataFrame:
        return pd.read_csv(self.folder / "responses.csv")

    def _repr_html_(self) -> str:
        where = html.escape(str(self.folder))
        return f"<p>Simulated participants, in {where}:</p>{self.responses.head().to_html()}"


def build(
    items: pd.DataFrame,
    *,
    out: Place,
    probabilities: Any = None,
    logits: Any = None,
    advice: Any = None,
    classes: Sequence[Any] | None = None,
    config: Config = None,
) -> Stimuli:
    """Build a bundle, as `build_stimuli` does, from items with id, label, and text, file or fields.

    `probabilities` and `logits` are arrays (items, classes), in the order of `items` and of
    `classes`. `advice` has a label for each item, or None to abstain. Each can also be a data frame
    with the columns of that option's file, or a dict with one for each adviser's name.
    """
    items = items.reset_index(drop="id" in items or items.index.name != "id")
    key = "file" if "file" in items else "id"
    if key not in items:
        raise StudyError('The items need a column "id", or for pictures "file".')
    if key == "file":
        files = [Path(file).absolute() for file in items["file"]]
        images = Path(os.path.commonpath([file.parent for file in files]))
        names = [file.relative_to(images).as_posix() for file in files]
    renamed = dict(zip(items[key], names, strict=True)) if key == "file" else {}

    def as_csv(rows: pd.DataFrame) -> str:
        return rows.assign(**{key: [renamed.get(k, k) for k in rows[key]]}).to_csv(index=False)

    with _files_here(out) as file:
        table = file("items.csv", as_csv(items))
        arguments: list[Any] = ["--texts" if "text" in items else "--table", table]
        if key == "file":
            arguments = ["--images", images, "--labels", table]
        if classes is not None:
            arguments += ["--classes", file("classes.json", json.dumps([*map(str, classes)]))]
        options = {"probabilities": probabilities, "logits": logits, "advice": advice}
        for option, given in options.items():
            for name, values in (given if isinstance(given, Mapping) else {"main": given}).items():
                if values is not None:
                    headings = ["advice"] if option == "advice" else classes
                    rows = _rows(values, items[key], headings, f'{option} of "{name}"')
                    path = file(f"{option}-{len(arguments)}.csv", as_csv(rows))
                    arguments += [f"--{option}", f"{name}={path}"]
        print(_run("build_stimuli", *arguments, *_config(config, file), "--out", out))
    return Stimuli(Path(out))


def _rows(values: Any, keys: "pd.Series[Any]", headings: Any, what: str) -> pd.DataFrame:
    """Return an adviser's table, in which each row names its item."""
    if isinstance(values, pd.DataFrame) and keys.name in values:
        return values
    if not isinstance(values, pd.DataFrame):
        if headings is None:
            raise StudyError(f"The {what} have no headings. Give classes, in their columns' order.")
        values = pd.DataFrame(np.asarray(values, object))
        if values.shape[1] != len(headings):
            raise StudyError(f"The {what} have {values.shape[1]} columns, not {len(headings)}.")
        values.columns = headings
    if len(values) != len(keys):
        raise StudyError(f"The {what} have {len(values):,} rows, for {len(keys):,} items.")
    return pd.concat([keys, values.reset_index(drop=True)], axis=1)


def pilot(bundle: Place, *, out: Place, config: Config = None, participants: int = 30) -> Export:
    """Send simulated participants through a study, and export them. No data folder is touched.

    An earlier pilot in `out` is replaced.
    """
    described = Path(out, "study.json")
    with TemporaryDirectory() as home, _files_here(out) as file:
        own = {"LABELING_STUDY_HOME": home, "DATABASE_URL": "", "LABELING_STUDY_URL": ""}
        _run("load_study", bundle, "--slug", _PILOT, "--draft", *_config(config, file), **own)
        _run("simulate", _PILOT, "--participants", participants, **own)
        earlier = json.loads(described.read_bytes()) if described.exists() else {}
        for path in Path(out).glob("*"):
            if earlier.get("study_id") == _PILOT and path.name in earlier["files"]:
                path.unlink()
        _run("export", _PILOT, "--include-simulated", "--out", out, **own)
    # All pilots count as one study, so that a later one's results may replace an earlier one's.
    marks = {"study_id": _PILOT, "files": sorted(path.name for path in Path(out).iterdir())}
    described.write_text(json.dumps(json.loads(described.read_bytes()) | marks, indent=1), "utf-8")
    return Export(Path(out))


def analyze(
    data: Place | pd.DataFrame,
    *,
    out: Place,
    config: Config = None,
    reference: str | None = None,
    **options: Any,
) -> analysis.Results:
    """Analyse an export, or a table of trials as a file or a data frame, as `analyze` does.

    The `options` are the command's: quick, by, crossed, columns (a dict), where, cohort and seed.
    """
    with _files_here(out) as file:
        plan = given_plan(next(map(Path, _config(config, file)[1:]), None), reference)
    for name in {"by", "crossed", "where"} & options.keys():
        options[name] = [options[name]] if isinstance(options[name], str) else options[name]
    source = data if isinstance(data, pd.DataFrame) else Path(data)
    return analysis.analyze(source, Path(out), analysis=plan, **options)


@contextmanager
def _files_here(out: Place) -> Iterator[Callable[[str, str], Path]]:
    """Yield a function that writes a file for a command, where relative paths in it hold."""
    with ExitStack() as written:

        def file(name: str, text: str) -> Path:
            path = Path(f".{Path(out).name}-{name}")
            written.callback(path.unlink, missing_ok=True)
            path.write_text(text, "utf-8", newline="")
            return path

        yield file


def _config(config: Config, file: Callable[[str, str], Path]) -> list[Any]:
    if isinstance(config, Mapping):
        config = file("study.toml", tomlkit.dumps(config))
    return [] if config is None else ["--config", config]


def _run(*arguments: Any, **environment: str) -> str:
    """Run a command, and return what it said. If it refuses, raise its message."""
    words = [os.fspath(word) if isinstance(word, os.PathLike) else str(word) for word in arguments]
    done = subprocess.run(
        [sys.executable, "-P", "-X", "utf8", "-m", "labeling_study", *words],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)} | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        check=False,
    )
    if done.returncode:
        raise StudyError(done.stdout.rpartition("CommandError: ")[2].strip())
    return done.stdout.strip()
