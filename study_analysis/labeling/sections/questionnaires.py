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
    "trial": columns.integer(0, 100_000).nullable,
}
# For each questionnaire's name, its answers: a column for each question, and a row for each person
# or for each trial. `ABOUT` are the further columns, which no question can be named after.
ABOUT = {"of condition": "condition", "of stimulus": "stimulus"}
Answers = Mapping[str, pd.DataFrame]


def read_questionnaires(export: Export) -> Answers:
    """Return the analysed people's scales, numbers and choices. What they wrote is not read."""
    if not (export.design.questionnaires and (export.folder / FILE).exists()):
        return {}
    rows = columns.read_table(export.folder / FILE, FIELDS)
    key = [name for name in ("participant", "questionnaire", "question", "trial") if name in rows]
    columns.refuse_repeats(rows, key)
    rows = rows[rows["participant"].isin(export.arms.index) & rows["answer"].notna()]
    found = {}
    for questionnaire in export.design.questionnaires:
        own, answers = rows[rows["questionnaire"] == questionnaire.name.lower()], {}
        is_each_trial = questionnaire.when == "trial" and "trial" in own
        for question in questionnaire.questions:
            given = own[own["question"] == question.name.lower()]
            given = given.dropna(subset="trial") if is_each_trial else given
            if not given.empty and (field := _field(question)):
                index = given.set_index(["participant", "trial"][: 1 + is_each_trial]).index
                answers[question.name] = columns.parse_cells(given, "answer", field).set_axis(index)
        if answers:
            found[questionnaire.name] = _with_conditions(export, pd.DataFrame(answers))
    return {name: answers for name, answers in found.items() if len(answers)}


def _with_conditions(export: Export, given: pd.DataFrame) -> pd.DataFrame:
    """Keep the answers that are analysed, with their condition, and their stimulus if any."""
    if given.index.nlevels == 1:
        return given.join(export.arms.rename("of condition"), how="inner")
    trials = export.answers.set_index("trial", append=True).filter([*ABOUT.values()])
    joined = given.join(trials.add_prefix("of ").astype(str), how="inner")
    return joined.droplevel("trial")


def scores(export: Export, answers: Answers) -> dict[str, pd.DataFrame]:
    """Return the rows of each questionnaire that has a score, with that as their `value`."""
    return {
        questionnaire.name: _rows(export, given, _items(scales, given).mean(axis=1))
        for questionnaire in export.design.questionnaires
        if (given := answers.get(questionnaire.name)) is not None
        and (
            scales := [q for q in questionnaire.questions if q.kind == "scale" and q.name in given]
        )
    }


def _rows(export: Export, given: pd.DataFrame, values: "pd.Series[float]") -> pd.DataFrame:
    rows = given.filter([*ABOUT]).rename(columns=ABOUT).assign(value=values.array)
    order = pd.CategoricalDtype([*dict.fromkeys([*export.conditions, *export.arm_names])])
    return rows.astype({"condition": order}).dropna(subset="value")


def _items(scales: list[Question], given: pd.DataFrame) -> pd.DataFrame:
    """Return the scale items, turned round where reversed, and from 0 to 1 if lengths differ."""
    items = given[[question.name for question in scales]].astype(float)
    for question in scales:
        if question.reversed:
            items[question.name] = question.points + 1 - items[question.name]
    if len({question.points for question in scales}) > 1:
        return (items - 1) / [question.points - 1 for question in scales]
    return items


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
            found = _rows(export, given, values)
            means = _report_means(report, export, found, f"{questionnaire.name}: {caption}")
            key = {"questionnaire": questionnaire.name, "question": question}
            rows += [key | {"condition": arm, **asdict(i)} for arm, i in means.items()]
        for choice in (question for question in asked if question.kind == "choice"):
            counts = pd.crosstab(given[choice.name].array, given["of condition"].array)
            chosen = [option for option in choice.options if option in counts.index]
            counts = counts.loc[
                chosen, [arm for arm in (*export.conditions, "all") if arm in counts]
            ]
            with report.folded(f"{questionnaire.name}: “{choice.text}”"):
                report.table("How often each option was chosen.", counts.rename_axis("option"))
    if rows:
        report.csv("questionnaire_scores.csv", pd.DataFrame(rows))


def _score(
    report: Report, questionnaire: Questionnaire, scales: list[Question], given: pd.DataFrame
) -> tuple["pd.Series[float]", str]:
    """Return each person's mean over the scale items that they answered, and a caption."""
    items, span = _items(scales, given), f"from 1 to {scales[0].points}"
    if len({question.points for question in scales}) > 1:
        span = "each rescaled to 0 to 1"
    whens = {
        "before": "before the trials",
        "after": "after the trials",
        "trial": "after each trial",
    }
    when = whens.get(questionnaire.when, f"after the phase {questionnaire.when}")
    if len(scales) == 1:
        what = f"“{scales[0].text}”, {span}{scales[0].reversed * ', reversed'}"
        return items.iloc[:, 0], f"{what}, asked {when}."
    caption = f"the mean of {len(scales)} items, {span}"
    if count := sum(question.reversed for question in scales):
        caption += f", with {count} reversed"
    caption += f", asked {when}."
    if not np.isnan((alpha := cronbach_alpha(items.groupby(level=0).mean())).estimate):
        caption += f" Cronbach’s α is {alpha:.2f}."
        if alpha.high < 0.7:
            caption += " That is low: the items may measure different things."
        report.method("Reliability is Cronbach’s α over all conditions, with Feldt’s interval.")
    return items.mean(axis=1), caption


def _report_means(
    report: Report, export: Export, given: pd.DataFrame, caption: str
) -> dict[str, Interval]:
    groups = {str(arm): some for arm, some in given.groupby("condition", observed=True)}
    samples = dict(sorted(groups.items(), key=lambda group: group[0] != export.reference))
    means = {arm: mean(some, some["value"]) for arm, some in samples.items()}
    intervals = {arm: found.interval() for arm, found in means.items()}
    rows = {
        arm: {"People": samples[arm].index.nunique(), "Mean": f"{intervals[arm]:.2f}"}
        for arm in means
    }
    pairs = {(a, b): (means[a] - means[b]).interval() for b, a in combinations(means, 2)}
    for (arm, reference), difference in leading_pairs(pairs).items():
        rows[arm][f"Minus {reference}"] = f"{difference:+.2f}"
    report.table(caption, pd.DataFrame.from_dict(rows, orient="index").rename_axis("condition"))
    report.method("Means of questionnaires have Student’s 95% intervals.")
    return intervals
