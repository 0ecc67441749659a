from argparse import ArgumentParser, ArgumentTypeError
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from labeling_study.labeling.design.fitting import SHIFTS
from labeling_study.labeling.design.settings import StudyFile, read_study_file
from labeling_study.labeling.results.responses import column_names
from labeling_study.management.base import ProductCommand, positive, require
from stimuli_pipeline.bundle import CELLS
from stimuli_pipeline.errors import counted
from stimuli_pipeline.notes import LEAVE_OUT_CHOICES

if TYPE_CHECKING:
    from stimuli_pipeline.report.displays import Conditions

ROLES = ("file", "id", "text", "label", "group", "note", "split", "scores")


def named_column(text: str) -> tuple[str, str]:
    role, equals, heading = text.partition("=")
    if not equals or role.lower() not in ROLES:
        raise ArgumentTypeError(f'"{text}" must be one of {"=, ".join(ROLES)}=, and then a heading')
    return role.lower(), heading.strip()


def conditions_of(design: StudyFile) -> "Conditions":
    """Return what the report needs to know of the conditions and the trials, as plain data."""
    from stimuli_pipeline.report.displays import Conditions, Display

    shown = (c for c in design.conditions if c.is_reported)
    counts = {shift: getattr(design.trials, kind) for kind, shift in SHIFTS.items()}
    return Conditions(
        [Display(**condition.model_dump(include=set(Display._fields))) for condition in shown],
        {(shift, *cell): counts[shift].of(cell) for shift in counts for cell in CELLS},
    )


class Command(ProductCommand):
    help = "Turn labelled photos or texts into a bundle of stimuli, with a report."
    needs_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        file, folder = (partial(add, type=Path, metavar=kind) for kind in ("FILE", "DIR"))
        number = partial(add, type=positive, metavar="N")
        folder("--images", help="labelled photos, in any layout of docs/stimuli.md")
        file("--texts", help="in place of --images: a table with the columns id, text and label")
        add("--out", type=Path, required=True, metavar="RUN", help="the run folder to write")
        file("--config", help="a study.toml; see the init command")
        add("--model", metavar="NAME", help="wide_resnet101_2 (default), a timm name, or FILE.py")
        file("--weights", help="the model's weights, in place of a download")
        add("--input-size", choices=["training", "test"], help="a timm model's (default: training)")
        file("--logits", help="saved logits (a table or .npz), in place of a model")
        file("--probabilities", help="saved scores from 0 up; each row is divided by its sum")
        file("--labels", help="a labels file, devkit or Kaggle solution that lies elsewhere")
        several = partial(add, nargs="+", action="extend", default=[])
        several(
            "--columns",
            type=named_column,
            metavar="ROLE=HEADING",
            help="your files' own headings, as in file=image_id label=dx scores=p1,p2,p3",
        )
        several("--leave-out", choices=LEAVE_OUT_CHOICES, help="go on without such items")
        add("--decode-html", action="store_true", help="turn tags and entities into plain text")
        file("--classes", help="your own classes, one to a line in the model's order")
        file("--tree", help="a label tree as JSON, to search and to measure path lengths in")
        folder("--second-folder", help="labelled photos that serve as the shift")
        file("--second-logits", help="their saved scores, of the same kind")
        folder("--label-pictures", help="a photo of each label")
        file("--authors-stimuli", help="the stimuli.csv that the paper's authors published")
        file("--authors-representatives", help="their representatives.csv")
        add("--calibration", metavar="FILE", help='an earlier calibration.json, or "shipped"')
        add("--device", help="cpu, cuda, cuda:N, or the untested mps (default: cuda, else cpu)")
        add("--precision", choices=["full", "mixed"], help="default: mixed on CUDA, else full")
        add(
            "--corrupt-on",
            choices=["workers", "device"],
            help="default: device on CUDA, else workers",
        )
        number("--batch-size", help="pictures per batch (default: 384 on CUDA, else 8)")
        number("--workers", help="processes that decode and corrupt (default: one per core)")

    def handle(self, *, config: Path | None, **options: Any) -> None:
        design = read_study_file(config)
        if options["images"] and not (options["logits"] or options["probabilities"]):
            require("pipeline")
        from stimuli_pipeline.build import build_stimuli
        from stimuli_pipeline.job import Job
        from stimuli_pipeline.processes import join_processes
        from stimuli_pipeline.scoring.scorer import Speed

        options["speed"] = Speed(**{field.name: options[field.name] for field in fields(Speed)})
        options |= {
            "columns": dict(options["columns"]),
            "settings": design.stimuli,
            "practice": design.trials.practice,
            "conditions": conditions_of(design),
            "taken_columns": column_names(),
        }
        job = Job(**{field.name: options[field.name] for field in fields(Job)})
        with join_processes() as processes:
            bundle = build_stimuli(job, processes, self.note)
        if bundle:
            self.say(
                f"Wrote {counted(len(bundle.stimuli), 'stimulus', 'stimuli')}, and "
                f"{len(bundle.manifest.practice) or 'none'} for practice, to {bundle.folder}.",
                f"Look at {job.out / 'report.html'}, then run load_study.",
            )
