"""Analyse an export of any task, and write its report."""

from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from study_analysis.errors import AnalysisError
from study_analysis.reading.description import read_description, when_taken
from study_analysis.reporting import report
from study_analysis.reporting.results_folder import ResultsFolder, Source

# Each task's module has `read_export(folder, description, cohort)`, whose result has a `cohort`,
# and `make_report(export, seed)`. A labeling study's `read_export` also takes `by`. They are
# imported on use, because JAX is slow to load.
ANALYSES = {
    "labeling": "study_analysis.labeling.report",
    "diagnosis": "study_analysis.dialogues.diagnosis",
    "counting": "study_analysis.dialogues.counting",
}


def analyze(
    folder: Path, out: Path, cohort: str | None = None, seed: int = 0, by: Sequence[str] = ()
) -> list[Path]:
    """Write the results and return their paths. If one is withheld, write the rest and raise."""
    description = read_description(folder)
    if description.task not in ANALYSES:
        raise AnalysisError(f'{folder}: the task "{description.task}" has no analysis.')
    task = import_module(ANALYSES[description.task])
    if by and description.task != "labeling":
        raise AnalysisError(f"--by is for labeling studies, and {folder} is not from one.")
    export = task.read_export(folder, description, cohort, **({"by": by} if by else {}))
    source = Source.of(description, export.cohort, folder, out)
    results = ResultsFolder(out, "analyze", report.FILE, source)
    finished = task.make_report(export, seed)
    finished.subtitle = when_taken(folder, description)
    results.write(files := finished.files())
    if finished.failures:
        raise AnalysisError(" ".join([*finished.failures, f"The rest is in {out / report.FILE}."]))
    return [out / name for name in files]
