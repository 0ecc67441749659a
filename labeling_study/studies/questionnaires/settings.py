"""The `[[questionnaires]]` of a study.toml."""

from collections.abc import Iterable, Sequence
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, SerializeAsAny, model_validator

from labeling_study.studies.design.marks import ByKind, Options
from labeling_study.studies.design.settings import AnyCase, Markdown, Section
from labeling_study.studies.questionnaires.kinds import KINDS, NAME, MissingQuestion, Question
from user_errors import SettingError

MAX_QUESTIONNAIRES, MAX_QUESTIONS = 20, 100
# A questionnaire's name is also the name of its page. Other pages have these names, or a hyphen.
PAGE_NAMES = {
    *("consent", "returning", "instructions", "comprehension", "practice", "ready", "trials"),
    *("complete", "withdraw", "withdrawn"),
}
_ITEM = {"name": "reliable", "text": "The AI was reliable.", "kind": "scale", "points": 7}
EXAMPLE = {"name": "trust", "when": "after", "questions": [_ITEM]}
MOMENTS = {"before": "Before the instructions", "after": "After the trials"}
_CONDITIONS = Options(source="conditions")
AnyQuestion = Annotated[
    SerializeAsAny[Question], BeforeValidator(ByKind("kind", KINDS, MissingQuestion))
]


class Questionnaire(Section, frozen=True):
    """A page of questions."""

    name: str = Field(pattern=NAME, title="Name in the data")
    when: Annotated[str, AnyCase, Options(MOMENTS)] = Field("after", title="When it is asked")
    conditions: Annotated[list[str], _CONDITIONS] = Field([], title="Only in these conditions")
    """With none chosen, everyone is asked. In a within-subjects study, it comes just before or
    after these conditions' blocks."""
    title: str = Field("", max_length=200, title="Heading of its page")
    introduction: Markdown = Field("", title="Text above the questions")
    questions: list[AnyQuestion] = Field(min_length=1, max_length=MAX_QUESTIONS, title="Questions")
    """Each has a name, a text and a kind: scale, choice, number or text."""

    @model_validator(mode="after")
    def _names_are_free(self) -> Self:
        if self.name in PAGE_NAMES:
            raise ValueError(f'another page is named "{self.name}", so choose another name')
        refuse_repeats("questions", (question.name for question in self.questions))
        return self

    def is_for(self, condition: str) -> bool:
        return not self.conditions or condition.lower() in map(str.lower, self.conditions)


def refuse_repeats(things: str, names: Iterable[str]) -> None:
    listed = [name.lower() for name in names]
    for row, name in enumerate(listed):
        if name in listed[:row]:
            raise SettingError(f'two {things} are named "{name}"', place=f"{things}.{row}.name")


def check_questionnaires(
    questionnaires: Sequence[Questionnaire], conditions: list[str], moments: Sequence[str] = ()
) -> None:
    """Raise `ValueError` unless the questionnaires fit each other and the study's conditions.

    They can be asked before the trials, after them, or at one of the task's own `moments`.
    """
    refuse_repeats("questionnaires", (questionnaire.name for questionnaire in questionnaires))
    allowed = {"when": ("before", "after", *moments), "conditions": conditions}
    for row, one in enumerate(questionnaires):
        chosen = [("when", one.when)] + [("conditions", name) for name in one.conditions]
        for key, value in chosen:
            if value.lower() not in map(str.lower, allowed[key]):
                problem = f'the questionnaire "{one.name}" is set for "{value}".'
                remedy = f"Choose one of: {', '.join(allowed[key])}"
                raise SettingError(problem, remedy, place=f"questionnaires.{row}.{key}")
