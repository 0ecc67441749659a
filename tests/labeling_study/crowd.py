"""Dialogues by many people at once over HTTP, with the server killed on the way."""

import json
import os
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

from django.conf import settings
from django.db import connection

from labeling_study.dialogues.models import Stream, Update
from labeling_study.studies.export.folder import export_study
from labeling_study.studies.simulation.participants import simulate
from multi_round import Calibrator, Thresholds
from tests.host import read_csv


def run_crowd(study, host, people, dialogues, folder):
    """Serve this run's database, kill the server after a quarter of the dialogues, and export."""
    place = os.environ.get("DATABASE_URL", "sqlite:///x").rpartition("/")[0]
    host.environment["DATABASE_URL"] = f"{place}/{connection.settings_dict['NAME']}"
    host.environment["LABELING_STUDY_HOME"] = str(settings.HOME)
    host.serve()
    with ThreadPoolExecutor() as pool:
        crowd = pool.submit(lambda: list(simulate(study, people, host.url, at_once=people)))
        while Update.objects.count() < dialogues / 4 and not crowd.done():
            time.sleep(0.05)
        host.kill()
        assert Update.objects.count() < dialogues
        host.serve()
        assert len(crowd.result()) == people
    export_study(study, folder, ["simulated"])
    names = [row["dialogue"] for row in read_csv(folder / "dialogues.csv")]
    assert len(names) == len(set(names)) == dialogues
    assert {row["dialogue"] for row in read_csv(folder / "rounds.csv")} == set(names)


def replay(folder, condition, labels, probabilities, **policy):
    """Play a condition's rounds again, each dialogue beginning and finishing where it did.

    Every set, error and threshold must be the exported one, and both bounds must hold throughout.
    `probabilities` returns the JSON list for a row of rounds.csv. Returns the calibrator.
    """
    rows = [row for row in read_csv(folder / "dialogues.csv") if row["condition"] == condition]
    rounds, beginning, playing = defaultdict(list), defaultdict(list), {}
    for row in read_csv(folder / "rounds.csv"):
        rounds[row["dialogue"]].append(row)
    for row in rows:
        beginning[int(row["began_after"])].append(row["dialogue"])
    start = [rows[0][f"{kind}_start"] for kind in Thresholds._fields]
    calibrator = Calibrator(labels, **policy, start=start, allow_empty=False)
    for updates, row in enumerate(rows):
        playing |= {name: calibrator.begin() for name in beginning[updates]}
        dialogue = playing.pop(row["dialogue"])
        assert dialogue.thresholds == tuple(
            float(row[f"{kind}_threshold"]) for kind in Thresholds._fields
        )
        for past in rounds[row["dialogue"]][:-1]:
            ai_set = dialogue.respond(
                json.loads(past["human_set"]), json.loads(probabilities(past))
            )
            assert ai_set == set(json.loads(past["ai_set"]))
        errors = dialogue.finish(int(row["truth"]))[:2]
        assert errors == (int(row["harm_error"]), int(row["complementarity_error"]))
        assert all(map(float.__le__, calibrator.error_rates(), calibrator.bounds()))
    assert calibrator.thresholds == Stream.objects.get(condition=condition).thresholds
    return calibrator


def replay_labeling(folder, condition, **policy):
    scores = {
        row["stimulus"]: row["probabilities"] for row in read_csv(folder / "probabilities.csv")
    }
    labels = range(len(json.loads(next(iter(scores.values())))))
    policy["log_scale"] = True
    return replay(folder, condition, labels, lambda row: scores[row["stimulus"]], **policy)
