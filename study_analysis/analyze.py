"""Analyse an export of any task, and write its report."""

from importlib import import_module
from pathlib import Path

from study_analysis import report
from study_analysis.description import read_description, when_taken
from study_analysis.errors import AnalysisError
from study_analysis.results_folder import ResultsFolder, Source

# Each task's module has `read_export(folder, description, cohort)`, whose result has a `cohort`,
# and `make_report(export, seed)`. They are imported on use, because JAX is slow to load.
ANALYSES = {
    "labeling": "study_analysis.labeling.analysis",
    "diagnosis": "study_analysis.dialogues.diagnosis",
    "counting": "study_analysis.dialogues.counting",
}


def analyze(folder: Path, out: Path, cohort: str | None = None, seed: int = 0) -> list[Path]:
    """Return the files written. If a result is withheld, write the rest and then raise."""
    description = read_description(folder)
    if description.task not in ANALYSES:
        raise AnalysisError(
            f'{folder} is from the task "{description.task}", which has no analysis.'
        )
    task = import_module(ANALYSES[description.task])
    export = task.read_export(folder, description, cohort)
    source = Source.of(description, export.cohort, folder, out)
    results = ResultsFolder(out, "analyze", report.FILE, source)
    made = task.make_report(export, seed)
    made.subtitle = when_taken(folder, description)
    results.write(files := made.files())
    if made.failures:
        raise AnalysisError(" ".join([*made.failures, f"The rest is in {out / report.FILE}."]))
    return [out / name for name in files]
