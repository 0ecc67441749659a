"""kill -9 of the whole server, 20 times, while `simulate --url` runs.

    python -m benchmarks.crashes RUN/bundle

Every answer that the server acknowledged to a simulated browser must be in the export once.
"""

import os
import random
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from decimal import Decimal
from typing import Any

import django

from benchmarks.crowd import hosted
from labeling_study.errors import StudyError
from tests.host import Host

KILLS, AT_ONCE = 20, 8


def keep_killing(host: Host) -> None:
    for _ in range(KILLS):
        time.sleep(random.uniform(0.5, 2))
        host.kill()
        host.serve(log=subprocess.DEVNULL)


def run(host: Host, slug: str) -> None:
    from labeling_study.studies import models
    from labeling_study.studies.payments import batches, ledger
    from labeling_study.studies.simulation import browser, participants

    acknowledged, repeats, post = [], Counter[bool](), browser.Browser.post

    def noted(self: browser.Browser, path: str, body: dict[str, Any]) -> Any:
        response = post(self, path, body)
        if path == "api/answers/":
            acknowledged.append((self.url.path.split("/")[-2], body["position"], body["label"]))
            repeats[not response.json()["saved"]] += 1
        return response

    browser.Browser.post = noted
    study = models.Study.named(slug)
    with ThreadPoolExecutor() as pool:
        killing = pool.submit(keep_killing, host)
        while not killing.done():
            # simulate starts only on a server that is up.
            with suppress(StudyError):
                list(participants.simulate(study, 3 * AT_ONCE, host.url, AT_ONCE))

    files, codes = host.export(slug), {p.key: p.code for p in study.participants.all()}
    # The practice, at position 1, is not exported.
    sent = Counter(
        (codes[key], place - 1, label) for key, place, label in acknowledged if place > 1
    )
    finished = sum(row["status"] == "finished" for row in files["participants"])
    rows = files["responses"]
    stored = Counter((r["participant"], int(r["trial"]), int(r["chosen_label"])) for r in rows)
    print(f"{finished} of {len(codes)} finished; {sent.total():,} answers, {repeats[True]} resent")
    print(f"Each is stored exactly once: {sent == stored and max(stored.values()) == 1}")
    while ledger.balance(study, "simulated").ready:
        batches.mark_paid(batches.make_batch(study, "simulated", "direct"))
    earned = 4 * finished + Decimal("0.25") * sum(int(row["correct"]) for row in rows)
    print(f"Earned {earned}; the ledger has {ledger.balance(study, 'simulated')}")


if __name__ == "__main__":
    with hosted(sys.argv[1]) as (server, name):
        os.environ["LABELING_STUDY_HOME"] = str(server.folder / "data")
        os.environ["DJANGO_SETTINGS_MODULE"] = "labeling_study.settings"
        django.setup()
        run(server, name)
