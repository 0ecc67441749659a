import pytest

from multi_round.agents import Proposal, Round, View
from multi_round.errors import CollaborationError, ReplyFailed
from multi_round.language.calls import Calls, CapReached
from multi_round.language.chat import ChatAgent
from multi_round.language.choice import ModelChoice

VIEW = View(("Flu", "Common cold", "Croup"), "What is it?", "A cough.")
SENSIBLE = {"Flu": 0.5, "Common cold": 0.3, "Croup": 0.2}


@pytest.fixture
def agent(model_server, tmp_path):
    def make(limit=100, **options):
        choice = ModelChoice("small", model_server.url, **options)
        return ChatAgent(choice.server(Calls(tmp_path / "calls", limit), first_wait=0))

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
def test_a_refusal_stops_the_run_and_is_not_held_against_the_dialogue(model_server, agent, status):
    model_server.usually = status
    with pytest.raises(CollaborationError, match=str(status)):
        agent().advise(VIEW, [], None)
    model_server.usually = None
    assert agent(limit=1).advise(VIEW, [], None).probabilities == SENSIBLE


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
