from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.db import OperationalError, connection

from labeling_study.backups.archive import back_up
from labeling_study.management.base import ProductCommand


class Command(ProductCommand):
    help = "Write every study, with its bundle, to one zip. The server can keep running."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="a new zip")

    def prepare_database(self) -> None:
        try:
            super().prepare_database()
        except OperationalError:
            if connection.vendor != "sqlite":
                raise
            # SQLite can't make its shared-memory file on a full disk. A sole reader needs none.
            connection.close()
            connection.settings_dict["OPTIONS"]["init_command"] = "PRAGMA locking_mode=EXCLUSIVE"
            super().prepare_database()

    def handle(self, *, out: Path, **options: Any) -> None:
        slugs = back_up(out)
        self.say(
            f"Wrote {out}, with: {', '.join(slugs)}.",
            "It holds participants' data and the secret key: keep it private.",
        )
