from django.test import Client

from labeling_study.hosting import limits
from tests.labeling_study.visitor import Visitor


def test_a_flood_from_one_address_is_refused_and_those_taking_part_there_go_on(study, monkeypatch):
    visitor, client = Visitor(study).consent(), Client()
    monkeypatch.setattr(limits, "MAX_PER_MINUTE", 5)
    monkeypatch.setattr(limits.time, "time", lambda: 0)
    codes = [
        client.get(visitor.link, headers={"X-Forwarded-For": f"192.0.2.{n}"}).status_code
        for n in range(7)
    ]
    assert codes == [200] * 5 + [429] * 2
    assert client.get(visitor.url).status_code == 200


def test_a_form_without_its_token_and_an_answer_that_is_not_json_are_refused(study):
    visitor, other_site = Visitor(study).consent(), Client(enforce_csrf_checks=True)
    assert other_site.post(f"{visitor.url}withdraw/").status_code == 403
    assert other_site.post(f"{visitor.url}api/answers/", "{}", "text/plain").status_code == 415


def test_the_schema_describes_the_api(client):
    schema = client.get("/openapi.json").json()
    assert {path.split("/")[-2] for path in schema["paths"]} == {
        "trial",
        "waits",
        "looks",
        "guesses",
        "onward",
        "advice",
        "answers",
        "questions",
        "events",
    }
    assert "label" in schema["components"]["schemas"]["SentAnswer"]["required"]
