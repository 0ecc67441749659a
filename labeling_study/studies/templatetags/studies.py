from decimal import Decimal
from urllib.parse import quote

from django import template
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt

from labeling_study.studies.design.recruiter_links import ID_PLACE
from labeling_study.studies.models import Participant, Study
from labeling_study.studies.payments.money import format_money

register = template.Library()
# HTML in a researcher's text is shown as text, and pictures are off because no page may fetch one.
_MARKDOWN = MarkdownIt("js-default").disable("image")


@register.filter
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
def money(amount: Decimal, study: Study) -> str:
    return format_money(amount, study)
