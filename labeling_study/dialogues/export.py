"""The tables that every study with dialogues exports."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import islice, product
from operator import methodcaller
from typing import Any

from django.db.models import F, QuerySet

from labeling_study.dialogues.conditions import DialogueCondition
from labeling_study.studies.export.tables import Column, Table, public
from multi_round.calibration.tuning import COLUMNS
from multi_round.columns import DIALOGUE_COLUMNS, RATE_COLUMNS, running_rates

Row = dict[str, Any]
UPDATES_AT_A_TIME = 500
# With fewer people between two rows of error_rates.csv, their errors could tell who they were.
PEOPLE_PER_ROW = 10
_STREAM = {"condition": DIALOGUE_COLUMNS["condition"], "cohort": "Each has its own streams."}
_COLUMNS = {
    **DIALOGUE_COLUMNS,
    "update": f"{DIALOGUE_COLUMNS['update']} In a package, and once the ids are destroyed, it is "
    "empty. So are the thresholds and all about the AI's replies, which would tell the order too.",
    "dialogue": "The dialogue's name. Empty if its participant was erased.",
    "harm_start": "The threshold τ that the stream started from.",
    "complementarity_start": "The threshold λ that the stream started from.",
    **_STREAM,
    "participant": "As in participants.csv. Empty from here on if they were erased, and in a "
    "package if they did not finish.",
    "trial": "From 1, without practice.",
}
# The thresholds follow from all the updates before, so they tell a dialogue's place in its stream.
# So does all that depends on them: a reply, its size, and even whether it held some label.
_REPLY = ("display_size", "shown_labels", "display_had_truth", "chosen_from_display", "found_by")
_TELLS_ORDER = {
    "dialogues.csv": ("update", "began_after", *COLUMNS, "set_covers"),
    "rounds.csv": ("ai_set", "probabilities", "ai_failure"),
    # A hover or a choice names a label of the reply.
    "events.csv": ("detail",),
    "responses.csv": _REPLY,
    "practice.csv": _REPLY,
}
# The analysis takes no empty found_by beside the filled ones of other conditions.
_WHEN_HIDDEN = {"found_by": "hidden"}
# The columns that open rounds.csv. A task's round has a `trial`.
# fmt: off
ROUND_COLUMNS: list[Column[Any]] = [
    Column("participant", "As in participants.csv.", lambda r: r.trial.participant.code),
    Column("cohort", "real, simulated or preview.", lambda r: r.trial.participant.cohort),
    Column("condition", "This trial's condition.", lambda r: r.trial.condition),
    Column("dialogue", "As in dialogues.csv, which lacks it if it was abandoned or the AI failed.",
           lambda r: trial_cells(r.trial)["dialogue"]),
    Column("trial", "From 1, without practice and attention checks.", lambda r: r.trial.number),
]
# fmt: on


def trial_cells(trial: Any) -> Row:
    code = trial.participant.code
    return {"dialogue": f"{code}T{trial.number:02d}", "participant": code, "trial": trial.number}


def stream_tables(
    conditions: Mapping[str, DialogueCondition],
    trials_each: int,
    dialogues: QuerySet[Any],
    own_columns: Mapping[str, str],
    own_cells: Callable[[Any], Row],
) -> list[Table[Any]]:
    """Return dialogues.csv, which ends with a task's own columns, and error_rates.csv.

    `own_cells` returns those cells and the `trial_cells`, for one of the task's stored `dialogues`.
    A stream is always whole, but only the people who are exported have those cells.
    """

    def updates(condition: DialogueCondition, cohort: str, codes: set[str]) -> Iterator[Row]:
        rows: Any = condition.updates(cohort).annotate(update=F("number")).values()
        first, remaining = rows[0], rows.iterator(UPDATES_AT_A_TIME)
        start = {f"{kind}_start": first[f"{kind}_threshold"] for kind in condition.policy.targets}
        while some := {row["id"]: row for row in islice(remaining, UPDATES_AT_A_TIME)}:
            own = {one.update_id: own_cells(one) for one in dialogues.filter(update__in=some)}
            for pk, row in some.items():
                is_named = pk in own and own[pk]["participant"] in codes
                yield row | condition.policy.cells | start | (own[pk] if is_named else {})

    def rates(condition: DialogueCondition, cohort: str, _codes: set[str]) -> Iterator[Row]:
        history, policy = condition.history(cohort, "began_after", *COLUMNS), condition.policy
        length, gap = len(history["set_size"]), PEOPLE_PER_ROW * trials_each
        counts = [*range(gap, length - gap + 1, gap), length]
        return running_rates(history, policy.targets, policy.step, counts)

    def rows(of_stream: Callable[..., Iterator[Row]], people: QuerySet[Any]) -> Iterator[Row]:
        cohorts = people.order_by("cohort").values_list("cohort", flat=True).distinct()
        codes = {person.code for person in people}
        for cohort, name in product(cohorts, sorted(conditions)):
            if conditions[name].updates(cohort).exists():
                stream = {"condition": name, "cohort": cohort}
                yield from (row | stream for row in of_stream(conditions[name], cohort, codes))

    return [
        Table("dialogues.csv", _columns({**_COLUMNS, **own_columns}), partial(rows, updates)),
        Table("error_rates.csv", _columns(_STREAM | RATE_COLUMNS), partial(rows, rates)),
    ]


def without_order(table: Table[Any], conditions: Collection[str]) -> Table[Any]:
    """Return a table with the cells blank that tell when someone in these conditions took part."""
    values = {column.name: column.value for column in table.columns}

    def unless_dialogue(name: str, row: Any) -> object:
        # A row that names no condition may belong to any.
        is_hidden = values["condition"](row) in conditions if "condition" in values else conditions
        return _WHEN_HIDDEN.get(name) if is_hidden else values[name](row)

    hidden = {name: partial(unless_dialogue, name) for name in _TELLS_ORDER.get(table.file, ())}
    columns = [replace(c, value=hidden.get(c.name, c.value)) for c in table.columns]
    return replace(table, columns=columns)


def _columns(meanings: Mapping[str, str]) -> list[Column[Row]]:
    return public(Column(name, text, methodcaller("get", name)) for name, text in meanings.items())
