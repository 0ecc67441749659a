"""The section on questionnaires: scores by condition, their reliability, numbers and choices."""

from collections.abc import Mapping
from dataclasses import asdict
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import fdtri

from spreadsheets import number
from study_analysis.estimation.intervals import MIN_PEOPLE, Interval
from study_analysis.estimation.means import mean
from study_analysis.labeling.design import Question, Questionnaire
from study_analysis.labeling.export import Export
from study_analysis.labeling.sections.summary import leading_pairs
from study_analysis.reading import columns
from study_analysis.reporting.report import Report

FILE = "questionnaires.csv"
FIELDS = {
    "participant": columns.PSEUDONYM,
    "questionnaire": columns.NAME,
    "question": columns.NAME,
    "answer": columns.Field("text", columns.TEXT.parse, may_be_empty=True, is_text=True),
}
# For each questionnaire's name, its answers: a row for each person and a column for each question.
Answers = Mapping[str, pd.DataFrame]


def read_questionnaires(export: Export) -> Answers:
    """Return the analysed people's scales, numbers and choices. What they wrote is not read."""
    if not (export.design.questionnaires and (export.folder / FILE).exists()):
        return {}
    rows = columns.read_table(export.folder / FILE, FIELDS)
    columns.refuse_repeats(rows, ["participant", "questionnaire", "question"])
    rows = rows[rows["participant"].isin(export.arms.index) & rows["answer"].notna()]
    found = {}
    for questionnaire in export.design.questionnaires:
        own, answers = rows[rows["questionnaire"] == questionnaire.name.lower()], {}
        for question in questionnaire.questions:
            given = own[own["question"] == question.name.lower()]
            if not given.empty and (field := _field(question)):
                answers[question.name] = columns.parse_cells(given, "answer", field).set_axis(
                    given["participant"].to_numpy()
                )
        if answers:
            found[questionnaire.name] = pd.DataFrame(answers)
    return found


def _field(question: Question) -> columns.Field | None:
    return {
        "scale": columns.integer(1, question.points),
        "number": columns.Field("a number", number),
        "choice": columns.one_of(*question.options),
    }.get(question.kind)


def cronbach_alpha(items: pd.DataFrame) -> Interval:
    """Return α over the people who answered every item, with Feldt's (1965) 95% interval."""
    people, k = (items := items.dropna()).shape
    if people < MIN_PEOPLE or k < 2 or (total := items.sum(axis=1).var()) < 1e-12:
        return Interval(np.nan, np.nan, np.nan)
    alpha = k / (k - 1) * (1 - items.var().sum() / total)
    ratios = fdtri(people - 1, (people - 1) * (k - 1), [0.975, 0.025])
    return Interval(alpha, *(1 - (1 - alpha) * ratios))


def report_questionnaires(report: Report, export: Export, answers: Answers) -> None:
    if not answers:
        return
    report.section("Questionnaires")
    rows = []
    for questionnaire in export.design.questionnaires:
        if (given := answers.get(questionnaire.name)) is None:
            continue
        asked = [question for question in questionnaire.questions if question.name in given]
        measures = {q.name: (given[q.name], f"“{q.text}”") for q in asked if q.kind == "number"}
        if scales := [question for question in asked if question.kind == "scale"]:
            measures = {"": _score(report, questionnaire, scales, given)} | measures
        for question, (values, caption) in measures.items():
            means = _report_means(report, export, values, f"{questionnaire.name}: {caption}")
            key = {"questionnaire": questionnaire.name, "question": question}
            rows += [key | {"condition": arm, **asdict(found)} for arm, found in means.items()]
        for choice in (question for question in asked if question.kind == "choice"):
            counts = pd.crosstab(given[choice.name], export.arms)
            chosen = [option for option in choice.options if option in counts.index]
            counts = counts.loc[chosen, [arm for arm in export.arm_names if arm in counts]]
            with report.folded(f"{questionnaire.name}: “{choice.text}”"):
                report.table("People who chose each option.", counts.rename_axis("option"))
    if rows:
        report.csv("questionnaire_scores.csv", pd.DataFrame(rows))


def _score(
    report: Report, questionnaire: Questionnaire, scales: list[Question], given: pd.DataFrame
) -> tuple["pd.Series[float]", str]:
    """Return each person's mean over the scale items that they answered, and a caption."""
    items = pd.DataFrame(
        {q.name: q.points + 1 - given[q.name] if q.reversed else given[q.name] for q in scales}
    )
    span = f"from 1 to {scales[0].points}"
    if len({question.points for question in scales}) > 1:
        items, span = (items - 1) / [q.points - 1 for q in scales], "each rescaled to 0 to 1"
    if len(scales) == 1:
        what = f"“{scales[0].text}”, {span}{scales[0].reversed * ', reversed'}"
        return items.iloc[:, 0], f"{what}, asked {questionnaire.when} the trials."
    caption = f"the mean of {len(scales)} items, {span}"
    if count := sum(question.reversed for question in scales):
        caption += f", with {count} reversed"
    caption += f", asked {questionnaire.when} the trials."
    if not np.isnan((alpha := cronbach_alpha(items)).estimate):
        caption += f" Cronbach’s α is {alpha:.2f}."
        if alpha.high < 0.7:
            caption += " That is low: the items may measure different things."
        report.method("Reliability is Cronbach’s α over all conditions, with Feldt’s interval.")
    return items.mean(axis=1), caption


def _report_means(
    report: Report, export: Export, values: "pd.Series[float]", caption: str
) -> dict[str, Interval]:
    values = values.dropna()
    order = sorted(export.arm_names, key=lambda name: name != export.baseline)
    samples = {arm: values[export.arms[values.index] == arm] for arm in order}
    means = {arm: mean(some.to_frame(), some) for arm, some in samples.items() if len(some)}
    intervals = {arm: found.interval() for arm, found in means.items()}
    rows = {arm: {"People": len(samples[arm]), "Mean": f"{intervals[arm]:.2f}"} for arm in means}
    pairs = {(a, b): (means[a] - means[b]).interval() for b, a in combinations(means, 2)}
    for (arm, reference), difference in leading_pairs(pairs).items():
        rows[arm][f"Minus {reference}"] = f"{difference:+.2f}"
    report.table(caption, pd.DataFrame.from_dict(rows, orient="index").rename_axis("condition"))
    report.method("Means of questionnaires have Student’s 95% intervals.")
    return intervals
