"""Store what a release's users would have, by using that release as they would.

    python -m tests.upgrades.make_fixture CHECKOUT_OF_THE_RELEASE tests/upgrades/VERSION.zip

Run it once for each release that changes a format. The pictures and the people are made up.
"""

import json
import re
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

from tests.host import Host
from tests.stimuli_pipeline.colours import write_model, write_photos
from tests.upgrades.participant import Participant

PASSWORD = "a long enough phrase"
RECRUITING = '[recruiting]\nprolific = true\ncompletion_code = "C0DE42"\n'
STIMULI = '[stimuli]\ncorruptions = ["snow"]\nclean = 1\ncorrupted = 0\ncandidates = 3\n'
LABELING = f"""{STIMULI}{RECRUITING}
[study]
consent = "This is a test."
base_pay = 5.5
comprehension = false
[trials]
clean = 1
corrupted = 0
"""
COUNTING = f"""{RECRUITING}
[study]
consent = "This is a test."
[trials]
count = 2
practice = 0
bonus_per_correct = 0.1
"""
DEMOGRAPHICS = """Submission id,Participant id,Status,Started at,Time taken,Completion code,Age,Sex
s1,paid,AWAITING REVIEW,2026-03-04T10:11:12Z,1200.0,C0DE42,34,CONSENT_REVOKED
s2,erased,RETURNED,2026-03-04T11:12:13Z,60.0,,41,Female
"""


def post(console, path, files=None, **form):
    token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', console.get(path).text)[1]
    reply = console.post(path, data=form | {"csrfmiddlewaretoken": token}, files=files)
    return reply.raise_for_status()


def run_study(host, console, slug):
    """One person finishes and is paid, one withdraws, and one stops half-way."""
    people = {}
    for name, answers in (("paid", None), ("erased", 2), ("halfway", 3)):
        client = httpx.Client(base_url=host.url, follow_redirects=True)
        people[name] = Participant(client, f"/s/{slug}/?PROLIFIC_PID={name}&SESSION_ID=of-{name}")
        people[name].take_part(answers)
    post(people["erased"].client, f"{people['erased'].address}withdraw/")
    payments = f"/console/s/{slug}/payments/"
    post(console, payments, {"demographics": ("prolific.csv", DEMOGRAPHICS)})
    post(console, post(console, payments, batch="approval").url.path, action="paid", confirm="on")
    return {name: person.address for name, person in people.items()}


def make(checkout, out, folder):
    host, kept = Host(folder, (sys.executable, checkout / "manage.py")), folder / "kept"
    write_photos(folder / "photos", 300, seed=0)
    write_model(folder)
    (folder / "labeling.toml").write_text(LABELING)
    (folder / "counting.toml").write_text(COUNTING)
    inputs = "--images photos --model model.py --classes classes.txt --config labeling.toml"
    host.run("build_stimuli", *inputs.split(), "--out", "run")
    host.run("load_study", "run/bundle", "--slug", "labeling", "--config", "labeling.toml")
    host.run("create_counting_study", "--slug", "counting", "--config", "counting.toml")
    host.run("load_study", "run/bundle", "--slug", "draft", "--config", "labeling.toml", "--draft")
    host.run("simulate", "draft", "--participants", 1)
    invitation = re.search(r"/console/\S+", host.run("account", "owner"))[0]
    host.serve()
    try:
        console = httpx.Client(base_url=host.url, follow_redirects=True)
        post(console, invitation, new_password1=PASSWORD, new_password2=PASSWORD)
        addresses = {slug: run_study(host, console, slug) for slug in ("labeling", "counting")}
    finally:
        host.kill()
    for slug in (*addresses, "draft"):
        host.run("export", slug, "--out", kept / "exports" / slug, "--include-simulated")
    host.run("backup", "--out", kept / "backup.zip")
    with closing(sqlite3.connect(folder / "data" / "db.sqlite3")) as database:
        database.execute("VACUUM")
    shutil.copytree(folder / "data", kept / "data", ignore=shutil.ignore_patterns("*.lock"))
    shutil.copytree(folder / "run" / "bundle", kept / "bundle")
    for name in ("run/calibration.json", "model.py", "classes.txt", "labeling.toml"):
        shutil.copy(folder / name, kept)
    (kept / "addresses.json").write_text(json.dumps(addresses, indent=1))
    shutil.make_archive(out.with_suffix(""), "zip", kept)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        make(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve(), Path(scratch))
