"""The parts of the Settings page, and the preview that stands beside each."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from django.template.loader import render_to_string
from django.utils.safestring import mark_safe
from django.utils.text import slugify

from labeling_study.console.settings_form.form import Field, SettingsForm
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
    """Participants' pages as settings that are not yet saved would make them. It stores nothing.

    Each method returns a caption, and the HTML to show under it.
    """

    def __init__(self, form: SettingsForm, design: Section) -> None:
        self._open, self._task = form.open, task_of(form.study)
        self.study = Study.objects.get(pk=form.study.pk)
        self.study.settings = design.model_dump(mode="json")
        # What is kept in memory for a study is kept by its revision.
        self.study.revision = fingerprint(self.study.token, self.study.settings)
        self._arms = arms_of(self.study)

    def consent(self) -> tuple[str, str]:
        with speaking(self.study.language):
            page = render_to_string("studies/consent.html", consent_context(self.study))
        return "The consent page", _main(page)

    def completion(self) -> tuple[str, str]:
        return "The last page", self._page(lambda page: page is COMPLETION)

    def instructions(self) -> tuple[str, str]:
        return "The instructions", self._page(lambda page: page.name == "instructions")

    def condition(self) -> tuple[str, str]:
        names = self._task.conditions(self.study)
        name = names[self._open_row("conditions", len(names))]
        example = self._task.example(self.study, name)
        own = self._page(lambda page: page.name == "instructions-1", name)
        page = self._page(lambda page: page.name == "display-1", name) or self.instructions()[1]
        return f"The condition “{name}”", example + own + page

    def phase(self) -> tuple[str, str]:
        names = [phase["name"] for phase in self.study.settings.get("phases", [])]
        if not names:
            return "There is one phase", ""
        name = names[self._open_row("phases", len(names))]
        return f"Before “{name}”", self._page(lambda page: page.context.get("phase_name") == name)

    def comprehension(self) -> tuple[str, str]:
        page = self._page(lambda page: page.name == "comprehension")
        return "The comprehension questions" if page else "Comprehension is off", page

    def questionnaire(self) -> tuple[str, str]:
        if not (listed := self._task.questionnaires(self.study)):
            return "There is no questionnaire", ""
        shown = listed[self._open_row("questionnaires", len(listed))]
        name = shown.name
        if shown.when == "trial":
            person = Participant(study=self.study, arm=self._arms[0])
            with speaking(self.study.language):
                asked = after_trial(person, shown, 1)
                context = {"forms": [(asked, asked.form(person))]}
                fields = render_to_string("studies/trial_questions.html", context)
            return f"“{name}”, after each trial", f"<main>{fields}</main>"
        # The last conditions are the likeliest to show predictions, and so to ask about them.
        for condition in reversed(self._task.conditions(self.study)):
            if page := self._page(lambda page: page.name == name, condition):
                return f"“{name}”, in the condition “{condition}”", page
        return f"Nobody is asked the questionnaire “{name}”", ""

    def exclusion(self) -> tuple[str, str]:
        context = {
            "flags": self._task.flags(self.study),
            "rules": self._task.exclusion_rules(self.study),
        }
        return "The protocol’s rules", render_to_string("console/settings/rules.html", context)

    def _open_row(self, name: str, count: int) -> int:
        return next((place for place in range(count) if f"{name}.{place}" in self._open), 0)

    def _page(self, is_wanted: Callable[[Page], bool], condition: str = "") -> str:
        """Return the first such page of someone who begins in this condition, if there is one."""
        people = (
            Participant(study=self.study, cohort=Cohort.PREVIEW, number=1, key="0" * 32, arm=arm)
            for arm in self._arms
        )
        participant = next(p for p in people if condition in ("", p.conditions[0]))
        with speaking(self.study.language):
            for page in filter(is_wanted, (*self._task.pages(participant), COMPLETION)):
                context = page_context(participant) | {"page": page, "form": page.form(participant)}
                with naming(page.context.get("adviser_name")):
                    return _main(render_to_string(page.template, context | page.context))
        return ""


def _main(page: str) -> str:
    return "".join(re.findall(r"<main.*</main>", page, re.DOTALL))


# Each part's preview, and its settings in order. A section's name stands for the rest of it.
PARTS: dict[str, tuple[Callable[[Preview], tuple[str, str]] | None, str]] = {
    "Consent and pay": (
        Preview.consent,
        "study.title study.consent study.base_pay trials.bonus_per_correct study.currency "
        "study.minutes study.show_zero_pay study.debriefing",
    ),
    "Recruiting": (Preview.completion, "recruiting.prolific recruiting.completion_code recruiting"),
    "Conditions": (Preview.condition, "conditions study.design study.target_size"),
    "Trials": (Preview.instructions, "study.instructions trials ai"),
    "Phases": (Preview.phase, "phases"),
    "Comprehension": (Preview.comprehension, "study.comprehension study.questions"),
    "Questionnaires": (Preview.questionnaire, "questionnaires"),
    "Exclusion rules": (Preview.exclusion, "quality.exclude quality"),
    "Analysis plan": (None, "analysis"),
    "Language": (Preview.consent, "study.language study.translation study.sentences"),
    "Other": (None, ""),
}


@dataclass(frozen=True)
class Part:
    title: str
    fields: list[Field]
    has_preview: bool
    caption: str
    page: str

    @property
    def anchor(self) -> str:
        return slugify(self.title)


def parts_of(form: SettingsForm, design: Section | None) -> list[Part]:
    """Share the form's settings out among the parts. With no `design`, the previews are empty."""
    places = {name: title for title, (_, names) in PARTS.items() for name in names.split()}
    order = [*places, ""]
    fields: dict[str, list[Field]] = {title: [] for title in PARTS}

    def listed_as(field: Field) -> str:
        return next((n for n in (field.name, field.name.partition(".")[0]) if n in places), "")

    for field in sorted(form.fields.values(), key=lambda field: order.index(listed_as(field))):
        fields[places.get(listed_as(field), "Other")].append(field)
    preview, parts = Preview(form, design) if design else None, []
    for title, (show, _) in PARTS.items():
        caption, html = show(preview) if show and preview else ("", "")
        context = {"html": mark_safe(html), "language": (preview or form).study.language}
        page = render_to_string("console/settings/preview.html", context)
        parts.append(Part(title, fields[title], bool(show), caption, page))
    return parts
