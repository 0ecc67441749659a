"""Keep a checked copy of a bundle, and make a study from it."""

from collections.abc import Callable
from pathlib import Path

from labeling_study.errors import StudyError
from labeling_study.hosting.scratch import scratch
from labeling_study.labeling.design.settings import TASK, StudyFile, TrialSettings
from labeling_study.labeling.design.strategy_codes import give_default_codes
from labeling_study.labeling.models import Materials, bundle_folder, open_bundle
from labeling_study.studies.design.lifecycle import free_slug, new_study
from labeling_study.studies.design.settings_file import toml_value
from labeling_study.studies.models import Study
from stimuli_pipeline.bundle import CELLS, Bundle, CellCounts, unpack_bundle
from stimuli_pipeline.settings import StimuliSettings

SHIFTS = {"clean": "in", "corrupted": "out"}


def load_study(source: Path, slug: str, design: StudyFile | None) -> Study:
    """Store a bundle, and make a draft from it. After a mistake, nothing is stored."""
    free_slug(slug)
    bundle = store_bundle(source, lambda new: check_fit(design or design_for(new), new))
    return make_study(bundle, slug, design or design_for(bundle))


def store_bundle(source: Path, check: Callable[[Bundle], None] = lambda bundle: None) -> Bundle:
    """Copy a bundle into the data folder, with every file checked."""
    with scratch(bundle_folder("")) as staging:
        bundle = unpack_bundle(source, staging / "bundle")
        check(bundle)
        if not bundle_folder(bundle.checksum).exists():
            bundle.folder.rename(bundle_folder(bundle.checksum))
    return open_bundle(bundle_folder(bundle.checksum))


def stored_bundles() -> list[Bundle]:
    """Return the bundles in the data folder, the newest first."""
    folders = sorted(bundle_folder("").glob("[!.]*/"), key=lambda path: -path.stat().st_mtime)
    return [open_bundle(folder) for folder in folders]


def make_study(bundle: Bundle, slug: str, design: StudyFile) -> Study:
    check_fit(design, bundle)
    manifest = bundle.manifest
    stimuli = StimuliSettings.from_record(manifest.settings)
    settings = design.model_copy(update={"stimuli": stimuli}).model_dump(mode="json")
    with new_study(slug, TASK, settings) as study:
        Materials.objects.create(
            study=study,
            bundle_checksum=bundle.checksum,
            stimuli=manifest.stimuli,
            practice=" ".join(manifest.practice),
        )
        give_default_codes(study)
    return study


def design_for(bundle: Bundle) -> StudyFile:
    """Return the paper's design, without the trials and conditions that the bundle can't serve."""
    conditions = [c for c in StudyFile().conditions if getattr(c, "k", 1) <= len(bundle.tree)]
    return StudyFile.model_validate({"trials": _trials_for(bundle), "conditions": conditions})


def _trials_for(bundle: Bundle) -> TrialSettings:
    paper, counts = TrialSettings(), {}
    for kind, shift in SHIFTS.items():
        wanted, stock = getattr(paper, kind), _stock(bundle, shift)
        counts[kind] = {"_".join(cell): min(wanted.of(cell), stock.of(cell)) for cell in CELLS}
    return TrialSettings.model_validate(counts)


def _stock(bundle: Bundle, shift: str) -> CellCounts:
    levels = [s.factors for s in bundle.stimuli]
    cells = [(f["difficulty"], f["size"]) for f in levels if f["shift"] == shift]
    return CellCounts.model_validate(
        {"_".join(cell): min(1000, cells.count(cell)) for cell in CELLS}
    )


def check_fit(design: StudyFile, bundle: Bundle) -> None:
    built_with = StimuliSettings.from_record(bundle.manifest.settings)
    picked = {"corruptions"} if design.stimuli.pick_worst else set()
    for name in sorted(design.stimuli.model_fields_set - picked):
        if (asked := getattr(design.stimuli, name)) != (held := getattr(built_with, name)):
            raise StudyError(
                f"The config has stimuli.{name} = {toml_value(asked)}, but the bundle was built "
                f"with {toml_value(held)}. Match it, or run build_stimuli with this --config."
            )
    for kind, shift in SHIFTS.items():
        for cell in CELLS:
            needed, have = getattr(design.trials, kind).of(cell), _stock(bundle, shift).of(cell)
            if needed > have:
                raise StudyError(
                    f"trials.{kind} asks for {needed} {', '.join(cell)} stimuli, and the bundle "
                    f"has {have}. Write {kind} = {toml_value(getattr(_trials_for(bundle), kind))} "
                    "under [trials], or build the bundle with more."
                )
    for condition in design.conditions:
        try:
            condition.check(bundle)
        except ValueError as error:
            raise StudyError(f'In the condition "{condition.name}", {error}.') from None
