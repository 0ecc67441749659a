"""dialogues.csv: one row for each update of a stream, in order."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from operator import methodcaller
from typing import Any

from django.db.models import QuerySet

from labeling_study.dialogues.conditions import DialogueCondition
from labeling_study.dialogues.models import Update
from labeling_study.studies.export.tables import Column, Table
from labeling_study.studies.models import Participant
from multi_round import Outcome
from multi_round.columns import DIALOGUE_COLUMNS, stream_cells

Row = dict[str, Any]
UPDATES_AT_A_TIME = 500
_COLUMNS = {
    **DIALOGUE_COLUMNS,
    "harm_start": "The threshold τ that the stream started from.",
    "complementarity_start": "The threshold λ that the stream started from.",
    "cohort": "Each has its own streams.",
    "participant": "As in participants.csv. Empty from here on if they were erased.",
    "trial": "From 1, without practice.",
}


def dialogue_name(participant: Participant, trial: int | None) -> str:
    return f"{participant.code}T{trial:02d}"


def trial_cells(participant: Participant, trial: int | None) -> Row:
    name = dialogue_name(participant, trial)
    return {"dialogue": name, "participant": participant.code, "trial": trial}


def dialogues_table(
    conditions: Iterable[DialogueCondition],
    own_columns: Mapping[str, str],
    own_cells: Callable[[Sequence[Update]], Mapping[int | None, Row]],
) -> Table[Row]:
    """Return the table, with a task's own columns at its end.

    `own_cells` returns those cells and the `trial_cells`, by the id of each update whose dialogue
    has not been erased.
    """

    def rows(people: QuerySet[Participant]) -> Iterator[Row]:
        for cohort in people.order_by("cohort").values_list("cohort", flat=True).distinct():
            for condition in sorted(conditions, key=lambda condition: condition.name):
                yield from _rows(condition, cohort, own_cells)

    meanings = {**_COLUMNS, **own_columns}
    columns: list[Column[Row]] = [
        Column(name, meaning, methodcaller("get", name)) for name, meaning in meanings.items()
    ]
    return Table("dialogues.csv", columns, rows)


def _rows(
    condition: DialogueCondition,
    cohort: str,
    own_cells: Callable[[Sequence[Update]], Mapping[int | None, Row]],
) -> Iterator[Row]:
    updates = condition.updates(cohort)
    if not (first := updates.first()):
        return
    remaining = updates.iterator(UPDATES_AT_A_TIME)
    while some := list(islice(remaining, UPDATES_AT_A_TIME)):
        own = own_cells(some)
        for update in some:
            outcome = Outcome(*(getattr(update, name) for name in Outcome._fields))
            yield {
                "condition": condition.name,
                "dialogue": f"erased_{condition.name}_{update.number}",
                "update": update.number,
                "began_after": update.began_after,
                **stream_cells(condition.policy, update.thresholds, outcome),
                "set_size": update.set_size,
                "harm_start": first.harm_threshold,
                "complementarity_start": first.complementarity_threshold,
                "cohort": cohort,
                **own.get(update.pk, {}),
            }
