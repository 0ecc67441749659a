"""What every command shares: the data folder, and one message for a user's mistake."""

import argparse
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError
from django.db import OperationalError

from labeling_study.extras import has_extra
from labeling_study.hosting.background import JOB_VARIABLE, Job
from labeling_study.hosting.data_folder import prepare_data_folder
from labeling_study.studies.models import Cohort
from labeling_study.studies.records import save_all_records
from spreadsheets import typed_number
from stimuli_pipeline import progress
from user_errors import Message, UserError

DJANGO_OPTIONS = "--version --verbosity --settings --pythonpath --no-color --force-color"


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f'"{text}" is not a whole number of 1 or more')
    return int(text)


def seed(text: str) -> int:
    if not text.isdecimal() or int(text) >= 2**31:
        raise argparse.ArgumentTypeError(f'"{text}" is not a whole number from 0 to 2³¹ − 1')
    return int(text)


def share(low: float, high: float) -> Callable[[str], float]:
    def fraction(text: str) -> float:
        value = float(typed_number(text, is_share=True))
        if not low <= value <= high:
            raise argparse.ArgumentTypeError(
                f'"{text}" is not from {low:g} to {high:g}. Write 0.1 or 10% for a tenth'
            )
        return value

    return fraction


def add_cohort_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--cohort",
        type=str.lower,
        choices=Cohort.values,
        help="whose data (default: the first of these in which someone finished)",
    )


def add_export_options(parser: argparse.ArgumentParser) -> None:
    add_cohort_option(parser)
    parser.add_argument(
        "--by",
        nargs="+",
        default=(),
        metavar="COLUMN",
        help="the factors (default: those of study.json, or the paper's if their columns exist)",
    )
    parser.add_argument(
        "--seed", type=seed, default=0, metavar="N", help="of every random draw (default: 0)"
    )


def require(extra: str) -> None:
    if not has_extra(extra):
        raise CommandError(
            f'This needs the "{extra}" extra. In a checkout of labeling-study, run: '
            f'pip install ".[{extra}]"'
        )


class ProductCommand(BaseCommand):
    requires_system_checks = []
    suppressed_base_arguments = {*DJANGO_OPTIONS.split()}
    needs_database = True
    only_reads = False
    needs_extra: str | None = None

    def execute(self, *args: Any, **options: Any) -> str | None:
        if self.needs_extra:
            require(self.needs_extra)
        self.job = Job(Path(os.environ[JOB_VARIABLE])) if JOB_VARIABLE in os.environ else None
        progress.listener.set(self.job.tell_progress if self.job else None)
        try:
            # An earlier release's records may lack what this one needs for a restore.
            if self.needs_database and prepare_data_folder(self.only_reads):
                save_all_records()
            return super().execute(*args, **options)
        except UserError as error:
            if self.job:
                self.job.record(end=error.message)
            raise CommandError(str(error)) from error
        except OSError as error:
            raise CommandError(
                f"{error.filename or 'Stopped'}: {error.strerror or error}."
            ) from error
        except OperationalError as error:
            raise CommandError(
                f"The database can't be used. Check LABELING_STUDY_HOME and DATABASE_URL. {error}"
            ) from error
        except KeyboardInterrupt:
            raise CommandError("Interrupted.", returncode=130) from None

    def note(self, note: str | Message) -> None:
        """Say something to the researcher, and to any page that started the command."""
        message = Message.of(note) if isinstance(note, str) else note
        self.say(f"- {message}")
        if self.job:
            self.job.record(note=message)

    def say(self, *lines: str) -> None:
        self.stdout.write("\n".join(lines))
        self.stdout.flush()
