"""The whole pipeline: a folder of photos in, a run folder out."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from importlib.metadata import version
from pathlib import Path

from stimuli_pipeline.bundle import (
    FORMAT_VERSION,
    Bundle,
    BundleWriter,
    Manifest,
    Pool,
    select_stimuli,
)
from stimuli_pipeline.bundle.stimuli_table import write_stimuli_table
from stimuli_pipeline.datasets.split import Split, split_photos
from stimuli_pipeline.inputs import Inputs, read_inputs
from stimuli_pipeline.job import Job
from stimuli_pipeline.notes import Notes
from stimuli_pipeline.processes import SINGLE_PROCESS, ProcessGroup
from stimuli_pipeline.report import write_report
from stimuli_pipeline.run_folder import check_run_folder, locked_run_folder, new_results
from stimuli_pipeline.sampling.calibration import Calibration, read_calibration
from stimuli_pipeline.sampling.candidates import write_candidates
from stimuli_pipeline.sampling.fitting import check_enough_photos
from stimuli_pipeline.sampling.held_out import HeldOut, dataset_checksum, measure_held_out
from stimuli_pipeline.sampling.label_pictures import choose_label_pictures, write_label_pictures
from stimuli_pipeline.sampling.pools import Sample, sample_pools
from stimuli_pipeline.sampling.strata import PAPER_BAND
from stimuli_pipeline.scoring.accuracy import check_accuracy

LIBRARIES = ("labeling-study", "torch", "torchvision", "timm", "numpy", "pillow")


def build_stimuli(
    job: Job, processes: ProcessGroup = SINGLE_PROCESS, say: Callable[[str], None] = lambda _: None
) -> Bundle | None:
    """Run every stage, and write all the results or none. Logits stay in the run folder either way.

    Every process scores pictures. Only the first says its notes, writes the bundle, and returns it.
    """
    settings = job.checked_settings()
    notes = Notes(say if processes.is_first else lambda _: None, job.leave_out)
    check_run_folder(job.out, list(filter(None, [job.images, job.second_folder])))
    with locked_run_folder(job.out, processes):
        inputs = read_inputs(job, settings, processes, notes)
        scorer, saved = inputs.scorer, None
        if job.calibration:
            saved = read_calibration(job.calibration, scorer.identity, settings)
        photos = inputs.photos, inputs.second
        split = split_photos(
            *photos, inputs.duplicates, settings.seed, not saved, notes, inputs.given
        )
        if saved:
            notes.add(_reuse_note(saved, split))
        else:
            check_enough_photos(split, min(settings.alphas), scorer.identity.model)
        check_accuracy(
            [*split.calibrating, *split.held_out], scorer, settings.least_accuracy, notes
        )
        held_out = measure_held_out(split, scorer, settings, saved, notes)
        if not processes.is_first:
            return None
        with new_results(job.out) as folder:
            _write_results(folder, inputs, held_out, notes)
    return Bundle(job.out / "bundle")


def _write_results(folder: Path, inputs: Inputs, held_out: HeldOut, notes: Notes) -> None:
    given = defaultdict(list)
    for photo, stimulus in inputs.given.items():
        given[stimulus.stratum].append(photo)
    samples = sample_pools(held_out, given, inputs.representatives, len(inputs.classes))
    for note in _sampling_notes(samples):
        notes.add(note)
    writer = BundleWriter(folder / "bundle")
    manifest = _fill_bundle(writer, samples, inputs, held_out, notes)
    bundle = writer.finish(manifest, inputs.classes.tree)
    calibration = held_out.calibration.model_dump_json(indent=1) + "\n"
    (folder / "calibration.json").write_text(calibration, encoding="utf-8")
    write_stimuli_table(bundle, folder / "stimuli.csv")
    write_report(bundle, held_out, samples, list(inputs.given.values()), folder / "report.html")


def _reuse_note(saved: Calibration, split: Split) -> str:
    if saved.photos == dataset_checksum(split.held_out):
        return (
            "A saved calibration of these same photos was reused. All were held out, those that it "
            "was calibrated on too, so coverage here is not an independent check."
        )
    return "A saved calibration of other photos was reused, so coverage is not guaranteed on these."


def _sampling_notes(samples: list[Sample]) -> Iterator[str]:
    if any(sample.given for sample in samples):
        yield (
            "The stimuli's photos, corruptions and strata are the authors'. Pictures and sets were "
            "made afresh, so a stimulus may not meet this run's thresholds for its stratum."
        )
    else:
        yield "The stimuli were drawn, and not reviewed. Review them in the console."
    if widened := sum(sample.pool.band != PAPER_BAND for sample in samples):
        yield (
            f"Photos were few, so the band of set sizes was widened beyond the 45th to 55th "
            f"percentile in {widened} of {len(samples)} strata."
        )


def _fill_bundle(
    writer: BundleWriter, samples: list[Sample], inputs: Inputs, held_out: HeldOut, notes: Notes
) -> Manifest:
    candidates = write_candidates(samples, held_out, inputs.scorer, writer)
    settings = held_out.settings
    pools = [
        Pool(
            name=str(s.stratum),
            quota=settings.quotas()[s.stratum],
            practice_rank=2 * (s.stratum.corruption != "none") + (s.stratum.difficulty == "hard"),
            items=len(s.pool.rows),
            coverage=s.coverage,
        )
        for s in samples
    ]
    stimuli, practice = select_stimuli(candidates, pools, 1, settings.widest_aspect)
    levels = [sample.stratum.factors for sample in samples]
    ranks = held_out.outcomes["none"].true_rank
    in_use = {candidate.item_checksum for candidate in candidates}
    chosen = choose_label_pictures(
        [*inputs.representatives, *inputs.examples, *held_out.exemplars],
        [photo for photo in (*inputs.photos, *inputs.second) if photo.checksum in in_use],
        inputs.duplicates,
        len(inputs.classes),
    )
    if not all(chosen):
        notes.add(
            f"No label pictures are shown: {sum(map(bool, chosen)):,} of {len(chosen):,} labels "
            "have a picture, so having one would hint at the answer. Give --label-pictures a "
            "photo of every label."
        )
    split = held_out.split
    return Manifest(
        format_version=FORMAT_VERSION,
        settings=held_out.settings,
        identity=inputs.scorer.identity,
        provenance={
            "held_out_photos": len(split.held_out),
            "held_out_checksum": dataset_checksum(split.held_out),
            "second_folder_photos": len(split.second),
            "second_folder_checksum": dataset_checksum(split.second) if split.second else None,
            "calibration": held_out.calibration.model_dump(
                mode="json", exclude={"format_version", "identity"}
            ),
            **inputs.scorer.provenance,
            "versions": {name: version(name) for name in LIBRARIES},
        },
        notes=notes.lines,
        stimuli=[stimulus.id for stimulus in stimuli],
        practice=[candidate.id for candidate in practice],
        item_kind="picture",
        factors={name: list(dict.fromkeys(each[name] for each in levels)) for name in levels[0]},
        set_kinds=settings.set_kinds,
        top_k_accuracy=[float((ranks <= k + 1).mean()) for k in range(len(inputs.classes))],
        label_pictures=write_label_pictures(chosen, writer) if all(chosen) else [],
        pools=pools,
        candidates=candidates,
    )
