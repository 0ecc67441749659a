import base64
import threading
import time
from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from labeling_study.counting.models import Round
from labeling_study.dialogues.models import Stream, Update
from labeling_study.errors import StudyError
from tests.labeling_study.counting.conftest import ONE_ARM
from tests.labeling_study.counting.counter import Counter

WITH_MODEL = ONE_ARM + '[ai]\nmodel = "sharp-eyed"'


@pytest.fixture
def study(make_counting, model_server, settings):
    settings.AI_URL = model_server.url
    yield make_counting(more=WITH_MODEL)
    await_calls()


def await_calls():
    for thread in threading.enumerate():
        if "_reply_in_background" in thread.name:
            thread.join()


def await_reply(person):
    for _ in range(600):
        if (due := person.due)["stage"] != "reply":
            return due["rounds"][-1]
        time.sleep(0.05)
    raise TimeoutError


def test_the_model_gets_the_noisy_picture_and_then_the_dialogue(study, model_server):
    person = Counter(study)
    Stream.objects.update(harm_threshold=0.6, complementarity_threshold=0.75)
    clean = person.look().content
    person.guess(2)
    assert await_reply(person)["ai_set"] == [1]
    person.guess(7)
    assert await_reply(person)["ai_set"] == [1, 2]
    first, second = (request["messages"][1]["content"] for request in model_server.requests)
    assert "the person's set" not in first[0]["text"]
    sent = base64.b64decode(first[1]["image_url"]["url"].partition(",")[2])
    assert sent[:4] == clean[:4]
    assert len(sent) > 3 * len(clean)
    assert (
        "the person's set: 2; 3; 4.\nRound 1, the AI's set: 1.\nNow the person's set is: 7"
        in second[0]["text"]
    )


def test_a_slow_call_blocks_nobody_and_is_made_once(study, model_server):
    model_server.script = [slow := threading.Event()]
    waiting, other = Counter(study), Counter(study)
    assert waiting.guess(2).json()["trial"]["stage"] == "reply"
    while not model_server.requests:
        time.sleep(0.02)
    for _ in range(2):
        other.guess(5)
        await_reply(other)
    other.guess(5)
    assert (Update.objects.count(), waiting.due["stage"]) == (1, "reply")
    slow.set()
    assert await_reply(waiting)["ai_set"] == []
    assert len(model_server.requests) == 3


@pytest.mark.parametrize("trouble", ["About twelve.", 401])
def test_a_failed_call_loses_no_answer_and_makes_no_update(
    study, model_server, export, researcher, trouble
):
    model_server.usually = trouble
    person = Counter(study)
    for low in (4, 5):
        person.guess(low)
        assert await_reply(person)["failed"]
    assert person.guess(6).json()["trial"]["stage"] == "summary"
    files = export(study)
    assert [row["human_set"][1] for row in files["rounds"]] == ["4", "5", "6"]
    assert (files["dialogues"], files["rounds"][0]["ai_set"]) == ([], "")
    assert "The AI gave no reply 1 time" in researcher.get(f"/console/s/{study}/error-rates/").text


def test_a_study_whose_model_keeps_failing_pauses_itself(study, model_server):
    model_server.usually = 401
    for person in [Counter(study) for _ in range(6)]:
        assert "I agree" in Client().get(study.get_absolute_url()).text
        person.guess(2)
        await_calls()
    assert "paused" in Client().get(study.get_absolute_url()).text


def test_a_call_whose_process_died_is_taken_over(study):
    person = Counter(study)
    person.guess(2)
    await_reply(person)
    Round.objects.update(ai_set=None, asked_at=timezone.now() - timedelta(minutes=2))
    assert await_reply(person)["ai_set"] == []


def test_a_model_needs_the_host_s_address(make_counting):
    with pytest.raises(StudyError, match="LABELING_STUDY_AI_URL"):
        make_counting(more=WITH_MODEL)
