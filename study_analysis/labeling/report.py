"""The report of a labeling study, in the order of the paper's results."""

from study_analysis.labeling import fitting
from study_analysis.labeling.export import Export, read_export
from study_analysis.labeling.sections import checks, estimates, methods, money, reliance, strategies
from study_analysis.reporting.report import Report
from study_analysis.reporting.sections import report_participants

__all__ = ["make_report", "read_export"]


def make_report(export: Export, seed: int) -> Report:
    # The codings are read first, so that a mistake in them shows before the slow fits.
    codings = strategies.read_codings(export)
    report = Report(f"Results of {export.name}", export.people.notice)
    if not export.description.settings:
        report.warn(
            "There is no study.json, so the paper’s design is assumed: a bonus of up to $4.00, "
            "and no predictions in the condition named baseline."
        )
    results, bootstrap = fitting.fit_all(export, seed), export.bootstrap(seed)
    estimates.add_csv_files(report, results)
    rules = export.description.exclusion_rules
    report_participants(report, export.people, export.conditions, rules)
    money.report_time_and_bonus(report, export)
    estimates.report_accuracy(report, export, results)
    estimates.report_path_length(report, results)
    estimates.report_robustness(report, export, results)
    money.report_worth(report, export, bootstrap)
    reliance.report_reliance(report, export, bootstrap)
    if everyone := export.with_hand_exclusions_undone:
        with report.variant("With those excluded by hand put back", fitting.NO_HAND_EXCLUSIONS):
            money.report_worth(report, everyone, bootstrap := everyone.bootstrap(seed))
            reliance.report_reliance(report, everyone, bootstrap)
    strategies.report_strategies(report, export, codings)
    checks.report_checks(report, list(results.values()), seed)
    methods.report_methods(report, export, results, seed)
    return report
