"""`{% load i18n %}`: Django's two tags, made to escape a translation, which a researcher wrote."""

from datetime import datetime
from typing import Any

from babel.dates import format_timedelta
from django import template
from django.template.base import Parser, Token
from django.templatetags.i18n import do_block_translate, do_translate
from django.utils import timezone

from labeling_study.studies.language.active import AS_HTML, active_language, format_number

register = template.Library()
register.simple_tag(active_language)
register.filter("number", format_number)


@register.tag("translate")
@register.tag("blocktranslate")
def translate(parser: Parser, token: Token) -> template.Node:
    is_block = token.contents.startswith("block")
    node: Any = (do_block_translate if is_block else do_translate)(parser, token)
    node.message_context = parser.compile_filter(f'"{AS_HTML}"')
    return node


@register.filter
def ago(moment: datetime) -> str:
    """Return a text such as "95 minutes ago". A larger unit is used from two of it."""
    locale = active_language().locale
    return format_timedelta(moment - timezone.now(), threshold=2, add_direction=True, locale=locale)
