"""The whole pipeline: photos or texts in, a run folder out."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path

import numpy as np

from stimuli_pipeline.bundle import (
    CLEAN,
    FORMAT_VERSION,
    MAIN_ADVISER,
    Adviser,
    Bundle,
    BundleWriter,
    Manifest,
    TooFewItemsError,
    select_stimuli,
)
from stimuli_pipeline.bundle.stimuli_table import write_stimuli_table
from stimuli_pipeline.datasets.calibration_split.split import Split, split_items
from stimuli_pipeline.errors import PipelineError
from stimuli_pipeline.inputs import Inputs, read_inputs
from stimuli_pipeline.job import Job
from stimuli_pipeline.notes import Notes
from stimuli_pipeline.processes import SINGLE_PROCESS, ProcessGroup
from stimuli_pipeline.report import report_html
from stimuli_pipeline.run_folder import check_run_folder, locked_run_folder, new_results
from stimuli_pipeline.sampling.calibration import Calibration, read_calibration
from stimuli_pipeline.sampling.candidates import write_candidates
from stimuli_pipeline.sampling.fitting import check_enough_items
from stimuli_pipeline.sampling.held_out import HeldOut, dataset_checksum, measure_held_out
from stimuli_pipeline.sampling.samples import Request, Sample, draw_samples
from stimuli_pipeline.scoring.accuracy import check_accuracy
from stimuli_pipeline.settings import SAMPLERS
from user_errors import Message, phrase

LIBRARIES, MODEL_LIBRARIES = ("labeling-study", "numpy", "pillow"), ("torch", "torchvision", "timm")


def build_stimuli(
    job: Job,
    processes: ProcessGroup = SINGLE_PROCESS,
    say: Callable[[str | Message], None] = lambda _: None,
) -> Bundle | None:
    """Run every stage, and write all the results or none. Logits stay in the run folder either way.

    Every process scores pictures. Only the first says its notes, writes the bundle, and returns it.
    """
    settings = job.checked_settings()
    notes = Notes(say if processes.is_first else lambda _: None, job.leave_out)
    check_run_folder(job.out, list(filter(None, [job.images, job.second_folder])))
    with locked_run_folder(job.out, processes):
        inputs = read_inputs(job, settings, processes, notes)
        scorer, saved, noun = inputs.scorer, None, inputs.noun
        if job.calibration:
            saved = read_calibration(job.calibration, scorer.identity, settings)
        split = split_items(
            inputs.items,
            inputs.second,
            inputs.duplicates,
            settings.seed,
            0 if saved else settings.calibration_share,
            notes,
            inputs.given,
            SAMPLERS[settings.sampling].needs_every_class,
        )
        if saved:
            notes.add(_reuse_note(saved, split, noun))
        elif settings.calibration_share:
            check_enough_items(split, settings, scorer.identity.model, noun)
        shuffled, least = [*split.calibrating, *split.held_out], settings.least_accuracy
        blocks_of, headings = inputs.details.listing.blocks, inputs.numbered_headings
        check_accuracy(shuffled, scorer, blocks_of, inputs.classes, headings, least, notes)
        held_out = measure_held_out(
            split, scorer, settings, inputs.details, inputs.classes.names, saved, notes
        )
        if not processes.is_first:
            return None
        with new_results(job.out) as folder:
            _write_results(folder, job, inputs, held_out, notes)
    return Bundle(job.out / "bundle")


def _write_results(folder: Path, job: Job, inputs: Inputs, held_out: HeldOut, notes: Notes) -> None:
    given = defaultdict(list)
    for photo, stimulus in inputs.given.items():
        given[stimulus.stratum].append(photo)
    samples = draw_samples(
        Request(held_out, inputs.classes.names, job.practice, inputs.representatives, given, notes)
    )
    if not given:
        notes.add("The stimuli were drawn, and not reviewed. Review them in the console.")
    writer = BundleWriter(folder / "bundle")
    manifest = _fill_bundle(writer, samples, job, inputs, held_out, notes)
    bundle = writer.finish(manifest, inputs.classes.tree)
    if held_out.calibration:
        calibration = held_out.calibration.model_dump_json(indent=1, exclude_defaults=True) + "\n"
        (folder / "calibration.json").write_text(calibration, encoding="utf-8")
    write_stimuli_table(bundle, folder / "stimuli.csv")
    authors = list(inputs.given.values())
    report = report_html(bundle, held_out, samples, authors, job.conditions, inputs.noun)
    (folder / "report.html").write_text(report, encoding="utf-8")


def _reuse_note(saved: Calibration, split: Split, noun: str) -> str:
    if saved.photos == dataset_checksum(split.held_out):
        return (
            f"A saved calibration of these same {noun}s was reused. All were held out, those that "
            "it was calibrated on too, so coverage here is not an independent check."
        )
    return (
        f"A saved calibration of other {noun}s was reused, so coverage is not guaranteed on these."
    )


def _fill_bundle(
    writer: BundleWriter,
    samples: Sequence[Sample],
    job: Job,
    inputs: Inputs,
    held_out: HeldOut,
    notes: Notes,
) -> Manifest:
    settings, split, scorer = held_out.settings, held_out.split, inputs.scorer
    candidates = write_candidates(samples, held_out, inputs.stored, writer)
    pools = [sample.pool for sample in samples]
    try:
        stimuli, practice = select_stimuli(candidates, pools, job.practice, settings.widest_aspect)
    except TooFewItemsError as error:
        raise PipelineError(
            f"There are too few {notes.noun}s for the design. Use more, or ask for fewer stimuli "
            f"or "
            "practice trials.",
            phrase("Or raise {stimuli.candidates}."),
            details=str(error),
        ) from None
    label_pictures = inputs.label_pictures(candidates, held_out.exemplars, writer)
    sampled = {
        name: list(dict.fromkeys(sample.factors[name] for sample in samples))
        for name in samples[0].factors
    }
    ranks = np.bincount(held_out.ranks[CLEAN], minlength=len(inputs.classes) + 1)
    libraries = LIBRARIES if scorer.is_saved else (*LIBRARIES, *MODEL_LIBRARIES)
    adviser = Adviser(
        identity=scorer.identity,
        set_kinds=[kind.kind for kind in held_out.sets.kinds],
        top_k_accuracy=(ranks.cumsum()[1:] / len(split.held_out)).tolist(),
    )
    return Manifest(
        format_version=FORMAT_VERSION,
        settings=settings,
        advisers={MAIN_ADVISER: adviser},
        provenance={
            "held_out_photos": len(split.held_out),
            "held_out_checksum": dataset_checksum(split.held_out),
            "second_folder_photos": len(split.second),
            "second_folder_checksum": dataset_checksum(split.second) if split.second else None,
            "calibration": held_out.calibration
            and held_out.calibration.model_dump(
                mode="json", exclude={"format_version", "identity"}, exclude_defaults=True
            ),
            **scorer.provenance,
            "versions": {name: version(name) for name in libraries},
        },
        notes=notes.lines,
        factors=sampled | inputs.details.levels,
        stimuli=[stimulus.id for stimulus in stimuli],
        practice=[candidate.id for candidate in practice],
        label_pictures=label_pictures,
        pools=pools,
        candidates=candidates,
    )
