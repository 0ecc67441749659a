"""Store what a release's users would have, by using that release as they would.

    python -m tests.upgrades.make_fixture CHECKOUT_OF_THE_RELEASE tests/upgrades/VERSION.zip

Run it once for each release that changes a format. As it stands it makes 0.2.0.zip, whose studies
stored.py describes. The pictures, the texts and the people are made up.
"""

import json
import re
import shutil
import sqlite3
import sys
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

from tests.host import Host
from tests.prolific_server import STUDY, TOKEN, prolific_server
from tests.stimuli_pipeline.colours import write_model, write_photos
from tests.stimuli_pipeline.lab import write_csv
from tests.stimuli_pipeline.reviews import Reviews
from tests.upgrades.participant import Participant
from tests.upgrades.stored import PASSWORD, post

SHARED = """
[study]
consent = "This is a test."
base_pay = 4
comprehension = false
[recruiting]
prolific = true
completion_code = "C0DE42"
"""
QUESTIONNAIRES = """
[[questionnaires]]
name = "background"
when = "before"
questions = [
  { name = "age", text = "How old are you?", kind = "number" },
  { name = "use", text = "Do you use AI?", kind = "choice", options = ["Never", "Daily"] },
]
[[questionnaires]]
name = "trust"
questions = [
  { name = "trust", text = "I trusted the AI.", kind = "scale", points = 5 },
  { name = "comments", text = "Anything else?", kind = "text" },
]
"""
TEXTS = """
[stimuli]
sampling = "random"
count = 12
factors = ["site"]
[trials]
count = 4
practice = 0
answer = "buttons"
"""
CONFIGS = {
    "first": f"""{SHARED}prolific_study = "{STUDY}"{TEXTS}{QUESTIONNAIRES}
[[conditions]]
name = "sets"
display = "set"
first_answer = true
""",
    "dialogue": f"""{SHARED}{TEXTS}
[[conditions]]
name = "talk"
display = "dialogue"
""",
    "pictures": f"""{SHARED}
[stimuli]
corruptions = ["snow"]
clean = 1
corrupted = 0
candidates = 2
[trials]
clean = 1
corrupted = 0
practice = 0
exposure_ms = 1000
time_limit_seconds = 10
feedback = true
[[conditions]]
name = "top3"
display = "top_k"
k = 3
""",
    "counting": f"""{SHARED}{QUESTIONNAIRES}
[trials]
count = 2
practice = 0
bonus_per_correct = 0.1
""",
}
DEMOGRAPHICS = """Participant id,Status,Started at,Time taken,Total approvals,Age,Sex
paid,AWAITING REVIEW,2026-03-04T10:11:12Z,1200.0,873,34,CONSENT_REVOKED
erased,RETURNED,2026-03-04T11:12:13Z,60.0,52,41,Female
"""


class Study:
    """A study on a running server, in which "paid" has finished and "erased" has withdrawn."""

    def __init__(self, host, console, slug):
        self.host, self.console, self.slug, self.addresses = host, console, slug, {}
        self.payments = f"/console/s/{slug}/payments/"
        self.join("paid").take_part()
        (erased := self.join("erased")).take_part(2)
        post(erased.client, f"{erased.address}withdraw/")

    def join(self, name):
        client = httpx.Client(base_url=self.host.url, follow_redirects=True)
        person = Participant(client, f"/s/{self.slug}/?PROLIFIC_PID={name}&SESSION_ID=of-{name}")
        person.fields["answer_comments"] = f"My id is {name}"
        self.addresses[name] = person.address
        return person

    def batch(self, kind):
        return post(self.console, self.payments, batch=kind).url.path

    def paste(self, kind, action="paid"):
        post(self.console, self.batch(kind), action=action, confirm="on")

    def send(self, kind):
        quote = post(self.console, batch := self.batch(kind), action="quote").text
        ticket = re.search(r'name="ticket" value="(.*?)"', quote)[1]
        post(self.console, batch, action="send", ticket=ticket, confirm="on")

    def approve_by_pasting(self):
        post(self.console, self.payments, {"demographics": ("prolific.csv", DEMOGRAPHICS)})
        self.paste("approval")


def run_first(study, prolific):
    study.join("halfway").take_part(3)
    prolific.submit("erased", "RETURNED")
    prolific.submit("halfway", "ACTIVE")
    for name, mishap in (("paid", None), ("unsure", "lost reply")):
        study.join(name).take_part()
        prolific.submit(name)
        prolific.mishap = lambda path, mishap=mishap: mishap if path.endswith("/pay/") else None
        post(study.console, study.payments, fetch="")
        study.send("approval")
        study.send("bonus")
        prolific.catch_up()


def run_dialogue(study, prolific):
    study.join("halfway").take_part(4)
    study.approve_by_pasting()
    study.paste("bonus", "cancel")
    study.batch("bonus")


def run_pictures(study, prolific):
    study.join("halfway").take_part(2)
    (late := study.join("late")).take_part(1)
    time.sleep(25)
    late.take_part()
    study.approve_by_pasting()


def run_counting(study, prolific):
    study.approve_by_pasting()
    if 'value="bonus"' in study.console.get(study.payments).text:
        study.paste("bonus")
    post(study.console, "/console/s/counting/", state="closed")
    said = post(study.console, "/console/s/counting/data/", confirm="counting").text
    assert "The recruiter ids are destroyed." in said


RUNS = {
    "first": run_first,
    "dialogue": run_dialogue,
    "pictures": run_pictures,
    "counting": run_counting,
}


def make_studies(host):
    for slug, config in CONFIGS.items():
        (host.folder / f"{slug}.toml").write_text(config)
    rows = Reviews(host.folder).rows
    write_csv(host.folder / "texts.csv", rows[0], [row.values() for row in rows])
    write_photos(host.folder / "photos", 300, seed=0)
    write_model(host.folder)
    texts = "--texts texts.csv --probabilities texts.csv --config first.toml"
    pictures = "--images photos --model model.py --classes classes.txt --config pictures.toml"
    for run, inputs in (("texts", texts), ("pictures", pictures)):
        host.run("build_stimuli", *inputs.split(), "--out", f"runs/{run}")
    for slug, run in (("first", "texts"), ("dialogue", "texts"), ("pictures", "pictures")):
        host.run("load_study", f"runs/{run}/bundle", "--slug", slug, "--config", f"{slug}.toml")
    host.run("create_counting_study", "--slug", "counting", "--config", "counting.toml")


def make(checkout, out, folder, prolific):
    host, kept = Host(folder, (sys.executable, checkout / "manage.py")), folder / "kept"
    host.environment["LABELING_STUDY_PROLIFIC_URL"] = prolific.url
    host.environment["LABELING_STUDY_PROLIFIC_TOKEN"] = TOKEN
    make_studies(host)
    invitation = re.search(r"/console/\S+", host.run("account", "owner"))[0]
    addresses = {}
    host.serve()
    try:
        console = httpx.Client(base_url=host.url, follow_redirects=True, timeout=60)
        post(console, invitation, new_password1=PASSWORD, new_password2=PASSWORD)
        for slug, run in RUNS.items():
            run(study := Study(host, console, slug), prolific)
            addresses[slug] = study.addresses
    finally:
        host.kill()
    for slug in addresses:
        host.run("export", slug, "--out", kept / "exports" / slug)
    host.run("backup", "--out", kept / "backup.zip")
    with closing(sqlite3.connect(folder / "data" / "db.sqlite3")) as database:
        database.execute("VACUUM")
    shutil.copytree(folder / "data", kept / "data", ignore=shutil.ignore_patterns("*.lock"))
    for run in ("texts", "pictures"):
        shutil.copytree(folder / "runs" / run / "bundle", kept / run / "bundle")
        shutil.copy(folder / "runs" / run / "calibration.json", kept / run)
    for file in (*folder.glob("*.toml"), folder / "texts.csv"):
        shutil.copy(file, kept)
    (kept / "addresses.json").write_text(json.dumps(addresses, indent=1))
    (kept / "submissions.json").write_text(json.dumps(prolific.submissions, indent=1))
    shutil.make_archive(out.with_suffix(""), "zip", kept)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch, prolific_server() as stand_in:
        make(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve(), Path(scratch), stand_in)
