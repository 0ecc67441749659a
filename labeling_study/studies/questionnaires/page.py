"""A questionnaire's page, and its place among a participant's pages."""

from dataclasses import dataclass
from typing import Any

from django import forms
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from labeling_study.studies.flow.pages import Page
from labeling_study.studies.models import Participant, QuestionAnswer
from labeling_study.studies.questionnaires.kinds import Asked, Question
from labeling_study.studies.questionnaires.settings import Questionnaire
from labeling_study.studies.tasks import task_of


@dataclass(kw_only=True)
class QuestionnairePage(Page):
    asked: list[tuple[Question, Asked]]

    def form(self, participant: Participant, data: Any = None) -> forms.Form:
        form = forms.Form(data, label_suffix="")
        form.fields.update((asked.input, asked.field) for _question, asked in self.asked)
        return form

    def save(self, participant: Participant, form: forms.Form) -> None:
        if not form.is_valid():
            return
        QuestionAnswer.objects.bulk_create(
            QuestionAnswer(
                participant=participant,
                questionnaire=self.name,
                question=asked.name,
                answer=(value := form.cleaned_data[asked.input]) and question.stored(value),
            )
            for question, asked in self.asked
        )

    def simulated(self, participant: Participant) -> dict[str, str]:
        """Return the form as a simulated participant fills it in."""
        return {
            asked.input: question.simulated(
                participant, participant.rng_for("simulated", self.name, asked.name)
            )
            for question, asked in self.asked
        }


def with_questionnaires(participant: Participant, pages: list[Page]) -> list[Page]:
    """Return a task's pages with the questionnaires that this participant is asked.

    Where there are several blocks, a page has the number of its block as `part` in its context.
    """
    inserted: dict[int, list[Page]] = {place: [] for place in range(len(pages) + 1)}
    listed = task_of(participant.study).questionnaires(participant.study)
    # Between two blocks, what looks back on the first comes before what looks ahead to the second.
    for questionnaire in sorted(listed, key=lambda one: one.when == "before"):
        parts = [n for n, c in enumerate(participant.conditions, 1) if questionnaire.is_for(c)]
        asked = [(q, one) for q in questionnaire.questions for one in q.asked(participant)]
        if not (parts and asked):
            continue
        own = list(range(len(pages)))
        if len(parts) < len(participant.conditions):
            own = [place for place in own if pages[place].context.get("part") in parts]
        place, beside = (
            (own[0], own[0]) if questionnaire.when == "before" else (own[-1] + 1, own[-1])
        )
        ends = {0: _("First questions"), len(pages): _last_questions(2)}
        inserted[place].append(
            _page(questionnaire, ends.get(place, str(pages[beside].stage)), asked)
        )
    for last in inserted[len(pages)][-1:]:
        last.context |= {"button": _("Finish"), "heading": _last_questions(last.context["count"])}
    return [page for place, added in inserted.items() for page in added + pages[place : place + 1]]


def _last_questions(count: int) -> str:
    return ngettext("Last question", "Last questions", count)


def _page(questionnaire: Questionnaire, stage: str, asked: list[tuple[Question, Asked]]) -> Page:
    heading = ngettext("A question", "Some questions", len(asked))
    context = {"questionnaire": questionnaire, "heading": heading, "count": len(asked)}
    template = "studies/questionnaire.html"
    return QuestionnairePage(questionnaire.name, stage, template, context, asked=asked)
