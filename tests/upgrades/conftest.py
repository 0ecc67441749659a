"""Fixtures of what a release stored. A test file names its release in `RELEASE`."""

import shutil

import pytest
from django.conf import settings

from tests.commands import run
from tests.upgrades.stored import PASSWORD, browser, post, serving, unpack


@pytest.fixture
def old(request, tmp_path):
    """A folder with all that the release stored."""
    return unpack(request.module.RELEASE, tmp_path / "old")


@pytest.fixture(scope="module")
def upgraded(request, tmp_path_factory):
    """This release, serving the earlier one's data folder to all the tests of a file."""
    with serving(request.module.RELEASE, tmp_path_factory.mktemp("upgraded")) as host:
        yield host


@pytest.fixture
def console(upgraded):
    with browser(upgraded) as client:
        post(client, "/console/login/", username="owner", password=PASSWORD)
        yield client


@pytest.fixture
def restored(old, backups_allowed):
    """Restore the release's backup into this process's database, and return what `restore` says."""
    shutil.copytree(old / "data" / "records", settings.HOME / "records", dirs_exist_ok=True)
    return run("restore", old / "backup.zip")
