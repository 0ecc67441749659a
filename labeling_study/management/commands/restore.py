from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from labeling_study.backups.archive import restore
from labeling_study.management.base import ProductCommand


class Command(ProductCommand):
    help = "Restore a backup, and redo the erasures and payments that followed it."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE", help="a zip that backup wrote")
        parser.add_argument("--replace", action="store_true", help="replace the studies here")

    def handle(self, *, file: Path, replace: bool, **options: Any) -> None:
        self.say(*restore(file, replace), "Start the server again.")
