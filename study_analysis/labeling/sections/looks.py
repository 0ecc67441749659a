"""The count of the trials that are left out because their timed look was not whole."""

import pandas as pd

from study_analysis.labeling.export import Export
from study_analysis.reporting.report import Report


def report_lost_looks(report: Report, export: Export) -> None:
    if (lost := export.lost_looks).empty:
        return
    parts = {"Analysed": export.answers, "Look cut short or lost": lost}
    counts = pd.DataFrame({name: some["condition"].value_counts() for name, some in parts.items()})
    sentence = (
        f"We left out {len(lost):,} of {len(lost) + len(export.answers):,} trials, because the "
        "timed look at the item was cut short or lost."
    )
    report.table(f"Trials, by condition. {sentence}", counts.sort_index())
    report.method(sentence)
