import gc
import shutil
from pathlib import Path

import pytest
from django.db.models.signals import post_migrate
from hypothesis import settings

from labeling_study.backups import databases
from labeling_study.hosting.data_folder import make_data_folder
from tests.bundles import make_bundle, make_few_bundle, make_text_bundle
from tests.host import Host
from tests.multi_round.chat_server import chat_server

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"

# Collecting garbage after every 700 objects would take a sixth of the time of the large imports.
gc.set_threshold(50_000)
settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="Fail the run if a test is skipped.")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if {"db", "transactional_db"} & set(item.fixturenames):
            item.add_marker("database")
    # Workers take files in this order. The browser's stay together, so that each worker starts
    # Chromium and the server once, and the longest of the rest do not come last.
    first = ("tests/test_paper_study", "tests/browser", "tests/study_analysis", "tests/test_")
    items.sort(key=lambda item: [not item.nodeid.startswith(start) for start in first])


def pytest_collection_finish():
    # Every test ends by emptying the database. Django would then make its permissions and content
    # types again, which the product never reads.
    post_migrate.receivers.clear()
    # torch and JAX leave a million objects, which the garbage collector need not visit again.
    gc.freeze()


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if reporter and reporter.stats.get("skipped") and session.config.getoption("--no-skips"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session", autouse=True)
def data_folder():
    make_data_folder()


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("needs the outside test data in ../shared/data")
    return SHARED_DATA


@pytest.fixture(scope="session")
def bundle(tmp_path_factory):
    return make_bundle(tmp_path_factory.mktemp("made-up") / "bundle")


@pytest.fixture(scope="session")
def few_bundle(tmp_path_factory):
    return make_few_bundle(tmp_path_factory.mktemp("few") / "bundle")


@pytest.fixture(scope="session")
def text_bundle(tmp_path_factory):
    return make_text_bundle(tmp_path_factory.mktemp("texts") / "bundle")


@pytest.fixture(scope="session")
def first_backup_tables(tmp_path_factory):
    return tmp_path_factory.mktemp("tables") / "empty.sqlite3"


@pytest.fixture
def backups_allowed(
    transactional_db, django_db_blocker, settings, monkeypatch, first_backup_tables
):
    """Let backup and restore open their second database, and put the secret key back after.

    The migrations take seconds, so they make only the first backup's tables. The rest are copies.
    """
    key, migrate = str(settings.SECRET_KEY), databases.migrate

    def migrate_once(database, name):
        is_new = not (file := Path(database.settings_dict["NAME"])).exists()
        if is_new and first_backup_tables.exists():
            shutil.copy(first_backup_tables, file)
        migrate(database, name)
        if is_new:
            shutil.copy(file, first_backup_tables)

    monkeypatch.setattr(databases, "migrate", migrate_once)
    with django_db_blocker.unblock():
        yield
    (settings.HOME / "secret_key").write_text(key)


@pytest.fixture
def host(tmp_path):
    host = Host(tmp_path / "host")
    yield host
    host.kill()


@pytest.fixture
def model_server():
    with chat_server() as server:
        yield server
