"""A questionnaire's page, and its place among a participant's pages."""

from dataclasses import dataclass, replace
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
    """A questionnaire's questions. With the number of a `trial`, they are a step of that trial."""

    asked: list[tuple[Question, Asked]]
    trial: int = 0

    def form(self, participant: Participant, data: Any = None) -> forms.Form:
        form = forms.Form(data, label_suffix="", prefix=self.name if self.trial else None)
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
                trial=self.trial,
                answer=(value := form.cleaned_data[asked.input]) and question.stored(value),
            )
            for question, asked in self.asked
        )

    def simulated(self, participant: Participant) -> dict[str, str]:
        """Return the form as a simulated participant fills it in."""
        form, trial = self.form(participant), [self.trial] * bool(self.trial)
        return {
            form.add_prefix(asked.input): question.simulated(
                participant, participant.rng_for("simulated", self.name, asked.name, *trial)
            )
            for question, asked in self.asked
        }


def with_questionnaires(participant: Participant, pages: list[Page]) -> list[Page]:
    """Return a task's pages with the questionnaires that this participant is asked.

    Where there are several blocks, a page has the number of its block as `part` in its context.
    A page of a phase has its `phase_name` there, and what is asked after it follows its last run.
    """
    inserted: dict[int, list[Page]] = {place: [] for place in range(len(pages) + 1)}
    listed = task_of(participant.study).questionnaires(participant.study)
    has_blocks = participant.study.general.design == "within"
    # Between two blocks, what looks back on the first comes before what looks ahead to the second.
    for questionnaire in sorted(listed, key=lambda q: (q.when == "before", q.when == "after")):
        when, own = questionnaire.when, list(range(len(pages)))
        parts = [n for n, c in enumerate(participant.conditions, 1) if questionnaire.is_for(c)]
        if has_blocks and len(parts) < len(participant.conditions):
            own = [place for place in own if pages[place].context.get("part") in parts]
        if when not in ("before", "after"):
            own = [place for place in own if pages[place].context.get("phase_name") == when]
        if not (parts and own and (asked := _asked(participant, questionnaire))):
            continue
        place, beside = (own[0], own[0]) if when == "before" else (own[-1] + 1, own[-1])
        ends = {0: _("First questions"), len(pages): _last_questions(2)}
        inserted[place].append(
            _page(questionnaire, ends.get(place, str(pages[beside].stage)), asked)
        )
    for last in inserted[len(pages)][-1:]:
        last.context |= {"button": _("Finish"), "heading": _last_questions(last.context["count"])}
    return [page for place, added in inserted.items() for page in added + pages[place : place + 1]]


def after_trial(participant: Participant, asked: Questionnaire, trial: int) -> QuestionnairePage:
    return replace(_page(asked, "", _asked(participant, asked)), trial=trial)


def _asked(participant: Participant, questionnaire: Questionnaire) -> list[tuple[Question, Asked]]:
    return [(q, one) for q in questionnaire.questions for one in q.asked(participant)]


def _last_questions(count: int) -> str:
    return ngettext("Last question", "Last questions", count)


def _page(
    questionnaire: Questionnaire, stage: str, asked: list[tuple[Question, Asked]]
) -> QuestionnairePage:
    heading = ngettext("A question", "Some questions", len(asked))
    context = {"questionnaire": questionnaire, "heading": heading, "count": len(asked)}
    template = "studies/questionnaire.html"
    return QuestionnairePage(questionnaire.name, stage, template, context, asked=asked)
