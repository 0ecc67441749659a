from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError

from labeling_study.labeling.design.settings import PRESETS, TASK
from labeling_study.management.base import ProductCommand
from labeling_study.studies.design.settings_file import write_settings
from labeling_study.studies.tasks import TASKS


class Command(ProductCommand):
    help = "Write a commented study.toml with the paper's design."
    needs_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE")
        parser.add_argument("--task", choices=TASKS, default=TASK, help=f"default: {TASK}")
        parser.add_argument(
            "--preset",
            choices=PRESETS,
            help="replication keeps the paper's plain search and adds no questions",
        )

    def handle(self, *, file: Path, task: str, preset: str | None, **options: Any) -> None:
        if preset and task != TASK:
            raise CommandError(f"Only the {TASK} task has presets.")
        design = TASKS[task].settings_model.model_validate({"preset": preset} if preset else {})
        write_settings(design, file)
        commands = "build_stimuli and load_study" if task == TASK else f"create_{task}_study"
        self.say(f"Wrote {file}. Edit it, and pass it to {commands} as --config.")
