"""Fetching and paying through the API, against a stand-in. The real service is never called."""

import logging
import subprocess
import sys
from datetime import timedelta
from decimal import Decimal

import pytest
from django.db.models import F
from django.utils import timezone

from labeling_study.backups.replay import replay_records
from labeling_study.studies.models import Batch, Participant, Payment, Study, new_token
from labeling_study.studies.payments import batches, ledger
from labeling_study.studies.records import save_record
from tests.host import CHECKOUT
from tests.labeling_study.visitor import at_once
from tests.prolific_server import STUDY, TOKEN

CONNECTED = f'[recruiting]\nprolific_study = "{STUDY}"\n'


class Payer:
    """A researcher on the payments pages of a study in which a, b and c earned $4 and $1."""

    def __init__(self, study, client, prolific):
        self.study, self.client, self.page = study, client, f"/console/s/{study}/payments/"
        for number, name in enumerate("abc", start=1):
            who = {"cohort": "real", "number": number, "key": new_token(), "recruiter_id": name}
            done = {"arm": "raps", "page": "complete", "finished_at": timezone.now(), "bonus": 1}
            Participant.objects.create(study=study, **who, **done)
            prolific.submit(name)
        save_record(study)

    def fetch(self):
        return self.client.post(self.page, {"fetch": ""}, follow=True).text

    def make(self, kind="bonus"):
        self.batch = self.client.post(self.page, {"batch": kind}).url
        return self

    def do(self, action, **fields):
        return self.client.post(self.batch, {"action": action, "confirm": ""} | fields, follow=True)

    def ticket(self):
        return self.do("quote").context["quote"].ticket

    def pay(self):
        return self.do("send", ticket=self.ticket()).text

    def wait_an_hour(self):
        Batch.objects.update(sent_at=F("sent_at") - timedelta(minutes=61))

    @property
    def paid(self):
        return ledger.balance(Study.named(self.study.slug), "real").paid


@pytest.fixture
def payer(make_study, researcher, prolific):
    payer = Payer(make_study(CONNECTED), researcher, prolific)
    assert "Matched: 3." in payer.fetch()
    return payer


def when_paying(prolific, *mishaps):
    left = list(mishaps)
    prolific.mishap = lambda path: left.pop(0) if left and path.endswith("/pay/") else None


EACH_ONCE = {name: [100] for name in "abc"}


def test_everyone_is_fetched_approved_and_paid_after_seeing_the_total(payer, prolific, export):
    prolific.largest_page, prolific.ends_with_404, prolific.reward = 2, True, 350
    prolific.submissions[f"{3:024x}"]["status"] = "TIMED-OUT"
    prolific.submit("a", "RETURNED")
    payer.fetch()
    review = payer.make("approval").do("quote").text
    assert "<dd>$7.00</dd>" in review
    assert "The reward on Prolific is $3.50" in review
    payer.pay()
    review = payer.make().do("quote")
    assert ("<dd>$7.00</dd>" in review.text, "<dd>$9.10</dd>" in review.text) == (True, True)
    assert "a,1.00" not in review.text
    assert not prolific.bonuses()
    assert "Tick the box" in payer.client.post(payer.batch, {"action": "send"}, follow=True).text
    at_once(*[lambda: payer.do("send", ticket=review.context["quote"].ticket)] * 2)
    assert prolific.bonuses() == {"a": [100], "b": [100], "c": [500]}
    assert (prolific.rewards, payer.paid) == (["a", "b"], 15)
    assert export(payer.study)["demographics"][2] == {
        "participant": "P0003",
        "Age": "31",
        "Sex": "",
        "Status": "TIMED-OUT",
    }


@pytest.mark.parametrize("mishap", ["lost reply", "error after"])
def test_a_payment_without_a_reply_is_settled_and_never_sent_again(payer, prolific, mishap):
    when_paying(prolific, 429, mishap)
    ticket = payer.make().ticket()
    assert "Prolific may have paid it" in payer.do("send", ticket=ticket).text
    payer.do("send", ticket=ticket)
    for action in ("quote", "cancel", "paste"):
        assert "which may have paid it" in payer.do(action).text
    assert "paid to 0 of 3. Payments take some minutes" in payer.do("settle").text
    assert (prolific.bonuses(), payer.paid) == (EACH_ONCE, 0)
    assert "paid to 3 of 3." in payer.fetch()
    assert (prolific.bonuses(), payer.paid) == (EACH_ONCE, 3)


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
    assert (prolific.bonuses(), payer.paid) == (EACH_ONCE, 3)


def test_a_refusal_pays_nothing_and_shows_no_token(payer, prolific, settings, caplog):
    caplog.set_level(logging.DEBUG)
    when_paying(prolific, 400)
    ticket = payer.make().ticket()
    assert "Nothing was paid. Prolific refused" in (page := payer.do("send", ticket=ticket).text)
    assert "out of date" in payer.do("send", ticket=ticket).text
    prolific.balance = 389
    assert "costs $3.90, and the workspace has $3.89" in payer.do("quote").text
    prolific.currency = "GBP"
    assert "showed its amounts in $, and its workspace" in payer.do("quote").text
    assert not prolific.bonuses()
    stored = (path for path in settings.HOME.rglob("*") if path.suffix in (".json", ".jsonl"))
    assert TOKEN not in page + caplog.text + "".join(path.read_text() for path in stored)
    settings.PROLIFIC_TOKEN = "another"
    assert "Check the token" in payer.fetch()
    settings.PROLIFIC_TOKEN, calls = "", len(prolific.requests)
    assert "Start the server with your API token" in payer.do("quote").text
    assert len(prolific.requests) == calls


def test_nobody_is_paid_by_pasting_and_by_the_api(payer, prolific):
    ticket = payer.make().ticket()
    assert "a,1.00\nb,1.00\nc,1.00" in payer.do("paste").text
    assert "no longer waiting" in payer.do("send", ticket=ticket).text
    prolific.paste("a,1.00\nb,0.50")
    prolific.catch_up()
    payer.do("cancel")
    payer.make().pay()
    assert prolific.bonuses() == {"a": [100], "b": [50], "c": [100]}
    left = Batch.objects.get(paid_at=None, cancelled_at=None)
    page = payer.client.get(f"{payer.page}{left.number}/")
    assert (page.context["text"], "Look these people up" in page.text) == ("b,1.00", True)
    assert payer.paid == 2


def test_base_pay_that_follows_an_equal_bonus_is_not_taken_for_it(payer, prolific):
    Participant.objects.update(bonus=Decimal(4))
    prolific.paste(payer.make().do("paste").context["text"])
    prolific.catch_up()
    prolific.submissions[f"{1:024x}"]["status"] = "RETURNED"
    payer.fetch()
    assert "also in batch 1" in payer.make().do("quote").text
    batches.mark_paid(Batch.objects.get(number=1))
    payer.pay()
    assert prolific.bonuses() == {"a": [400, 400], "b": [400], "c": [400]}


def test_base_pay_is_not_sent_as_a_bonus_once_it_can_be_approved(payer, prolific):
    submission = prolific.submissions[f"{1:024x}"]
    submission["status"] = "TIMED-OUT"
    payer.fetch()
    payer.make()
    submission["status"] = "AWAITING REVIEW"
    payer.pay()
    payer.make("approval").pay()
    assert (prolific.bonuses(), prolific.rewards) == (EACH_ONCE, ["a", "b", "c"])


@pytest.mark.parametrize("has_records", [True, False])
def test_a_database_from_before_a_payment_pays_nobody_again(payer, prolific, settings, has_records):
    when_paying(prolific, "lost reply")
    payer.make().pay()
    prolific.catch_up()
    Payment.objects.all().delete()
    Batch.objects.all().delete()
    if not has_records:
        (settings.HOME / "records" / f"{payer.study.token}.json").unlink()
    list(replay_records(timezone.now()))
    if has_records:
        assert "paid to 3 of 3." in payer.fetch()
    else:
        batches.release_hold(Study.objects.get())
        assert "Found paid on Prolific" in payer.make().do("quote").text
    assert (prolific.bonuses(), payer.paid) == (EACH_ONCE, 3)
    assert Batch.Kind.BONUS not in ledger.waiting(Study.objects.get(), "real")


@pytest.mark.slow
def test_500_people_are_each_paid_once_through_mishaps_kills_and_a_restore():
    command = [sys.executable, "-m", "benchmarks.paid_once"]
    said = subprocess.run(command, cwd=CHECKOUT, check=True, capture_output=True, text=True).stdout
    assert "Paid exactly once: 500 of 500." in said
