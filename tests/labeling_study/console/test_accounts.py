from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.test import Client
from django.utils import timezone

from labeling_study.console.accounts import console_line
from labeling_study.console.models import LoginAttempt, PasswordLink
from labeling_study.hosting.data_folder import server_lock
from tests.commands import run

PASSWORD = "a long enough phrase"


@pytest.fixture(autouse=True)
def database(transactional_db):
    return transactional_db


def link_for(name):
    return run("account", name).split()[-1]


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
    choose(link_for("ada"))
    assert [log_in("wrong").status_code for _ in range(6)] == [200] * 5 + [429]
    assert log_in(PASSWORD).status_code == 429
    assert log_in(PASSWORD, "192.0.2.2").status_code == 302
    LoginAttempt.objects.update(at=timezone.now() - timedelta(minutes=16))
    assert log_in(PASSWORD, query="?next=https://other.example.org/").url == "/console/"


def test_an_account_that_was_only_invited_has_no_password():
    link_for("ada")
    assert {log_in(guess).status_code for guess in ("", "!")} == {200}


def link_made_by(client, name):
    act = "reset" if User.objects.filter(username=name) else "add"
    return client.post("/console/accounts/", {act: name}).context["link"]


def test_a_removed_colleague_s_links_die_with_them(researcher):
    (colleague := Client()).force_login(User.objects.create(username="colleague"))
    links = [link_made_by(colleague, name) for name in ("researcher", "colleague", "new")]
    own = link_made_by(researcher, "new")
    researcher.post("/console/accounts/", {"remove": "colleague"})
    assert [choose(link).status_code for link in links] == [404] * 3
    assert colleague.get("/console/").status_code == 302
    assert choose(own).url == "/console/"


def test_open_links_are_listed_and_can_be_revoked(researcher):
    first, second = link_made_by(researcher, "ada"), link_for("bo")
    page = researcher.get("/console/accounts/")
    listed = [(str(link.account), str(link.made_by)) for link in page.context["links"]]
    assert listed == [("ada", "researcher"), ("bo", "None")]
    assert first.split("/")[-2] not in page.text
    researcher.post("/console/accounts/", {"revoke": page.context["links"][0].pk})
    assert (choose(first).status_code, Client().get(second).status_code) == (404, 200)
    PasswordLink.objects.update(expires_at=timezone.now())
    assert choose(second).status_code == 404


def test_a_new_password_ends_the_links_that_were_made_with_the_old_one(researcher):
    made_earlier = link_made_by(researcher, "ada")
    choose(link_for("researcher"))
    assert choose(made_earlier).status_code == 404


def test_a_reset_makes_no_account_and_adding_resets_none(researcher):
    for form in ({"reset": "resaercher"}, {"add": " Researcher"}, {"add": "a b"}):
        page = researcher.post("/console/accounts/", form, follow=True)
        assert [message.level_tag for message in page.context["messages"]] == ["error"]
    assert (User.objects.count(), PasswordLink.objects.count()) == (1, 0)


def test_removing_an_account_asks_first(researcher):
    link_made_by(researcher, "ada")
    assert "Yes, remove ada" in researcher.get("/console/accounts/?remove=ada").text
    researcher.post("/console/accounts/", {"remove": "researcher"})
    assert User.objects.count() == 2


def test_a_reset_lifts_the_lockout():
    choose(link_for("ada"))
    assert [log_in("wrong").status_code for _ in range(6)][-1] == 429
    choose(link_for("ada"))
    assert log_in(PASSWORD).status_code == 302


def test_the_command_says_which_act_it_is_and_prints_the_port_in_use(researcher):
    with server_lock(8123):
        said = run("account", "Researcher")
    assert "resets the password of researcher" in said
    assert "http://127.0.0.1:8123/console/" in said
    said = run("account", "resaercher")
    assert ("NEW account" in said, "one of researcher" in said, ":8000/" in said) == (True,) * 3


def test_an_expired_form_is_explained_in_the_console_s_words(researcher):
    stale = Client(enforce_csrf_checks=True)
    assert "You were logged out" in stale.post("/console/accounts/", {"add": "x"}, follow=True).text
    stale.cookies = researcher.cookies
    page = stale.post("/console/accounts/", {"add": "x"})
    assert (page.status_code, "This form has expired" in page.text) == (403, True)
    assert User.objects.count() == 1
