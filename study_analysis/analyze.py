"""Analyse an export of any task, and write its report."""

import shlex
from collections.abc import Mapping, Sequence
from importlib import import_module
from pathlib import Path

from study_analysis.errors import AnalysisError
from study_analysis.reading import people
from study_analysis.reading.description import Description, read_description, when_taken
from study_analysis.reading.trials import Trials, Where
from study_analysis.reporting import report
from study_analysis.reporting.results_folder import ResultsFolder, Source

# Each task's module has `read_export(folder, description, cohort)`, whose result has a `cohort`,
# and `make_report(export, seed)`. A labeling study's `read_export` also takes `by` and `trials`.
# They are imported on use, because JAX is slow to load.
ANALYSES = {
    "labeling": "study_analysis.labeling.report",
    "diagnosis": "study_analysis.dialogues.diagnosis",
    "counting": "study_analysis.dialogues.counting",
}


def analyze(
    folder: Path,
    out: Path,
    cohort: str | None = None,
    seed: int = 0,
    by: Sequence[str] = (),
    columns: Mapping[str, str] = {},
    where: Sequence[str] = (),
) -> list[Path]:
    """Write the results of an export's folder or of a table of trials, and return their paths.

    If one result is withheld, write the rest and raise.
    """
    # An export's answers are never read without its exclusions.
    if folder.name == "responses.csv" and folder.with_name(people.FILE).exists():
        folder = folder.parent
    is_table = folder.is_file() and folder.suffix.lower() != ".zip"
    description = Description() if is_table else read_description(folder)
    if description.task not in ANALYSES:
        raise AnalysisError(f'{folder}: the task "{description.task}" has no analysis.')
    task, more = import_module(ANALYSES[description.task]), {}
    if description.task == "labeling":
        table = folder if is_table else folder / "responses.csv"
        more = {"by": by, "trials": Trials(table, columns, list(map(Where.parse, where)))}
    elif by or columns or where:
        raise AnalysisError(
            f"--by, --columns and --where are for labeling studies, and {folder} is not from one."
        )
    export = task.read_export(folder, description, cohort, **more)
    source = Source.of(description, export.cohort, folder, out)
    results = ResultsFolder(out, "analyze", report.FILE, source)
    finished = task.make_report(export, seed)
    finished.subtitle = when_taken(folder, description)
    if where:
        finished.subtitle += f" The rows were chosen with --where {shlex.join(where)}."
    results.write(files := finished.files())
    if finished.failures:
        raise AnalysisError(" ".join([*finished.failures, f"The rest is in {out / report.FILE}."]))
    return [out / name for name in files]
