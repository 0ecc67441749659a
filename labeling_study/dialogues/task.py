"""What a task that can have dialogues adds to a `Task`."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping
from typing import Any

from django.db.models import QuerySet

from labeling_study.dialogues.conditions import DialogueCondition
from labeling_study.dialogues.export import without_order
from labeling_study.dialogues.models import Update
from labeling_study.dialogues.target_warnings import target_warnings
from labeling_study.studies.export.tables import Table
from labeling_study.studies.models import Cohort, Study
from labeling_study.studies.tasks import Task


class DialogueTask(Task):
    @abstractmethod
    def dialogue_conditions(self, study: Study) -> Mapping[str, DialogueCondition]:
        """Return the conditions that have dialogues, by name. There may be none."""

    def ai_problems(self, study: Study, cohort: str) -> Iterable[tuple[str, bool]]:
        """Return the reasons why the AI gave no reply, each with whether it still applies."""
        return []

    def has_dialogues(self, study: Study) -> bool:
        return bool(self.dialogue_conditions(study))

    def tabs(self, study: Study) -> Mapping[str, str]:
        own = {"error_rates": "Error rates"} if self.has_dialogues(study) else {}
        return {**super().tabs(study), **own}

    def warnings(self, study: Study) -> list[str]:
        warning = " ".join(target_warnings([*self.dialogue_conditions(study).values()]))
        return super().warnings(study) + ([warning] if warning else [])

    def without_order(self, study: Study, tables: list[Table[Any]]) -> list[Table[Any]]:
        return [without_order(table, self.dialogue_conditions(study)) for table in tables]

    def shared_rows(self, study: Study) -> list[QuerySet[Update]]:
        return [Update.objects.filter(stream__study=study)]

    def delete_test_data(self, study: Study) -> None:
        study.streams.exclude(cohort=Cohort.REAL).delete()
