"""The `[[questionnaires]]` of a study.toml."""

from collections.abc import Iterable, Sequence
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, SerializeAsAny, model_validator

from labeling_study.studies.design.marks import ByKind
from labeling_study.studies.design.settings import AnyCase, Markdown, Section
from labeling_study.studies.questionnaires.kinds import KINDS, NAME, MissingQuestion, Question
from user_errors import SettingError

MAX_QUESTIONNAIRES, MAX_QUESTIONS = 20, 100
# A questionnaire's name is also the name of its page. Other pages have these names, or a hyphen.
PAGE_NAMES = {
    *("consent", "returning", "instructions", "comprehension", "practice", "ready", "trials"),
    *("complete", "withdraw", "withdrawn"),
}
EXAMPLE = {
    "name": "trust",
    "when": "after",
    "questions": [
        {"name": "reliable", "text": "The AI was reliable.", "kind": "scale", "points": 7}
    ],
}
AnyQuestion = Annotated[
    SerializeAsAny[Question], BeforeValidator(ByKind("kind", KINDS, MissingQuestion))
]


class Questionnaire(Section, frozen=True):
    """A page of questions."""

    name: str = Field(pattern=NAME, description="The name of its page, and its name in exports.")
    when: Annotated[str, AnyCase] = Field(
        "after", description='"before" the instructions and the trials, or "after" the trials.'
    )
    conditions: list[str] = Field(
        [],
        description="Ask only in these conditions. With none listed, everyone is asked. In a "
        "within-subjects study, it comes just before or after these conditions' blocks.",
    )
    title: str = Field("", max_length=200, description="Replaces the page's heading.")
    introduction: Markdown = Field("", description="Above the questions, in Markdown.")
    questions: list[AnyQuestion] = Field(
        min_length=1,
        max_length=MAX_QUESTIONS,
        description=f"Each has a name, a text and a kind: {', '.join(KINDS)}.",
    )

    @model_validator(mode="after")
    def _names_are_free(self) -> Self:
        if self.name in PAGE_NAMES:
            raise ValueError(f'another page is named "{self.name}", so choose another name')
        refuse_repeats("questions", (question.name for question in self.questions))
        return self

    def is_for(self, condition: str) -> bool:
        return not self.conditions or condition.lower() in map(str.lower, self.conditions)


def refuse_repeats(things: str, names: Iterable[str]) -> None:
    if len(set(listed := [name.lower() for name in names])) < len(listed):
        raise ValueError(f'two {things} are named "{max(listed, key=listed.count)}"')


def check_questionnaires(
    questionnaires: Sequence[Questionnaire], conditions: list[str], moments: Sequence[str] = ()
) -> None:
    """Raise `ValueError` unless the questionnaires fit each other and the study's conditions.

    They can be asked before the trials, after them, or at one of the task's own `moments`.
    """
    refuse_repeats("questionnaires", (questionnaire.name for questionnaire in questionnaires))
    for row, questionnaire in enumerate(questionnaires):
        if questionnaire.when not in (whens := ("before", "after", *moments)):
            raise SettingError(
                f'the questionnaire "{questionnaire.name}" is set for "{questionnaire.when}". '
                f"Choose one of: {', '.join(whens)}",
                place=f"questionnaires.{row}.when",
            )
        for name in questionnaire.conditions:
            if name.lower() not in map(str.lower, conditions):
                raise ValueError(
                    f'the questionnaire "{questionnaire.name}" is for the condition "{name}", but '
                    f"the conditions are {', '.join(conditions)}"
                )
