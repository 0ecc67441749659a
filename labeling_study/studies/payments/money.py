"""Amounts as participants read them."""

from decimal import Decimal
from functools import lru_cache

from babel.numbers import format_currency

from labeling_study.studies.language.active import active_language
from labeling_study.studies.language.catalogs import Language
from labeling_study.studies.models import Study


def format_money(amount: Decimal, study: Study) -> str:
    """Write an amount in the study's currency as the active language does: $1.50, or 1,50 €."""
    return _with_placeholder(amount, active_language()).replace("¤", study.general.currency)


@lru_cache(maxsize=4096)
def _with_placeholder(amount: Decimal, language: Language) -> str:
    return format_currency(amount, "¤", locale=language.locale, group_separator=False)
