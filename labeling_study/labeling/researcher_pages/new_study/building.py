"""Build stimuli from an upload, and build a draft's again when its settings need others."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tomlkit
from django.urls import reverse
from pydantic import ValidationError

from labeling_study.errors import StudyError
from labeling_study.hosting.data_folder import bundles_lock, draft_folder, require_room
from labeling_study.labeling.design.fitting import fit_to_bundle
from labeling_study.labeling.design.loading import delete_bundle_if_unused, store_bundle
from labeling_study.labeling.design.review import current_decisions, decide, rejected_items
from labeling_study.labeling.design.settings import StudyFile
from labeling_study.labeling.models import Decision
from labeling_study.labeling.researcher_pages.new_study import designs
from labeling_study.labeling.researcher_pages.new_study.uploads import Upload
from labeling_study.studies.design.lifecycle import change_settings, redesigning
from labeling_study.studies.design.settings_file import message_of
from labeling_study.studies.models import Study
from stimuli_pipeline.bundle import Bundle
from stimuli_pipeline.settings import SAMPLERS, StimuliSettings
from user_errors import Message

# These settings of [stimuli] need a model, and the console has only saved predictions.
NEED_A_MODEL = "corruptions corrupted severity survey survey_photos pick_worst explain"


def build(upload: Upload, design: StudyFile, work: Path) -> None:
    """Run `build_stimuli` on the uploaded files, as the work of the upload's job."""
    # Any other setting could name a file of this server, and the build needs none of them.
    rows = {"__all__": {"instructions"}}
    values = design.model_dump(
        mode="json",
        include={"stimuli", "trials", "conditions", "phases"},
        exclude={"conditions": rows, "phases": rows},
        exclude_unset=True,
        exclude_none=True,
    )
    (config := work / "study.toml").write_text(tomlkit.dumps(values), "utf-8")
    arguments = ["build_stimuli", f"--config={config}", *upload.read("choices")["options"]]
    upload.build.make_report("Reading the files", arguments, work, upload.files)
    require_room(sum(file.stat().st_size for file in upload.build.folder.rglob("*")))


def can_rebuild(study: Study) -> bool:
    return study.state == Study.State.DRAFT and draft_folder(study.token).exists()


def fixed_settings(study: Study) -> list[str]:
    """Return the settings of the stimuli that the Settings page can't change."""
    return [f"stimuli.{n}" for n in NEED_A_MODEL.split()] if can_rebuild(study) else ["stimuli"]


def rebuild_reason(study: Study, design: StudyFile) -> str:
    """Return why a design needs other stimuli, if it does and they can be built."""
    return next(_needs(study, design), ("",))[0] if can_rebuild(study) else ""


def _needs(study: Study, design: StudyFile) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each thing that the study's stimuli lack, with the settings that would give it."""
    materials, asked = study.materials, design.stimuli
    manifest = materials.bundle.manifest
    if asked.model_dump() != materials.design.stimuli.model_dump():
        yield "The settings of the stimuli have changed.", {}
    if design.trials.practice > len(manifest.practice):
        yield "More items must be set aside for practice.", {}
    held_out = sum(pool.items for pool in manifest.pools) - design.trials.practice
    is_count_free = SAMPLERS[asked.sampling].takes_count and asked.count == manifest.settings.count
    if is_count_free and len(materials.stimuli) < design.trial_count <= held_out:
        yield "More stimuli must be drawn for so many trials.", {"count": design.trial_count}
    sets = [dict(one) for one in design.conditions if one.needs_sets]
    if sets and not asked.calibration_share:
        reason = "Prediction sets are calibrated on half of the items, which are then not shown."
        yield reason, {"calibration_share": 0.5}
    for name in ("alpha", "method", "coverage_for"):
        further = "other_coverage_for" if name == "coverage_for" else f"other_{name}s"
        held = asked.alphas if name == "alpha" else (dict(asked)[name], *dict(asked)[further])
        if lacking := sorted({one[name] for one in sets} - {None, *held}):
            reason = f"The stimuli have no prediction sets for {lacking[0]} yet."
            yield reason, {further: [*dict(asked)[further], *lacking]}


def rebuild(study: Study, design: StudyFile) -> str:
    """Start to build the stimuli that a design needs, and return the address of the progress page.

    If that succeeds, the study gets the stimuli and the design. If not, it stays as it is.
    """
    values, upload = designs.given_values(design), Upload(draft_folder(study.token))
    for _, changes in _needs(study, design):
        values["stimuli"] |= changes
    if design.stimuli.has_strata and not study.materials.design.stimuli.has_strata:
        values["trials"] |= designs.CLEAN_TRIALS | {"count": None}
    try:
        design = StudyFile.model_validate(values)
    except ValidationError as error:
        raise StudyError(message_of(error.errors()[0]).text) from None

    def work(folder: Path) -> None:
        build(upload, design, folder)
        bundle = Bundle(upload.build.folder / "bundle")
        cut, notes = designs.cut_to_bundle(design, bundle, rejected_items(study))
        fitted = fit_to_bundle(cut.model_copy(update={"stimuli": StimuliSettings()}), bundle)
        bundle = store_bundle(bundle.folder)
        try:
            _replace_bundle(study, bundle, fitted)
        finally:
            for checksum in (study.materials.bundle_checksum, bundle.checksum):
                delete_bundle_if_unused(checksum)
        for note in notes:
            upload.build.record(note=Message.of(note))

    with upload.changing():
        upload.build.delete()
        upload.build.start(work)
    return reverse("rebuilding", args=[study.slug])


def _replace_bundle(before: Study, bundle: Bundle, design: StudyFile) -> None:
    """Give a draft new stimuli and settings, and repeat its review on the same items."""
    with bundles_lock(), redesigning(before) as study:
        if study.settings != before.settings or not can_rebuild(study):
            raise StudyError("The study was changed or opened meanwhile. Save the settings again.")
        materials, decisions = study.materials, current_decisions(study)
        by_item = {materials.bundle.candidates[d.subject].item_checksum: d for d in decisions}
        study.decisions.all().delete()
        materials.bundle_checksum, materials.label_pictures = bundle.checksum, {}
        materials.use(bundle.manifest.stimuli, bundle.manifest.practice)
        materials.save()
        change_settings(study, design, delete_test_data=True)
        for candidate in bundle.manifest.candidates:
            old = by_item.get(candidate.item_checksum)
            if old and old.verdict == Decision.Verdict.REJECT:
                decide(study, candidate.id, old.verdict, old.reason, old.reviewer)
            elif old:
                old.pk, old.subject = None, candidate.id
                old.save()
        # The changes above were each saved, and the end of this block must not undo them.
        study.refresh_from_db()
