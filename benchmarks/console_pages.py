"""The CPU time of every page of the console, for studies of 6,000 made-up participants.

    python -m benchmarks.console_pages RUN/bundle [FOLDER]

In a labeling study and in a counting study, 20 participants are simulated, and their rows copied
300 times, with other ids and times. One in four has left part of the way: most closed the page, and
300 fell silent, whose summaries the monitor's first load has to make. The pages are timed before
anyone's id is confirmed, and again with everyone in a batch. With FOLDER, the data is kept there,
to look at with `serve`. The time is that of Django's whole stack, in one process, after a first
request to the same page of an empty study.
"""

import os
import random
import re
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import django

SIMULATED, COPIES, LOADS, LIMIT_MS = 20, 300, 5, 250


def rows_of_participants() -> list[Any]:
    """Return the models whose rows belong to a participant, and the updates of their dialogues."""
    from django.db.models import CASCADE

    from labeling_study.dialogues.models import Update
    from labeling_study.studies.models import Participant

    models: list[Any] = [Participant, Update]
    for model in models:
        related = (
            r.related_model
            for r in model._meta.get_fields(include_hidden=True)
            if getattr(r, "on_delete", None) is CASCADE
        )
        models += [other for other in dict.fromkeys(related) if other not in models]
    return models


def take_part(study: Any, rng: random.Random) -> None:
    """Simulate the participants, of whom some stop after a random number of requests."""
    from labeling_study.studies.simulation import browser, participants

    post, left = browser.Browser.post, 0

    def until_they_leave(self: browser.Browser, *request: Any) -> Any:
        nonlocal left
        if (left := left - 1) == 0:
            if not is_silent:
                post(self, "api/events/", {"events": [], "leaving": True})
            raise InterruptedError
        return post(self, *request)

    browser.Browser.post = until_they_leave
    for number in range(SIMULATED):
        left, is_silent = 0 if number % 4 else rng.randint(1, 24), not number
        with suppress(InterruptedError):
            list(participants.simulate(study, 1))
    browser.Browser.post = post


def copy_participants(rng: random.Random) -> None:
    from django.db import connection, transaction
    from django.utils import timezone

    from labeling_study.dialogues.models import Stream
    from labeling_study.studies.models import Participant, new_token

    models, step = rows_of_participants(), 10**5
    copies = " UNION ALL ".join(f"SELECT {n} AS copy" for n in range(1, COPIES))
    with transaction.atomic(), connection.cursor() as cursor:
        for model in models:
            values = {}
            for field in model._meta.concrete_fields:
                name = value = f'"{field.column}"'
                is_number = field.name in ("number", "began_after") and model in models[:2]
                if field.primary_key or field.related_model in models or is_number:
                    value += f" + copy * {step}"
                values[name] = value + " || copy" * (field.name == "key")
            table = model._meta.db_table
            cursor.execute(
                f"INSERT INTO {table} ({', '.join(values)}) "
                f"SELECT {', '.join(values.values())} FROM {table}, ({copies})"
            )
        for stream in Stream.objects.all():
            for number, pk in enumerate(stream.updates.order_by("pk").values_list("pk"), start=1):
                stream.updates.filter(pk=pk[0]).update(number=number, began_after=number - 1)
        Stream.objects.update(cohort="real")
        people = list(Participant.objects.order_by("study", "pk"))
        for place, person in enumerate(people):
            person.cohort, person.number = "real", place % (SIMULATED * COPIES) + 1
            person.key, person.recruiter_id = new_token(), f"{rng.getrandbits(96):024x}"
            person.consented_at = timezone.now() - timedelta(hours=1 + 30 * rng.random() ** 2)
            person.last_seen_at = person.consented_at + timedelta(minutes=rng.uniform(8, 20))
            person.finished_at = person.finished_at and person.last_seen_at
            person.is_confirmed = False
            person.save()


def code_strategies(study: Any, rng: random.Random) -> None:
    """Give 600 strategies, as many as the paper has, made-up codes from two coders."""
    from labeling_study.labeling.models import Coding
    from labeling_study.labeling.results.coding import strategies

    Coding.objects.bulk_create(
        Coding(strategy=strategy, coder=coder, codes=codes, first_codes=codes, codes_up_to=18)
        for strategy in strategies(study, "real")[:600]
        for coder in ("researcher", "colleague")
        for codes in [[strategy.pk % 17 + 1, *[18] * (rng.random() < 0.1)]]
    )


def put_everyone_in_batches(study: Any) -> None:
    from labeling_study.errors import StudyError
    from labeling_study.studies.payments import batches
    from labeling_study.studies.payments.demographics import join_rows

    statuses = ["APPROVED"] * 14 + ["AWAITING REVIEW"] * 4 + ["RETURNED"]
    ids = study.participants.values_list("recruiter_id", flat=True)
    rows = {id_: {"Status": statuses[n % 19]} for n, id_ in enumerate(ids)}
    join_rows(study, rows, is_right_file=True)
    for kind in ("approval", "bonus"):
        with suppress(StudyError):
            while batch := batches.make_batch(study, "real", kind):
                if batch.number < 20:
                    batches.mark_paid(batch)


def addresses(patterns: Any, prefix: str = "/") -> Iterator[str]:
    for entry in patterns:
        address = prefix + str(entry.pattern)
        if hasattr(entry, "url_patterns"):
            yield from addresses(entry.url_patterns, address)
        elif address.startswith("/console/") and address.endswith("/"):
            yield address


def time_pages(client: Any, slug: str, when: str) -> Iterator[float]:
    from django.urls import get_resolver

    routes = [*addresses(get_resolver().url_patterns), "/console/s/<slug>/monitor/?outcomes=1"]
    for route in [*routes, "/console/s/<slug>/payments/25/"]:
        parts = {"slug": slug, "cohort": "real", "number": "2" if "cohort" in route else "1"}
        address = re.sub(r"<(?:\w+:)?(\w+)>", lambda m, parts=parts: parts.get(m[1], "1"), route)
        client.get(address.replace(slug, f"empty-{slug}"))
        times = []
        for _ in range(1 + LOADS):
            start = time.process_time()
            if client.get(address, follow=True).status_code != 200:
                break
            times.append(1000 * (time.process_time() - start))
        else:
            print(f"{median(times[1:]):6.0f} {times[0]:6.0f}  {address}, {when}", flush=True)
            yield median(times[1:])


def main(bundle: Path) -> None:
    from django.contrib.auth.models import User
    from django.test import Client

    from labeling_study.counting.creation import create_study
    from labeling_study.counting.settings import CountingFile
    from labeling_study.hosting.data_folder import prepare_data_folder
    from labeling_study.labeling.design.loading import load_study
    from labeling_study.labeling.design.settings import StudyFile
    from labeling_study.studies.models import Study

    prepare_data_folder()
    rng, design = random.Random(0), {"study": {"target_size": 5000}}
    if not Study.objects.exists():
        for start in ("empty-", ""):
            studies = [
                load_study(bundle, f"{start}labels", StudyFile.model_validate(design)),
                create_study(f"{start}counts", CountingFile.model_validate(design)),
            ]
        for study in studies:
            take_part(study, rng)
        copy_participants(rng)
        code_strategies(studies[0], rng)
    client, times = Client(headers={"host": "localhost"}), []
    client.force_login(User.objects.get_or_create(username="researcher")[0])
    print("Milliseconds of CPU: the median of five loads, and the first load")
    for study in Study.objects.filter(slug__in=["labels", "counts"]):
        if not study.batches.exists():
            times += time_pages(client, study.slug, "with no id confirmed")
            put_everyone_in_batches(study)
        times += time_pages(client, study.slug, "with everyone in a batch")
    print(f"Slowest: {max(times):.0f} ms. Over {LIMIT_MS}: {sum(t > LIMIT_MS for t in times)}.")


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        os.environ["LABELING_STUDY_HOME"] = sys.argv[2] if sys.argv[2:] else folder
        os.environ["DJANGO_SETTINGS_MODULE"] = "labeling_study.settings"
        os.environ["DATABASE_URL"] = ""
        django.setup()
        main(Path(sys.argv[1]))
