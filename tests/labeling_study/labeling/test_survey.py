from decimal import Decimal

import pytest
from django.core.exceptions import ValidationError

from labeling_study.labeling.design.settings import StudyFile
from labeling_study.labeling.design.survey import MoneyField
from labeling_study.studies.models import Study
from tests.labeling_study.visitor import preview

FIELD = MoneyField(Decimal(8), Study(settings=StudyFile().model_dump()))


@pytest.mark.parametrize("typed", ["1,50", "$1.50", " 1.5 ", "1.50$", "$ 01,5"])
def test_an_amount_is_read_as_people_type_it(typed):
    assert str(FIELD.clean(typed)) == "1.50"


@pytest.mark.parametrize("typed", ["", "8.01", "-1", "1,500", "1e0", "NaN", "two", "1-2", "1$5"])
def test_an_amount_that_is_unclear_or_out_of_range_is_told_the_range(typed):
    with pytest.raises(ValidationError, match=r"from \$0 to \$8.00"):
        FIELD.clean(typed)


def test_the_baseline_is_asked_for_a_strategy_and_no_price(study, export):
    visitor = preview(study, "baseline").go_to("survey")
    assert "would pay" not in visitor.client.get(visitor.url).text
    visitor.send(strategy="I looked", pay_1="3")
    (person,) = export(study)["participants"]
    assert (person["willingness_to_pay"], person["strategy"]) == ("", "I looked")
    assert person["status"] == "finished"


def test_willingness_to_pay_of_nothing_is_an_answer(study, export):
    preview(study, "raps").go_to("survey").send(pay_1="0")
    assert export(study)["participants"][0]["willingness_to_pay"] == "0.00"
