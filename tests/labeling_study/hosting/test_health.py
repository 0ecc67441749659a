import errno
import os
import shutil
from types import SimpleNamespace

from django.db import connection

from tests.commands import run


def test_health_fails_when_the_disk_is_full(transactional_db, client, monkeypatch):
    assert client.get("/health/").text == "ok\n"
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=0))
    assert client.get("/health/").status_code == 503


def test_health_fails_when_the_database_can_be_read_but_not_written(transactional_db, client):
    statements = {
        "sqlite": "PRAGMA query_only = ON",
        "postgresql": "SET default_transaction_read_only = on",
    }
    with connection.cursor() as cursor:
        cursor.execute(statements[connection.vendor])
    try:
        assert client.get("/health/").status_code == 503
    finally:
        connection.close()


def test_a_backup_to_another_disk_needs_no_room_in_the_data_folder(
    study, backups_allowed, tmp_path, monkeypatch
):
    def no_room(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", no_room)
    assert str(study) in run("backup", "--out", tmp_path / "backup.zip")


def test_only_the_health_check_is_answered_by_ip_address(transactional_db, client):
    assert client.get("/health/", headers={"Host": "192.0.2.7:8000"}).text == "ok\n"
    assert client.get("/", headers={"Host": "192.0.2.7:8000"}).status_code == 400
