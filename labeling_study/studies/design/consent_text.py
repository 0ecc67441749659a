"""The words that a participant agrees to."""

import hashlib
from decimal import Decimal
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop, ngettext

from labeling_study.studies.language.active import format_number, speaking
from labeling_study.studies.models import ConsentText, Study
from labeling_study.studies.tasks import task_of

SAMPLE = gettext_noop(
    "Taking part is voluntary, and you may withdraw on any page. We record your answers, how long "
    "they take, and how you use the study’s pages: what you type, what you point at, and "
    "when you leave the window. Nothing is stored until you agree. By going on, you confirm that "
    "you are at least 18 years old."
)


def has_own_consent(study: Study) -> bool:
    samples = ("", SAMPLE, study.language.translate(SAMPLE) or "")
    return study.general.consent.split() not in map(str.split, samples)


def consent_markdown(study: Study) -> str:
    return study.general.consent if has_own_consent(study) else _(SAMPLE)


def time_needed(minutes: float, may_wait: bool = False) -> str:
    """Return the overview's sentence on how long the study takes."""
    count: Any = minutes
    if may_wait:
        sentence = ngettext(
            "This takes about %(minutes)s minute, after any wait for your turn.",
            "This takes about %(minutes)s minutes, after any wait for your turn.",
            count,
        )
    else:
        sentence = ngettext(
            "This takes about %(minutes)s minute.", "This takes about %(minutes)s minutes.", count
        )
    return sentence % {"minutes": format_number(Decimal(f"{minutes:g}"), grouped=False)}


def consent_text(study: Study) -> ConsentText:
    """Return the consent text, with the overview of the task and the pay above it."""
    with speaking(study.language):
        text = f"{task_of(study).overview(study)}\n\n{consent_markdown(study)}"
    return ConsentText(hashlib.sha256(text.encode()).hexdigest(), text)
