"""Amounts as participants read and type them."""

import re
from decimal import Decimal
from functools import lru_cache
from typing import Any

from babel.numbers import format_currency
from django import forms

from labeling_study.studies.language.active import active_language
from labeling_study.studies.language.catalogs import Language
from labeling_study.studies.models import Study


def format_money(amount: Decimal, study: Study) -> str:
    """Write an amount in the study's currency as the active language does: $1.50, or 1,50 €."""
    return _with_placeholder(amount, active_language()).replace("¤", study.general.currency)


@lru_cache(maxsize=4096)
def _with_placeholder(amount: Decimal, language: Language) -> str:
    return format_currency(amount, "¤", locale=language.locale, group_separator=False)


class MoneyField(forms.Field):
    """An amount from 0 to `limit`, typed as 1.50, 1,50, $1.50 or 1.5."""

    def __init__(self, limit: Decimal, study: Study, **kwargs: Any) -> None:
        currency = study.general.currency
        self._limit, self._currency = limit, currency
        self._remedy = f"Enter an amount from {currency}0 to {format_money(limit, study)}."
        super().__init__(
            widget=forms.TextInput({"inputmode": "decimal", "autocomplete": "off", "size": 8}),
            error_messages={"required": self._remedy},
            **kwargs,
        )

    def to_python(self, value: Any) -> Decimal | None:
        text = str(value or "").replace(self._currency, "").strip().replace(",", ".")
        if not text:
            return None
        if not re.fullmatch(r"\d{1,6}(\.\d{0,2})?|\.\d{1,2}", text) or Decimal(text) > self._limit:
            raise forms.ValidationError(self._remedy)
        return Decimal(text).quantize(Decimal("0.01"))
