"""Amounts as participants read and type them."""

import re
from decimal import Decimal
from typing import Any

from django import forms


def format_money(amount: Decimal, currency: str) -> str:
    return f"{currency}{amount:.2f}"


class MoneyField(forms.Field):
    """An amount from 0 to `limit`, typed as 1.50, 1,50, $1.50 or 1.5."""

    def __init__(self, limit: Decimal, currency: str, **kwargs: Any) -> None:
        self._limit, self._currency = limit, currency
        self._remedy = f"Enter an amount from {currency}0 to {format_money(limit, currency)}."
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
