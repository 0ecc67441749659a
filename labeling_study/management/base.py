"""What every command shares: the data folder, and one message for a user's mistake."""

import argparse
from importlib.util import find_spec
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.db import OperationalError

from labeling_study.home import prepare_home
from labeling_study.studies.errors import StudyError
from spreadsheets import SheetError
from stimuli_pipeline.errors import PipelineError

EXTRAS = {"pipeline": ("torch", "torchvision", "timm", "imagecorruptions", "foolbox")}
DJANGO_OPTIONS = {"version", "verbosity", "settings", "pythonpath", "no_color", "force_color"}


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f'"{text}" is not a whole number of 1 or more')
    return int(text)


class ProductCommand(BaseCommand):
    requires_system_checks = []
    needs_database = True
    needs_extra: str | None = None

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        parser = super().create_parser(prog_name, subcommand, **kwargs)
        for action in parser._actions:
            if action.dest in DJANGO_OPTIONS:
                action.help = argparse.SUPPRESS
        return parser

    def execute(self, *args: Any, **options: Any) -> str | None:
        if (extra := self.needs_extra) and not all(map(find_spec, EXTRAS[extra])):
            raise CommandError(
                f'This command needs the "{extra}" extra. In a checkout of labeling-study, run: '
                f'pip install ".[{extra}]"'
            )
        try:
            if self.needs_database:
                prepare_home()
            return super().execute(*args, **options)
        except (StudyError, PipelineError, SheetError) as error:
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

    def say(self, *lines: str) -> None:
        self.stdout.write("\n".join(lines))
        self.stdout.flush()
