"""Copy every row from one database to another, of either kind."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

from django.apps import apps
from django.contrib.auth.models import User
from django.core.management.color import no_style
from django.db import connections, models

from labeling_study.hosting.data_folder import migrate

BACKUP_DB = "backup"
ROWS_AT_A_TIME = 2000


def stored_models() -> list[type[models.Model]]:
    """Return what a backup holds. Logins, password links and permissions are left out."""
    left_out = {"auth", "contenttypes", "sessions", "console"}
    return [User, *(model for model in apps.get_models() if model._meta.app_label not in left_out)]


@contextmanager
def backup_database(path: Path) -> Iterator[None]:
    """Open an SQLite file as the database `BACKUP_DB`, brought up to this version's tables."""
    alone = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": path}}
    connections.settings[BACKUP_DB] = connections.configure_settings(alone)["default"]
    try:
        migrate(connections[BACKUP_DB], "The backup")
        yield
    finally:
        connections[BACKUP_DB].close()
        del connections[BACKUP_DB], connections.settings[BACKUP_DB]


def copy_rows(source: str, target: str) -> None:
    """Replace the target's rows with the source's. A transaction must defer the foreign keys."""
    connection, kept = connections[target], stored_models()
    with connection.cursor() as cursor:
        for model in (*kept, *map(apps.get_model, ("sessions.Session", "console.PasswordLink"))):
            cursor.execute(f"DELETE FROM {connection.ops.quote_name(model._meta.db_table)}")
        for model in kept:
            rows = model._default_manager.using(source).order_by("pk").iterator(ROWS_AT_A_TIME)
            while some := list(islice(rows, ROWS_AT_A_TIME)):
                model._default_manager.using(target).bulk_create(some)
        for statement in connection.ops.sequence_reset_sql(no_style(), kept):
            cursor.execute(statement)
