"""Run the diagnosis experiment into a folder, and report on it there."""

from pathlib import Path

from multi_round.diagnosis.experiment import Experiment, Plan, run_experiment
from multi_round.diagnosis.records import experiment_files
from multi_round.errors import CollaborationError
from multi_round.language.choice import ModelChoice
from study_analysis import report
from study_analysis.analyze import analyze
from study_analysis.results_folder import ResultsFolder


def collaborate(
    ddxplus: Path,
    out: Path,
    plan: Plan,
    models: tuple[ModelChoice | None, ModelChoice | None],
    most_calls: int,
) -> Experiment:
    """`models` play the human and the AI. For `None`, a statistical agent does."""
    # Files that are in the way are found before any call is paid for.
    records = ResultsFolder(out, "collaborate", "study.json")
    ResultsFolder(out, "analyze", report.FILE)
    experiment = run_experiment(ddxplus, plan, out, *models, most_calls)
    has_finished_any = any(stream.talks for stream in experiment.streams)
    if experiment.stopped and not has_finished_any:
        raise CollaborationError(experiment.stopped)
    records.write(experiment_files(experiment))
    if not has_finished_any:
        reason = next(iter(experiment.streams[0].failures.values()))
        raise CollaborationError(f"Every dialogue failed: see {out / 'failures.csv'}. {reason}")
    analyze(out, out, seed=plan.seed)
    if experiment.stopped:
        raise CollaborationError(f"{experiment.stopped} What is done is in {out / report.FILE}.")
    return experiment
