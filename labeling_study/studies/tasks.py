"""What a kind of task provides to `studies`. Its app registers one `Task` when it is ready."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from django.db.models import QuerySet

from labeling_study.errors import StudyError
from labeling_study.studies.language.catalogs import shipped
from labeling_study.studies.language.own_words import untranslated
from labeling_study.studies.models import Participant, Study

if TYPE_CHECKING:
    from labeling_study.studies.design.settings import Section
    from labeling_study.studies.export.tables import Column, Table
    from labeling_study.studies.flow.pages import Page
    from labeling_study.studies.flow.steps import Trials
    from labeling_study.studies.questionnaires.settings import Questionnaire

Design = TypeVar("Design")
Status = Literal["done", "advised", "needed"]


@dataclass(frozen=True)
class Summary:
    """What one participant did: the time of each answered trial, and their quality flags."""

    participant: Participant
    response_ms: list[int]
    flags: list[str]
    n_correct: int

    @property
    def is_excluded_by_protocol(self) -> bool:
        return not set(self.flags).isdisjoint(self.participant.study.settings["quality"]["exclude"])


@dataclass(frozen=True)
class Step:
    """A screen that a participant saw. Its events are those with this `page` and `trial`."""

    title: str
    page: str
    trial: int | None
    facts: Mapping[str, object]
    picture: str | None = None


@dataclass(frozen=True)
class Check:
    """A line of the checklist before opening. `link` leads to where it is dealt with."""

    title: str
    text: str
    link: str
    status: Status


class Task(ABC):
    name: str
    paper: str
    """The citation of the paper that the task comes from."""
    event_kinds: Mapping[str, str]
    """The kinds of event that the task's pages may log, each with its meaning."""
    settings_model: type[Section]
    """The whole study.toml, which has `[study]`, `[recruiting]`, `[[questionnaires]]`, `[trials]`
    with `bonus_per_correct`, and `[quality]` with `exclude`."""
    participant_urls: str
    """The module with the task's endpoints, which are served under /s/SLUG/."""
    trials: Trials[Any]
    """The steps of the task's trials, which its pages and simulated participants go through."""
    console_urls: str
    """The module with the researcher's pages, which are served under /console/."""
    console_tabs: Mapping[str, str] = {}
    """The titles of a study's own tabs in the console, by the name of their URL."""
    has_mixed_models: bool = False
    """Whether the analysis has slow models, which `analyze --quick` leaves out."""
    new_study_page: tuple[str, str]
    """The URL name and the title of the console page that makes a study."""

    @abstractmethod
    def conditions(self, study: Study) -> list[str]: ...

    @abstractmethod
    def questionnaires(self, study: Study) -> Sequence[Questionnaire]: ...

    @abstractmethod
    def check(self, study: Study, design: Any) -> None:
        """Raise `StudyError` if the study's materials can't serve these settings."""

    def noun(self, study: Study) -> str:
        """Return what the study's sentences call an item."""
        return "picture"

    def pays_bonus(self, study: Study) -> bool:
        return bool(Decimal(study.settings["trials"]["bonus_per_correct"]))

    def completed(self, study: Study, design: Design) -> Design:
        """Return checked settings, with what they leave open chosen for the study's materials."""
        return design

    def hidden_settings(self, study: Study) -> list[str]:
        """Return the sections and settings that the materials fix, or leave without effect."""
        return []

    def rebuild_reason(self, study: Study, design: Any) -> str:
        """Say why a design needs other stimuli, if it does and they can be built again."""
        return ""

    def rebuild(self, study: Study, design: Any) -> str:
        """Start building the stimuli that a design needs, and return the address of that page."""
        raise NotImplementedError

    def example(self, study: Study, condition: str) -> str:
        """Return HTML that shows a researcher what a condition displays for one item."""
        return ""

    def checklist(self, study: Study) -> list[Check]:
        """Return what the task adds to the checklist before opening."""
        return []

    def copy(self, study: Study, new: Study) -> None:
        """Give the new study the same materials, if there are any."""
        return

    def shared_rows(self, study: Study) -> list[QuerySet[Any]]:
        """Return the rows that grow with a study, and that no participant's deletion removes."""
        return []

    def delete_materials(self, study: Study) -> None:
        """Delete the files that only this study uses, once its deletion is committed."""
        return

    @abstractmethod
    def smallest_window(self, study: Study) -> tuple[int, int]:
        """Return the width and height that the task's pages need, in CSS pixels."""

    @abstractmethod
    def summary(self, study: Study) -> str:
        """Describe the design in a sentence or two, for the researcher."""

    @abstractmethod
    def estimated_minutes(self, study: Study) -> int:
        """Estimate how long the study takes, for a study that does not set `study.minutes`."""

    def minutes(self, study: Study) -> float:
        """Return the time that the consent page promises."""
        return study.general.minutes or self.estimated_minutes(study)

    @abstractmethod
    def overview(self, study: Study) -> str:
        """Tell a participant what they will do and earn, in the same words in every condition."""

    @abstractmethod
    def differences(self, study: Study) -> list[str]:
        """List how the study differs from the paper that the task comes from."""

    @abstractmethod
    def provenance(self, study: Study) -> dict[str, Any]: ...

    @abstractmethod
    def flags(self, study: Study) -> Mapping[str, str]:
        """Return the quality flags that a participant can get, each with its rule."""

    def taken_columns(self) -> list[str]:
        """Return the columns of the export that no factor may be named after."""
        return []

    def names_adviser(self, study: Study) -> bool:
        """Tell whether any page calls the adviser by a name, in place of "the AI"."""
        return False

    def language_notes(self, study: Study) -> list[str]:
        """Tell the researcher what to check about the language of participants' pages."""
        language, notes = study.language, []
        if shipped(language.locale.language) and not study.general.translation:
            name = language.locale.english_name
            notes.append(f"The {name} is machine-translated. Read it in a preview first.")
        if missing := untranslated(language, set(TASKS) - {self.name}, self.names_adviser(study)):
            notes.append(
                f"Sentences with no translation are shown in English: {len(missing)}, such as "
                f'"{missing[0]}"'
            )
        return notes

    def warnings(self, study: Study) -> list[str]:
        """Tell the researcher what would keep the study from answering its question."""
        return [
            f"Nobody can take part, because the plug-in with {kind} is not installed. Whoever "
            "runs the server must install it. The study can still be exported and backed up."
            for kind in self.missing_kinds(study)
        ]

    def simulation_cost(self, study: Study) -> str:
        """Tell the researcher what simulated participants may cost, if anything."""
        return ""

    def missing_kinds(self, study: Study) -> list[str]:
        """Name the kinds that a study uses, and that no installed plug-in has."""
        asked = (question for page in self.questionnaires(study) for question in page.questions)
        return [f'the question "{q.kind}"' for q in asked if not q.is_installed]

    def tabs(self, study: Study) -> Mapping[str, str]:
        """Return the `console_tabs`, with any that only some of the task's studies have."""
        return self.console_tabs

    def exclusion_rules(self, study: Study) -> Mapping[str, str]:
        """Return those of the `flags` that exclude a participant by protocol."""
        rules = self.flags(study)
        return {flag: rules[flag] for flag in study.settings["quality"]["exclude"]}

    @abstractmethod
    def prepare(self, participant: Participant, absent: QuerySet[Participant]) -> None:
        """Deal a newcomer's trials while the study is locked. The `absent` hold no place now."""

    @abstractmethod
    def pages(self, participant: Participant) -> list[Page]:
        """Return the pages between consent and completion, `with_questionnaires`."""

    def notice(
        self, participant: Participant, kind: str, detail: Mapping[str, Any], at: datetime
    ) -> None:
        """Act on an event from the browser, which may come twice. The participant is locked."""
        return

    @abstractmethod
    def erase(self, participant: Participant) -> None:
        """Delete all that the task stores about a participant. They and the study are locked."""

    def delete_test_data(self, study: Study) -> None:
        """Delete what previews and simulated participants shared, once each has been erased."""
        return

    @abstractmethod
    def summaries(self, study: Study, participants: QuerySet[Participant]) -> Iterator[Summary]:
        """Yield a summary of each participant, in order, without holding them all in memory."""

    @abstractmethod
    def steps(self, participant: Participant) -> list[Step]:
        """Return the screens that a participant saw, for the researcher to step through."""

    def readable(self, study: Study, detail: Mapping[str, Any]) -> Mapping[str, Any]:
        """Return an event's detail as the console shows it."""
        return detail

    @abstractmethod
    def tables(self, study: Study) -> list[Table[Any]]:
        """Return the task's own files in an export."""

    def has_dialogues(self, study: Study) -> bool:
        return False

    def without_order(self, study: Study, tables: list[Table[Any]]) -> list[Table[Any]]:
        """Return the tables, with the cells blank that tell in which order people took part."""
        return tables

    def stimulus_files(self, study: Study) -> Iterator[tuple[str, bytes]]:
        """Yield the name and the content of each file of the stimuli, for a replication package."""
        yield from ()

    def analysis_plan(self, study: Study, difference: float | None) -> dict[str, Any]:
        """Return what the task's preregistration.md needs, with the `power` for a `difference`."""
        if difference:
            raise StudyError(f"A {self.name} study has no power analysis. Leave out --difference.")
        return {}

    def description(self, study: Study) -> dict[str, Any]:
        """Return what the task adds to an export's study.json."""
        return {}

    @abstractmethod
    def participant_columns(self, study: Study) -> list[Column[Any]]:
        """Return the columns that the task adds to participants.csv, from its `summaries`."""


TASKS: dict[str, Task] = {}


def register(task: Task) -> None:
    TASKS[task.name] = task


def task_of(study: Study) -> Task:
    return TASKS[study.task]
