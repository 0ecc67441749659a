import pytest

from labeling_study.studies.flow import events
from tests.labeling_study.visitor import Visitor


def batch(tokens, **changes):
    event = {"kind": "query", "page": "trials-1", "trial": 1, "detail": {"text": "cat"}} | changes
    return {"events": [event | {"token": f"visit-{token:04d}"} for token in tokens]}


@pytest.fixture
def visitor(study):
    return Visitor(study).consent()


def test_a_batch_that_is_sent_again_is_saved_once(visitor):
    visitor.api("events", batch(range(3)))
    visitor.api("events", batch(range(5)))
    assert visitor.record.events.count() == 5


@pytest.mark.parametrize("name", ["about_you", "NASA_TLX", "Complete", "X" * 30])
def test_a_questionnaire_of_any_name_has_its_events_and_answers_saved(make_study, export, name):
    question = '{ name = "page", text = "Why?", kind = "text" }'
    config = f'[[questionnaires]]\nname = "{name}"\nwhen = "before"\nquestions = [{question}]'
    visitor = Visitor(make_study(config)).consent()
    assert visitor.api("events", batch([1], kind="window", page=name)).status_code == 204
    visitor.send(answer_page="Because")
    files = export(visitor.study)
    assert [row["page"] for row in files["events"]] == [name, name]
    assert [row["answer"] for row in files["questionnaires"]] == ["Because"]


def test_text_that_a_database_can_t_hold_does_not_cost_the_batch(visitor):
    assert visitor.api("events", batch([1], detail={"text": "a\0"})).status_code == 204
    assert visitor.record.events.get().detail == {"text": "a\ufffd"}


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (batch(range(101)), 400),
        (batch([1], kind="page_done"), 400),
        (batch([1], detail={"text": "x" * 201}), 400),
        (batch([1], detail={"text": ["nested"]}), 400),
        (batch([1], time_ms=10**30), 400),
        (batch([1], detail={"text": "x" * 300_000}), 413),
        ("[" * 100_000, 400),
        ("[]", 400),
    ],
    ids=range(8),
)
def test_a_batch_past_a_limit_is_refused(visitor, body, status):
    assert visitor.api("events", body).status_code == status
    assert not visitor.record.events.exists()


def test_a_flood_is_told_to_wait_and_answers_still_go_through(visitor, monkeypatch):
    monkeypatch.setattr(events, "MAX_PER_MINUTE", 150)
    assert visitor.api("events", batch(range(100))).status_code == 204
    assert visitor.api("events", batch(range(100, 200))).status_code == 429
    assert visitor.go_to("trials-1").answer(1).json()["saved"]


@pytest.mark.parametrize(
    ("enclosed", "saved"),
    [(batch(range(3)), 3), (batch(range(4)), 0), (batch([1], kind="page_done"), 0), ({}, 0)],
    ids=["right", "flood", "wrong kind", "none"],
)
def test_events_come_with_an_answer_and_never_cost_it(visitor, monkeypatch, enclosed, saved):
    visitor.go_to("trials-1").record.events.all().delete()
    monkeypatch.setattr(events, "MAX_PER_MINUTE", 3)
    receipt = visitor.api("answers", visitor.answer_for(1) | enclosed).json()
    assert (receipt["saved"], receipt["events_saved"]) == (True, bool(saved))
    assert visitor.record.events.count() == saved
