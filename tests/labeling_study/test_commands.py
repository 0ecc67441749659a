"""The commands, as a researcher runs them."""

import shutil
import socket
import sqlite3
from pathlib import Path

import pytest
from django.conf import settings
from django.db import connection, connections
from django.db.migrations.recorder import MigrationRecorder

from labeling_study.cli import COMMANDS
from labeling_study.studies.models import Study
from tests.bundles import encoded
from tests.commands import refusal, run


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_help_lists_the_commands_and_writes_nothing(host):
    said = host.run("--help")
    assert [name for name in COMMANDS if name not in said] == []
    assert list(host.folder.iterdir()) == []


def test_the_migrations_match_the_models(db):
    assert "No changes" in run("makemigrations", "--check", "--dry-run")


def test_init_does_not_overwrite(tmp_path):
    run("init", "study.toml")
    (tmp_path / "study.toml").write_text("mine")
    assert "exists already" in refusal("init", "study.toml")
    assert (tmp_path / "study.toml").read_text() == "mine"


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"study.toml": b""}, "There is no folder photos"),
        ({"study.toml": b"[stimuli]\nseverty = 3"}, "stimuli.severty is not a setting"),
        (
            {
                "photos/a.jpg": encoded((40, 40), "red", "JPEG"),
                "photos/labels.csv": b"file,label\na.jpg,n1",
            },
            '"n1"',
        ),
        ({"photos/n02099601/a.jpg": b"\xff\xd8"}, "n02099601/a.jpg"),
    ],
    ids=["folder", "setting", "label", "photo"],
)
def test_a_mistake_in_build_stimuli_ends_in_one_message_and_writes_nothing(tmp_path, files, cause):
    for name, content in ({"study.toml": b""} | files).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content)
    said = refusal("build_stimuli", "--images", "photos", "--out", "run", "--config", "study.toml")
    assert cause in said
    assert not (tmp_path / "run").exists()


def test_a_damaged_bundle_leaves_nothing(transactional_db, bundle):
    before = set((settings.HOME / "bundles").iterdir())
    (shutil.copytree(bundle.folder, Path("damaged")) / "tree.json").write_text("{}")
    assert "tree.json does not match" in refusal("load_study", "damaged", "--slug", "pilot")
    assert set((settings.HOME / "bundles").iterdir()) == before


def test_a_loaded_study_is_a_draft_that_needs_its_bundle_no_more(transactional_db, bundle, export):
    said = run("load_study", shutil.copytree(bundle.folder, "copy"), "--slug", "pilot")
    assert ("It is a draft" in said, "sample consent text" in said) == (True, True)
    shutil.rmtree("copy")
    assert "finished" in run("simulate", "pilot", "--participants", 1)
    assert "already in use" in refusal("load_study", bundle.folder, "--slug", "Pilot")
    assert len(export(Study.named("pilot"))["responses"]) == 16
    assert "There are: pilot" in refusal("export", "pilto", "--out", "out")
    assert "can't be in a link" in refusal("load_study", bundle.folder, "--slug", "a/b")


def test_serve_names_a_busy_port_and_a_missing_public_address(transactional_db):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        assert "Choose another with --port" in refusal("serve", "--port", busy.getsockname()[1])
    assert "LABELING_STUDY_URL" in refusal("serve", "--host", "127.0.0.2")


def test_a_study_file_of_the_other_task_is_named_as_such(transactional_db):
    run("init", "study.toml")
    said = refusal("create_counting_study", "--slug", "shapes", "--config", "study.toml")
    assert "is for a labeling study" in said


def test_a_database_from_a_newer_release_is_refused(db):
    MigrationRecorder(connection).record_applied("studies", "9999_from_the_future")
    assert "from a newer release" in refusal("export", "pilot", "--out", "out")


def test_an_sqlite_without_returning_is_refused(monkeypatch):
    monkeypatch.setattr(type(connections["default"]), "vendor", "sqlite")
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    assert "3.35 or newer" in refusal("export", "pilot", "--out", "out")
