import base64
import re
import threading
import time
from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.test import Client
from django.utils import timezone

from labeling_study.counting.models import Round
from labeling_study.dialogues.models import Stream, Update
from labeling_study.errors import StudyError
from labeling_study.studies.design.lifecycle import set_state
from labeling_study.studies.models import Study
from multi_round.language import server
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
        if (due := person.due)["step_kind"] != "reply":
            return due["rounds"][-1]
        time.sleep(0.05)
    raise TimeoutError


def test_the_model_gets_the_noisy_picture_and_then_the_dialogue(study, model_server):
    person = Counter(study)
    Stream.objects.update(harm_threshold=0.6, complementarity_threshold=0.75)
    clean = base64.b64decode(person.look().json()["item"][0]["files"][0].partition(",")[2])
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
    assert waiting.guess(2).json()["trial"]["step_kind"] == "reply"
    while not model_server.requests:
        time.sleep(0.02)
    for _ in range(2):
        other.guess(5)
        await_reply(other)
    other.guess(5)
    assert (Update.objects.count(), waiting.due["step_kind"]) == (1, "reply")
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
    assert person.guess(6).json()["trial"]["step_kind"] == "summary"
    files = export(study)
    assert [row["human_set"][1] for row in files["rounds"]] == ["4", "5", "6"]
    assert (files["dialogues"], files["rounds"][0]["ai_set"]) == ([], "")
    assert "The AI gave no reply 1 time" in researcher.get(f"/console/s/{study}/error-rates/").text


@pytest.fixture
def no_waiting(monkeypatch):
    monkeypatch.setattr(server, "time", SimpleNamespace(monotonic=time.monotonic, sleep=abs))


def talk(person):
    for low in (2, 3, 4):
        person.guess(low)
        await_calls()
    person.onward()


def is_paused(study):
    page = Client().get(study.get_absolute_url()).text
    assert ("paused" in page) != ("I agree" in page)
    return "paused" in page


def test_a_study_whose_model_keeps_failing_pauses_itself(study, model_server):
    model_server.usually = 401
    for person in [Counter(study) for _ in range(6)]:
        assert not is_paused(study)
        person.guess(2)
        await_calls()
    assert is_paused(study)


def test_failing_second_replies_pause_it_with_a_reason_until_it_is_opened_again(
    study, model_server, researcher, no_waiting
):
    trouble = 500, {"error": {"message": "Out of <memory>."}}
    model_server.usually = lambda request: trouble if "Round 1" in str(request) else None
    overview, rates = f"/console/s/{study}/", f"/console/s/{study}/error-rates/"
    *people, latecomer = (Counter(study) for _ in range(4))
    for person in people * 2:
        assert not is_paused(study)
        talk(person)
    assert is_paused(study)
    assert re.search("round 2 of 6 trials.*Out of &lt;memory", researcher.get(overview).text)
    assert "An earlier problem" not in researcher.get(rates).text

    set_state(study, "open")
    assert "paused itself" not in researcher.get(overview).text
    assert "notice problem" not in researcher.get(rates).text
    talk(latecomer)
    assert not is_paused(study)
    assert all(words in researcher.get(rates).text for words in ("notice problem", "An earlier"))


def test_a_busy_server_pauses_the_study_only_if_it_stays_so(study, model_server, no_waiting):
    model_server.usually = 429
    *burst, latecomer = (Counter(study) for _ in range(7))
    for person in burst:
        person.guess(2)
    await_calls()
    assert (Round.objects.exclude(ai_failure="").count(), is_paused(study)) == (6, False)
    Study.objects.update(state_since=None)
    Round.objects.update(saved_at=timezone.now() - timedelta(minutes=6))
    talk(latecomer)
    assert is_paused(study)


def test_the_study_s_token_limit_and_reasoning_effort_are_sent(study, make_counting, model_server):
    own = make_counting(more=f'{WITH_MODEL}\nmax_tokens = 300\nreasoning_effort = "Low"')
    Counter(own).guess(2)
    await_calls()
    (request,) = model_server.requests
    assert (request["max_tokens"], request["reasoning_effort"]) == (300, "low")


def test_a_call_whose_process_died_is_taken_over(study):
    person = Counter(study)
    person.guess(2)
    await_reply(person)
    Round.objects.update(ai_set=None, asked_at=timezone.now() - timedelta(minutes=2))
    assert await_reply(person)["ai_set"] == []


def test_a_model_needs_the_host_s_address(make_counting):
    with pytest.raises(StudyError, match="LABELING_STUDY_AI_URL"):
        make_counting(more=WITH_MODEL)
