import os
import re
import shlex
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import CommandError
from pydantic import ValidationError

from labeling_study.labeling.design.settings import PRESETS, TASK
from labeling_study.made_up import inputs_for
from labeling_study.management.base import ProductCommand
from labeling_study.studies.design.settings_file import explain, write_new, write_settings
from labeling_study.studies.language.own_words import po_template
from labeling_study.studies.tasks import TASKS


class Command(ProductCommand):
    help = "Write a study.toml with the paper's design or an example, or a .po file to translate."
    needs_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "file", type=Path, nargs="?", default=Path("study.toml"), metavar="FILE"
        )
        parser.add_argument(
            "--example",
            type=lambda name: name.lower().replace("_", "-"),
            choices=sorted(path.stem for path in settings.EXAMPLES.glob("*.toml")),
            help="a short design of another kind than the paper's, with made-up inputs",
        )
        parser.add_argument("--task", choices=TASKS, default=TASK, help=f"default: {TASK}")
        parser.add_argument(
            "--preset",
            choices=PRESETS,
            help="replication is the paper's way: its plain search, or its arms for counting",
        )
        parser.add_argument(
            "--language", metavar="CODE", default="en", help="of participants' pages, such as de"
        )

    def handle(self, *, file: Path, language: str, **options: Any) -> None:
        try:
            if file.suffix.lower() == ".po":
                write_new(file, po_template(language))
                self.say(f"Wrote {file}. Fill it in, and name it in study.translation.")
            elif example := options["example"]:
                if (language, options["task"], options["preset"]) != ("en", TASK, None):
                    raise CommandError("An example is written as it is. Edit it afterwards.")
                self._write_example(file, example)
            else:
                self._write_design(file, {"language": language}, **options)
        except ValidationError as error:
            raise CommandError(explain(error.errors()[0])) from None
        except ValueError as error:
            raise CommandError(f"{error}.") from None

    def _write_example(self, file: Path, example: str) -> None:
        write_new(file, text := (settings.EXAMPLES / f"{example}.toml").read_text("utf-8"))
        self.say(f"Wrote {file}.")
        self._write_inputs(file.parent, inputs_for(example))
        (options,) = re.findall(r"labeling-study build_stimuli (.*?) --config", text, re.DOTALL)
        options, config = re.sub(r"\\\n# +", "", options), shlex.quote(file.name)
        commands = [
            f"build_stimuli {options} --config {config} --out runs/first",
            f"load_study runs/first/bundle --config {config} --slug {example} --draft",
            f"simulate {example} --participants 24",
            f"export {example} --include-simulated --out export",
            "analyze export --quick --out results",
        ]
        self.say(
            "",
            f"To try it with simulated participants, run these in {file.resolve().parent}:",
            *(f"  labeling-study {command}" for command in commands),
            "Then open results/report.html.",
        )

    def _write_inputs(self, folder: Path, files: dict[str, bytes]) -> None:
        """Write all of an example's inputs, or none, so that they never mix with real ones."""
        tops = sorted({folder / Path(name).parts[0] for name in files})
        if held := ", ".join(str(path) for path in tops if os.path.lexists(path)):
            self.say(f"Wrote no made-up inputs, as you already have {held}.")
            return
        for name, content in files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_bytes(content)
        self.say(
            f"Wrote made-up inputs to try it on: {', '.join(map(str, tops))}. For a real study, "
            "delete them and use your own."
        )

    def _write_design(
        self, file: Path, study: dict[str, str], *, task: str, preset: str | None, **options: Any
    ) -> None:
        values = {"study": study} | ({"preset": preset} if preset else {})
        write_settings(TASKS[task].settings_model.model_validate(values), file)
        commands = "build_stimuli and load_study" if task == TASK else f"create_{task}_study"
        self.say(f"Wrote {file}. Edit it, and pass it to {commands} as --config.")
