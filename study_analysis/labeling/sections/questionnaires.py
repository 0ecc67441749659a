"""The section on questionnaires: scores by condition, their reliability, numbers and choices."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pandas as pd
from scipy.special import fdtri

from spreadsheets import number
from study_analysis.estimation.intervals import MIN_PEOPLE, Interval
from study_analysis.labeling.averages import Averages, estimates_table
from study_analysis.labeling.design import Outcome, Question, Questionnaire
from study_analysis.labeling.export import Export
from study_analysis.reading import columns
from study_analysis.reporting.report import Report

FILE = "questionnaires.csv"
FIELDS = {
    "participant": replace(columns.PSEUDONYM, may_be_empty=True),
    "questionnaire": columns.NAME,
    "question": columns.NAME,
    "answer": columns.TEXT_OR_EMPTY,
    "trial": columns.integer(0, 100_000).nullable,
}
WHEN = {"before": "before the trials", "after": "after the trials", "trial": "after each trial"}
# By questionnaire and question: the `Averages` of a number, or a table that counts each choice.
# A questionnaire's score has an empty question. Answers that are tied to nobody give None.
Results = dict[tuple[str, str], Any]


def read_questionnaires(export: Export) -> Results:
    """Summarise the analysed people's scales, numbers and choices. What they wrote is not read."""
    if not (export.design.questionnaires and (export.folder / FILE).exists()):
        return {}
    rows = columns.read_table(export.folder / FILE, FIELDS)
    is_untied = rows["participant"].isna()
    columns.refuse_repeats(rows[~is_untied], [n for n in FIELDS if n in rows and n != "answer"])
    rows = rows[(is_untied | rows["participant"].isin(export.arms.index)) & rows["answer"].notna()]
    return {
        (questionnaire.name, question): found
        for questionnaire in export.design.questionnaires
        if questionnaire.when == "trial" or not export.phase
        for question, found in _results(export, questionnaire, rows)
    }


def _results(export: Export, questionnaire: Questionnaire, rows: pd.DataFrame) -> Iterator[Any]:
    # `about` has the condition of each person or trial, and `given` their answer to each question.
    name, about = questionnaire.name, export.arms.to_frame("condition")
    if questionnaire.when == "trial" and "trial" in rows:
        about = export.answers.set_index("trial", append=True).filter(["condition", "stimulus"])
    order = pd.CategoricalDtype([*dict.fromkeys([export.reference, *export.conditions, "all"])])
    about, given, key = about.astype({"condition": order}), about[[]], [*about.index.names]
    own = rows[rows["questionnaire"] == name.lower()].dropna(subset=key[1:])
    for question in questionnaire.questions:
        asked = own[own["question"] == question.name.lower()]
        if asked.empty or not (field := _field(question)):
            continue
        if question.kind != "scale" and asked["participant"].isna().all():
            yield question.name, None
        else:
            columns.refuse_rows(asked, asked["participant"].isna(), "participant is empty.")
            values = columns.parse_column(asked, "answer", field)
            given[question.name] = values.set_axis(asked.set_index(key).index)
    questions = [q for q in questionnaire.questions if q.name in given.dropna(axis=1, how="all")]

    def averages(title: str, caption: str, values: "pd.Series[float]") -> Averages:
        answers = about.assign(value=values).reset_index(key[1:], drop=True)
        return Averages(export, Outcome(title, "value", "number", meaning=caption), answers)

    if scales := [question for question in questions if question.kind == "scale"]:
        items, caption = _score(scales, given, questionnaire.when)
        yield "", averages(f"the score of {name}", f"{name}: {caption}", items.mean(axis=1))
    for question in questions:
        caption, values = f"{name}: “{question.text}”", given[question.name]
        if question.kind == "number":
            yield question.name, averages(question.name, caption, values)
        elif question.kind == "choice":
            counts = pd.crosstab(pd.Categorical(values, question.options), about["condition"].array)
            yield question.name, counts.rename_axis(index="option", columns=caption)


def _field(question: Question) -> columns.Field | None:
    return {
        "scale": columns.integer(1, question.points),
        "number": columns.Field("a number", number),
        "choice": columns.one_of(*question.options),
    }.get(question.kind)


def _score(scales: list[Question], given: pd.DataFrame, when: str) -> tuple[pd.DataFrame, str]:
    """Return the scale items, turned round where reversed, and a caption that describes them."""
    points = pd.Series({question.name: question.points for question in scales})
    items, span = given[points.index].astype(float), f"from 1 to {points.max()}"
    turned = [question.name for question in scales if question.reversed]
    items[turned] = points[turned] + 1 - items[turned]
    if points.nunique() > 1:
        items, span = (items - 1) / (points - 1), "each rescaled to 0 to 1"
    what = f"the mean of {len(scales)} items" if scales[1:] else f"“{scales[0].text}”"
    span += f", with {len(turned)} reversed" if turned else ""
    caption = f"{what}, {span}, asked {WHEN.get(when, f'after the phase {when}')}."
    if alpha := cronbach_alpha(items.groupby(level=0).mean()):
        caption += f" With Feldt’s interval, over all conditions, Cronbach’s α is {alpha:.2f}."
        caption += " It is low: the items may measure different things." * bool(alpha.high < 0.7)
    return items, caption


def cronbach_alpha(items: pd.DataFrame) -> Interval | None:
    """Return α over the people who answered every item, with Feldt's (1965) 95% interval."""
    people, k = (items := items.dropna()).shape
    if people < MIN_PEOPLE or k < 2 or (total := items.sum(axis=1).var()) < 1e-12:
        return None
    alpha = k / (k - 1) * (1 - items.var().sum() / total)
    ratios = fdtri(people - 1, (people - 1) * (k - 1), [0.975, 0.025])
    return Interval(alpha, *(1 - (1 - alpha) * ratios))


def report_questionnaires(report: Report, results: Results) -> None:
    if results:
        report.section("Questionnaires")
    rows: dict[tuple[str, ...], object] = {}
    for key, found in results.items():
        if isinstance(found, Averages):
            people = {arm: some.index.nunique() for arm, some in found.groups.items()}
            found.show_tables(report, {"People": people}, found.outcome.meaning)
            rows |= {(*key, arm): mean for arm, mean in found.items()}
        elif found is None:
            report.left_out(": ".join(key), "destroying the ids untied its answers from people")
        else:
            report.table(f"{found.columns.name} How often each option was chosen.", found)
    if rows:
        table = estimates_table(rows, "questionnaire", "question", "condition")
        report.csv("questionnaire_scores.csv", table)
