"""A researcher on the Payments pages, and the shortcuts with which other tests pay people."""

from datetime import timedelta

from django.contrib.auth.models import User
from django.utils import timezone

from labeling_study.studies.models import Participant, Study, new_token
from labeling_study.studies.payments import ledger
from labeling_study.studies.payments.decisions import decide
from labeling_study.studies.records import save_record
from tests.prolific_server import STUDY

CONNECTED = f'[recruiting]\nprolific_study = "{STUDY}"\n'


def accept(study, *numbers):
    return decide(study, "real", numbers, "accept")


def debts(study, number=1):
    account = ledger.accounts(study, "real")[number]
    return [(debt.kind, debt.amount) for debt in account.debts]


def wait_an_hour(monkeypatch):
    now = timezone.now
    monkeypatch.setattr(timezone, "now", lambda: now() + timedelta(minutes=61))


class Payer:
    """A researcher on the payments pages of a study in which each of `names` earned $4 and $1."""

    def __init__(self, study, client, monkeypatch, names="abc"):
        self.study, self.client, self.monkeypatch = study, client, monkeypatch
        self.page, self.numbers = f"/console/s/{study}/payments/", {}
        for name in names:
            self.add(name)

    def add(self, name, **fields):
        self.numbers[name] = number = Study.named(self.study.slug).next_number("real")
        who = {"cohort": "real", "number": number, "key": new_token(), "recruiter_id": name}
        done = {"arm": "raps", "page": "complete", "finished_at": timezone.now(), "bonus": 1}
        Participant.objects.create(study=self.study, **who, **done | fields)
        save_record(self.study)

    def post(self, **form):
        return self.client.post(self.page, form, follow=True)

    def fetch(self):
        return self.post(fetch="").text

    def decide(self, decision, names):
        return self.post(decision=decision, people=[self.numbers[name] for name in names]).text

    def make(self, kind="bonus"):
        self.batch = self.client.post(self.page, {"batch": kind}).url
        return self

    def do(self, action, **fields):
        return self.client.post(self.batch, {"action": action, "confirm": ""} | fields, follow=True)

    def ticket(self):
        return self.do("quote").context["quote"].ticket

    def pay(self):
        return self.do("send", ticket=self.ticket()).text

    def allow_payments(self):
        return self.client.post(f"/console/s/{self.study}/", {"checked": ""}, follow=True).text

    def wait_an_hour(self):
        wait_an_hour(self.monkeypatch)
        self.client.force_login(User.objects.get())

    @property
    def lines(self):
        return self.client.get(self.batch).context["text"]

    @property
    def balance(self):
        return self.client.get(self.page).context["balance"]

    @property
    def rows(self):
        """What the table says of each id: owed, paid, and the next steps."""
        return {
            person.recruiter_id: (account.earned, account.balance.paid, " ".join(account.steps))
            for person, account in self.client.get(self.page).context["rows"]
        }
