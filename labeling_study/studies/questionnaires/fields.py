"""The form fields of questions. Each has its own messages, so that a study can translate them."""

from decimal import Decimal
from typing import Any

from babel.numbers import get_group_symbol
from django import forms
from django.utils.translation import gettext as _

from labeling_study.studies.language.active import active_language, format_number
from spreadsheets import ThousandsError, typed_number

MAX_CHARACTERS_IN_A_LINE = 100


class NumberField(forms.Field):
    """A number with a decimal point or a decimal comma. `remedy` says what is accepted."""

    def __init__(
        self, low: Decimal | None, high: Decimal | None, places: int, remedy: str, **kwargs: Any
    ) -> None:
        self._low, self._high, self._places, self._remedy = low, high, places, remedy
        # A phone's keypad for numbers has no minus sign.
        keypad = "text" if low is None or low < 0 else "decimal" if places else "numeric"
        widget = forms.TextInput({"inputmode": keypad, "autocomplete": "off", "size": 8})
        super().__init__(widget=widget, error_messages={"required": remedy}, **kwargs)

    def to_python(self, value: Any) -> str:
        if not (value or "").strip():
            return ""
        try:
            number = typed_number(value, thousands=get_group_symbol(active_language().locale))
        except ValueError as error:
            hint = [_("Type no separator between thousands.")] * isinstance(error, ThousandsError)
            raise forms.ValidationError([self._remedy, *hint]) from None
        is_low = self._low is not None and number < self._low
        is_high = self._high is not None and number > self._high
        if is_low or is_high or number != round(number, self._places):
            raise forms.ValidationError(self._remedy)
        return f"{number.normalize() + 0:f}"


class TextField(forms.Field):
    def __init__(self, max_length: int, **kwargs: Any) -> None:
        self._max_length = max_length
        is_short = max_length <= MAX_CHARACTERS_IN_A_LINE
        widget = forms.TextInput({"size": 40}) if is_short else forms.Textarea({"rows": 5})
        widget.attrs["maxlength"] = max_length
        super().__init__(widget=widget, error_messages={"required": _("Type an answer.")}, **kwargs)

    def to_python(self, value: Any) -> str:
        # A browser counts a line break as one character, and then sends two.
        text = (value or "").replace("\r\n", "\n").replace("\0", "").strip()
        if len(text) > self._max_length:
            limit = {"number": format_number(self._max_length)}
            raise forms.ValidationError(_("Use at most %(number)s characters.") % limit)
        return text
