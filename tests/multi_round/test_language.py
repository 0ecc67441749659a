import time

import httpx
import pytest

from multi_round.agents import Proposal, Round, View
from multi_round.errors import CollaborationError, ReplyFailed, ReplyLate, ServerBusy
from multi_round.language.answers import read_reply
from multi_round.language.calls import Calls, CapReached
from multi_round.language.chat import ChatAgent
from multi_round.language.server import ChatServer, ModelChoice

VIEW = View(("Flu", "Common cold", "Croup"), "What is it?", "A cough.")
SENSIBLE = {"Flu": 0.5, "Common cold": 0.3, "Croup": 0.2}


@pytest.fixture
def agent(model_server, tmp_path):
    def make(limit=100, **options):
        choice = ModelChoice("small", model_server.url, **options)
        return ChatAgent(ChatServer(choice, Calls(tmp_path / "calls", limit), first_wait=0))

    return make


@pytest.mark.parametrize(
    "trouble",
    [
        429,
        503,
        500,
        "cut off",
        "broken",
        "I think it is flu.",
        '{"probabilities": {"Gout": 1}}',
        1.5,
    ],
)
def test_after_one_mishap_it_asks_again(model_server, agent, trouble):
    model_server.script = [trouble]
    assert agent(timeout=1).advise(VIEW, [], None).probabilities == SENSIBLE
    assert len(model_server.requests) == 2


@pytest.mark.parametrize(
    ("trouble", "reason"),
    [
        ("cut off", "cut off"),
        ("It is flu.", "not JSON"),
        ('{"probabilities": {"Flu": -1}}', "not a probability"),
        ('{"probabilities": ' + "[" * 5000 + "}", "not JSON"),
    ],
)
def test_a_reply_that_stays_bad_is_failed_and_never_paid_for_again(
    model_server, agent, trouble, reason
):
    model_server.usually = trouble
    for _ in range(2):
        with pytest.raises(ReplyFailed, match=reason):
            agent().advise(VIEW, [], None)
    assert len(model_server.requests) == 3


def test_fences_letter_case_and_invented_labels_are_forgiven(model_server, agent):
    model_server.script = ['Sure!\n```json\n{"probabilities": {" FLU": 0.2, "Gout": 0.8}}\n```']
    assert agent().advise(VIEW, [], None).probabilities == {"Flu": 1, "Common cold": 0, "Croup": 0}


def test_the_human_must_name_as_many_real_answers_as_it_holds(model_server, agent):
    model_server.script = ['{"answers": ["Flu", "flu"]}', '{"answers": ["Flu", "Gout"]}']
    rounds = [Round(Proposal(frozenset(["Flu"])), frozenset())]
    assert agent().propose(VIEW, rounds, 2).labels == {"Flu", "Common cold"}
    first, *_, last = model_server.requests
    assert "the AI's set: empty" in first["messages"][1]["content"]
    assert "exactly 2" in last["messages"][-1]["content"]


def test_calls_are_cached_counted_and_capped(model_server, agent):
    for _ in range(3):
        agent(limit=1).advise(VIEW, [], None)
    with pytest.raises(CapReached):
        agent(limit=1).propose(VIEW, [], 2)
    assert list(agent().server.calls.usage().values()) == [
        {"calls": 1, "tokens in": 10, "tokens out": 3}
    ]
    assert len(model_server.requests) == 1


@pytest.mark.parametrize("status", [401, 404, 400, 429])
def test_a_rejection_stops_the_run_and_is_not_held_against_the_dialogue(
    model_server, agent, status
):
    model_server.usually = status
    with pytest.raises(CollaborationError, match=str(status)):
        agent().advise(VIEW, [], None)
    model_server.usually = None
    assert agent(limit=1).advise(VIEW, [], None).probabilities == SENSIBLE


@pytest.mark.parametrize(
    ("trouble", "kind"),
    [
        (503, ServerBusy),
        (0.2, ReplyLate),
        # A model's own words don't make its failure an overload.
        ("The server is busy. No reply came within 1 s.", ReplyFailed),
    ],
)
def test_an_overload_is_told_by_the_kind_of_error(model_server, agent, trouble, kind):
    model_server.usually = trouble
    with pytest.raises(kind) as raised:
        agent(timeout=0.05 if kind is ReplyLate else 60).advise(VIEW, [], None)
    assert raised.type is kind


def test_an_outage_stops_the_run_and_its_calls_are_made_again_later(model_server, agent):
    model_server.usually = 500
    with pytest.raises(ReplyFailed):
        agent().advise(VIEW, [], None)
    with pytest.raises(CollaborationError, match="6 times in a row"):
        agent().propose(VIEW, [], 2)
    model_server.usually = None
    assert agent().advise(VIEW, [], None).probabilities == SENSIBLE


def test_only_a_named_key_is_sent_and_no_message_holds_it(model_server, agent, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "s3cret")
    agent().advise(VIEW, [], None)
    model_server.usually = 401
    with pytest.raises(CollaborationError) as refusal:
        agent(key_variable="OPENAI_API_KEY").propose(VIEW, [], 2)
    assert [request["key"] for request in model_server.requests] == [None, "Bearer s3cret"]
    assert "s3cret" not in str(refusal.value)


def error(status, message, **more):
    return status, {"error": {"message": message, **more}}


def gemini_429(quota):
    details = [{"violations": [{"quotaId": quota}]}, {"retryDelay": "37s"}]
    return 429, [error(429, "You exceeded your current quota.", details=details)[1]]


def completion(finish_reason="stop", **message):
    choice = {"finish_reason": finish_reason} | ({"message": message} if message else {})
    return 200, {"choices": [choice], "usage": {"prompt_tokens": 10, "completion_tokens": 3}}


def test_thinking_that_only_the_total_counts_is_counted_as_output():
    usage = {"prompt_tokens": 10, "completion_tokens": 3, "total_tokens": 513}
    body = completion(content="{}")[1] | {"usage": usage}
    assert read_reply(httpx.Response(200, json=body))[2:4] == (10, 503)


def options_sent(model_server):
    usual = {"model", "messages", "response_format", "key"}
    return [{k: v for k, v in sent.items() if k not in usual} for sent in model_server.requests]


def test_a_limit_and_an_effort_are_sent_only_if_set_and_have_their_own_cache(model_server, agent):
    agent().advise(VIEW, [], None)
    agent(max_tokens=500, reasoning_effort="low").advise(VIEW, [], None)
    assert options_sent(model_server) == [{}, {"max_tokens": 500, "reasoning_effort": "low"}]


def test_the_limit_takes_the_name_that_a_reasoning_model_asks_for(model_server, agent):
    words = "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."
    model_server.usually = lambda request: error(400, words) if "max_tokens" in request else None
    (reasoner := agent(max_tokens=500)).advise(VIEW, [], None)
    reasoner.propose(VIEW, [], 2)
    assert options_sent(model_server)[1:] == [{"max_completion_tokens": 500}] * 2


@pytest.mark.parametrize("thinking", ["<think>{Croup}?</think>", 'Say {"a": 1}.\n</think>\n', ""])
def test_thinking_is_left_out(model_server, agent, thinking):
    model_server.script = [thinking + '{"probabilities": {"Flu": 1}, "message": "</think>"}']
    assert agent().advise(VIEW, [], None).probabilities["Flu"] == 1


@pytest.mark.parametrize(
    "answer",
    [
        error(429, "You exceeded your current quota.", type="insufficient_quota"),
        gemini_429("GenerateRequestsPerDayPerProjectPerModel-FreeTier"),
        error(402, "Insufficient Balance"),
    ],
)
def test_an_exhausted_quota_stops_the_run_at_once(model_server, agent, answer):
    model_server.usually = answer
    with pytest.raises(CollaborationError, match=r"no quota left.*“(You exceeded|Insufficient)"):
        agent().advise(VIEW, [], None)
    assert len(model_server.requests) == 1


def test_the_delay_in_gemini_s_body_is_waited_out(model_server, agent, monkeypatch):
    monkeypatch.setattr(time, "sleep", (pauses := []).append)
    model_server.script = [gemini_429("GenerateRequestsPerMinutePerProjectPerModel")]
    assert agent().advise(VIEW, [], None).probabilities == SENSIBLE
    assert sum(pauses) == 37


@pytest.mark.parametrize(
    "answer",
    [
        (400, {"object": "error", "message": "It is too large."}),
        error(500, "It is too large."),
        (500, {"error": "It is too large."}),
    ],
)
def test_a_failure_has_the_server_s_own_words(model_server, agent, answer):
    agent().propose(VIEW, [], 2)
    model_server.usually = answer
    with pytest.raises(ReplyFailed, match=rf"answered {answer[0]}.*It is too large"):
        agent().advise(VIEW, [], None)


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (completion(content=None, refusal="I can't help."), "refused.*I can't help"),
        (completion("content_filter: PROHIBITED_CONTENT"), "refused.*PROHIBITED"),
        (completion("insufficient_system_resource", content="{"), "is busy"),
        (completion(content="\n "), "was empty"),
        (completion(content="<think>Is it {Flu}?"), "was empty"),
    ],
)
def test_a_refusal_or_an_empty_reply_is_named_and_counted_but_not_cached(
    model_server, agent, answer, reason
):
    model_server.script = [answer] * 4
    with pytest.raises(ReplyFailed, match=reason):
        agent().advise(VIEW, [], None)
    for _ in range(2):
        assert agent().advise(VIEW, [], None).probabilities == SENSIBLE
    (usage,) = agent().server.calls.usage().values()
    assert (usage["calls"], usage["tokens in"], len(model_server.requests)) == (5, 50, 5)
