"""Run the same patients through a stream of dialogues for each pair of targets."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from tqdm import tqdm

from multi_round.agents import Assistant, Human
from multi_round.calibrator import Calibrator
from multi_round.conversation import Conversation, Problem, converse
from multi_round.diagnosis.cases import as_problem
from multi_round.diagnosis.ddxplus import read_ddxplus
from multi_round.diagnosis.statistical import StatisticalAssistant, StatisticalHuman
from multi_round.errors import CollaborationError, ReplyFailed
from multi_round.language.calls import Calls, CapReached
from multi_round.language.chat import ChatAgent
from multi_round.language.choice import ModelChoice
from multi_round.rules import HARM_RULE, LabelSet

CALLS_FILE, SET_SIZE = "calls.sqlite3", 2


@dataclass(frozen=True)
class Plan:
    """The first targets are the main ones. A further one runs with the other kind's first."""

    harm: Sequence[float]
    complementarity: Sequence[float]
    step: float = 0.1
    harm_rule: str = HARM_RULE
    patients: int = 1000
    symptoms: int = 2
    rounds: int = 6
    sway: float = 0.7
    seed: int = 0

    @property
    def targets(self) -> list[tuple[float, float]]:
        pairs = [(harm, self.complementarity[0]) for harm in self.harm]
        return list(dict.fromkeys(pairs + [(self.harm[0], c) for c in self.complementarity]))


@dataclass
class Stream:
    """`failures` holds why a dialogue was not finished, by its problem's name."""

    calibrator: Calibrator
    talks: list[Conversation] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)

    @property
    def name(self) -> str:
        policy = self.calibrator.policy
        return f"harm_{policy.harm:g}_complementarity_{policy.complementarity:g}"


@dataclass(frozen=True)
class Experiment:
    """`ai_alone` has the AI's likeliest labels without the human, unless its reply failed.

    `stopped` says why the run ended early, if it did.
    """

    plan: Plan
    problems: list[Problem]
    streams: list[Stream]
    ai_alone: dict[str, LabelSet]
    agents: dict[str, str]
    usage: dict[str, dict[str, int]]
    stopped: str


def run_experiment(
    source: Path,
    plan: Plan,
    folder: Path,
    human_model: ModelChoice | None = None,
    ai_model: ModelChoice | None = None,
    most_calls: int = 2000,
) -> Experiment:
    """A second run in the same folder plays the saved replies again, and goes on after them."""
    data = read_ddxplus(source, plan.seed)
    training, problems = (
        [as_problem(data, patient, f"D{n:04d}", plan.symptoms) for n, patient in enumerate(some, 1)]
        for some in (data.training, data.patients[: plan.patients])
    )
    plan = replace(plan, patients=len(problems))
    models = [model for model in (human_model, ai_model) if model]
    calls = Calls(folder / CALLS_FILE, most_calls) if models else None
    agents = {model: _agent(model, calls) for model in set(models) if calls}
    human = agents[human_model] if human_model else StatisticalHuman(training, plan.sway, plan.seed)
    assistant = agents[ai_model] if ai_model else StatisticalAssistant(training)
    streams = [
        Stream(Calibrator(data.diagnoses, *targets, plan.step, plan.harm_rule))
        for targets in plan.targets
    ]
    # Servers answer several streams at once. Anything else would only compete for this machine.
    at_once = len(streams) if models and all(model.url for model in models) else 1
    ai_alone: dict[str, LabelSet] = {}
    stopped = ""
    try:
        with ThreadPoolExecutor(at_once) as pool:
            for problem in tqdm(problems, "Dialogues", unit=" patients", mininterval=1):
                ai_alone |= _alone(assistant, problem)
                list(pool.map(partial(_talk, problem, human, assistant, plan.rounds), streams))
    except CollaborationError as error:
        remedy = "with a higher --max-calls" if isinstance(error, CapReached) else "again"
        stopped = f"{error} Run the command {remedy} to go on from here."
    names = {"human": human.name, "ai": assistant.name}
    return Experiment(
        plan, problems, streams, ai_alone, names, calls.usage() if calls else {}, stopped
    )


def _agent(model: ModelChoice, calls: Calls) -> Any:
    if model.url:
        return ChatAgent(model.server(calls))
    from multi_round.language.local import LocalAgent

    return LocalAgent(model.model, calls)


def _alone(assistant: Assistant, problem: Problem) -> dict[str, LabelSet]:
    try:
        weights = assistant.advise(problem.ai_view, (), None).probabilities
    except ReplyFailed:
        return {}
    likeliest = sorted(weights, key=lambda label: -weights[label])[:SET_SIZE]
    return {problem.name: frozenset(label for label in likeliest if weights[label])}


def _talk(problem: Problem, human: Human, ai: Assistant, rounds: int, stream: Stream) -> None:
    try:
        stream.talks.append(converse(stream.calibrator, problem, human, ai, SET_SIZE, rounds))
    except ReplyFailed as error:
        stream.failures[problem.name] = str(error)
