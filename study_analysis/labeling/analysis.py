"""The report of a labeling study, in the order of the paper's results."""

from study_analysis.labeling import modelled, money
from study_analysis.labeling.checks import report_checks
from study_analysis.labeling.data import Export, read_export
from study_analysis.labeling.methods import report_methods
from study_analysis.labeling.reliance import report_reliance
from study_analysis.labeling.strategies import read_codings, report_strategies
from study_analysis.people import report_flow
from study_analysis.report import Report

__all__ = ["make_report", "read_export"]

ASSUMED = (
    "There is no study.json, so the paper’s design is assumed: a bonus of up to $4.00, and no "
    "predictions in the condition named baseline."
)


def make_report(export: Export, seed: int) -> Report:
    description = export.description
    # Read now, so that a mistake in them is told before the fits, not minutes later.
    codings = read_codings(export)
    report = Report(f"Results of {export.name}", export.people.mark)
    if not description.settings:
        report.warn(ASSUMED)
    fits, bootstrap = modelled.fit_all(export, seed), export.bootstrap(seed)
    modelled.write_tables(report, fits)
    report_flow(report, export.people, export.conditions, description.exclusion_rules)
    money.report_time_and_bonus(report, export)
    modelled.report_accuracy(report, export, fits)
    modelled.report_path_length(report, fits)
    modelled.report_robustness(report, export, fits)
    money.report_worth(report, export, bootstrap)
    report_reliance(report, export, bootstrap)
    if everyone := export.with_excluded:
        with report.variant("With those excluded by hand put back", "_no_hand_exclusions"):
            money.report_worth(report, everyone, resamples := everyone.bootstrap(seed))
            report_reliance(report, everyone, resamples)
    report_strategies(report, export, codings)
    report_checks(report, fits.all, seed)
    report_methods(report, export, fits, seed)
    return report
