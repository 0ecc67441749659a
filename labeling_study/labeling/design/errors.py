"""The error for a design that can't be run."""

from typing import Any

from labeling_study.errors import StudyError
from user_errors import phrase


class DesignError(StudyError, ValueError):
    """`problem` is a template for `phrase`: `values` fill it in, and other names are settings."""

    def __init__(self, problem: str, /, *remedies: str, place: str = "", **values: Any) -> None:
        super().__init__(phrase(problem, **values), *remedies, place=place)
