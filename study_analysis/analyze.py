"""Analyse an export, whichever task it is from."""

from importlib import import_module
from pathlib import Path

from study_analysis import report
from study_analysis.description import read_description
from study_analysis.errors import AnalysisError
from study_analysis.results_folder import ResultsFolder

# By task, a module with a function `analyze`. They are imported on use, as JAX is slow to load.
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
    results = ResultsFolder(out, "analyze", report.FILE)
    made = import_module(ANALYSES[description.task]).analyze(folder, description, cohort, seed)
    results.write(files := made.files())
    if made.failures:
        raise AnalysisError(" ".join([*made.failures, f"The rest is in {out / report.FILE}."]))
    return [out / name for name in files]
