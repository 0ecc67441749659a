from decimal import Decimal

from django import template
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt

from labeling_study.studies.models import Study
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
def money(amount: Decimal, study: Study) -> str:
    return format_money(amount, study)
