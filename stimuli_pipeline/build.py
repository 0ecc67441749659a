"""The whole pipeline: a folder of photos in, a run folder out."""

from collections import defaultdict
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

from stimuli_pipeline.bundle import (
    FORMAT_VERSION,
    Bundle,
    BundleWriter,
    Manifest,
    PoolFigures,
    select_stimuli,
)
from stimuli_pipeline.calibration import Calibration, read_calibration
from stimuli_pipeline.candidates import write_candidates
from stimuli_pipeline.crew import ALONE, Crew
from stimuli_pipeline.halves import Halves, split
from stimuli_pipeline.held_out import HeldOut, dataset_checksum, measure_held_out
from stimuli_pipeline.inputs import Inputs, read_inputs
from stimuli_pipeline.job import Job
from stimuli_pipeline.label_pictures import choose_label_pictures, write_label_pictures
from stimuli_pipeline.pools import Draw, draw_pools
from stimuli_pipeline.report import write_report
from stimuli_pipeline.run_folder import check_run_folder, new_results, occupied
from stimuli_pipeline.stimuli_table import write_stimuli_table
from stimuli_pipeline.strata import PAPER_BAND

LIBRARIES = ("labeling-study", "torch", "torchvision", "timm", "numpy", "pillow")


def build_stimuli(job: Job, crew: Crew = ALONE) -> Bundle | None:
    """Write all the results or none. Logits stay in the run folder either way.

    All of a crew score pictures. Only its leader goes on to write the bundle, and returns it.
    """
    settings = job.checked_settings()
    check_run_folder(job.out, list(filter(None, [job.images, job.second_folder])))
    with occupied(job.out, crew):
        inputs = read_inputs(job, settings, crew)
        scorer = inputs.scorer
        saved = job.calibration and read_calibration(job.calibration, scorer.identity, settings)
        halves = split(
            inputs.photos, inputs.second, inputs.kinship, settings, not saved, inputs.given
        )
        held_out = measure_held_out(halves, scorer, settings, saved or None)
        if not crew.leads:
            return None
        with new_results(job.out) as folder:
            notes = [*halves.notes, *([_reuse_note(saved, halves)] if saved else [])]
            _write_results(folder, inputs, held_out, notes)
    return Bundle(job.out / "bundle")


def _write_results(folder: Path, inputs: Inputs, held_out: HeldOut, notes: list[str]) -> None:
    given = defaultdict(list)
    for photo, stimulus in inputs.given.items():
        given[stimulus.stratum].append(photo)
    draws = draw_pools(held_out, given, inputs.representatives)
    writer = BundleWriter(folder / "bundle")
    manifest = _fill_bundle(writer, draws, inputs, held_out, [*notes, *_draw_notes(draws)])
    bundle = writer.finish(manifest, inputs.classes.tree)
    calibration = held_out.calibration.model_dump_json(indent=1) + "\n"
    (folder / "calibration.json").write_text(calibration, encoding="utf-8")
    write_stimuli_table(bundle, folder / "stimuli.csv")
    write_report(bundle, held_out, draws, list(inputs.given.values()), folder / "report.html")


def _reuse_note(saved: Calibration, halves: Halves) -> str:
    if saved.photos == dataset_checksum(halves.held_out):
        return (
            "A saved calibration of these same photos was reused. All were held out, those that it "
            "was calibrated on too, so coverage here is not an independent check."
        )
    return "A saved calibration of other photos was reused, so coverage is not guaranteed on these."


def _draw_notes(draws: list[Draw]) -> Iterator[str]:
    if any(draw.given for draw in draws):
        yield (
            "The stimuli's photos, corruptions and strata are the authors'. Pictures and sets were "
            "made afresh, so a stimulus may not meet this run's thresholds for its stratum."
        )
    else:
        yield "The stimuli were drawn, and not reviewed. Review them in the console."
    if widened := sum(draw.pool.band != PAPER_BAND for draw in draws):
        yield (
            f"Photos were few, so the band of set sizes was widened beyond the 45th to 55th "
            f"percentile in {widened} of {len(draws)} strata."
        )


def _fill_bundle(
    writer: BundleWriter, draws: list[Draw], inputs: Inputs, held_out: HeldOut, notes: list[str]
) -> Manifest:
    candidates = write_candidates(draws, held_out, inputs.scorer, writer)
    stimuli, practice = select_stimuli(candidates, held_out.settings)
    in_use = {candidate.photo_checksum for candidate in candidates}
    chosen = choose_label_pictures(
        [*inputs.representatives, *inputs.examples, *held_out.exemplars],
        [photo for photo in (*inputs.photos, *inputs.second) if photo.checksum in in_use],
        inputs.kinship,
        len(inputs.classes),
    )
    if not all(chosen):
        notes = [
            *notes,
            f"No label pictures are shown: {sum(map(bool, chosen)):,} of {len(chosen):,} labels "
            "have a picture, so having one would hint at the answer. Give --label-pictures a "
            "photo of every label.",
        ]
    halves = held_out.halves
    return Manifest(
        format_version=FORMAT_VERSION,
        settings=held_out.settings,
        identity=inputs.scorer.identity,
        provenance={
            "held_out_photos": len(halves.held_out),
            "held_out_checksum": dataset_checksum(halves.held_out),
            "second_folder_photos": len(halves.second),
            "second_folder_checksum": dataset_checksum(halves.second) if halves.second else None,
            "calibration": held_out.calibration.model_dump(
                mode="json", exclude={"format_version", "identity"}
            ),
            **inputs.scorer.provenance,
            "versions": {name: version(name) for name in LIBRARIES},
        },
        notes=notes,
        stimuli=[stimulus.id for stimulus in stimuli],
        practice=practice.id,
        label_pictures=write_label_pictures(chosen, writer) if all(chosen) else [],
        pools=[
            PoolFigures(**d.stratum._asdict(), pictures=len(d.pool.rows), coverage=d.coverage)
            for d in draws
        ],
        candidates=candidates,
    )
