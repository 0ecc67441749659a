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
from labeling_study.made_up import inputs_for, write_inputs
from labeling_study.management.base import ProductCommand
from labeling_study.studies.design.settings_file import explain, settings_text, write_new
from labeling_study.studies.language.own_words import po_template
from labeling_study.studies.tasks import TASKS


class Command(ProductCommand):
    help = "Write a study.toml with the paper's design or an example, or a .po file to translate."
    needs_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("file", nargs="?", default="study.toml", metavar="FILE", help="default: study.toml")
        add(
            "--example",
            type=lambda name: name.lower().replace("_", "-"),
            choices=sorted(path.stem for path in settings.EXAMPLES.glob("*.toml")),
            help="a short design of another kind than the paper's, with made-up inputs",
        )
        add("--task", choices=TASKS, default=TASK, help=f"what participants do (default: {TASK})")
        add("--preset", choices=PRESETS, help="replication keeps to the paper where we differ")
        add("--language", metavar="CODE", default="en", help="of participants' pages (default: en)")

    def handle(self, *, language: str, task: str, preset: str | None, **options: Any) -> None:
        try:
            if (file := Path(options["file"])).suffix.lower() == ".po":
                write_new(file, po_template(language))
                self.say(f"Wrote {file}. Fill it in, and name it in study.translation.")
            elif not options["example"]:
                values = {"study": {"language": language}} | ({"preset": preset} if preset else {})
                write_new(file, settings_text(TASKS[task].settings_model.model_validate(values)))
                users = "build_stimuli and load_study" if task == TASK else f"create_{task}_study"
                self.say(f"Wrote {file}. Edit it, and pass it to {users} as --config.")
            elif (language, task, preset) == ("en", TASK, None):
                self._write_example(file, options["example"])
            else:
                raise CommandError("An example is written as it is. Edit it afterwards.")
        except ValidationError as error:
            raise CommandError(explain(error.errors()[0])) from None
        except ValueError as error:
            raise CommandError(f"{error}.") from None

    def _write_example(self, file: Path, example: str) -> None:
        write_new(file, text := (settings.EXAMPLES / f"{example}.toml").read_text("utf-8"))
        # All of the inputs are written, or none, so that they never mix with real ones.
        tops = sorted({str(file.parent / Path(name).parts[0]) for name in inputs_for(example)})
        if held := ", ".join(filter(os.path.lexists, tops)):
            self.say(f"Wrote {file}, and no made-up inputs, as you already have {held}.")
        else:
            write_inputs(example, file.parent)
            self.say(f"Wrote {file}, and made-up inputs to try it on: {', '.join(tops)}.")
        (options,) = re.findall(r"labeling-study build_stimuli (.*?) --config", text, re.DOTALL)
        options, config = re.sub(r"\\\n# +", "", options), f"--config {shlex.quote(file.name)}"
        self.say(
            f"To try it with simulated participants, run these in {file.resolve().parent}:",
            f"  labeling-study build_stimuli {options} {config} --out runs/first",
            f"  labeling-study load_study runs/first/bundle {config} --slug {example} --draft",
            f"  labeling-study simulate {example} --participants 24",
            f"  labeling-study export {example} --include-simulated --out export",
            "  labeling-study analyze export --quick --out results",
            "Then open results/report.html. For a real study, put your own files in place of ours.",
        )
