"""What a kind of task gives to `studies`. Its app registers one `Task` when it is ready."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

from django.db.models import QuerySet

from labeling_study.studies.models import Participant, Study
from labeling_study.studies.pages import Page
from labeling_study.studies.tables import Column, Table


class Task(ABC):
    name: str
    event_kinds: Mapping[str, str]
    """The events that its pages may log, each with its meaning."""

    @abstractmethod
    def conditions(self, study: Study) -> list[str]: ...

    @abstractmethod
    def smallest_window(self, study: Study) -> tuple[int, int]:
        """The width and height that its pages need, in CSS pixels."""

    @abstractmethod
    def summary(self, study: Study) -> str:
        """The design in a sentence or two, for the researcher."""

    @abstractmethod
    def overview(self, study: Study) -> str:
        """What a participant will do and earn, as plain text. It is the same in every condition."""

    @abstractmethod
    def differences(self, study: Study) -> list[str]:
        """How the study departs from the paper that the task comes from."""

    @abstractmethod
    def provenance(self, study: Study) -> dict[str, Any]: ...

    @abstractmethod
    def prepare(self, participant: Participant, peers: QuerySet[Participant]) -> None:
        """Deal a newcomer's trials while the study is locked. `peers` hold the cohort's places."""

    @abstractmethod
    def pages(self, participant: Participant) -> list[Page]:
        """The pages between consent and completion."""

    @abstractmethod
    def tables(self, study: Study) -> list[Table[Any]]:
        """Its own files in an export."""

    @abstractmethod
    def participant_columns(self, study: Study) -> list[Column[Participant]]:
        """What it adds to participants.csv."""


TASKS: dict[str, Task] = {}


def register(task: Task) -> None:
    TASKS[task.name] = task


def task_of(study: Study) -> Task:
    return TASKS[study.task]
