import random
import re
from argparse import ArgumentParser, ArgumentTypeError
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from labeling_study.errors import StudyError
from labeling_study.labeling.design.fitting import fit_to_bundle
from labeling_study.labeling.design.settings import StudyFile, read_study_file
from labeling_study.labeling.results.responses import column_names
from labeling_study.labeling.trials.dealing.shares import dealt_shares
from labeling_study.management.base import ProductCommand, positive, require
from stimuli_pipeline.bundle import MAIN_ADVISER, Bundle, Candidate
from stimuli_pipeline.errors import counted
from stimuli_pipeline.notes import LEAVE_OUT_CHOICES
from stimuli_pipeline.settings import ADVISER_NAME

if TYPE_CHECKING:
    from stimuli_pipeline.report.trial_tables import Trials

ROLES = ("file", "id", "text", "label", "group", "note", "split", "scores", "advice", "confidence")
# For a condition that draws an α for each trial.
ALPHAS_DRAWN = 2000


def named_column(text: str) -> tuple[str, str]:
    role, equals, heading = text.partition("=")
    if not equals or role.lower() not in ROLES:
        raise ArgumentTypeError(f'"{text}" must be one of {"=, ".join(ROLES)}=, and then a heading')
    return role.lower(), heading.strip()


def for_adviser(option: str, text: str) -> tuple[str, Any, str]:
    """Return the option, the value and the adviser's name of FILE or NAME=FILE."""
    is_named = not Path(text).is_file() and re.fullmatch(f"({ADVISER_NAME})=(.+)", text)
    name, value = is_named.groups() if is_named else (MAIN_ADVISER, text)
    return option, value if option == "model" else Path(value).expanduser(), name


def trials_of(design: StudyFile, bundle: Bundle) -> "Trials":
    """Return what the report needs to know of the conditions and the trials."""
    from stimuli_pipeline.report.trial_tables import Trials

    ks = [dict(condition).get("k", 1) for condition in design.conditions]
    try:
        fitted = fit_to_bundle(design, bundle)
    except StudyError as error:
        return Trials(
            f"Each stimulus counts once. The study can't run as it is set: {error}", ks=ks
        )
    rng, draws = random.Random(0), range(1 + ALPHAS_DRAWN // len(bundle.stimuli))

    def possible_labels(condition: Any, stimulus: Candidate) -> list[list[int]]:
        alphas = dict.fromkeys(condition.draw_alpha(bundle, rng) for _ in draws)
        return [fitted.condition(condition.name, a).labels(bundle, stimulus) for a in alphas]

    shown = {c.name: [possible_labels(c, s) for s in bundle.stimuli] for c in fitted.conditions}
    how = "Each stimulus counts as often as it will be dealt."
    return Trials(how, dealt_shares(bundle.stimuli, fitted), shown, ks)


class Command(ProductCommand):
    help = "Turn labelled photos, texts or table rows into a bundle of stimuli, with a report."
    needs_database = False
    stealth_options = ("frames",)

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        file, folder = (partial(add, type=Path, metavar=kind) for kind in ("FILE", "DIR"))
        number = partial(add, type=positive, metavar="N")

        def each(option: str, text: str, metavar: str = "[NAME=]FILE") -> None:
            read, flag = partial(for_adviser, option), f"--{option.replace('_', '-')}"
            add(flag, type=read, action="append", dest="sources", metavar=metavar, help=text)

        def choice(flag: str, words: str, text: str) -> None:
            add(flag, choices=words.split(), help=text)

        folder("--images", help="labelled photos, in any layout of docs/files.md")
        file("--texts", help="in place of --images: a table with the columns id, text and label")
        file("--table", help="in place of --images: rows with id, label and stimuli.fields")
        add("--out", type=Path, required=True, metavar="RUN", help="the run folder to write")
        file("--config", help="a study.toml, as init writes (default: the paper's design)")
        each("model", "wide_resnet101_2 (default), a timm name, or FILE.py", "[NAME=]MODEL")
        each("weights", "the model's weights, in place of a download")
        choice("--input-size", "training test", "a timm model's picture size (default: training)")
        each("logits", "saved logits (a table or .npz), in place of a model")
        each("probabilities", "saved scores from 0 up; each row is divided by its sum")
        each("advice", "labels as given: a table with id or file, advice and optionally confidence")
        file("--labels", help="a labels file, devkit or Kaggle solution that lies elsewhere")
        several = partial(add, nargs="+", action="extend", default=[])
        several(
            "--columns",
            type=named_column,
            metavar="ROLE=HEADING",
            help="your files' own headings, as in file=image_id label=dx scores=p1,p2,p3",
        )
        several(
            "--leave-out",
            choices=LEAVE_OUT_CHOICES,
            help="go on without the items that have these problems",
        )
        add("--decode-html", action="store_true", help="turn tags and entities into plain text")
        file("--classes", help="your own classes, one to a line in the model's order")
        file("--tree", help="a label tree as JSON, to search and to measure path lengths in")
        folder("--second-folder", help="labelled photos that serve as the shift")
        each("second_logits", "the second folder's saved scores, of the same kind")
        folder("--label-pictures", help="a photo of each label")
        file("--authors-stimuli", help="the stimuli.csv that the paper's authors published")
        file("--authors-representatives", help="the authors' representatives.csv")
        add("--calibration", metavar="FILE", help='an earlier calibration.json, or "shipped"')
        add("--device", help="cpu, cuda, cuda:N, or the untested mps (default: cuda, else cpu)")
        choice("--precision", "full mixed", "mixed is 16 bits (default: mixed on CUDA, else full)")
        choice("--corrupt-on", "workers device", "where to corrupt (default: device on CUDA)")
        number("--batch-size", help="pictures per batch (default: 384 on CUDA, else 8)")
        number("--workers", help="processes that decode and corrupt (default: one per core)")

    def handle(self, *, config: Path | None, **options: Any) -> None:
        design = read_study_file(config)
        from stimuli_pipeline.build import build_stimuli
        from stimuli_pipeline.job import Job, Source
        from stimuli_pipeline.processes import join_processes
        from stimuli_pipeline.scoring.scorer import Speed

        options["speed"] = Speed(**{field.name: options[field.name] for field in fields(Speed)})
        options |= {
            "columns": dict(options["columns"]),
            "sources": [Source(*given) for given in options["sources"] or ()],
            "settings": design.stimuli,
            "practice": design.trials.practice,
            "deal": partial(trials_of, design),
            "taken_columns": column_names(),
        }
        job = Job(
            **{field.name: options[field.name] for field in fields(Job) if field.name in options}
        )
        if job.images and job.advisers_from("model"):
            require("pipeline")
        with join_processes() as processes:
            bundle = build_stimuli(job, processes, self.note)
        if bundle:
            self.say(
                f"Wrote {counted(len(bundle.stimuli), 'stimulus', 'stimuli')}, and "
                f"{len(bundle.manifest.practice) or 'none'} for practice, to {bundle.folder}.",
                f"Look at {job.out / 'report.html'}, then run load_study.",
            )
