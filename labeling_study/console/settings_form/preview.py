"""Participants' pages as settings that are not yet saved would make them. Nothing is stored."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from django.template.loader import render_to_string

from labeling_study.studies.console_pages import fingerprint
from labeling_study.studies.design.arms import arms_of
from labeling_study.studies.design.settings import Section
from labeling_study.studies.enrolment.entrance import consent_context
from labeling_study.studies.flow.pages import COMPLETION, Page
from labeling_study.studies.flow.views import page_context
from labeling_study.studies.language.active import naming, speaking
from labeling_study.studies.models import Cohort, Participant, Study
from labeling_study.studies.questionnaires.page import after_trial
from labeling_study.studies.tasks import task_of


class Preview:
    """A public method is named after a page of Settings, and returns a caption and HTML."""

    def __init__(self, study: Study, design: Section, open_rows: Sequence[str]) -> None:
        self._open, self._task = open_rows, task_of(study)
        self.study = Study.objects.get(pk=study.pk)
        self.study.settings = design.model_dump(mode="json")
        # What is kept in memory for a study is kept by its revision.
        self.study.revision = fingerprint(self.study.token, self.study.settings)

    def consent(self) -> tuple[str, str]:
        with speaking(self.study.language):
            page = _main(render_to_string("studies/consent.html", consent_context(self.study)))
        last = self.recruiting()[1] if self.study.general.debriefing else ""
        return "The consent page" + ", and the last page" * bool(last), page + last

    def conditions(self) -> tuple[str, str]:
        name = self._open_row("conditions", self._task.conditions(self.study))
        own = self._pages(lambda page: page.name in ("instructions-1", "display-1"), name)
        example = self._task.example(self.study, name)
        return f"The condition “{name}”", example + (own or self.instructions()[1])

    def phases(self) -> tuple[str, str]:
        if not (phases := self.study.settings["phases"]):
            return self.instructions()
        name = self._open_row("phases", phases)["name"]
        return f"Before “{name}”", self._pages(lambda page: page.context.get("phase_name") == name)

    def instructions(self) -> tuple[str, str]:
        pages = self._pages(lambda page: page.name in ("instructions", "comprehension"))
        return "The instructions", pages

    def questionnaires(self) -> tuple[str, str]:
        if not (listed := self._task.questionnaires(self.study)):
            return "There is no questionnaire", ""
        shown = self._open_row("questionnaires", listed)
        if shown.when == "trial":
            person = self._person()
            with speaking(self.study.language):
                asked = after_trial(person, shown, 1)
                context = {"forms": [(asked, asked.form(person))]}
                fields = render_to_string("studies/trial_questions.html", context)
            return f"“{shown.name}”, after each trial", f'<main class="sheet">{fields}</main>'
        # The last conditions are the likeliest to show predictions, and so to ask about them.
        for condition in reversed(self._task.conditions(self.study)):
            if page := self._pages(lambda page: page.name == shown.name, condition):
                return f"“{shown.name}”, in the condition “{condition}”", page
        return f"Nobody is asked the questionnaire “{shown.name}”", ""

    def recruiting(self) -> tuple[str, str]:
        return "The last page", self._pages(lambda page: page is COMPLETION)

    pay_and_time = language = consent
    trials = instructions

    def _open_row(self, name: str, rows: Sequence[Any]) -> Any:
        return next((r for n, r in enumerate(rows) if f"{name}.{n}" in self._open), rows[0])

    def _person(self, condition: str = "") -> Participant:
        """Return a participant who begins in this condition, or else in the first."""
        people = (
            Participant(study=self.study, cohort=Cohort.PREVIEW, number=1, key="0" * 32, arm=arm)
            for arm in arms_of(self.study)
        )
        return next(person for person in people if condition in ("", person.conditions[0]))

    def _pages(self, is_wanted: Callable[[Page], bool], condition: str = "") -> str:
        person, html = self._person(condition), ""
        with speaking(self.study.language):
            for page in filter(is_wanted, (*self._task.pages(person), COMPLETION)):
                context = page_context(person) | {"page": page, "form": page.form(person)}
                with naming(page.context.get("adviser_name")):
                    html += _main(render_to_string(page.template, context | page.context))
        return html


def _main(page: str) -> str:
    return "".join(re.findall(r"<main.*</main>", page, re.DOTALL))
