"""backup and restore, as commands. With DATABASE_URL set, the first host is on that database."""

import os

import pytest
from django.db import connection

from tests.host import Host

ACTS = """
from labeling_study.studies.payments import ledger
from labeling_study.studies.privacy import erasure
from labeling_study.studies import models
study = models.Study.objects.get()
"""


@pytest.fixture
def lab(host, bundle, transactional_db):
    if connection.vendor == "postgresql":
        address = os.environ["DATABASE_URL"].rpartition("/")[0] + "/"
        host.environment["DATABASE_URL"] = address + connection.settings_dict["NAME"]
    host.load(bundle.folder, "[trials]\nclean = 1\ncorrupted = 0")
    host.run("simulate", "study1", "--participants", 3, "--at-once", 3)
    return host


def act(host, code):
    return host.attempt("shell", "--no-imports", "-c", ACTS + code)


def exported(host):
    host.serial += 1
    out = host.folder / f"export{host.serial}"
    host.run("export", "study1", "--out", out, "--include-simulated")
    return {path.name: path.read_bytes() for path in out.iterdir()}


def test_a_backup_restored_elsewhere_exports_the_same_files_and_holds_payments(lab, tmp_path):
    lab.run("backup", "--out", backup := tmp_path / "backup.zip")
    assert backup.stat().st_mode & 0o077 == 0
    assert "exists already" in lab.refusal("backup", "--out", backup)
    new = Host(tmp_path / "new")
    assert "Anyone who was erased since is back" in new.run("restore", backup)
    assert exported(new) == exported(lab)
    assert "on hold" in act(new, "ledger.make_batch(study, 'simulated', 'direct')").stderr
    assert "SIM0004 finished" in new.run("simulate", "study1", "--participants", 1)

    backup.write_bytes(backup.read_bytes()[:5000])
    assert "is damaged" in new.refusal("restore", backup, "--replace")


def test_a_restore_revives_nobody_and_unmarks_no_batch(lab, tmp_path):
    lab.run("backup", "--out", backup := tmp_path / "backup.zip")
    done = act(
        lab,
        "ledger.mark_paid(ledger.make_batch(study, 'simulated', 'direct'))\n"
        "erasure.withdraw(study.participants.get(number=2))",
    )
    assert done.returncode == 0, done.stderr
    before = exported(lab)
    assert "With --replace" in lab.refusal("restore", backup)
    said = lab.run("restore", backup, "--replace")
    assert all(s in said for s in ("SIM0002 was erased again", "marked as paid again", "paused"))
    assert exported(lab) == before
    assert "SIM0004 finished" in lab.run("simulate", "study1", "--participants", 1)
    if "DATABASE_URL" not in lab.environment:
        for file in (lab.folder / "data").glob("db.sqlite3*"):
            file.unlink()
        lab.run("restore", backup)
        assert exported(lab) == before


def test_an_empty_folder_is_not_backed_up_and_a_served_one_not_restored(host):
    assert "There is no study in" in host.refusal("backup", "--out", "backup.zip")
    host.run("create_counting_study", "--slug", "shapes")
    assert "shapes" in host.run("backup", "--out", "backup.zip")
    host.serve()
    assert "Stop it first" in host.refusal("restore", "backup.zip", "--replace")
    host.kill()
    assert "shapes: restored" in host.run("restore", "backup.zip", "--replace")
