"""The report of a labeling study: the answer first. A section that does not apply is left out."""

from study_analysis.labeling import fitting
from study_analysis.labeling.export import Export, read_export
from study_analysis.labeling.overall import Overall
from study_analysis.labeling.sections import (
    checks,
    dialogues,
    effort,
    estimates,
    groups,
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


def make_report(export: Export, seed: int) -> Report:
    # These files are read first, so that a mistake in them shows before the slow fits.
    codings, answers = strategies.read_codings(export), questionnaires.read_questionnaires(export)
    streams = dialogues.read_streams(export)
    report = Report(f"Results of {export.name}", export.people.notice)
    results, overall = fitting.fit_all(export, seed), Overall(export)
    estimates.add_csv_files(report, export, results)
    summary.report_summary(report, export, overall)
    rules = export.description.exclusion_rules
    report_participants(report, export.people, export.conditions, rules)
    looks.report_lost_looks(report, export)
    money.report_time_and_bonus(report, export)
    estimates.report_accuracy(report, export, results)
    groups.report_groups(report, export)
    estimates.report_path_length(report, export, results, overall)
    effort.report_response_time(report, export, overall)
    effort.report_confidence(report, export)
    reliance.report_reliance(report, export, seed)
    dialogues.report_dialogues(report, export, streams, seed)
    questionnaires.report_questionnaires(report, export, answers)
    money.report_worth(report, export, seed)
    strategies.report_strategies(report, export, codings)
    if everyone := export.with_hand_exclusions_undone:
        with report.variant("With those excluded by hand put back", fitting.NO_HAND_EXCLUSIONS):
            summary.report_summary(report, everyone, Overall(everyone))
            estimates.report_without_hand_exclusions(report, everyone, results)
            reliance.report_reliance(report, everyone, seed)
            money.report_worth(report, everyone, seed)
    checks.report_checks(report, list(results.values()), seed)
    methods.report_methods(report, export, results, seed)
    return report
