"""Run the diagnosis experiment into a folder, and report on it there."""

from pathlib import Path

from multi_round.diagnosis.experiment import Experiment, Plan
from multi_round.diagnosis.records import describe, experiment_files
from multi_round.errors import CollaborationError
from multi_round.language.choice import ModelChoice
from study_analysis.analyze import analyze
from study_analysis.reading.description import Description
from study_analysis.reporting import report
from study_analysis.reporting.results_folder import ResultsFolder, Source


def collaborate(
    ddxplus: Path,
    out: Path,
    plan: Plan,
    models: tuple[ModelChoice | None, ModelChoice | None],
    max_calls: int,
) -> Experiment:
    """Run the experiment. `models` play the human and the AI; `None` is a statistical agent."""
    experiment = Experiment(ddxplus, plan, out, *models, max_calls)
    # Results that are in the way are found before any call is paid for.
    source = Source.of(Description(**describe(experiment)), "simulated", out, out)
    records = ResultsFolder(out, "collaborate", "study.json", source)
    ResultsFolder(out, "analyze", report.FILE, source)
    experiment.run()
    has_finished_any = any(stream.conversations for stream in experiment.streams)
    if experiment.stopped and not has_finished_any:
        raise CollaborationError(experiment.stopped)
    records.write(experiment_files(experiment), has_results=has_finished_any)
    if not has_finished_any:
        reason = next(iter(experiment.streams[0].failures.values()))
        raise CollaborationError(f"Every dialogue failed: see {out / 'failures.csv'}. {reason}")
    analyze(out, out, seed=plan.seed)
    if experiment.stopped:
        raise CollaborationError(f"{experiment.stopped} The results so far: {out / report.FILE}.")
    return experiment
