"""The section on the codes given to participants' strategies (section 3.7, Figure S3)."""

from math import nan

import pandas as pd

from study_analysis.agreement import krippendorff_alpha
from study_analysis.estimation.intervals import Interval
from study_analysis.labeling.export import Export
from study_analysis.reading import columns
from study_analysis.reporting.plotting import interval_figure
from study_analysis.reporting.report import Report

Codings = tuple[pd.DataFrame, pd.DataFrame]
CODES = {"code": columns.integer(1, 10**6), "name": columns.TEXT}
CODINGS = {
    "participant": columns.PSEUDONYM,
    "coder": columns.TEXT,
    "code": columns.integer(1, 10**6).nullable,
    "at_first": columns.BOOLEAN,
    "at_last": columns.BOOLEAN,
    "codes_up_to": columns.integer(0, 10**6),
}


def report_strategies(report: Report, export: Export, codings: Codings | None) -> None:
    if codings is None:
        return
    report.section("Strategies")
    first, given = codings
    by_person = given.groupby("participant")
    coders = by_person.size()
    report.say(
        f"Strategies coded: {len(coders)}, of which by two coders or more: {(coders > 1).sum()}. "
        f"Coders: {given.index.get_level_values('coder').nunique()}. Where they disagree, a "
        "strategy counts for a code by the share of its coders who gave it. Agreement is on the "
        "codes as first given."
    )
    shares = by_person.mean().groupby(export.arms).mean().reindex(export.arm_names).T
    points = shares.map(lambda share: Interval(share, nan, nan), na_action="ignore")
    caption = f"The share of coded strategies with each code{export.in_paper('Figure S3')}."
    report.figure("strategies", caption, interval_figure(points, ".0%", "Share"))
    table = shares.map("{:.0%}".format, na_action="ignore").rename_axis("code")
    alphas = (
        krippendorff_alpha(list(unit == 1) for _, unit in first[code].dropna().groupby(level=0))
        for code in first
    )
    table["Krippendorff’s α"] = [None if alpha is None else f"{alpha:.2f}" for alpha in alphas]
    report.table("The same as a table, with the coders’ agreement.", table)


def read_codings(export: Export) -> Codings | None:
    """Return the codes as first given and as they are now, with a row per participant and coder.

    Each code has a column of 1 or 0, which is missing where the code did not exist yet.
    """
    if not (export.folder / "codings.csv").exists():
        return None
    codings = columns.read_table(export.folder / "codings.csv", CODINGS)
    codings = codings[codings["participant"].isin(export.arms.index)]
    if "code" not in codings or codings.empty:
        return None
    codes = columns.read_table(export.folder / "strategy_codes.csv", CODES).sort_values("code")
    is_unknown = codings["code"].notna() & ~codings["code"].isin(codes["code"])
    columns.refuse_rows(codings, is_unknown, "code {code:g} is not in strategy_codes.csv.")

    def by_code(column: str) -> pd.DataFrame:
        table = pd.DataFrame(index=codings.index)
        for code, name in zip(codes["code"], codes["name"], strict=True):
            given = codings[column] * (codings["code"] == code)
            table[f"{code}. {name}"] = given.where(codings["codes_up_to"] >= code)
        return table.groupby([codings["participant"], codings["coder"]]).max()

    return by_code("at_first"), by_code("at_last")
