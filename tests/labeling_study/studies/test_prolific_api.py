"""Fetching and paying through the API, against a stand-in. The real service is never called."""

import errno
import logging
import os
import shutil
import subprocess
import sys
from decimal import Decimal

import pytest
from django.contrib.auth.models import User
from django.core.management import call_command
from django.db import OperationalError, connection

from labeling_study.studies.models import Batch, Participant
from labeling_study.studies.privacy.erasure import withdraw
from tests.commands import run
from tests.host import CHECKOUT
from tests.labeling_study.payer import CONNECTED, Payer
from tests.labeling_study.visitor import at_once
from tests.prolific_server import TOKEN


@pytest.fixture
def payer(make_study, researcher, prolific, monkeypatch):
    payer = Payer(make_study(f'{CONNECTED}no_consent_code = "NOPE"'), researcher, monkeypatch)
    for name in "abc":
        prolific.submit(name)
    assert "Matched: 3." in payer.fetch()
    return payer


def when_paying(prolific, *mishaps):
    left = list(mishaps)
    prolific.mishap = lambda path: left.pop(0) if left and path.endswith("/pay/") else None


EACH_ONCE = {name: [100] for name in "abc"}


def test_everyone_is_fetched_approved_and_paid_after_seeing_the_total(payer, prolific, export):
    prolific.largest_page, prolific.ends_with_404, prolific.reward = 2, True, 200
    prolific.of("c")["status"] = "TIMED-OUT"
    prolific.submit("a", "RETURNED")
    payer.fetch()
    review = payer.make("approval").do("quote").text
    assert "<dd>$4.00</dd>" in review
    assert "The reward on Prolific is $2.00" in review
    payer.pay()
    review = payer.make().do("quote")
    assert ("<dd>$11.00</dd>" in review.text, "<dd>$14.30</dd>" in review.text) == (True, True)
    assert "a,3.00" not in review.text
    assert not prolific.bonuses()
    assert "Tick the box" in payer.client.post(payer.batch, {"action": "send"}, follow=True).text
    at_once(*[lambda: payer.do("send", ticket=review.context["quote"].ticket)] * 2)
    assert prolific.bonuses() == {"a": [300], "b": [300], "c": [500]}
    assert (prolific.rewards, payer.balance.paid) == (["a", "b"], 15)
    assert export(payer.study)["demographics"][2] == {
        "participant": "P0003",
        "Age": "31",
        "Sex": "",
        "Status": "TIMED-OUT",
        "Time taken": "602",
        "Total approvals": "102",
    }


@pytest.mark.parametrize(("reward", "owed", "due"), [(200, 5, 9), (500, 6, 3)])
def test_the_page_counts_the_reward_that_prolific_really_paid(payer, prolific, reward, owed, due):
    prolific.reward = reward
    prolific.wait_21_days()
    payer.fetch()
    assert payer.rows["a"] == (owed, reward / 100, "ready")
    assert (payer.balance.paid, payer.balance.owed) == (3 * reward / 100, due)


@pytest.mark.parametrize("mishap", ["lost reply", "error after"])
def test_a_payment_without_a_reply_is_settled_and_never_sent_again(payer, prolific, mishap):
    when_paying(prolific, 429, mishap)
    ticket = payer.make().ticket()
    assert "Prolific may have paid it" in payer.do("send", ticket=ticket).text
    payer.do("send", ticket=ticket)
    for action in ("quote", "cancel", "paste"):
        assert "which may have paid it" in payer.do(action).text
    assert "paid to 0 of 3. Payments take some minutes" in payer.do("settle").text
    assert (prolific.bonuses(), payer.balance.paid) == (EACH_ONCE, 0)
    payer.fetch()
    assert Batch.objects.get().paid_at
    assert (prolific.bonuses(), payer.balance.paid) == (EACH_ONCE, 3)


def test_whoever_a_payment_never_reached_is_owed_again_after_an_hour(payer, prolific):
    payer.make().pay()
    del prolific.queue[1]
    prolific.catch_up()
    payer.wait_an_hour()
    assert "paid to 2 of 3. The others wait" in payer.do("settle").text
    when_paying(prolific, "lost request")
    payer.make().pay()
    payer.wait_an_hour()
    assert "paid to 0 of 1. The others wait" in payer.do("settle").text
    payer.make().pay()
    assert (prolific.bonuses(), payer.balance.paid) == (EACH_ONCE, 3)


def test_a_refusal_pays_nothing_and_shows_no_token(payer, prolific, settings, caplog):
    caplog.set_level(logging.DEBUG)
    when_paying(prolific, 400)
    ticket = payer.make().ticket()
    assert "Nothing was paid. Prolific refused" in (page := payer.do("send", ticket=ticket).text)
    assert "(400). It said: “Not now, Token ….”<" in page
    assert "out of date" in payer.do("send", ticket=ticket).text
    prolific.balance = 389
    assert "costs $3.90, and the workspace has $3.89" in payer.do("quote").text
    prolific.currency = "GBP"
    assert "showed its amounts in $, and its workspace" in payer.do("quote").text
    assert not prolific.bonuses()
    stored = (path for path in settings.HOME.rglob("*") if path.suffix in (".json", ".jsonl"))
    assert TOKEN not in page + caplog.text + "".join(path.read_text() for path in stored)
    settings.PROLIFIC_TOKEN = "another"
    assert "a token to set as" in payer.fetch()
    settings.PROLIFIC_TOKEN, calls = "", len(prolific.requests)
    assert "This server has no API token" in payer.do("quote").text
    assert len(prolific.requests) == calls


def test_lines_that_were_shown_and_cancelled_count_as_possibly_paid_for_an_hour(payer, prolific):
    ticket = payer.make().ticket()
    assert "a,1.00\nb,1.00\nc,1.00" in payer.do("paste").text
    assert "no longer waiting" in payer.do("send", ticket=ticket).text
    prolific.paste("a,1.00\nb,1.00")
    payer.do("cancel")
    payer.fetch()
    assert "Nobody is waiting for such" in payer.post(batch="bonus").text
    assert (payer.balance.possibly_paid, payer.balance.paid) == (3, 0)
    prolific.catch_up()
    payer.wait_an_hour()
    payer.make().pay()
    assert (prolific.bonuses(), payer.balance.paid) == (EACH_ONCE, 3)


def test_a_check_reports_lines_that_were_pasted_twice(payer, prolific):
    lines = payer.make().do("paste").context["text"]
    prolific.paste(lines)
    prolific.paste(lines)
    prolific.catch_up()
    payer.do("paid")
    assert "overpaid by $3.00" in payer.do("settle").text
    assert (payer.rows["a"], payer.balance.paid) == ((5, 2, "unknown overpaid"), 6)


@pytest.mark.parametrize("kind", ["approval", "bonus"])
def test_someone_who_is_rejected_before_or_after_the_review_is_not_paid(payer, prolific, kind):
    payer.make(kind)
    prolific.of("a")["status"] = "REJECTED"
    ticket = payer.ticket()
    prolific.of("b")["status"] = "REJECTED"
    assert "out of date" in payer.do("send", ticket=ticket).text
    payer.pay()
    assert [*prolific.bonuses(), *prolific.rewards] == ["c"]


def test_someone_without_a_submission_is_named_and_can_be_held(payer, prolific):
    payer.add("d")
    payer.decide("accept", "d")
    assert "no submission that it can pay for P0004" in payer.make().do("quote").text
    payer.decide("hold", "d")
    payer.pay()
    assert prolific.bonuses() == EACH_ONCE


def test_base_pay_that_follows_an_equal_bonus_is_not_taken_for_it(payer, prolific):
    Participant.objects.update(bonus=Decimal(4))
    prolific.paste(payer.make().do("paste").context["text"])
    prolific.of("a")["status"] = "RETURNED"
    payer.fetch()
    assert "Nobody is waiting for such" in payer.post(batch="bonus").text
    prolific.catch_up()
    payer.fetch()
    payer.make().pay()
    assert prolific.bonuses() == {"a": [400, 400], "b": [400], "c": [400]}


def test_base_pay_is_not_sent_as_a_bonus_once_it_can_be_approved(payer, prolific):
    prolific.of("a")["status"] = "TIMED-OUT"
    payer.fetch()
    payer.make()
    prolific.of("a")["status"] = "AWAITING REVIEW"
    payer.pay()
    payer.make().pay()
    payer.make("approval").pay()
    assert (prolific.bonuses(), prolific.rewards) == (EACH_ONCE, ["a", "b", "c"])


def test_whoever_had_their_base_pay_as_a_bonus_is_not_approved_and_is_listed(payer, prolific):
    prolific.of("a")["status"] = "RETURNED"
    payer.fetch()
    payer.make().pay()
    prolific.of("a")["status"] = "AWAITING REVIEW"
    prolific.catch_up()
    payer.fetch()
    payer.make("approval").pay()
    assert (prolific.bonuses()["a"], prolific.rewards) == ([500], ["b", "c"])
    assert payer.rows["a"] == (5, 5, "review")
    prolific.wait_21_days()
    payer.fetch()
    assert (payer.rows["a"], payer.balance.overpaid) == ((5, 9, "overpaid"), 4)


def test_a_screen_out_reward_or_a_top_up_is_not_taken_for_our_bonus(payer, prolific):
    payer.make()
    prolific.screen_out("a", 100)
    prolific.top_up("b", 100)
    payer.pay()
    assert (payer.rows["a"], payer.rows["b"]) == ((5, 1, "unconfirmed"), (5, 1, "unknown"))
    payer.decide("count", "b")
    assert "Nobody is waiting for such" in payer.post(batch="bonus").text
    payer.post(decision="extra", line=Participant.objects.get(number=2).payments.get().pk)
    payer.decide("accept", "a")
    payer.make().pay()
    assert prolific.bonuses() == {"a": [100, 500], "b": [100, 100], "c": [100]}
    payer.fetch()
    assert (payer.balance.paid, payer.balance.overpaid) == (9, 0)


@pytest.mark.parametrize("code", ["NOPE", "NOCODE"])
def test_those_who_declined_or_withdrew_are_listed_and_block_no_fetch(payer, prolific, code):
    payer.add("left", finished_at=None, bonus=0)
    withdraw(Participant.objects.get(recruiter_id="left"))
    for name in ("left", *(declined := [f"no{number}" for number in range(9)])):
        prolific.submit(name, code=code)
    page = payer.post(fetch="")
    assert (page.context["strangers"].split(), "after 21 days" in page.text) == (declined, True)
    assert payer.rows["left"] == (0, 0, "review")
    prolific.wait_21_days()
    assert "Matched: 4." in payer.fetch()
    assert payer.rows["left"] == (0, 4, "overpaid")


def test_the_checklist_warns_of_automatic_approval_before_opening(make_study, researcher):
    study = make_study("[recruiting]\nprolific = true", is_open=False)
    checks = researcher.get(f"/console/s/{study}/").context["checklist"]
    assert [check.status for check in checks if "After 21 days" in check.text] == ["advised"]


@pytest.mark.parametrize("currency", ["USD", None])
def test_a_study_in_no_project_is_paid(payer, prolific, currency):
    prolific.project, prolific.currency = None, "GBP"
    assert "pays in £" in payer.make().do("quote").text
    prolific.currency = currency
    assert ("does not name this study" in payer.do("quote").text) == (not currency)
    payer.pay()
    assert prolific.bonuses() == EACH_ONCE


def test_with_a_full_disk_nothing_is_sent_and_the_page_says_so(payer, prolific, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    ticket = payer.make().ticket()
    with monkeypatch.context() as patched:
        patched.setattr(os, "fsync", full)
        assert "Nothing was paid. The server could not" in payer.do("send", ticket=ticket).text
    assert (prolific.bonuses(), Batch.objects.get().sent_at) == ({}, None)
    payer.pay()
    assert prolific.bonuses() == EACH_ONCE


def test_a_database_that_can_save_nothing_is_named_as_the_cause(payer, prolific):
    def full(execute, sql, *rest):
        if sql.startswith(("INSERT", "UPDATE")):
            raise OperationalError("database or disk is full")
        return execute(sql, *rest)

    ticket = payer.make().ticket()
    with connection.execute_wrapper(full):
        assert "Nothing was paid. The server could not" in payer.do("send", ticket=ticket).text
        assert "disk is full" in payer.decide("hold", "a")
    assert prolific.bonuses() == {}


@pytest.mark.parametrize("has_newest_records", [True, False])
def test_a_backup_from_before_a_payment_pays_nobody_again(
    payer, prolific, settings, backups_allowed, tmp_path, has_newest_records
):
    payer.make()
    run("backup", "--out", backup := tmp_path / "backup.zip")
    shutil.copytree(settings.HOME / "records", tmp_path / "older")
    when_paying(prolific, "lost reply")
    payer.pay()
    if not has_newest_records:
        shutil.copytree(tmp_path / "older", settings.HOME / "records", dirs_exist_ok=True)
    call_command("flush", interactive=False)
    run("restore", backup)
    payer.client.force_login(User.objects.get())
    assert "until you have checked the restored" in payer.do("quote").text
    assert "Payments stay on hold until" in payer.allow_payments()
    prolific.catch_up()
    payer.wait_an_hour()
    assert "on hold" not in payer.allow_payments()
    assert payer.rows["a"] == (5, 1, "ready" if has_newest_records else "unknown")
    payer.decide("count", "abc")
    assert "Nobody is waiting for such" in payer.post(batch="bonus").text
    assert (prolific.bonuses(), payer.balance) == (EACH_ONCE, (0, 12, 0, 3, 0, 0))


@pytest.mark.slow
def test_500_people_are_each_paid_once_through_mishaps_kills_and_a_restore():
    command = [sys.executable, "-m", "benchmarks.paid_once"]
    said = subprocess.run(command, cwd=CHECKOUT, check=True, capture_output=True, text=True).stdout
    assert "Paid exactly once: 500 of 500." in said
