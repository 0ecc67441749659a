"""The first participant's advice, and targets that ask nothing."""

import json
import re
import tomllib

import pytest

from labeling_study.counting.settings import CountingFile
from labeling_study.counting.trials.conditions import conditions_of
from labeling_study.dialogues.models import Stream, Update
from labeling_study.studies.tasks import task_of
from multi_round import Calibrator
from tests.commands import run
from tests.labeling_study.counting.counter import Counter

REPLICATION = 'preset = "replication"'


def test_a_stream_starts_tuned_shows_no_empty_set_and_replays_from_its_export(
    make_counting, export
):
    person = Counter(study := make_counting(way=""))
    start = Stream.objects.get().thresholds
    person.play(48)
    person.play(1)
    files = export(study)
    assert 0 < start.complementarity < start.harm <= 1
    assert [float(row["harm_start"]) for row in files["dialogues"]] == [start.harm] * 2
    assert all(json.loads(row["ai_set"]) for row in files["rounds"] if row["round"] != "3")
    replayed = Calibrator(range(1, 51), 0.1, 0.5).replay(files["dialogues"])
    assert replayed.thresholds == Stream.objects.get().thresholds


def test_a_study_that_was_stored_without_the_settings_keeps_the_paper_s_way():
    trials = CountingFile.from_stored({"trials": {"count": 20}}).trials
    assert (trials.tuned_start, trials.allow_empty) == (False, True)


def test_the_default_arms_all_bind_and_help_the_more_the_stricter_they_are(make_counting):
    study = make_counting(more="", way="")
    assert task_of(study).warnings(study) == []
    a, b, c = (arm.tuning for arm in conditions_of(study).values())
    assert 6 >= a.set_size > max(b.set_size, c.set_size)
    assert a.thresholds.harm > b.thresholds.harm
    assert a.thresholds.complementarity > c.thresholds.complementarity


def test_the_replication_preset_has_the_paper_s_arms_and_refuses_others(tmp_path):
    run("init", tmp_path / "study.toml", "--task", "counting", "--preset", "replication")
    values = tomllib.loads((tmp_path / "study.toml").read_text())
    design = CountingFile.model_validate(values)
    arms = [(arm.name, arm.harm, arm.complementarity) for arm in design.conditions]
    assert arms == [("A", 0.05, 0.5), ("B", 0.3, 0.5), ("C", 0.05, 0.7)]
    assert not design.trials.log_scale
    with pytest.raises(ValueError, match="fixed by the replication preset"):
        CountingFile.model_validate(values | {"conditions": values["conditions"][:2]})


def test_simulate_and_the_overview_say_which_arms_would_not_differ(make_counting, researcher):
    whole = '[ai]\ncounter = "whole"'
    study = make_counting("count = 1\npractice = 0", whole, way="", top=REPLICATION)
    overview = researcher.get(f"/console/s/{study}/").text
    for said in (overview, run("simulate", study.slug, "--participants", 1)):
        assert (
            "In C, people meet complementarity = 0.7 with no help from the AI: in simulated" in said
        )
        assert re.search(r"In simulation, complementarity = 0\.[1-3]\d? works", said)
        assert "So A and C would not differ" in said
        assert "A and B" not in said
        assert "meet harm = 0.05" not in said


def test_once_there_are_enough_real_dialogues_they_decide_what_asks_nothing(make_counting):
    Counter(study := make_counting())
    fired = {"harm_fired": True, "complementarity_fired": True, "began_after": 0, "set_size": 1}
    errors = {"harm_error": False, "complementarity_error": True}
    stream = Stream.objects.get()
    Update.objects.bulk_create(
        Update(stream=stream, number=n, **fired, **errors) for n in range(40)
    )
    (warning,) = task_of(study).warnings(study)
    assert (
        "0.1 with no help from the AI: in its latest real dialogues their rate is 0.00" in warning
    )
    assert "In a copy of the study, try harm = 0.01." in warning
    assert "complementarity" not in warning
