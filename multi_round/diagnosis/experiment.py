"""Run the same patients through a stream of dialogues for each pair of targets."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from tqdm import tqdm

from multi_round.agents import Assistant, Human
from multi_round.calibration.calibrator import Calibrator
from multi_round.calibration.rules import HARM_RULE, LabelSet
from multi_round.conversation import Conversation, Problem, converse
from multi_round.diagnosis.cases import as_problem
from multi_round.diagnosis.ddxplus import read_ddxplus
from multi_round.diagnosis.statistical import StatisticalAssistant, StatisticalHuman
from multi_round.errors import CollaborationError, ReplyFailed
from multi_round.language.calls import Calls, CapReached
from multi_round.language.chat import ChatAgent
from multi_round.language.server import ChatServer, ModelChoice

CALLS_FILE, SET_SIZE = "calls.sqlite3", 2


@dataclass(frozen=True)
class Plan:
    """An experiment's settings. Each target runs with the first target of the other kind."""

    harm: Sequence[float] = (0.05, 0.15, 0.3)
    complementarity: Sequence[float] = (0.12, 0.1, 0.08)
    step: float = 0.1
    log_scale: bool = True
    harm_rule: str = HARM_RULE
    patients: int = 1000
    symptoms: int = 2
    ai_findings: int | None = 2
    rounds: int = 6
    sway: float = 0.7
    seed: int = 0

    @property
    def targets(self) -> list[tuple[float, float]]:
        pairs = [(harm, self.complementarity[0]) for harm in self.harm]
        return list(dict.fromkeys(pairs + [(self.harm[0], c) for c in self.complementarity]))


@dataclass
class Stream:
    """The dialogues for one pair of targets. `failures` says why each failed one did, by name."""

    calibrator: Calibrator
    conversations: list[Conversation] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)

    @property
    def name(self) -> str:
        policy = self.calibrator.policy
        return f"harm_{policy.harm:g}_complementarity_{policy.complementarity:g}"


class Experiment:
    """The patients, the two agents, and the streams that `run` fills with their dialogues.

    `ai_alone` has the AI's likeliest labels without the human. `stopped` says why a run ended
    early. A second run in the same folder replays the saved replies, and goes on after them.
    """

    def __init__(
        self,
        ddxplus: Path,
        plan: Plan,
        folder: Path,
        human_model: ModelChoice | None = None,
        ai_model: ModelChoice | None = None,
        max_calls: int = 2000,
    ) -> None:
        data = read_ddxplus(ddxplus, plan.seed)
        split = plan.symptoms, plan.ai_findings, plan.seed
        training, self.problems = (
            [as_problem(data, one, f"D{n:04d}", *split) for n, one in enumerate(some, 1)]
            for some in (data.training, data.patients[: plan.patients])
        )
        self.plan = replace(plan, patients=len(self.problems))
        models = {model for model in (human_model, ai_model) if model}
        # Servers answer several streams at once. Local agents would only compete for the CPU.
        self._threads = len(plan.targets) if models and all(m.url for m in models) else 1
        folder.mkdir(parents=True, exist_ok=True)
        self.calls = Calls(folder / CALLS_FILE, max_calls) if models else None
        agents: Any = {model: _agent(model, self.calls) for model in models if self.calls}
        self.human: Human = agents.get(human_model) or StatisticalHuman(training, plan.sway)
        self.ai: Assistant = agents.get(ai_model) or StatisticalAssistant(training)
        method = plan.step, plan.harm_rule
        self.streams = [
            Stream(Calibrator(data.diagnoses, *targets, *method, log_scale=plan.log_scale))
            for targets in plan.targets
        ]
        self.ai_alone: dict[str, LabelSet] = {}
        self.stopped = ""

    def run(self) -> None:
        try:
            with ThreadPoolExecutor(self._threads) as pool:
                for problem in tqdm(self.problems, "Dialogues", unit=" patients", mininterval=1):
                    with suppress(ReplyFailed):
                        self.ai_alone[problem.name] = self._ask_ai_alone(problem)
                    list(pool.map(partial(self._converse, problem), self.streams))
        except CollaborationError as error:
            remedy = "with a higher --max-calls" if isinstance(error, CapReached) else "again"
            self.stopped = f"{error} Run the command {remedy} to go on from here."

    def _ask_ai_alone(self, problem: Problem) -> LabelSet:
        weights = self.ai.advise(problem.ai_view, (), None).probabilities
        likeliest = sorted(weights, key=lambda label: -weights[label])[:SET_SIZE]
        return frozenset(label for label in likeliest if weights[label])

    def _converse(self, problem: Problem, stream: Stream) -> None:
        setup = stream.calibrator, problem, self.human, self.ai, SET_SIZE, self.plan.rounds
        try:
            stream.conversations.append(converse(*setup))
        except ReplyFailed as error:
            stream.failures[problem.name] = str(error)


def _agent(model: ModelChoice, calls: Calls) -> Any:
    if model.url:
        return ChatAgent(ChatServer(model, calls))
    from multi_round.language.local import LocalAgent

    return LocalAgent(model.model, calls)
