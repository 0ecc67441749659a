"""The AI of a counting study that release 0.2.0 stored stays as it was."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from labeling_study.counting.models import LOOKS, Round
from labeling_study.counting.settings import design_of
from labeling_study.counting.trials.conditions import conditions_of
from labeling_study.counting.trials.replies import request_reply
from labeling_study.dialogues.models import Update
from labeling_study.studies.models import Participant, Study
from tests.commands import run

RELEASE = "0.2.0"


def test_it_gives_the_stored_replies_again_and_tunes_to_the_stored_start(restored, monkeypatch):
    # That release drew a picture's noise from the seed alone, without the server's secret key.
    monkeypatch.setattr(
        Participant, "rng_for", lambda p, *thing: p.study.rng_for(p.cohort, p.number, *thing)
    )
    study = Study.named("counting")
    stored = list(Round.objects.filter(number__in=LOOKS).order_by("trial", "number"))
    Round.objects.update(ai_set=None, probabilities=None)
    for place, past in enumerate(stored):
        so_far = stored[place + 1 - past.number : place + 1]
        request_reply(past.trial, so_far)
        again = Round.objects.get(pk=past.pk)
        assert again.ai_set == past.ai_set
        assert again.probabilities == pytest.approx(past.probabilities)
    assert len(stored) >= 4
    first = Update.objects.filter(stream__study=study, number=1).earliest("pk")
    assert conditions_of(study)[first.stream.condition].start == first.thresholds > (0,)
    assert design_of(study).ai.noise_share == 0.98


def test_a_backup_s_failures_still_tell_a_busy_ai_from_a_broken_one(old, backups_allowed):
    failures = {"The server is busy (429).": True, "No reply came within 20 s.": True}
    failures["The server refused the key (401)."] = False
    shutil.unpack_archive(old / "backup.zip", files := old / "backup")
    with closing(sqlite3.connect(files / "database.sqlite3")) as database, database:
        for pk, failure in enumerate(failures, start=1):
            database.execute("UPDATE counting_round SET ai_failure = ? WHERE id = ?", (failure, pk))
    run("restore", shutil.make_archive(old / "with-failures", "zip", files))
    failed = Round.objects.exclude(ai_failure="")
    assert dict(failed.values_list("ai_failure", "is_overload")) == failures
    assert Round.objects.filter(is_overload=True).count() == 2
