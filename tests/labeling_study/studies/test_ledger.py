from contextlib import suppress
from decimal import Decimal

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import IntegrityError

from labeling_study.errors import StudyError
from labeling_study.studies.design.lifecycle import set_state
from labeling_study.studies.models import Payment
from labeling_study.studies.payments import batches, ledger
from labeling_study.studies.payments.demographics import join_demographics
from labeling_study.studies.privacy.deletion import obstacle_to_deleting
from labeling_study.studies.privacy.erasure import exclude, withdraw
from labeling_study.studies.privacy.recruiter_ids import destroy_ids
from tests.labeling_study.payer import Payer, accept, debts
from tests.labeling_study.visitor import Visitor, at_once, from_prolific, preview


@pytest.fixture
def study(short_study):
    return short_study


def finishers(study, *ids):
    people = [from_prolific(study, name).go_to("complete").record for name in ids]
    accept(study, *(person.number for person in people))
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
    accept(study, unknown.number)
    assert lines(study, "bonus") == "b,1.00"


def test_excluding_or_erasing_someone_cancels_no_money(study):
    excluded, erased = finishers(study, "a", "b")
    halfway = from_prolific(study, "c").go_to("trials-1")
    halfway.answer(halfway.truth())
    accept(study, 3)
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


@pytest.fixture
def payer(study, researcher, monkeypatch):
    return Payer(study, researcher, monkeypatch)


def upload(payer, form=None, **statuses):
    rows = "".join(f"{name},{status}\n" for name, status in statuses.items())
    file = SimpleUploadedFile("file.csv", f"Participant id,Status\n{rows}".encode())
    return payer.post(demographics=file, **form or {}).text


def test_each_status_is_owed_once_by_one_route_and_the_table_says_so_first(study, payer):
    for name in "def":
        payer.add(name)
    join(study, a="AWAITING REVIEW", b="APPROVED", c="RETURNED", d="Rejected", e="TIMED-OUT")
    join(study, f="PARTIALLY APPROVED")
    assert payer.balance == ledger.Balance(held=6, ready=16, in_unpaid_batches=0, paid=4)
    assert [payer.rows[name] for name in "bd"] == [(5, 4, "ready"), (5, 0, "unconfirmed")]
    assert "batch: $4.00 base pay, $1.00 bonus" in payer.client.get(payer.page).text
    for words in ("Paid</dt><dd>at least $4.00<", "1 person was partly", "$0.00 + unknown"):
        assert words in payer.client.get(payer.page).text
    assert lines(study, "approval") == "a"
    assert lines(study, "bonus") == "a,1.00\nb,1.00\nc,5.00\ne,5.00"
    payer.decide("accept", "df")
    join(study, d="REJECTED")
    assert lines(study, "bonus") == "d,5.00\nf,1.00"


def test_each_decision_changes_what_is_owed_and_is_undone_in_turn(study, payer):
    expected = {
        "accept": ((5, 0, "ready"), 15),
        "hold": ((5, 0, "held"), 15),
        "write_off": ((5, 0, "written-off"), 10),
        "decline": ((0, 0, "declined"), 10),
    }
    earlier = []
    for decision, after in expected.items():
        earlier.append((payer.rows["a"], payer.balance.owed))
        assert ["People changed: 1." in payer.decide(decision, "a") for _ in "12"] == [True, False]
        assert (payer.rows["a"], payer.balance.owed) == after
    for before in reversed(earlier):
        payer.decide("undo", "a")
        assert (payer.rows["a"], payer.balance.owed) == before
    assert payer.rows["a"] == (5, 0, "unconfirmed")
    assert "Tick the people first" in payer.decide("accept", "")
    assert "could not be read" in payer.decide("pay", "a")


def test_a_page_that_is_out_of_date_accepts_and_undoes_nothing(study, payer):
    def from_this_page(decision):
        standing = payer.client.get(payer.page).context["standing"]
        return lambda: payer.post(decision=decision, people=1, standing=standing).text

    accept_before_the_rejection = from_this_page("accept")
    join(study, a="REJECTED")
    assert "changed since" in accept_before_the_rejection()
    assert payer.rows["a"] == (5, 0, "unconfirmed")
    for decision in ("accept", "hold", "decline"):
        payer.decide(decision, "a")
    undo = from_this_page("undo")
    payer.add("newcomer")
    at_once(undo, undo)
    assert payer.rows["a"] == (5, 0, "held")


def test_a_new_status_ends_an_acceptance_and_brings_back_no_earlier_decision(study, payer):
    for decision in ("decline", "accept"):
        payer.decide(decision, "ab")
    join(study, a="APPROVED", b="REJECTED")
    assert (payer.rows["a"], payer.rows["b"]) == ((5, 4, "ready"), (5, 0, "unconfirmed"))


def test_whoever_is_rejected_or_was_accepted_by_mistake_leaves_the_lines(study, payer):
    payer.decide("accept", "abc")
    payer.make()
    join(study, a="REJECTED")
    payer.decide("undo", "b")
    assert payer.lines == "c,1.00"
    payer.decide("accept", "b")
    assert payer.lines == "b,1.00\nc,1.00"
    payer.do("paid", people="2 3")
    payer.wait_an_hour()
    assert [payer.rows[name][1:] for name in "ab"] == [(0, "unconfirmed"), (1, "ready")]


def test_a_line_that_was_pasted_before_it_was_taken_out_is_recorded_as_paid(study, payer):
    join(study, a="RETURNED", b="RETURNED", c="RETURNED")
    shown = payer.client.get(payer.make().batch).context["people"]
    join(study, a="AWAITING REVIEW", b="APPROVED")
    assert "Tick those that you had already paid" in payer.client.get(payer.batch).text
    assert (payer.lines, debts(study)) == ("c,5.00", [])
    assert "overpaid by $4.00" in payer.do("paid", people=shown).text
    assert payer.rows == {"a": (5, 5, "review"), "b": (5, 9, "overpaid"), "c": (5, 5, "done")}


def test_a_reward_that_is_not_the_base_pay_can_be_typed_beside_the_file(study, payer):
    for typed in ("two", "£2"):
        assert "currency ($)" in upload(payer, {"reward": typed}, a="APPROVED")
    upload(payer, {"reward": "$4.00"}, a="APPROVED", b="AWAITING REVIEW", c="RETURNED")
    upload(payer, {"reward": "2,50"}, a="APPROVED")
    assert (payer.balance.paid, lines(study, "bonus")) == (2.5, "a,2.50\nb,2.50\nc,5.00")
    page = payer.client.get(f"{payer.page}{study.batches.get(kind='bonus').number}/")
    assert "The amounts are in $." in page.text


def test_someone_who_will_never_be_paid_can_be_written_off_and_the_study_deleted(study, payer):
    closed = set_state(study, "closed")
    payer.decide("hold", "a")
    payer.decide("decline", "b")
    assert "still owed $10.00" in obstacle_to_deleting(closed)
    payer.decide("write_off", "ac")
    assert obstacle_to_deleting(closed) is None


def test_of_two_submissions_by_one_person_the_approved_one_counts(study):
    finishers(study, "a")
    join_demographics(study, "file.csv", b"Participant id,Status\na,APPROVED\na,RETURNED\n")
    assert lines(study, "bonus") == "a,1.00"


def test_a_mark_needs_confirming_and_a_mark_and_a_cancellation_can_be_undone(payer, export):
    payer.decide("accept", "a")
    assert (
        "Tick the box"
        in payer.client.post(payer.make().batch, {"action": "paid"}, follow=True).text
    )
    assert "a,1.00" not in payer.do("paid").text
    assert "it was not cancelled" in payer.do("cancel").text
    assert "a,1.00" in payer.do("reopen").text
    assert "a,1.00" not in payer.do("cancel").text
    assert "undo the cancellation" in payer.do("paid").text
    assert "a,1.00" in payer.do("reopen").text
    payer.do("cancel")
    assert "Nobody is waiting for such" in payer.post(batch="bonus").text
    payer.wait_an_hour()
    assert payer.make().lines == "a,1.00"
    files = export(payer.study)
    assert [(row["batch"], row["paid_at"]) for row in files["payments"]] == [("2", "")]
    acts = [row["act"] for row in files["batch_history"] if row["by"] == "researcher"]
    assert acts[:5] == [
        *("made", "marked as paid", "marked as unpaid", "put back P0001", "cancelled, with P0001")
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


def test_another_study_s_file_is_refused_and_a_wrong_one_is_corrected_by_the_right_one(payer):
    assert "another study&#x27;s file" in upload(payer, **dict.fromkeys("axyz", "APPROVED"))
    upload(payer, a="APPROVED", b="APPROVED", c="APPROVED")
    assert payer.balance.paid == 12
    upload(payer, a="AWAITING REVIEW", b="RETURNED")
    assert payer.rows == {"a": (5, 0, "ready"), "b": (5, 0, "held"), "c": (5, 4, "ready")}
    upload(payer, {"replaces": ""}, a="AWAITING REVIEW", b="RETURNED")
    assert (payer.rows["c"], payer.balance.paid) == ((5, 0, "unconfirmed"), 0)


def test_an_approval_that_failed_is_not_paid_and_is_owed_again_once_accepted(study, payer):
    payer.decide("accept", "a")
    payer.decide("write_off", "bc")
    for kind in ("approval", "bonus"):
        payer.make(kind).do("paid")
    join(study, a="RETURNED")
    assert payer.rows["a"] == (5, 1, "held")
    with pytest.raises(StudyError, match=r"still owed \$4\.00"):
        destroy_ids(set_state(study, "closed"))
    payer.decide("accept", "a")
    assert lines(study, "bonus") == "a,4.00"
