from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from labeling_study.backups.archive import back_up
from labeling_study.management.base import ProductCommand


class Command(ProductCommand):
    help = "Write every study, with its bundle, to one zip. The server can keep running."
    only_reads = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="a new zip")

    def handle(self, *, out: Path, **options: Any) -> None:
        self.say(f"Wrote {out}, with: {', '.join(back_up(out))}.")
        self.say("It holds participants' data and the secret key, so keep it private.")
