"""What a kind of task gives to `studies`. Its app registers one `Task` when it is ready."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import QuerySet
from pydantic import BaseModel

from labeling_study.studies.models import Participant, Study
from labeling_study.studies.pages import Page
from labeling_study.studies.tables import Column, Table


@dataclass(frozen=True)
class Summary:
    """`response_ms` has one entry for each answered trial, and `flags` names doubts of quality."""

    participant: Participant
    response_ms: list[int]
    flags: list[str]


@dataclass(frozen=True)
class Step:
    """One screen of a participant's. Its events are those of this `page` and `trial`."""

    title: str
    page: str
    trial: int | None
    facts: Mapping[str, object]
    picture: str | None = None


class Task(ABC):
    name: str
    paper: str
    """The one that it comes from."""
    event_kinds: Mapping[str, str]
    """The events that its pages may log, each with its meaning."""
    settings_model: type[BaseModel]
    """The whole study.toml, which has `[study]`, `[recruiting]`, and `[quality]` with `exclude`."""
    fixed_settings: Sequence[str] = ()
    """Sections that describe the materials, and so can't be edited."""
    participant_urls: str
    """A module of its endpoints, which are served under /s/SLUG/."""
    console_urls: str
    """A module of the researcher's pages, which are served under /console/, behind the login."""
    console_tabs: Mapping[str, str]
    """The titles of those that belong to one study, by the name of their URL."""
    new_study_page: tuple[str, str]
    """The URL name and the title of the one that makes a study."""

    @abstractmethod
    def conditions(self, study: Study) -> list[str]: ...

    @abstractmethod
    def check(self, study: Study, design: Any) -> None:
        """Raise `StudyError` if the study's materials can't serve these settings."""

    def copy(self, study: Study, new: Study) -> None:
        """Give the new study the same materials, if there are any."""
        return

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
    def flags(self, study: Study) -> Mapping[str, str]:
        """The doubts of quality that it can raise, each with its rule."""

    def exclusion_rules(self, study: Study) -> Mapping[str, str]:
        """Those of the `flags` that exclude a participant by protocol."""
        rules = self.flags(study)
        return {flag: rules[flag] for flag in study.settings["quality"]["exclude"]}

    @abstractmethod
    def prepare(self, participant: Participant, absent: QuerySet[Participant]) -> None:
        """Deal a newcomer's trials while the study is locked. The `absent` hold no place now."""

    @abstractmethod
    def pages(self, participant: Participant) -> list[Page]:
        """The pages between consent and completion."""

    def notice(
        self, participant: Participant, kind: str, detail: Mapping[str, Any], at: datetime
    ) -> None:
        """Act on an event from the browser, which may come twice. The participant is locked."""
        return

    @abstractmethod
    def erase(self, participant: Participant) -> None:
        """Delete all that it holds of them, while they and the study are locked."""

    def forget_rehearsals(self, study: Study) -> None:
        """Delete what previews and simulations shared, once each of them has been erased."""
        return

    @abstractmethod
    def summaries(self, study: Study, participants: QuerySet[Participant]) -> Iterator[Summary]:
        """In the participants' order, without holding them all in memory."""

    @abstractmethod
    def steps(self, participant: Participant) -> list[Step]:
        """What they answered, for the researcher to step through."""

    def readable(self, study: Study, detail: Mapping[str, Any]) -> Mapping[str, Any]:
        """An event's detail as the researcher is shown it."""
        return detail

    @abstractmethod
    def tables(self, study: Study) -> list[Table[Any]]:
        """Its own files in an export."""

    @abstractmethod
    def participant_columns(self, study: Study) -> list[Column[Any]]:
        """What it adds to participants.csv, from its `summaries`."""


TASKS: dict[str, Task] = {}


def register(task: Task) -> None:
    TASKS[task.name] = task


def task_of(study: Study) -> Task:
    return TASKS[study.task]
