"""Run the few written-out statements of a trial's requests, on SQLite and on PostgreSQL."""

from collections.abc import Sequence
from typing import Any

from django.db import connection


def execute(statement: str, parameters: Sequence[Any]) -> list[Any]:
    with connection.cursor() as cursor:
        cursor.execute(statement, parameters)
        return cursor.fetchall() if cursor.description else []
