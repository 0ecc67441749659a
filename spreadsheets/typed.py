"""Read a number as a person types it into a form or after an option."""

import re
import unicodedata
from decimal import Decimal

from user_errors import SettingError

_NUMBER = re.compile(r"[+-]?(\d{1,12}([.,]\d{0,30})?|[.,]\d{1,30})(e-\d{1,2})?", re.IGNORECASE)


class ThousandsError(SettingError):
    """A number such as 1,500 may have decimals or thousands."""


def typed_number(
    typed: str,
    remedy: str = "enter a number",
    is_share: bool = False,
    places: int | None = None,
    thousands: str = ",",
) -> Decimal:
    """Read a number with a decimal point or a decimal comma, or raise `SettingError`.

    A share may be typed as 5%. `places` is the most decimals that it may have, and `thousands` is
    the mark that separates thousands in the reader's language.
    """
    typed = unicodedata.normalize("NFKC", typed).replace("−", "-").strip()
    text = typed.removesuffix("%").strip() if is_share else typed
    if re.fullmatch(rf"[+-]?[1-9]\d{{0,2}}({re.escape(thousands)}\d{{3}})+([.,]\d*)?", text):
        raise ThousandsError("type no separator between thousands")
    if not _NUMBER.fullmatch(text):
        raise SettingError(remedy)
    number = Decimal(text.replace(",", ".")) / (1 if text == typed else 100)
    if places is not None and int(number.as_tuple().exponent) < -places:
        raise SettingError(remedy)
    return number if places is None else round(number, places)
