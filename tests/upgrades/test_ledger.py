"""The payments that release 0.2.0 stored mean the same, and nobody is paid again."""

import json
import re
from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.contrib.auth.models import User
from django.db import connection
from django.test import Client

from labeling_study.studies.models import Participant, Payment, Study
from tests.commands import run
from tests.host import read_csv
from tests.labeling_study.payer import Payer
from tests.labeling_study.studies.conftest import prolific  # noqa: F401

RELEASE = "0.2.0"


@pytest.fixture
def client(restored):
    (client := Client()).force_login(User.objects.get(username="owner"))
    return client


def test_a_fetch_finds_the_batch_whose_reply_was_lost(client, old, prolific, monkeypatch):  # noqa: F811
    prolific.submissions = json.loads((old / "submissions.json").read_text())
    payer = Payer(Study.named("first"), client, monkeypatch, "")
    assert payer.rows["unsure"][2] == "doubtful"
    payer.fetch()
    paid = {
        s["participant"]: 400 * (s["status"] == "APPROVED") + sum(s["bonus_payments"])
        for s in prolific.submissions.values()
    }
    assert {name: 100 * payer.rows[name][1] for name in paid} == paid
    assert [payer.rows[name][2] for name in ("paid", "unsure")] == ["done", "done"]


def test_lines_that_were_shown_stay_until_they_are_marked(client, monkeypatch):
    payer = Payer(Study.named("dialogue"), client, monkeypatch, "")
    payer.allow_payments()
    payer.batch = f"{payer.page}3/"
    assert re.fullmatch(r"paid,\d\.\d\d", payer.lines)
    payer.do("paid")
    assert payer.rows["paid"][2] == "done"


def test_the_migration_holds_a_failed_approval_and_strikes_whoever_was_rejected(client):
    Participant.objects.filter(number=1).update(recruiter_status="REJECTED", is_confirmed=False)
    Payment.objects.update(state="open")
    migration = import_module("labeling_study.studies.migrations.0008_states_of_payments")
    migration.give_each_payment_its_state(apps, SimpleNamespace(connection=connection))
    person = Study.named("dialogue").participants.get(number=1)
    assert (person.decisions, {p.state for p in person.payments.all()}) == ("hold", {"struck"})


def test_the_console_offers_to_scrub_a_study_whose_ids_were_destroyed(client, tmp_path):
    page = "/console/s/counting/data/"
    assert "People can still be matched" in client.get(page).text
    assert "can still be" not in client.post(page, {"confirm": "counting"}, follow=True).text
    run("export", "counting", "--out", out := tmp_path / "export")
    row = read_csv(out / "demographics.csv")[0]
    assert (row["Time taken"], row["Total approvals"]) == ("", "")
    assert "My id is " in [row["answer"] for row in read_csv(out / "questionnaires.csv")]
    assert not re.search(r"T\d\d:", (out / "rounds.csv").read_text())
