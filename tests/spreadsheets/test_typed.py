from decimal import Decimal

import pytest

from spreadsheets import typed_number
from user_errors import SettingError


@pytest.mark.parametrize(
    ("typed", "number"),
    [("0,25", "0.25"), (" .5 ", "0.5"), ("12,5 %", "0.125"), ("−３", "-3"), ("1e-3", "0.001")],
)
def test_a_number_is_read_as_people_type_it(typed, number):
    assert typed_number(typed, is_share=True) == Decimal(number)


@pytest.mark.parametrize("typed", ["1,500", "1.000", "5%", "nan", "1_0", "", "9" * 40])
def test_what_could_be_another_amount_is_refused(typed):
    with pytest.raises(SettingError):
        typed_number(typed, places=2)
