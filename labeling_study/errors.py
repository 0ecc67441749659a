from typing import Any

from user_errors import UserError, phrase


class StudyError(UserError):
    """A problem that the researcher can put right. The message says where it is and what to do."""


class DesignError(StudyError, ValueError):
    """A design that can't be run. `problem` is a template for `phrase`, which `values` fill in."""

    def __init__(self, problem: str, /, *remedies: str, place: str = "", **values: Any) -> None:
        super().__init__(phrase(problem, **values), *remedies, place=place)
