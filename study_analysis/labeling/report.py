"""The report of a labeling study: the answer first. A section that does not apply is left out."""

from multiprocessing.pool import ThreadPool
from typing import Any

from study_analysis.errors import AnalysisError
from study_analysis.labeling.design import OUTCOMES
from study_analysis.labeling.export import Export, read_export, with_titles
from study_analysis.labeling.overall import Overall
from study_analysis.labeling.sections import (
    answers,
    dialogues,
    effort,
    groups,
    hypotheses,
    looks,
    methods,
    money,
    questionnaires,
    reliance,
    strategies,
    summary,
)
from study_analysis.reporting.report import Report
from study_analysis.reporting.sections import report_participants

__all__ = ["make_report", "read_export"]


def make_report(export: Export, seed: int, quick: bool = False) -> Report:
    """Return the report. A `quick` one has no mixed models, and does not load JAX."""
    report = Report(f"Results of {export.name}", export.people.notice)
    export, report.names = with_titles(export)
    # These are read first, so that a mistake in them shows before the slow fits.
    codings, given = strategies.read_codings(export), questionnaires.read_questionnaires(export)
    streams = dialogues.read_streams(export)
    _check_outcomes(export)
    with ThreadPool(1) as pool:
        if not quick:
            from study_analysis.labeling import fitting
            from study_analysis.labeling.sections import checks, estimates, model_methods

            fits = pool.apply_async(fitting.fit_all, (export, seed))
        overall = Overall(export, questionnaires.scores(export, given))
        _report_answer(report, export, overall)
        rules = export.description.exclusion_rules
        report_participants(report, export.people, export.conditions, rules)
        looks.report_lost_looks(report, export)
        money.report_time_and_bonus(report, export)
        answers.report_probabilities(report, export, overall)
        answers.report_verification(report, export, overall)
        groups.report_groups(report, export)
        effort.report_path_length(report, overall)
        effort.report_response_time(report, export, overall)
        effort.report_confidence(report, export)
        reliance.report_reliance(report, export, seed)
        dialogues.report_dialogues(report, export, streams, seed)
        questionnaires.report_questionnaires(report, export, given)
        money.report_worth(report, export, seed)
        strategies.report_strategies(report, export, codings)
        results: Any = None if quick else fits.get()
    if results:
        estimates.add_csv_files(report, export, results)
        estimates.report_models(report, export, results)
    if everyone := export.with_hand_exclusions_undone:
        scores = questionnaires.scores(everyone, questionnaires.read_questionnaires(everyone))
        with report.variant("With those excluded by hand put back", "_no_hand_exclusions"):
            _report_answer(report, everyone, Overall(everyone, scores))
            if results:
                estimates.report_without_hand_exclusions(report, everyone, results)
            reliance.report_reliance(report, everyone, seed)
            money.report_worth(report, everyone, seed)
    if results:
        checks.report_checks(report, list(results.values()), seed)
    models = model_methods.describe_models(export, results, seed) if results else ""
    methods.report_methods(report, export, models)
    return report


def _report_answer(report: Report, export: Export, overall: Overall) -> None:
    hypotheses.report_planned(report, export, overall)
    summary.report_summary(report, export, overall)
    hypotheses.report_effects(report, export, overall)


def _check_outcomes(export: Export) -> None:
    known = [*OUTCOMES, *(questionnaire.name for questionnaire in export.design.questionnaires)]
    for contrast in export.design.analysis.contrasts:
        if contrast.outcome not in known:
            raise AnalysisError(
                f'{contrast.name} has the outcome "{contrast.outcome}". Name one of '
                f"{', '.join(known)}."
            )
