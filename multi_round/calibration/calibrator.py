"""One stream of thresholds, and the dialogues that use and update it."""

from collections.abc import Iterable, Mapping
from threading import Lock
from typing import Any, Self

from multi_round.calibration.guarantee import error_bound, max_open_at_once
from multi_round.calibration.policy import Outcome, Policy, Thresholds
from multi_round.calibration.probabilities import Probabilities
from multi_round.calibration.rules import RULES, Label, LabelSet, RuleError, RuleFunction

_ERRORS = ("harm_error", "complementarity_error")


class Calibrator:
    """Keeps the rates of counterfactual harm and of missed complementarity at their targets.

    It takes the arguments of `Policy`, and the thresholds to `start` from. Threads may share it.
    `log` has an entry for each finished dialogue, in order of update.
    """

    def __init__(self, *policy: Any, start: Iterable[float] = (0, 0), **settings: Any) -> None:
        self.policy = Policy(*policy, **settings)
        self._start_from(start)
        self.log: list[dict[str, int]] = []
        self._lock = Lock()

    def begin(self) -> "Dialogue":
        """Start a dialogue with the current thresholds. If never finished, it changes nothing."""
        with self._lock:
            return Dialogue(self, self.thresholds, len(self.log))

    def replay(self, log: Iterable[Mapping[str, Any]]) -> Self:
        """Make the updates of a `log`, or of one condition's rows of a dialogues.csv.

        The first of those rows has the thresholds that its stream started from, which are taken.
        """
        for entry in log:
            with self._lock:
                place = len(self.log) + 1
                for name, value in {"update": place, **self.policy.cells}.items():
                    if float(entry.get(name, value) or 0) != value:
                        raise ValueError(
                            f"Entry {place} has {name} = {entry[name]!r}, not {value}. Give one "
                            "condition's rows, of one cohort, from an export that has their order."
                        )
                harm, complementarity = (int(entry[name]) for name in _ERRORS)
                began_after = int(entry.get("began_after", place - 1))
                if {harm, complementarity} - {0, 1} or not 0 <= began_after < place:
                    raise ValueError(f"Entry {place} has an impossible error or began_after.")
                if place == 1 and "harm_threshold" in entry:
                    self._start_from(entry[f"{kind}_threshold"] for kind in Thresholds._fields)
                self._update(bool(harm), bool(complementarity), began_after)
        return self

    def error_rates(self) -> tuple[float, float]:
        """Return the rates of harm and of complementarity errors over all finished dialogues."""
        log = self.log[:]
        harm, complementarity = (sum(e[name] for e in log) / max(1, len(log)) for name in _ERRORS)
        return harm, complementarity

    def bounds(self) -> tuple[float, float]:
        """Return the bounds on `error_rates`, given how many dialogues were open at once."""
        starts, policy = [entry["began_after"] for entry in self.log[:]], self.policy
        shared = policy.step, max(1, len(starts)), max_open_at_once(starts)
        return error_bound(policy.harm, *shared), error_bound(policy.complementarity, *shared)

    def state(self) -> dict[str, Any]:
        """Return the settings and the log, to be saved as JSON. Open dialogues are left out."""
        return self.policy.settings | {
            "labels": [y.item() if hasattr(y, "item") else y for y in self.policy.labels],
            "harm_rule": self.policy.rules[0].name,
            "complementarity_rule": self.policy.rules[1].name,
            "start": list(self.start),
            "log": self.log[:],
        }

    @classmethod
    def from_state(cls, state: Mapping[str, Any], **own_rules: RuleFunction) -> Self:
        """Rebuild a calibrator from `state()`. Pass any rule that is your own function again."""
        settings = {**state, **own_rules}
        for name in ("harm_rule", "complementarity_rule"):
            if name not in own_rules and state[name] not in RULES:
                raise RuleError(f"The state was made with {state[name]}. Pass it as {name}.")
        log = settings.pop("log")
        settings["labels"] = [tuple(y) if isinstance(y, list) else y for y in state["labels"]]
        return cls(**settings).replay(log)

    def _start_from(self, thresholds: Iterable[float]) -> None:
        start = Thresholds(*map(float, thresholds))
        if not all(0 <= threshold <= 1 for threshold in start):
            raise ValueError(f"start is {tuple(start)}. Both thresholds must be from 0 to 1.")
        self.thresholds = self.start = start

    def _update(self, harm: bool, complementarity: bool, began_after: int) -> None:
        self.thresholds = self.policy.updated(self.thresholds, harm, complementarity)
        errors = {"harm_error": int(harm), "complementarity_error": int(complementarity)}
        self.log.append(errors | {"began_after": began_after})


class Dialogue:
    def __init__(self, calibrator: Calibrator, thresholds: Thresholds, began_after: int) -> None:
        self._calibrator, self.thresholds, self.began_after = calibrator, thresholds, began_after
        self.human_sets: tuple[LabelSet, ...] = ()
        self.ai_sets: tuple[LabelSet, ...] = ()
        self.outcome: Outcome | None = None

    def respond(self, human_set: Iterable[Label], probabilities: Probabilities) -> LabelSet:
        """Play a round, and return the AI's set, which may be empty. A `ValueError` plays none."""
        self._check_open()
        policy = self._calibrator.policy
        so_far = (*self.human_sets, policy.label_set(human_set))
        ai_set = policy.prediction_set(self.thresholds, so_far, probabilities)
        self.human_sets, self.ai_sets = so_far, (*self.ai_sets, ai_set)
        return ai_set

    def finish(self, truth: Label) -> Outcome:
        """Judge the rounds, and update the calibrator's thresholds, once."""
        outcome = self._calibrator.policy.judge(self.human_sets, self.ai_sets, truth)
        with self._calibrator._lock:
            self._check_open()
            self.outcome = outcome
            self._calibrator._update(*outcome[:2], self.began_after)
        return outcome

    def _check_open(self) -> None:
        if self.outcome is not None:
            raise ValueError("This dialogue is finished. Begin another.")
