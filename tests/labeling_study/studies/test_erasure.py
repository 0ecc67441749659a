import errno
import os
from pathlib import Path

import pytest
from django.db import connection
from django.test import Client

from labeling_study.errors import StudyError
from labeling_study.hosting.data_folder import analysis_folder
from labeling_study.labeling.models import Answer, Trial
from labeling_study.studies.design.lifecycle import set_state
from labeling_study.studies.flow.sequence import pages_of
from labeling_study.studies.models import Event, QuestionAnswer
from labeling_study.studies.payments import ledger
from labeling_study.studies.payments.batches import make_batch, mark_paid, reopen
from labeling_study.studies.privacy.erasure import withdraw
from labeling_study.studies.privacy.recruiter_ids import destroy_ids
from labeling_study.studies.records import read_records
from tests.labeling_study.payer import accept
from tests.labeling_study.visitor import at_once, from_prolific

EVENT = {"events": [{"token": "12345678", "kind": "query", "page": "trials-1"}]}


def stored_bytes():
    """What SQLite's files hold. A database server's are out of reach."""
    name = Path(connection.settings_dict["NAME"])
    return b"".join(file.read_bytes() for file in name.parent.glob(f"{name.name}*"))


def test_every_page_offers_to_withdraw(study):
    visitor = from_prolific(study, "a")
    for page in pages_of(visitor.record):
        assert (
            f'href="{visitor.url}withdraw/"'
            in visitor.client.get(visitor.go_to(page.name).url).text
        )
    assert "Withdraw and erase" in visitor.client.get(f"{visitor.url}withdraw/").text
    assert not visitor.record.withdrawn_at


def test_withdrawing_erases_everything_and_gives_no_second_place(study, export):
    visitor = from_prolific(study, "a").go_to("survey")
    visitor.send(strategy="my private words", pay_1=1)
    visitor.client.post(f"{visitor.url}withdraw/")
    visitor.api("events", EVENT)
    assert not any(model.objects.exists() for model in (Answer, Trial, QuestionAnswer, Event))
    assert b"my private words" not in stored_bytes()
    assert [(p["status"], p["bonus"]) for p in export(study)["participants"]] == [
        ("withdrawn", "4.00")
    ]
    assert "You have withdrawn" in Client().get(visitor.link, follow=True).text


def test_a_withdrawal_whose_record_finds_the_disk_full_has_happened(study, researcher, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    own, other = from_prolific(study, "a"), from_prolific(study, "b")
    with monkeypatch.context() as patched:
        patched.setattr(os, "fsync", full)
        assert "You have withdrawn" in own.client.post(f"{own.url}withdraw/", follow=True).text
        form, page = (
            {"action": "withdraw", "confirm": "P0002"},
            f"/console/s/{study}/monitor/real/2/",
        )
        assert "their data is erased" in researcher.post(page, form, follow=True).text
    withdraw(other.record)
    assert len(read_records()[study.token].withdrawn) == 2


def test_including_someone_again_says_before_and_after_that_the_report_goes(study, researcher):
    from_prolific(study, "a")
    (report := analysis_folder(study.token, "real")).mkdir(parents=True)
    page, form = f"/console/s/{study}/monitor/real/1/", {"action": "exclude", "reason": "Rude"}
    before = researcher.post(page, form, follow=True).text
    assert ("also deletes the last analysis" in before, report.exists()) == (True, True)
    after = researcher.post(page, {"action": "include"}, follow=True).text
    assert ("Any analysis was deleted" in after, report.exists()) == (True, False)


def test_an_answer_on_its_way_does_not_outlive_the_erasure(study):
    for name in "abcd":
        visitor = from_prolific(study, name).go_to("trials-1")
        answer, record = visitor.answer_for(1), visitor.record
        reply, *_ = at_once(
            lambda v=visitor, a=answer: v.api("answers", a),
            lambda r=record: withdraw(r),
            lambda v=visitor: Client().post(f"{v.url}api/events/", EVENT, "application/json"),
        )
        assert reply.status_code == 200
    assert not Answer.objects.exists()
    assert not Event.objects.exists()


def test_ids_are_destroyed_only_after_payment(study, export):
    from_prolific(study, "secret5f").go_to("complete")

    def refusal():
        with pytest.raises(StudyError) as error:
            destroy_ids(study)
        return str(error.value)

    assert "Close the study" in refusal()
    set_state(study, "closed")
    assert "still owed $8.00" in refusal()
    accept(study, 1)
    for batch in [make_batch(study, "real", kind) for kind in ("bonus", "approval")]:
        assert "still owed" in refusal()
        mark_paid(batch)
    destroy_ids(study)
    assert export(study, recruiter_ids=True)["recruiter_ids"] == []
    assert b"secret5f" not in stored_bytes()
    assert study.digest("secret5f") not in read_records()[study.token].model_dump_json()
    with pytest.raises(StudyError, match="lines are gone"):
        reopen(batch)
    assert ledger.balance(study, "real") == ledger.Balance(0, 0, 0, 8)
    with pytest.raises(StudyError, match="ids are destroyed"):
        set_state(study, "open")
