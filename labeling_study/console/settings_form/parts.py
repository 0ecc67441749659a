"""The pages of Settings, and the settings that each has."""

from typing import NamedTuple

from django.utils.text import slugify

from labeling_study.console.settings_form.controls import Control
from labeling_study.console.settings_form.form import SettingsForm

# Each page's settings, in order. A section's name stands for the rest of it, and what follows the
# bar is under "More options".
PARTS = {
    "Consent": "study.title study.consent study.debriefing",
    "Pay and time": "study.base_pay trials.bonus_per_correct study.currency study.minutes "
    "study.target_size | trials.earnings trials.most_willing_to_pay study.show_zero_pay",
    "Conditions": "conditions study.design",
    "Trials": "trials.count trials.clean trials.corrupted trials.practice trials.answer "
    "trials.feedback trials.confidence trials.attention_checks trials.time_limit_seconds | trials",
    "The AI": "ai",
    "Phases": "phases",
    "Instructions": "study.instructions study.comprehension study.questions",
    "Questionnaires": "questionnaires",
    "Exclusion rules": "quality.exclude quality",
    "Analysis plan": "analysis",
    "Stimuli": "stimuli.sampling stimuli.count stimuli.calibration_share stimuli.alpha | stimuli",
    "Recruiting": "recruiting.prolific recruiting.completion_code recruiting.no_consent_code "
    "recruiting.incompatible_device_code recruiting.withdrawal_code recruiting.id_parameter "
    "recruiting.finish_url | recruiting",
    "Language": "study.language study.translation study.sentences",
    "Advanced": "preset study",
}


class Part(NamedTuple):
    name: str
    title: str
    up_front: list[Control]
    more: list[Control]


def parts_of(form: SettingsForm) -> list[Part]:
    """Share the form's settings out among the pages, and leave out those that get none.

    A section that the materials fix keeps its page, which says how to change it.
    """
    named = {name for names in PARTS.values() for name in names.split()}

    def fields(names: str) -> list[Control]:
        return [
            field
            for name in names.split()
            for own, field in form.fields.items()
            if name == (own if own in named else own.partition(".")[0])
        ]

    parts = (
        Part(slugify(title), title, *map(fields, names.partition("|")[::2]))
        for title, names in PARTS.items()
    )
    return [part for part in parts if part.up_front or part.name in form.hidden]
