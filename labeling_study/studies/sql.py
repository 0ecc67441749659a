"""Run the few written-out statements of a trial's requests, on SQLite and on PostgreSQL."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, connection, models
from django.db.models.base import ModelState

Model = TypeVar("Model", bound=models.Model)


def execute(statement: str, parameters: Sequence[Any]) -> list[Any]:
    with connection.cursor() as cursor:
        cursor.execute(statement, parameters)
        return cursor.fetchall() if cursor.description else []


def instances(model: type[Model], statement: str, parameters: Sequence[Any]) -> list[Model]:
    """Run a query for whole rows as `model.objects.raw` does, in a fraction of the time.

    The converters are looked up once, and an instance is made as unpickling makes one.
    """
    with connection.cursor() as cursor:
        cursor.execute(statement, parameters)
        names, rows = [column[0] for column in cursor.description], cursor.fetchall()
    found = []
    for row in rows:
        found.append(instance := model.__new__(model))
        values = vars(instance)
        values.update(zip(names, row, strict=True))
        for name, convert in _converters(model):
            values[name] = convert(values[name])
        instance._state = state = ModelState()
        state.adding, state.db = False, DEFAULT_DB_ALIAS
    return found


@cache
def _converters(model: type[models.Model]) -> list[tuple[str, Callable[[Any], Any]]]:
    shared: Any = connection
    return [
        (field.attname, partial(convert, expression=column, connection=shared))
        for field in model._meta.concrete_fields
        for column in [field.get_col(model._meta.db_table)]
        for convert in (*shared.ops.get_db_converters(column), *column.get_db_converters(shared))
    ]
