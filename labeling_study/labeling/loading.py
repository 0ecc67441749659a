"""Make a study from a bundle."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory

from django.db import IntegrityError, transaction

from labeling_study.labeling.models import Materials, Stimulus, bundle_folder
from labeling_study.labeling.study_file import StudyFile
from labeling_study.studies.errors import StudyError
from labeling_study.studies.models import Study
from labeling_study.studies.settings_file import toml_value
from stimuli_pipeline.bundle import CELLS, Bundle, unpack_bundle

TASK = "labeling"


def load_study(source: Path, slug: str, design: StudyFile) -> Study:
    """Keep a checked copy of the bundle, and make the study. On a mistake, nothing is kept."""
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,49}", slug, re.IGNORECASE | re.ASCII):
        raise StudyError(f'"{slug}" can\'t be a slug. Use up to 50 letters, digits and hyphens.')
    slug = slug.lower()
    in_use = StudyError(f'The slug "{slug}" is already in use. Choose another --slug.')
    if Study.objects.filter(slug=slug).exists():
        raise in_use

    store = bundle_folder("")
    store.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=store, prefix=".partial-") as staging:
        bundle = unpack_bundle(source, Path(staging) / "bundle")
        _check_fit(design, bundle)
        if not bundle_folder(bundle.checksum).exists():
            bundle.folder.rename(bundle_folder(bundle.checksum))

    manifest = bundle.manifest
    settings = design.model_copy(update={"stimuli": manifest.settings}).model_dump(mode="json")
    try:
        with transaction.atomic():
            study = Study.objects.create(slug=slug, task=TASK, settings=settings)
            Materials.objects.create(study=study, bundle_checksum=bundle.checksum)
            Stimulus.objects.bulk_create(
                Stimulus(
                    study=study,
                    candidate=name,
                    practice=name == manifest.practice,
                    reviewed=bundle.candidates[name].given,
                )
                for name in (*manifest.stimuli, manifest.practice)
            )
    except IntegrityError:
        raise in_use from None
    return study


def _check_fit(design: StudyFile, bundle: Bundle) -> None:
    built_with = bundle.manifest.settings
    picked = {"corruptions"} if design.stimuli.pick_worst else set()
    for name in sorted(design.stimuli.model_fields_set - picked):
        if (asked := getattr(design.stimuli, name)) != (held := getattr(built_with, name)):
            raise StudyError(
                f"The config has stimuli.{name} = {toml_value(asked)}, but the bundle was built "
                f"with {toml_value(held)}. Match it, or run build_stimuli with this --config."
            )
    for kind, shift in (("clean", "in"), ("corrupted", "out")):
        for cell in CELLS:
            needed = getattr(design.trials, kind).of(cell)
            have = sum((s.shift, s.stratum.cell) == (shift, cell) for s in bundle.stimuli)
            if needed > have:
                raise StudyError(
                    f"trials.{kind} asks for {needed} {', '.join(cell)} stimuli, and the bundle "
                    f"has {have}. Pass the --config that it was built with, or ask for fewer."
                )
    for condition in design.conditions:
        try:
            condition.check(bundle)
        except ValueError as error:
            raise StudyError(f'In the condition "{condition.name}", {error}.') from None
