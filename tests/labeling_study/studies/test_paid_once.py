"""Random sequences of all that a researcher and Prolific can do, against the stand-in."""

import random
import shutil
from decimal import Decimal
from itertools import count

import pytest
from django.conf import settings
from django.contrib.auth.models import User
from django.core.management import call_command

from labeling_study.studies.models import Batch, Payment
from tests.commands import run
from tests.labeling_study.payer import CONNECTED, Payer

BASE, BONUSES, TOP_UP = 400, {"a": 100, "b": 400, "c": 100, "d": 0}, 37
STATUSES = ["AWAITING REVIEW", "RETURNED", "TIMED-OUT", "REJECTED"]
MISHAPS = [None, None, "lost reply", "lost request", "error after", 400]


class World:
    """The researcher pastes a batch's lines at most once, but forgets to mark it, or cancels it."""

    def __init__(self, payer, prolific, rng, folder):
        self.payer, self.prolific, self.rng, self.folder = payer, prolific, rng, folder
        self.pasted, self.backups, self.records, self.names = set(), [], [], count()
        prolific.reward = rng.choice([200, 400, 500])
        for name, cents in BONUSES.items():
            payer.add(name, bonus=Decimal(cents) / 100)
            prolific.submit(name, rng.choice(STATUSES[:2]))
        self.back_up()
        self.fetch()

    def open_batch(self):
        """Go to any batch, but mostly to one that is unpaid, or else to a new one."""
        batches = list(Batch.objects.exclude(kind="approved").order_by("number"))
        if self.rng.random() < 0.85:
            batches = [batch for batch in batches if not batch.closed_at]
        if batches:
            self.payer.batch = f"{self.payer.page}{self.rng.choice(batches).number}/"
        elif self.payer.make(self.rng.choice(["bonus", "approval"])).batch == self.payer.page:
            return None
        return self.payer.client.get(self.payer.batch).context["batch"]

    def fetch(self):
        assert "Matched: 4." in self.payer.fetch()
        paid = {name: 100 * paid for name, (_, paid, _) in self.payer.rows.items()}
        assert paid == {
            name: sum(self.prolific.of(name)["bonus_payments"])
            + self.prolific.reward * self.prolific.rewards.count(name)
            for name in BONUSES
        }

    def make(self):
        self.payer.make(self.rng.choice(["bonus", "approval"]))

    def send(self):
        if self.open_batch() and (quote := self.payer.do("quote").context["quote"]):
            if self.rng.random() < 0.2:
                self.change_status()
            mishap = self.rng.choice(MISHAPS)
            paying = ("/pay/", "/bulk-approve/")
            self.prolific.mishap = lambda path: mishap if path.endswith(paying) else None
            for _ in "12":
                self.payer.do("send", ticket=quote.ticket)

    def paste(self):
        if not (batch := self.open_batch()) or batch.made_at in self.pasted:
            return
        if lines := self.payer.do("paste").context["text"]:
            self.pasted.add(batch.made_at)
            (self.prolific.paste if batch.kind == "bonus" else self.prolific.paste_approvals)(lines)
            if action := self.rng.choice(["paid", "cancel", None]):
                self.payer.do(action)

    def cancel(self):
        if self.open_batch():
            self.payer.do(self.rng.choice(["cancel", "cancel", "reopen", "paid", "settle"]))

    def decide(self):
        decision = self.rng.choice(["accept", "accept", "hold", "decline", "write_off", "undo"])
        self.payer.decide(decision, self.rng.choice("abcd"))

    def change_status(self):
        submission = self.prolific.of(self.rng.choice("abcd"))
        if submission["status"] != "APPROVED":
            submission["status"] = self.rng.choice(STATUSES)

    def top_up(self):
        self.prolific.top_up(self.rng.choice("abcd"), TOP_UP)

    def catch_up(self):
        self.prolific.catch_up()

    def wait(self):
        self.prolific.catch_up()
        self.payer.wait_an_hour()

    def back_up(self):
        self.backups.append(self.folder / f"{next(self.names)}.zip")
        run("backup", "--out", self.backups[-1])
        self.records.append(self.folder / str(next(self.names)))
        shutil.copytree(settings.HOME / "records", self.records[-1])

    def restore(self):
        if self.rng.random() < 0.7:
            call_command("flush", interactive=False)
            shutil.rmtree(settings.HOME / "records")
            older = self.rng.choice(self.records)
            shutil.copytree(older, settings.HOME / "records")
        run("restore", self.rng.choice(self.backups), "--replace")
        self.payer.client.force_login(User.objects.get())

    def allow_payments(self):
        self.payer.allow_payments()

    def say_which_payments_were_ours(self):
        """Prolific's own history tells a researcher which of its payments were top-ups."""
        for line in Payment.objects.filter(part="unknown"):
            decision = "extra" if 100 * line.amount == TOP_UP else "count"
            self.payer.post(decision=decision, line=line.pk)

    def ordered(self, name):
        """Return the cents of the bonuses that were asked for, and whether an approval was."""
        submission = self.prolific.of(name)
        queued = [cents for to, cents in self.prolific.queue if to is submission]
        bonuses = [*submission["bonus_payments"], *filter(None, queued)]
        is_approved = submission["status"] == "APPROVED" or None in queued
        return sum(cents for cents in bonuses if cents != TOP_UP), is_approved

    def due(self, name, is_approved):
        return BONUSES[name] + max(BASE - self.prolific.reward * is_approved, 0)

    def settle_up(self):
        self.prolific.mishap = lambda path: None
        self.payer.decide("accept", "abcd")
        for batch in Batch.objects.all():
            self.payer.batch = f"{self.payer.page}{batch.number}/"
            if not batch.closed_at:
                self.payer.do("cancel")
        self.wait()
        self.allow_payments()
        self.fetch()
        self.say_which_payments_were_ours()
        self.payer.decide("accept", "abcd")
        for kind in ("approval", "bonus"):
            if self.payer.make(kind).batch != self.payer.page:
                self.payer.pay()
        self.wait()
        self.fetch()


STEPS = {
    World.fetch: 3,
    World.make: 2,
    World.send: 4,
    World.paste: 4,
    World.cancel: 2,
    World.decide: 1,
    World.change_status: 3,
    World.top_up: 0.5,
    World.catch_up: 1,
    World.wait: 2,
    World.back_up: 0.5,
    World.restore: 1,
    World.allow_payments: 2,
    World.say_which_payments_were_ours: 1,
}


@pytest.mark.parametrize(
    "seed", [3, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(4, 9))]
)
def test_nobody_is_paid_twice_and_after_a_fetch_the_page_shows_what_prolific_paid(
    seed, make_study, researcher, prolific, backups_allowed, monkeypatch, tmp_path
):
    rng, payer = random.Random(seed), Payer(make_study(CONNECTED), researcher, monkeypatch, "")
    world = World(payer, prolific, rng, tmp_path)
    for step in rng.choices(list(STEPS), list(STEPS.values()), k=30):
        step(world)
        for name in BONUSES:
            bonuses, is_approved = world.ordered(name)
            assert bonuses <= world.due(name, is_approved)
    world.settle_up()
    for name in BONUSES:
        bonuses, is_approved = world.ordered(name)
        assert bonuses == world.due(name, is_approved)
    assert (payer.balance.owed, payer.balance.overpaid) == (0, 0)
