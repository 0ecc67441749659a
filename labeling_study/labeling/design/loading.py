"""Store a checked copy of a bundle, make a study from it, and delete it with its last study."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from labeling_study.errors import StudyError
from labeling_study.hosting.data_folder import bundles_lock
from labeling_study.hosting.scratch import scratch
from labeling_study.labeling.design.fitting import fit_to_bundle
from labeling_study.labeling.design.settings import TASK, StudyFile
from labeling_study.labeling.design.strategy_codes import PAPER_CODES
from labeling_study.labeling.models import Materials, StrategyCode, bundle_folder, open_bundle
from labeling_study.studies.design.lifecycle import free_slug, new_study
from labeling_study.studies.models import Study
from labeling_study.studies.tasks import TASKS
from stimuli_pipeline.bundle import Bundle, unpack_bundle


def load_study(source: Path, slug: str, design: StudyFile | None, **fields: str) -> Study:
    """Store a bundle, and make a draft from it. After a mistake, nothing is stored."""
    free_slug(slug)
    return make_study(store_bundle(source, partial(fit_to_bundle, design)), slug, design, **fields)


def store_bundle(source: Path, check: Callable[[Bundle], object] = lambda bundle: None) -> Bundle:
    """Copy a bundle into the data folder, with every file checked."""
    with scratch(bundle_folder("")) as staging:
        bundle = unpack_bundle(source, staging / "bundle")
        check(bundle)
        if not bundle_folder(bundle.checksum).exists():
            bundle.folder.rename(bundle_folder(bundle.checksum))
    return open_bundle(bundle_folder(bundle.checksum))


def make_study(bundle: Bundle, slug: str, design: StudyFile | None, **fields: str) -> Study:
    materials = Materials(study=Study(), bundle_checksum=bundle.checksum)
    materials.use(bundle.manifest.stimuli, bundle.manifest.practice)
    design = TASKS[TASK].completed(materials.study, fit_to_bundle(design, bundle))
    settings = design.model_dump(mode="json")
    with bundles_lock(), new_study(slug, TASK, settings, **fields) as study:
        if not bundle.folder.exists():
            raise StudyError("Those stimuli were deleted with another study just now. Try again.")
        materials.study = study
        materials.save(force_insert=True)
        StrategyCode.objects.bulk_create(
            StrategyCode(study=study, number=number, name=name, description=description)
            for number, (name, description) in enumerate(PAPER_CODES, start=1)
        )
    return study


def delete_bundle_if_unused(checksum: str) -> None:
    with bundles_lock(), scratch(bundle_folder("")) as trash, suppress(FileNotFoundError):
        if not Materials.objects.filter(bundle_checksum=checksum).exists():
            bundle_folder(checksum).rename(trash / checksum)
