"""Run the few written-out statements of a trial's requests, on SQLite and on PostgreSQL."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, connection, models

Model = TypeVar("Model", bound=models.Model)


def execute(statement: str, parameters: Sequence[Any]) -> list[Any]:
    with connection.cursor() as cursor:
        cursor.execute(statement, parameters)
        return cursor.fetchall() if cursor.description else []


def one_row(model: type[Model], statement: str, parameters: Sequence[Any]) -> Model | None:
    """Load the row that a statement returns. Columns that are no field become attributes.

    `model.objects.raw` looks up the converters for each query, which is a third of a trial's CPU.
    """
    with connection.cursor() as cursor:
        cursor.execute(statement, parameters)
        names, rows = [column[0] for column in cursor.description], cursor.fetchall()
    if not rows:
        return None
    values = dict(zip(names, rows[0], strict=True))
    for name, convert in _converters(model):
        values[name] = convert(values[name])
    fields = [field.attname for field in model._meta.concrete_fields]
    instance = model.from_db(DEFAULT_DB_ALIAS, fields, [values.pop(name) for name in fields])
    for name, value in values.items():
        setattr(instance, name, value)
    return instance


@cache
def _converters(model: type[models.Model]) -> list[tuple[str, Callable[[Any], Any]]]:
    shared: Any = connection
    return [
        (field.attname, partial(convert, expression=column, connection=shared))
        for field in model._meta.concrete_fields
        for column in [field.get_col(model._meta.db_table)]
        for convert in (*shared.ops.get_db_converters(column), *column.get_db_converters(shared))
    ]
