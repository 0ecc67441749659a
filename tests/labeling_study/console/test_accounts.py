from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from labeling_study.console.accounts import console_line, invite
from labeling_study.console.models import LoginAttempt

PASSWORD = "a long enough phrase"


@pytest.fixture(autouse=True)
def quick_hashes(transactional_db, settings):
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]


def choose(link, password=PASSWORD):
    return Client().post(link, {"new_password1": password, "new_password2": password})


def log_in(password, address="192.0.2.1", query=""):
    form = {"username": "Ada", "password": password}
    return Client().post(f"/console/login/{query}", form, REMOTE_ADDR=address)


def test_the_first_invitation_works_once_and_is_then_no_longer_printed():
    link = console_line("").split()[-1]
    assert "too short" in choose(link, "short").text
    assert choose(link).url == "/console/"
    assert choose(link).status_code == 404
    assert "invitation" not in console_line("")


def test_guessing_is_throttled_by_address_for_a_while():
    choose(invite("ada"))
    assert [log_in("wrong").status_code for _ in range(6)] == [200] * 5 + [429]
    assert log_in(PASSWORD).status_code == 429
    assert log_in(PASSWORD, "192.0.2.2").status_code == 302
    LoginAttempt.objects.update(at=timezone.now() - timedelta(minutes=16))
    assert log_in(PASSWORD, query="?next=https://other.example.org/").url == "/console/"


def test_an_account_that_was_only_invited_has_no_password():
    invite("ada")
    assert {log_in(guess).status_code for guess in ("", "!")} == {200}
