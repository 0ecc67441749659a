"""backup and restore, on this run's database."""

import errno
import os
import shutil
import zipfile

import pytest
from django.conf import settings
from django.contrib.auth.models import User
from django.core.management import call_command
from django.test import Client

from labeling_study.console.accounts import remove_account
from labeling_study.hosting.data_folder import server_lock
from labeling_study.studies.design.lifecycle import set_state
from labeling_study.studies.models import Study
from labeling_study.studies.payments import batches, ledger
from labeling_study.studies.payments.decisions import decide
from labeling_study.studies.payments.demographics import join_demographics
from labeling_study.studies.privacy.erasure import withdraw
from tests.commands import refusal, run
from tests.labeling_study.payer import Payer, accept, debts, wait_an_hour
from tests.labeling_study.visitor import Visitor, from_prolific


@pytest.fixture
def study(short_study, backups_allowed):
    for name in "ab":
        from_prolific(short_study, name).go_to("complete")
    accept(short_study, 1, 2)
    return short_study


@pytest.fixture
def backup(study, tmp_path):
    run("backup", "--out", tmp_path / "backup.zip")
    return tmp_path / "backup.zip"


def lose_the_database():
    call_command("flush", interactive=False)


def logged_in():
    (client := Client()).force_login(User.objects.create(username="researcher"))
    return client


def pay(study, kind):
    """Make a batch and mark it as paid, and return its lines."""
    lines = batches.text_to_paste(batch := batches.make_batch(study, "real", kind))
    batches.mark_paid(batch)
    return lines


def test_a_backup_restored_elsewhere_exports_the_same_and_holds_payments(study, backup, export):
    assert backup.stat().st_mode & 0o077 == 0
    assert "exists already" in refusal("backup", "--out", backup)
    before = export(study)
    lose_the_database()
    shutil.rmtree(settings.HOME / "records")
    assert "may be back, and later payments may be missing" in run("restore", backup)
    assert export(study) == before
    payer = Payer(study, logged_in(), None, "").make()
    assert (payer.lines, "Payments are on hold" in payer.fetch()) == ("", True)
    payer.allow_payments()
    assert payer.lines == "a,1.00\nb,1.00"


def test_with_an_older_copy_of_the_records_payments_are_held_and_no_pseudonym_is_reused(
    study, backup, tmp_path, monkeypatch
):
    shutil.copytree(records := settings.HOME / "records", tmp_path / "older")
    pay(study, "bonus")
    codes = {from_prolific(study, "c").record.code}
    for name in "de":
        wait_an_hour(monkeypatch)
        lose_the_database()
        shutil.rmtree(records)
        shutil.copytree(tmp_path / "older", records)
        assert "Payments are on hold" in run("restore", backup)
        codes.add(from_prolific(set_state(study, "open"), name).record.code)
    assert len(codes) == 3
    payer = Payer(study, logged_in(), None, "").make()
    assert "There are no lines to paste while payments are on hold" in payer.do("").text
    payer.do("paid")
    payer.allow_payments()
    assert (payer.balance.paid, debts(study)) == (2, [("approval", 4)])


def test_a_record_that_is_older_than_the_backup_undoes_no_decision(study, tmp_path):
    shutil.copytree(records := settings.HOME / "records", tmp_path / "older")
    decide(study, "real", [1], "decline")
    run("backup", "--out", backup := tmp_path / "backup.zip")
    decide(study, "real", [2], "hold")
    run("restore", backup, "--replace")
    assert (debts(study, 1), debts(study, 2)) == ([], [])
    shutil.copytree(tmp_path / "older", records, dirs_exist_ok=True)
    lose_the_database()
    run("restore", backup)
    assert debts(study, 1) == []


def test_restoring_the_wrong_backup_first_undoes_nothing_in_the_right_one(study, backup, tmp_path):
    decide(study, "real", [1], "decline")
    run("backup", "--out", right := tmp_path / "right.zip")
    lose_the_database()
    shutil.rmtree(settings.HOME / "records")
    run("restore", backup)
    run("restore", right, "--replace")
    assert debts(study, 1) == []


def test_a_second_restore_still_says_since_when_payments_may_be_missing(study, backup, tmp_path):
    run("restore", backup, "--replace")
    since = Study.objects.get().unchecked_since
    run("backup", "--out", unchecked := tmp_path / "unchecked.zip")
    decide(study, "real", [1], "decline")
    for file in (backup, unchecked):
        run("restore", file, "--replace")
        assert (Study.objects.get().unchecked_since, debts(study, 1)) == (since, [])


def test_newer_records_that_are_put_beside_an_older_database_are_used(study, backup, tmp_path):
    pay(study, "bonus")
    withdraw(study.participants.get(number=2))
    lose_the_database()
    (settings.HOME / "records").rename(tmp_path / "newer")
    run("restore", backup)
    shutil.copytree(tmp_path / "newer", settings.HOME / "records", dirs_exist_ok=True)
    assert "P0002 was erased again" in run("restore", backup, "--replace")
    assert debts(study, 1) == [("approval", 4)]


def test_a_backup_repairs_a_record_that_a_full_disk_left_behind(study, backup, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patched:
        patched.setattr(os, "fsync", full)
        withdraw(study.participants.get(number=2))
    assert "P0002 was erased again" in run("restore", backup, "--replace")


def test_a_restore_keeps_lines_that_went_back_to_an_earlier_batch(study, tmp_path, monkeypatch):
    batches.cancel_batch(first := batches.make_batch(study, "real", "bonus"))
    wait_an_hour(monkeypatch)
    second = batches.make_batch(study, "real", "bonus")
    run("backup", "--out", backup := tmp_path / "backup.zip")
    batches.cancel_batch(second)
    wait_an_hour(monkeypatch)
    batches.reopen(first)
    run("restore", backup, "--replace")
    assert batches.text_to_paste(study.batches.get(number=1)) == "a,1.00\nb,1.00"


def test_a_restore_revives_nobody_and_unmarks_no_batch(study, backup, export):
    pay(study, "bonus")
    withdraw(study.participants.get(number=2))
    before = export(study)
    assert "With --replace" in refusal("restore", backup)
    said = run("restore", backup, "--replace")
    assert all(s in said for s in ("P0002 was erased again", "marked as paid again", "paused"))
    assert export(study) == before
    lose_the_database()
    run("restore", backup)
    assert export(study) == before


def test_a_restore_keeps_a_cancellation_and_an_undone_mark(study, tmp_path, export):
    bonuses, approvals = (batches.make_batch(study, "real", k) for k in ("bonus", "approval"))
    batches.mark_paid(approvals)
    run("backup", "--out", backup := tmp_path / "backup.zip")
    batches.cancel_batch(bonuses)
    batches.reopen(approvals)
    before = export(study)
    lose_the_database()
    run("restore", backup)
    assert export(study) == before


def test_people_who_came_after_the_backup_keep_their_pseudonyms_and_are_paid_once(
    study, backup, export
):
    paid = from_prolific(study, "c").go_to("complete")
    accept(study, 3)
    pay(study, "approval")
    Visitor(study).consent().go_to("complete")
    from_prolific(study, "e")
    lose_the_database()

    said = run("restore", backup)
    assert "P0003: Owed $5.00, paid $4.00. Base pay: $4.00 was paid (batch 1)." in said
    assert "P0004: Owed $5.00, paid $0.00." in said
    assert "P0005: Owed $0.00" in said
    study = set_state(study, "open")
    assert 'data-page="missing"' in Client().get(paid.link).text
    assert from_prolific(study, "f").record.number > 5
    statuses = [row["status"] for row in export(study)["participants"]]
    assert statuses == ["finished"] * 2 + ["missing"] * 3 + ["unfinished"]
    assert ledger.balance(study, "real").paid == 12

    assert debts(study, 3) == []
    join_demographics(study, "file.csv", b"Participant id,Status\nc,AWAITING REVIEW\n")
    assert pay(study, "bonus") == "a,1.00\nb,1.00\nc,1.00"
    assert pay(study, "direct") == "P0004,5.00"
    assert 'data-page="missing"' in Client().get(paid.link).text
    lose_the_database()
    run("restore", backup)
    assert ledger.balance(study, "real") == ledger.Balance(0, 0, 0, 20)


def test_someone_who_finished_after_the_backup_is_still_owed_and_gets_their_code(study, tmp_path):
    late = from_prolific(study, "c").go_to("trials-1")
    run("backup", "--out", backup := tmp_path / "backup.zip")
    late.go_to("complete")
    lose_the_database()
    assert "P0003: Owed $5.00, paid $0.00." in run("restore", backup)
    assert 'data-page="complete"' in late.client.get(late.url).text
    assert late.record.status == "missing"


def test_a_restore_can_be_undone_from_the_backup_that_it_makes_first(study, backup, export):
    from_prolific(study, "c").go_to("complete")
    before = export(study)
    said = run("restore", backup, "--replace")
    run("restore", next(w for w in said.split() if "before-restore" in w).rstrip(","), "--replace")
    assert export(study) == before


def test_a_restore_brings_back_no_removed_account_and_names_a_lost_study(
    study, make_study, tmp_path
):
    colleague = User.objects.create(username="colleague")
    run("backup", "--out", backup := tmp_path / "backup.zip")
    remove_account(colleague)
    Visitor(newer := make_study()).consent()
    said = run("restore", backup, "--replace")
    assert f"{newer}: missing" in said
    assert not User.objects.exists()


def test_a_backup_that_is_damaged_or_from_a_newer_release_restores_nothing(backup, tmp_path):
    with zipfile.ZipFile(newer := tmp_path / "newer.zip", "w") as archive:
        archive.writestr("backup.json", '{"format_version": 2}')
    assert "from a newer release" in refusal("restore", newer, "--replace")
    backup.write_bytes(backup.read_bytes()[:5000])
    assert "is damaged" in refusal("restore", backup, "--replace")
    assert Study.objects.get().participants.count() == 2


def test_a_served_folder_is_not_restored_and_an_empty_one_not_backed_up(backup, tmp_path):
    with server_lock(8000):
        assert "Stop it first" in refusal("restore", backup, "--replace")
    lose_the_database()
    assert "There is no study in" in refusal("backup", "--out", tmp_path / "empty.zip")


def test_a_restore_keeps_a_withdrawer_s_bonus_and_the_statuses_from_prolific(study, tmp_path):
    leaver = from_prolific(study, "c").go_to("trials-1")
    run("backup", "--out", backup := tmp_path / "backup.zip")
    leaver.answer(leaver.truth())
    withdraw(leaver.record)
    join_demographics(study, "file.csv", b"Participant id,Status\na,RETURNED\nc,RETURNED\n")
    lose_the_database()
    assert "passwords are as they were" in run("restore", backup)
    assert pay(study, "bonus") == "a,5.00\nb,1.00\nc,0.25"
