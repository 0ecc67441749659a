"""The whole pipeline: photos, texts or table rows in, a run folder out."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from importlib.metadata import version
from pathlib import Path
from pkgutil import resolve_name

from stimuli_pipeline.bundle import FORMAT_VERSION, Bundle, BundleWriter, Manifest, select_stimuli
from stimuli_pipeline.bundle.stimuli_table import write_stimuli_table
from stimuli_pipeline.datasets.calibration_split.split import split_items
from stimuli_pipeline.inputs import Inputs, read_inputs
from stimuli_pipeline.job import Job
from stimuli_pipeline.notes import Notes
from stimuli_pipeline.processes import SINGLE_PROCESS, ProcessGroup
from stimuli_pipeline.report import report_html
from stimuli_pipeline.run_folder import locked_run_folder, new_results
from stimuli_pipeline.sampling.calibration import dataset_checksum, read_calibration
from stimuli_pipeline.sampling.candidates import write_candidates
from stimuli_pipeline.sampling.samples import Request, Sample
from stimuli_pipeline.settings import SAMPLERS
from user_errors import Message

LIBRARIES = ("labeling-study", "numpy", "pillow")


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
    folders = [folder for folder in (job.images, job.second_folder) if folder]
    with locked_run_folder(job.out, folders) if processes.is_first else nullcontext():
        inputs = read_inputs(job, settings, processes, notes)
        main, file = next(iter(inputs.advisers.values())), job.calibration
        saved = read_calibration(file, main.identity, settings) if file else None
        calibrates = job.advisers.keys() != job.advisers_from("advice") and not saved
        split = split_items(
            inputs.items,
            inputs.second,
            inputs.duplicates,
            settings.seed,
            settings.calibration_share if calibrates else 0,
            notes,
            inputs.given,
            SAMPLERS[settings.sampling].needs_every_class,
            inputs.details.calibrates,
        )
        if saved:
            notes.add(
                f"A saved calibration of these same {notes.noun}s was reused. They include those "
                "that it was calibrated on, so coverage here is not an independent check."
                if saved.photos == dataset_checksum(split.held_out)
                else f"A saved calibration of other {notes.noun}s was reused, so coverage is not "
                "guaranteed on these."
            )
        for name, adviser in inputs.advisers.items():
            with inputs.about(name):
                adviser.measure(split, settings, saved, notes)
            # The others take the main adviser's shifts, and have no strata of their own.
            shifts = {"corruptions": main.settings.corruptions, "pick_worst": 0}
            settings = settings.model_copy(update=shifts | {"survey": False, "sampling": "all"})
        if not processes.is_first:
            return None
        sampler = resolve_name(SAMPLERS[main.settings.sampling].function)
        samples = sampler(Request(main, job.practice, inputs.representatives, inputs.given))
        if not inputs.given:
            notes.add("The stimuli were drawn, and are not reviewed yet.")
        with new_results(job.out) as folder:
            bundle = _write_bundle(folder / "bundle", samples, job, inputs)
            if main.calibration:
                text = main.calibration.model_dump_json(indent=1, exclude_defaults=True)
                (folder / "calibration.json").write_text(text + "\n", encoding="utf-8")
            write_stimuli_table(bundle, folder / "stimuli.csv")
            report = report_html(bundle, inputs.advisers, samples, inputs.given, job.deal(bundle))
            (folder / "report.html").write_text(report, encoding="utf-8")
    return Bundle(job.out / "bundle")


def _write_bundle(folder: Path, samples: Sequence[Sample], job: Job, inputs: Inputs) -> Bundle:
    advisers, writer = inputs.advisers, BundleWriter(folder)
    main = next(iter(advisers.values()))
    settings, split, pools = main.settings, main.split, [sample.pool for sample in samples]
    candidates = write_candidates(samples, advisers, inputs.pictures, inputs.explanations, writer)
    stimuli, practice = select_stimuli(candidates, pools, job.practice, settings.widest_aspect)
    label_pictures = inputs.label_pictures(candidates, main.exemplars, writer)
    sampled = {n: [*dict.fromkeys(s.factors[n] for s in samples)] for n in samples[0].factors}
    libraries = *LIBRARIES, *(name for adviser in advisers.values() for name in adviser.libraries)
    records = {name: adviser.record() for name, adviser in advisers.items()}
    manifest = Manifest(
        format_version=FORMAT_VERSION,
        settings=settings,
        advisers=records,
        provenance={
            "held_out_photos": len(split.held_out),
            "held_out_checksum": dataset_checksum(split.held_out),
            "second_folder_photos": len(split.second),
            "second_folder_checksum": dataset_checksum(split.second) if split.second else None,
            **next(iter(records.values())).provenance,
            "versions": {name: version(name) for name in libraries},
        },
        notes=main.notes.lines,
        factors=sampled | {name: inputs.details.levels[name] for name in settings.factors},
        recorded={name: inputs.details.levels[name] for name in settings.record},
        stimuli=[stimulus.id for stimulus in stimuli],
        practice=[candidate.id for candidate in practice],
        label_pictures=label_pictures,
        pools=pools,
        candidates=candidates,
    )
    return writer.finish(manifest, inputs.classes.tree)
