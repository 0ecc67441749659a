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
    inserted: dict[int, list[QuestionnairePage]] = {place: [] for place in range(len(pages) + 1)}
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
        if not (parts and own and (page := after_trial(participant, questionnaire, 0)).asked):
            continue
        place, beside = (own[0], own[0]) if when == "before" else (own[-1] + 1, own[-1])
        ends = {0: _("First questions"), len(pages): _last_questions(2)}
        page.stage = ends.get(place, str(pages[beside].stage))
        inserted[place].append(page)
    for last in inserted[len(pages)][-1:]:
        last.context |= {"button": _("Finish"), "heading": _last_questions(len(last.asked))}
    return [one for at, added in inserted.items() for one in (*added, *pages[at : at + 1])]


def after_trial(participant: Participant, one: Questionnaire, trial: int) -> QuestionnairePage:
    """Return a questionnaire as a step of this trial, or with 0 as a page of its own."""
    asked = [(q, field) for q in one.questions for field in q.asked(participant)]
    heading = ngettext("A question", "Some questions", len(asked))
    context, template = {"questionnaire": one, "heading": heading}, "studies/questionnaire.html"
    return QuestionnairePage(one.name, "", template, context, asked=asked, trial=trial)


def _last_questions(count: int) -> str:
    return ngettext("Last question", "Last questions", count)
