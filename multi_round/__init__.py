"""Human–AI dialogues whose two error rates are kept at chosen levels."""

from multi_round.calibration.calibrator import Calibrator, Dialogue
from multi_round.calibration.guarantee import error_bound, max_open_at_once
from multi_round.calibration.policy import Outcome, Policy, Thresholds
from multi_round.calibration.rules import RULES, RuleError

__all__ = [
    "RULES",
    "Calibrator",
    "Dialogue",
    "Outcome",
    "Policy",
    "RuleError",
    "Thresholds",
    "error_bound",
    "max_open_at_once",
]
