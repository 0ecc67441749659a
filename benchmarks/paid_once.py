"""Pay 500 made-up people through a stand-in for Prolific that misbehaves, and kill the server.

    python -m benchmarks.paid_once [SEED]

The stand-in answers 429, loses requests and replies, fails after acting, and gives pages of 20.
The server is killed with kill -9 while requests to pay are under way. Halfway, a backup from
before any payment is restored. A script does what the console's pages say, and an hour passes
whenever they say to wait. Everyone must end with their reward and their bonus exactly once.
"""

import os
import random
import re
import subprocess
import sys
from collections import Counter
from contextlib import suppress
from datetime import timedelta
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import django
import httpx

from tests.host import Host
from tests.prolific_server import STUDY, TOKEN, Prolific, prolific_server

PEOPLE, BASE_CENTS, PAGE = 500, 400, "/console/s/paid/payments/"
# What befalls the requests that pay, one after another.
MISHAPS = [429, "kill after", "lost reply", "kill before", "lost request", 429, "error after"]


def make_study(prolific: Prolific, rng: random.Random) -> dict[str, int]:
    """Store the finishers, and return the cents that each must get as bonuses."""
    from django.utils import timezone

    from labeling_study.counting.creation import create_study
    from labeling_study.counting.settings import CountingFile
    from labeling_study.hosting.data_folder import prepare_data_folder
    from labeling_study.studies.models import Participant, new_token

    prepare_data_folder()
    design = {"study": {"base_pay": BASE_CENTS / 100}, "recruiting": {"prolific_study": STUDY}}
    study, due, people = create_study("paid", CountingFile.model_validate(design)), {}, []
    for number in range(1, PEOPLE + 1):
        name, cents = f"{rng.getrandbits(96):024x}", 25 * rng.randint(1, 16)
        status = rng.choices(["AWAITING REVIEW", "TIMED-OUT"], [19, 1])[0]
        prolific.submit(name, status)
        due[name] = cents + BASE_CENTS * (status == "TIMED-OUT")
        who = {"cohort": "real", "number": number, "key": new_token(), "recruiter_id": name}
        done = {"page": "complete", "finished_at": timezone.now(), "bonus": Decimal(cents) / 100}
        people.append(Participant(study=study, **who, **done))
    Participant.objects.bulk_create(people)
    return due


def misbehave(prolific: Prolific, host: Host, rng: random.Random) -> Counter[str]:
    """Make the stand-in misbehave, and return the count of mishaps, which it keeps up."""
    happened = Counter[str]()
    left = {"/pay/": MISHAPS.copy(), "/bulk-approve/": MISHAPS[:3]}

    def mishap(path: str) -> Any:
        paying = next((left[end] for end in left if path.endswith(end)), None)
        if paying is None:
            what = rng.choices([None, 429, "lost reply"], [97, 2.5, 0.5])[0]
        else:
            what = paying.pop(0) if paying else None
        if what:
            happened[f"{what} when {'reading' if paying is None else 'paying'}"] += 1
        if what in ("kill before", "kill after"):
            host.kill()
            return "lost request" if what == "kill before" else "lost reply"
        return what

    prolific.mishap = mishap
    return happened


class Researcher:
    def __init__(self, host: Host, prolific: Prolific) -> None:
        self.host, self.prolific = host, prolific
        self.http = httpx.Client(base_url=host.url, follow_redirects=True, trust_env=False)
        self.start()

    def start(self) -> None:
        from django.contrib.auth.models import User
        from django.test import Client

        self.host.serve(log=subprocess.DEVNULL)
        (client := Client()).force_login(User.objects.get_or_create(username="researcher")[0])
        self.http.cookies.update({"sessionid": client.cookies["sessionid"].value})

    def press(self, page: str, **fields: str) -> str:
        form = re.findall(r'name="(csrfmiddlewaretoken)" value="(\w+)"', self.http.get(page).text)
        with suppress(httpx.TransportError):
            return self.http.post(page, data=dict(form) | fields, timeout=300).text
        # The stand-in holds its lock until the server is dead.
        with self.prolific.lock:
            self.start()
        return ""

    def wait_an_hour(self) -> None:
        from django.db.models import F

        from labeling_study.studies.models import Batch, Study

        self.prolific.catch_up()
        Batch.objects.update(**{n: F(n) - timedelta(hours=1) for n in ("sent_at", "paid_at")})
        Study.objects.update(restored_at=F("restored_at") - timedelta(hours=1))

    def go_on(self) -> bool:
        """Do the next thing that the payments page offers, and return whether there was one."""
        page = self.http.get(PAGE).text
        if "Payments are on hold" in page:
            self.wait_an_hour()
            self.press("/console/s/paid/", checked="")
        elif unpaid := re.search(r'href="([^"]+)">Batch \d+</a>.*\n.*Not yet', page):
            review = self.press(unpaid[1], action="quote")
            for ticket in re.findall(r'name="ticket" value="([^"]+)"', review) * 2:
                self.press(unpaid[1], action="send", confirm="on", ticket=ticket)
        elif kind := re.search(r'name="batch" value="(\w+)"', page):
            self.press(PAGE, batch=kind[1])
        elif "Sent, with no reply" in page or "Possibly paid" in page:
            self.press(PAGE, fetch="")
            self.wait_an_hour()
            self.press(PAGE, fetch="")
        else:
            return False
        return True


def run(host: Host, prolific: Prolific, rng: random.Random) -> bool:
    from labeling_study.studies.models import Study
    from labeling_study.studies.payments.ledger import balance

    due, happened = make_study(prolific, rng), misbehave(prolific, host, rng)
    researcher = Researcher(host, prolific)
    researcher.press(PAGE, fetch="")
    host.run("backup", "--out", "older.zip")
    while not happened["lost reply when paying"] > 1:
        researcher.go_on()
    host.kill()
    host.run("restore", "older.zip", "--replace")
    researcher.start()
    while researcher.go_on():
        pass

    bonuses, ledger = prolific.bonuses(), balance(Study.named("paid"), "real")
    approvable = [
        s["participant"] for s in prolific.submissions.values() if s["status"] != "TIMED-OUT"
    ]
    rewards = Counter(prolific.rewards)
    right = sum(bonuses.get(n) == [due[n]] and rewards[n] == (n in approvable) for n in due)
    spent = Decimal(sum(map(sum, bonuses.values())) + BASE_CENTS * rewards.total()) / 100
    print(f"Mishaps in {len(prolific.requests):,} requests: {dict(sorted(happened.items()))}")
    print(f"Paid exactly once: {right} of {PEOPLE}. The stand-in paid {spent}; {ledger}")
    return right == PEOPLE and (ledger.paid, ledger.owed) == (spent, 0)


if __name__ == "__main__":
    with TemporaryDirectory() as folder, prolific_server() as stand_in:
        server = Host(Path(folder))
        server.environment |= {
            "DJANGO_SETTINGS_MODULE": "labeling_study.settings",
            "DATABASE_URL": "",
            "LABELING_STUDY_HOME": f"{folder}/data",
            "LABELING_STUDY_PROLIFIC_URL": stand_in.url,
            "LABELING_STUDY_PROLIFIC_TOKEN": TOKEN,
        }
        os.environ.update(server.environment)
        django.setup()
        try:
            sys.exit(not run(server, stand_in, random.Random(sys.argv[1] if sys.argv[1:] else 0)))
        finally:
            server.kill()
