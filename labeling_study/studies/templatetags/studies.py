from collections.abc import Sequence
from functools import lru_cache
from typing import Any
from urllib.parse import quote

from django import template
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt
from markdown_it.token import Token

from labeling_study.studies.design.recruiter_links import ID_PLACE
from labeling_study.studies.models import Cohort, Participant, Study
from labeling_study.studies.payments.money import format_money

register = template.Library()
register.filter("money", format_money)


def _picture(renderer: Any, tokens: Sequence[Token], at: int, *_: Any) -> str:
    """Draw a picture that is inside the text. No page may fetch one, so any other is a link."""
    address, words = str(tokens[at].attrs["src"]), tokens[at].content
    if address.startswith("data:"):
        return format_html('<img class="in-text" src="{}" alt="{}">', address, words)
    return format_html('<a href="{}">{}</a>', address, words or address)


# HTML in a researcher's text is shown as text.
_MARKDOWN = MarkdownIt("js-default")
_MARKDOWN.add_render_rule("image", _picture)


@register.filter
@lru_cache(64)
def markdown(text: str) -> SafeString:
    return mark_safe(_MARKDOWN.render(text))


@register.filter
def prolific_link(code: str) -> str:
    return f"https://app.prolific.com/submissions/complete?cc={code}"


@register.filter
def finish_url(participant: Participant) -> str:
    """Return the recruiter's address for someone who has finished. A preview has no id to send."""
    url = participant.study.recruiting.finish_url
    return url.replace(ID_PLACE, quote(participant.recruiter_id or participant.code, safe=""))


@register.filter
def simulated_count(study: Study) -> int:
    return study.participants.filter(cohort=Cohort.SIMULATED).count()
