"""Many people at once over HTTP, on this run's database, with the server killed on the way."""

import json
import os
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.conf import settings
from django.db import connection

from labeling_study.dialogues.models import Stream, Update
from labeling_study.studies.export.folder import export_study
from labeling_study.studies.simulation.participants import simulate
from multi_round import Calibrator, Thresholds
from study_analysis.analyze import analyze
from tests.host import read_csv
from tests.study_analysis.reading import text_of


@pytest.fixture
def server(host, transactional_db):
    place = os.environ.get("DATABASE_URL", "sqlite:///x").rpartition("/")[0]
    host.environment["DATABASE_URL"] = f"{place}/{connection.settings_dict['NAME']}"
    host.environment["LABELING_STUDY_HOME"] = str(settings.HOME)
    host.serve()
    return host


@pytest.mark.parametrize(
    ("people", "trials"), [(12, 8), pytest.param(50, 10, marks=pytest.mark.slow)]
)
def test_overlapping_dialogues_replay_exactly_and_keep_their_bounds(
    make_counting, server, tmp_path, people, trials
):
    study = make_counting(f"practice = 0\ncount = {trials}", "", way="")
    with ThreadPoolExecutor() as pool:
        crowd = pool.submit(lambda: list(simulate(study, people, server.url, at_once=people)))
        while Update.objects.count() < people * trials / 4 and not crowd.done():
            time.sleep(0.05)
        server.kill()
        assert Update.objects.count() < people * trials
        server.serve()
        assert len(crowd.result()) == people

    export_study(study, folder := tmp_path / "export", ["simulated"])
    dialogues, rounds = read_csv(folder / "dialogues.csv"), defaultdict(list)
    for row in read_csv(folder / "rounds.csv"):
        rounds[row["dialogue"]].append(row)
    assert (
        len({row["dialogue"] for row in dialogues})
        == len(dialogues)
        == len(rounds)
        == people * trials
    )
    for name, targets in {"A": (0.05, 0.5), "B": (0.3, 0.5), "C": (0.05, 0.7)}.items():
        rows = [row for row in dialogues if row["condition"] == name]
        start = rows[0]["harm_start"], rows[0]["complementarity_start"]
        calibrator = replayed(
            Calibrator(range(1, 51), *targets, start=start, allow_empty=False), rows, rounds
        )
        assert calibrator.thresholds == Stream.objects.get(condition=name).thresholds
        assert all(map(float.__le__, calibrator.error_rates(), calibrator.bounds()))

    figures = {file.stem for file in analyze(folder, tmp_path / "results") if file.suffix == ".pdf"}
    assert figures == {"error_rates", "thresholds", "gained_and_lost", "errors_and_answers"}
    assert text_of(tmp_path / "results").count("| yes |") == 6


def replayed(calibrator, rows, rounds):
    """Play every round again, with each dialogue beginning and finishing where it did."""
    playing = {}
    for updates, row in enumerate(rows):
        playing |= {
            r["dialogue"]: calibrator.begin() for r in rows if int(r["began_after"]) == updates
        }
        dialogue = playing.pop(row["dialogue"])
        assert dialogue.thresholds == tuple(
            float(row[f"{n}_threshold"]) for n in Thresholds._fields
        )
        for past in rounds[row["dialogue"]][:2]:
            human, chances, shown = (
                json.loads(past[c]) for c in ("human_set", "probabilities", "ai_set")
            )
            assert dialogue.respond(human, chances) == set(shown)
        errors = dialogue.finish(int(row["truth"]))[:2]
        assert errors == (int(row["harm_error"]), int(row["complementarity_error"]))
    return calibrator
