from contextlib import suppress
from decimal import Decimal

import pytest
from django.db import IntegrityError

from labeling_study.errors import StudyError
from labeling_study.studies.design.lifecycle import set_state
from labeling_study.studies.models import Payment
from labeling_study.studies.payments import batches, ledger
from labeling_study.studies.payments.demographics import accept_ids, join_demographics
from labeling_study.studies.privacy.erasure import exclude, withdraw
from labeling_study.studies.privacy.recruiter_ids import destroy_ids
from tests.labeling_study.visitor import Visitor, at_once, from_prolific, preview


@pytest.fixture
def study(short_study):
    return short_study


def finishers(study, *ids):
    people = [from_prolific(study, name).go_to("complete").record for name in ids]
    accept_ids(study, "real", [person.number for person in people])
    return people


def lines(study, kind):
    return batches.text_to_paste(batches.make_batch(study, "real", kind))


def test_batches_are_as_prolific_takes_them_with_no_zero_and_nobody_twice(study, monkeypatch):
    monkeypatch.setattr(batches, "MAX_PER_BATCH", 2)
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
    batches.mark_paid(study.batches.get(number=1))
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


def join(study, **statuses):
    rows = "".join(f"{name},{status}\n" for name, status in statuses.items())
    join_demographics(study, "file.csv", f"Participant id,Status\n{rows}".encode())


def test_each_status_is_owed_once_by_one_route_and_the_page_says_so_first(study, researcher):
    finishers(study, *"abcde")
    join(study, a="AWAITING REVIEW", b="APPROVED", c="RETURNED", d="Rejected", e="TIMED-OUT")
    assert ledger.balance(study, "real") == ledger.Balance(
        held=5, ready=16, in_unpaid_batches=0, paid=4
    )
    page = researcher.get(f"/console/s/{study}/payments/")
    assert [person.recruiter_id for person in page.context["base_as_bonus"]] == ["c", "e"]
    assert "<td>rejected</td>" in page.text
    assert lines(study, "approval") == "a"
    assert lines(study, "bonus") == "a,1.00\nb,1.00\nc,5.00\ne,5.00"
    accept_ids(study, "real", [4])
    join(study, b="RETURNED", d="REJECTED")
    assert lines(study, "bonus") == "d,5.00"
    assert ledger.waiting(study, "real") == {}


def test_a_newer_file_takes_people_out_of_the_lines_of_an_unpaid_batch(study):
    finishers(study, *"abcd")
    join(study, d="RETURNED")
    approvals, bonuses = (batches.make_batch(study, "real", k) for k in ("approval", "bonus"))
    join(study, a="AWAITING REVIEW", b="APPROVED", c="RETURNED", d="APPROVED")
    assert batches.text_to_paste(approvals) == "a"
    assert batches.text_to_paste(bonuses).endswith("d,1.00")
    assert lines(study, "bonus") == "c,4.00"
    assert ledger.balance(study, "real") == ledger.Balance(0, 0, 16, 4)


def test_of_two_submissions_by_one_person_the_approved_one_counts(study):
    finishers(study, "a")
    join_demographics(study, "file.csv", b"Participant id,Status\na,APPROVED\na,RETURNED\n")
    assert lines(study, "bonus") == "a,1.00"


def test_a_mark_needs_confirming_and_can_be_undone_and_a_batch_cancelled(study, researcher, export):
    finishers(study, "a")
    page = researcher.post(f"/console/s/{study}/payments/", {"batch": "bonus"}).url

    def do(action, **confirmation):
        return researcher.post(page, {"action": action} | confirmation, follow=True).text

    assert "Tick the box" in do("paid")
    assert "a,1.00" not in do("paid", confirm="on")
    assert "it was not cancelled" in do("cancel", confirm="on")
    assert "a,1.00" in do("unpaid", confirm="on")
    assert "a,1.00" not in do("cancel", confirm="on")
    assert "was cancelled" in do("paid", confirm="on")
    assert lines(study, "bonus") == "a,1.00"
    files = export(study)
    assert [(row["batch"], row["paid_at"]) for row in files["payments"]] == [("2", "")]
    assert [(row["act"], row["by"]) for row in files["batch_history"][:4]] == [
        (act, "researcher")
        for act in ("made", "marked as paid", "marked as unpaid", "cancelled, with P0001")
    ]


def test_a_file_without_statuses_changes_none_and_adds_its_columns(study, export):
    finishers(study, "a", "b")
    join(study, a="RETURNED", b="REJECTED")
    join_demographics(study, "scores.csv", b"PROLIFIC_PID,score\na,1\nb,2\n")
    assert lines(study, "bonus") == "a,5.00"
    assert export(study)["demographics"][1] == {
        "participant": "P0002",
        "Status": "REJECTED",
        "score": "2",
    }


def test_another_study_s_file_is_refused_and_one_that_slipped_through_can_be_undone(study):
    finishers(study, "a", "b")
    with pytest.raises(StudyError, match="another study's file"):
        join(study, **dict.fromkeys("axyz", "APPROVED"))
    join(study, a="APPROVED")
    batches.mark_unpaid(wrong := study.batches.get())
    batches.cancel_batch(wrong)
    join(study, b="AWAITING REVIEW")
    assert ledger.balance(study, "real") == ledger.Balance(5, 5, 0, 0)


def test_an_approval_that_failed_is_shown_and_can_be_owed_again(study, researcher):
    finishers(study, "a")
    for kind in ("approval", "bonus"):
        batches.mark_paid(batches.make_batch(study, "real", kind))
    join(study, a="RETURNED")
    with pytest.raises(StudyError, match="approval failed"):
        destroy_ids(set_state(study, "closed"))
    page = f"/console/s/{study}/payments/"
    assert "Owe them $4.00 again" in researcher.get(page).text
    researcher.post(page, {"owe_again": 1})
    assert lines(study, "bonus") == "a,4.00"
