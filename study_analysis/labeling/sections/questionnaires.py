"""The section on questionnaires: scores by condition, their reliability, numbers and choices."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pandas as pd
from scipy.special import fdtri

from spreadsheets import number
from study_analysis.estimation.intervals import MIN_PEOPLE, Interval
from study_analysis.labeling.averages import Averages, Overall, estimates_table
from study_analysis.labeling.design import Outcome, Question, Questionnaire
from study_analysis.labeling.export import Export
from study_analysis.labeling.sections.showing import show_tables
from study_analysis.reading import columns
from study_analysis.reporting.report import Report

FILE = "questionnaires.csv"
FIELDS = {
    "participant": columns.PSEUDONYM,
    "questionnaire": columns.NAME,
    "question": columns.NAME,
    "answer": columns.TEXT_OR_EMPTY,
    "trial": columns.integer(0, 100_000).nullable,
}
WHEN = {"before": "before the trials", "after": "after the trials", "trial": "after each trial"}


class Answers(NamedTuple):
    """A questionnaire's answers, with a row for each person or trial, indexed by participant.

    `given` has a column for each question, and `about` has the same rows' conditions and stimuli.
    """

    questionnaire: Questionnaire
    given: pd.DataFrame
    about: pd.DataFrame

    def questions(self, kind: str) -> list[Question]:
        return [q for q in self.questionnaire.questions if q.kind == kind and q.name in self.given]

    @property
    def items(self) -> pd.DataFrame:
        """The scale items, turned round where reversed, and from 0 to 1 if their lengths differ."""
        points = pd.Series({question.name: question.points for question in self.questions("scale")})
        items = self.given[points.index].astype(float)
        for name in [question.name for question in self.questions("scale") if question.reversed]:
            items[name] = points[name] + 1 - items[name]
        return (items - 1) / (points - 1) if points.nunique() > 1 else items

    def averages(self, export: Export, title: str, values: "pd.Series[float]") -> Averages:
        return Averages(export, Outcome(title, "value", "number"), self.about.assign(value=values))


def read_questionnaires(export: Export) -> Iterator[Answers]:
    """Yield the analysed people's scales, numbers and choices. What they wrote is not read."""
    if not (export.design.questionnaires and (export.folder / FILE).exists()):
        return
    rows = columns.read_table(export.folder / FILE, FIELDS)
    columns.refuse_repeats(rows, [name for name in FIELDS if name in rows and name != "answer"])
    rows = rows[rows["participant"].isin(export.arms.index)]
    order = pd.CategoricalDtype([*dict.fromkeys([export.reference, *export.conditions, "all"])])
    for questionnaire in export.design.questionnaires:
        about, key = export.arms.to_frame("condition"), ["participant"]
        if questionnaire.when == "trial" and "trial" in rows:
            key, trials = [*key, "trial"], export.answers.set_index("trial", append=True)
            about = trials.filter(["condition", "stimulus"])
        own = rows[rows["questionnaire"] == questionnaire.name.lower()].dropna(subset=key)
        given = about[[]]
        for question in questionnaire.questions:
            asked = own[(own["question"] == question.name.lower()) & own["answer"].notna()]
            if len(asked) and (field := _field(question)):
                values = columns.parse_column(asked, "answer", field)
                given[question.name] = values.set_axis(asked.set_index(key).index)
        tables = (table.reset_index(key[1:], drop=True) for table in (given, about))
        given, about = (table[given.notna().any(axis=1).to_numpy()] for table in tables)
        if len(given):
            yield Answers(questionnaire, given, about.astype({"condition": order}))


def _field(question: Question) -> columns.Field | None:
    return {
        "scale": columns.integer(1, question.points),
        "number": columns.Field("a number", number),
        "choice": columns.one_of(*question.options),
    }.get(question.kind)


def scores(export: Export, questionnaires: Sequence[Answers]) -> Overall:
    """Return the score of each questionnaire that has one: the mean of its scale items."""
    named = {a.questionnaire.name: a for a in questionnaires if a.questions("scale")}
    return {
        name: answers.averages(export, f"the score of {name}", answers.items.mean(axis=1))
        for name, answers in named.items()
    }


def cronbach_alpha(items: pd.DataFrame) -> Interval | None:
    """Return α over the people who answered every item, with Feldt's (1965) 95% interval."""
    people, k = (items := items.dropna()).shape
    if people < MIN_PEOPLE or k < 2 or (total := items.sum(axis=1).var()) < 1e-12:
        return None
    alpha = k / (k - 1) * (1 - items.var().sum() / total)
    ratios = fdtri(people - 1, (people - 1) * (k - 1), [0.975, 0.025])
    return Interval(alpha, *(1 - (1 - alpha) * ratios))


def report_questionnaires(report: Report, export: Export, found: Sequence[Answers]) -> None:
    if not found:
        return
    report.section("Questionnaires")
    rows: dict[tuple[str, str, str], object] = {}
    for answers in found:
        name, given = answers.questionnaire.name, answers.given
        measures = {q.name: (given[q.name], f"“{q.text}”") for q in answers.questions("number")}
        if answers.questions("scale"):
            measures = {"": (answers.items.mean(axis=1), _describe(report, answers))} | measures
        for question, (values, caption) in measures.items():
            means = answers.averages(export, "mean", values)
            people = {arm: some.index.nunique() for arm, some in means.groups.items()}
            show_tables(report, [means], {"People": people}, f"{name}: {caption}")
            rows |= {(name, question, arm): mean for arm, mean in means.items()}
        for choice in answers.questions("choice"):
            options = pd.Categorical(given[choice.name], choice.options)
            counts = pd.crosstab(options, answers.about["condition"].array).rename_axis("option")
            with report.folded(f"{name}: “{choice.text}”"):
                report.table("How often each option was chosen.", counts)
    if rows:
        table = estimates_table(rows, "questionnaire", "question", "condition")
        report.csv("questionnaire_scores.csv", table)


def _describe(report: Report, answers: Answers) -> str:
    """Return a caption that says how a questionnaire was scored, and how reliable it is."""
    scales, when = answers.questions("scale"), answers.questionnaire.when
    what = f"the mean of {len(scales)} items" if scales[1:] else f"“{scales[0].text}”"
    is_mixed = len({question.points for question in scales}) > 1
    span = "each rescaled to 0 to 1" if is_mixed else f"from 1 to {scales[0].points}"
    if count := sum(question.reversed for question in scales):
        span += f", with {count} reversed"
    caption = f"{what}, {span}, asked {WHEN.get(when, f'after the phase {when}')}."
    if alpha := cronbach_alpha(answers.items.groupby(level=0).mean()):
        caption += f" Cronbach’s α is {alpha:.2f}."
        caption += " That is low: the items may measure different things." * bool(alpha.high < 0.7)
        report.method("Reliability is Cronbach’s α over all conditions, with Feldt’s interval.")
    return caption
