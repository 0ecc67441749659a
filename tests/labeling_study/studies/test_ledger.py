from contextlib import suppress
from decimal import Decimal

import pytest
from django.db import IntegrityError

from labeling_study.errors import StudyError
from labeling_study.studies.models import Payment
from labeling_study.studies.payments import ledger
from labeling_study.studies.payments.demographics import accept_ids, join_demographics
from labeling_study.studies.privacy.erasure import exclude, withdraw
from tests.labeling_study.visitor import Visitor, at_once, from_prolific, preview

SHORT = "[trials]\nclean = 1\ncorrupted = 0\n"


@pytest.fixture
def study(make_study):
    return make_study(SHORT)


def finishers(study, *ids):
    people = [from_prolific(study, name).go_to("complete").record for name in ids]
    accept_ids(study, "real", [person.number for person in people])
    return people


def lines(study, kind):
    return ledger.text_to_paste(ledger.make_batch(study, "real", kind))


def test_batches_are_as_prolific_takes_them_with_no_zero_and_nobody_twice(study, monkeypatch):
    monkeypatch.setattr(ledger, "MAX_PER_BATCH", 2)
    none_right = finishers(study, "a", "b", "c", "d")[1]
    none_right.bonus = 0
    none_right.save(update_fields=["bonus"])
    from_prolific(study, "unfinished").go_to("survey")
    preview(study, "raps").go_to("complete")
    assert [lines(study, "bonus") for _ in "12"] == ["a,1.00\nc,1.00", "d,1.00"]
    assert [lines(study, "approval") for _ in "12"] == ["a\nb", "c\nd"]
    for kind in ("bonus", "approval", "direct"):
        with pytest.raises(StudyError, match="Nobody is waiting"):
            lines(study, kind)
    ledger.mark_paid(study.batches.get(number=1))
    assert ledger.balance(study, "real") == ledger.Balance(0, 0, Decimal(17), Decimal(2))


def test_batches_made_at_once_share_nobody_and_the_database_holds_to_that(study):
    finishers(study, "a", "b")

    def click():
        with suppress(StudyError):
            return lines(study, "bonus")

    assert list(filter(None, at_once(*[click] * 4))) == ["a,1.00\nb,1.00"]
    again = Payment.objects.first()
    again.pk = None
    with pytest.raises(IntegrityError):
        again.save()


def test_an_id_that_the_file_lacks_stays_out_until_it_is_accepted(study):
    _, unknown = (from_prolific(study, name).go_to("complete").record for name in "ab")
    assert ledger.balance(study, "real").held == 10
    join_demographics(study, "file.csv", b"Participant id,Status\na,AWAITING REVIEW\n")
    assert lines(study, "bonus") == "a,1.00"
    accept_ids(study, "real", [unknown.number])
    assert lines(study, "bonus") == "b,1.00"


def test_excluding_or_erasing_someone_cancels_no_money(study):
    excluded, erased = finishers(study, "a", "b")
    halfway = from_prolific(study, "c").go_to("trials-1")
    halfway.answer(halfway.truth())
    accept_ids(study, "real", [3])
    exclude(excluded, "Clicked through")
    withdraw(erased)
    withdraw(halfway.record)
    assert lines(study, "bonus") == "a,1.00\nb,1.00\nc,0.25"
    assert lines(study, "approval") == "a\nb"


def test_lab_participants_are_paid_directly_by_pseudonym(study, export):
    Visitor(study).consent().go_to("complete")
    assert lines(study, "direct") == "P0001,5.00"
    paid = [(row["part"], row["amount"]) for row in export(study)["payments"]]
    assert paid == [("base", "4.00"), ("bonus", "1.00")]
