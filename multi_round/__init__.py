"""Human–AI dialogues whose two error rates are kept at chosen levels."""

from multi_round.calibrator import Calibrator, Dialogue
from multi_round.guarantee import error_bound, most_open_at_once
from multi_round.policy import Outcome, Policy, Thresholds
from multi_round.rules import RULES, RuleError

__all__ = [
    "RULES",
    "Calibrator",
    "Dialogue",
    "Outcome",
    "Policy",
    "RuleError",
    "Thresholds",
    "error_bound",
    "most_open_at_once",
]
