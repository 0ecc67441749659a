"""The methods section, written from the study's settings and from what was run."""

from importlib.metadata import version
from typing import Any

import pandas as pd

from study_analysis.labeling.export import Export
from study_analysis.labeling.factors import column_of
from study_analysis.reading.people import DISPOSITIONS
from study_analysis.reporting.report import Report
from study_analysis.reporting.sections import report_protocol


def report_lost_looks(report: Report, export: Export) -> None:
    if (lost := export.lost_looks).empty:
        return
    parts = {"Analysed": export.scored, "Look cut short or lost": lost}
    counts = pd.DataFrame({name: some["condition"].value_counts() for name, some in parts.items()})
    sentence = (
        f"We left out {len(lost):,} of {len(lost) + len(export.scored):,} trials, because the "
        "timed look at the item was cut short or lost."
    )
    report.table(f"Trials, by condition. {sentence}", counts.sort_index())
    report.method(sentence)


def _sources(export: Export) -> dict[str, str]:
    """Return where the predictions of each adviser came from, if any condition showed them."""
    provenance, scored = export.description.provenance, export.scored
    aided = scored[~scored["condition"].isin(export.unaided)]
    known = provenance.get("advisers", {})
    names = sorted(aided["adviser"].dropna().unique()) if "adviser" in aided else [""]
    models = {name: known.get(name, provenance).get("model", "") for name in names}
    return {name: m.replace("saved logits", "a model’s saved scores") for name, m in models.items()}


def report_methods(report: Report, export: Export, results: Any = None, seed: int = 0) -> None:
    """Add the methods. `results` are the models' fits, unless those were left out."""
    report.section("Methods")
    counts = export.people.table["disposition"].value_counts()
    shares = {
        name: export.scored[column_of(name)].value_counts(normalize=True, sort=False)
        for name in export.description.factors
        if column_of(name) in export.scored
    }
    needed = ["condition", "alpha", "display_had_truth", "display_size"]
    report.write(
        "methods.html",
        export=export,
        counts=counts.reindex(DISPOSITIONS, fill_value=0),
        shares={name: levels for name, levels in shares.items() if len(levels) > 1},
        by_condition=export.answers.reindex(columns=needed).groupby("condition", observed=True),
        sources=_sources(export),
        analyses=report.methods,
    )
    if results:
        from study_analysis.estimation import sampling

        context = {"sampling": sampling, "numpyro": version("numpyro"), "seed": seed}
        report.write("models.html", export=export, results=results, **context)
    else:
        report.say("This quick analysis leaves out the mixed models.")
    report_protocol(report, export.description, "Zhang et al. (2024)")
