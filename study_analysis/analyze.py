"""Analyse an export of any task, and write its report."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from html import escape
from importlib import import_module
from pathlib import Path
from typing import Any

import pandas as pd

from study_analysis.errors import AnalysisError
from study_analysis.reading import people
from study_analysis.reading.description import Description, read_description
from study_analysis.reading.trials import Trials
from study_analysis.reporting import report
from study_analysis.reporting.results_folder import ResultsFolder, Source

# Each task's module has `read_export(folder, description, cohort)`, whose result has a `cohort`,
# and `make_report(export, seed)`. A labeling study's also take the options that only it has.
ANALYSES = {
    "labeling": "study_analysis.labeling.report",
    "diagnosis": "study_analysis.dialogues.diagnosis",
    "counting": "study_analysis.dialogues.counting",
}


@dataclass(frozen=True)
class Results:
    """What was written to a `folder`. It can be used as a path, and shows its `html` in a notebook.

    Each of its `tables` is also an attribute, such as `results.overall`.
    """

    folder: Path
    html: str = field(repr=False)
    tables: Mapping[str, pd.DataFrame] = field(repr=False, default_factory=dict)

    def __fspath__(self) -> str:
        return str(self.folder)

    def __getattr__(self, name: str) -> pd.DataFrame:
        if name not in (tables := vars(self).get("tables", {})):
            raise AttributeError(f"These results have {', '.join(tables)}, and no {name}.")
        return tables[name]

    def _repr_html_(self) -> str:
        # A frame keeps a report's style from the rest of the notebook.
        look = 'title="Results" style="width: 100%; height: 40rem; border: 0; background: white"'
        return f'<iframe sandbox {look} srcdoc="{escape(self.html)}"></iframe>'


def analyze(
    data: Path | pd.DataFrame,
    out: Path,
    cohort: str | None = None,
    seed: int = 0,
    *,
    by: Sequence[str] = (),
    columns: Mapping[str, str] = {},
    where: Sequence[str] = (),
    crossed: Sequence[str] = (),
    analysis: Mapping[str, Any] = {},
    quick: bool = False,
) -> Results:
    """Write the results of an export's folder, or of a table of trials as a file or a data frame.

    `analysis` replaces settings of the study's `[analysis]`. If one result is withheld, write the
    rest and raise.
    """
    folder = data if isinstance(data, Path) else out / "a data frame"
    # An export's answers are never read without its exclusions.
    if folder.name == "responses.csv" and folder.with_name(people.FILE).exists():
        data = folder = folder.parent
    is_table = data is not folder or (folder.is_file() and folder.suffix.lower() != ".zip")
    description = Description() if is_table else read_description(folder)
    if description.task not in ANALYSES:
        raise AnalysisError(f'{folder}: the task "{description.task}" has no analysis.')
    task = import_module(ANALYSES[description.task])
    read, make = task.read_export, task.make_report
    if description.task == "labeling":
        trials = Trials(data if is_table else folder / "responses.csv", columns, where, by, crossed)
        read = partial(read, trials=trials, analysis=analysis)
        make = partial(make, quick=quick)
    elif by or columns or where or crossed or analysis:
        raise AnalysisError(
            "--by, --columns, --where, --crossed, --reference and --config are for labeling "
            f"studies, and {folder} is not from one."
        )
    export = read(folder, description, cohort)
    source = Source.of(description, export.cohort, folder, out)
    results = ResultsFolder(out, "analyze", report.FILE, source)
    finished = make(export, seed)
    finished.subtitle = description.when_exported
    if where:
        finished.subtitle += f" The rows were chosen with --where {shlex.join(where)}."
    results.write(files := finished.files())
    if finished.failures:
        raise AnalysisError(" ".join([*finished.failures, f"The rest is in {out / report.FILE}."]))
    return Results(out, files[report.FILE].decode(), finished.tables)
