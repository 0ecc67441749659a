"""The report of a labeling study: the answer first. A section that does not apply is left out."""

from multiprocessing.pool import ThreadPool
from typing import Any

from study_analysis.labeling.averages import Overall, overall_averages
from study_analysis.labeling.export import Export, read_export
from study_analysis.labeling.sections import dialogues, methods, money, questionnaires, strategies
from study_analysis.labeling.sections.groups import report_groups
from study_analysis.labeling.sections.hypotheses import report_effects, report_planned
from study_analysis.labeling.sections.outcomes import report_outcomes
from study_analysis.labeling.sections.reliance import report_reliance
from study_analysis.labeling.sections.summary import report_summary
from study_analysis.reporting.report import Report
from study_analysis.reporting.sections import report_participants

__all__ = ["make_report", "read_export"]


def make_report(export: Export, seed: int, quick: bool = False) -> Report:
    """Return the report. A `quick` one has no mixed models, and does not load JAX."""
    name = export.description.slug or export.folder.resolve().name
    report = Report(f"Results of {name}", export.people.notice)
    report.names = dict(export.names)
    # These are read first, so that a mistake in them shows before the slow fits.
    codings, given = strategies.read_codings(export), questionnaires.read_questionnaires(export)
    streams = dialogues.read_streams(export)
    with ThreadPool(1) as pool:
        if not quick:
            from study_analysis.labeling import fitting
            from study_analysis.labeling.sections import checks, estimates

            fits = pool.apply_async(fitting.fit_all, (export, seed))
        overall = _report_answer(report, export, given)
        rules = export.description.exclusion_rules
        report_participants(report, export.people, export.conditions, rules)
        methods.report_lost_looks(report, export)
        money.report_time_and_bonus(report, export)
        report_outcomes(report, export, overall)
        report_groups(report, export)
        report_reliance(report, export, seed)
        dialogues.report_dialogues(report, export, streams, seed)
        questionnaires.report_questionnaires(report, given)
        money.report_worth(report, export, seed)
        strategies.report_strategies(report, export, codings)
        results: Any = None if quick else fits.get()
    if results:
        estimates.add_csv_files(report, export, results)
        estimates.report_models(report, export, results)
    if everyone := export.with_hand_exclusions_undone():
        with report.variant("With those excluded by hand put back", "_no_hand_exclusions"):
            _report_answer(report, everyone, questionnaires.read_questionnaires(everyone))
            if results:
                estimates.report_models(report, everyone, results, fitting.NO_HAND_EXCLUSIONS)
            report_reliance(report, everyone, seed)
            money.report_worth(report, everyone, seed)
    if results:
        checks.report_checks(report, list(results.values()), seed)
    methods.report_methods(report, export, results, seed)
    return report


def _report_answer(report: Report, export: Export, given: questionnaires.Results) -> Overall:
    report_planned(report, export, overall := overall_averages(export), given)
    report_summary(report, export, overall)
    report_effects(report, export, overall)
    return overall
