"""Read and check everything that a job names, before the long run."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from stimuli_pipeline.datasets import imagenet
from stimuli_pipeline.datasets.calibration_split.duplicates import DuplicateGroups
from stimuli_pipeline.datasets.classes import Classes, named_classes
from stimuli_pipeline.datasets.deep_pictures import deep_values, extent, scale_for
from stimuli_pipeline.datasets.items import Item, Key, Listing, Text
from stimuli_pipeline.datasets.labels import label_photos, label_texts, open_dataset
from stimuli_pipeline.datasets.layouts import list_photos
from stimuli_pipeline.datasets.photos import CheckedPhoto, Photo, check_photos
from stimuli_pipeline.datasets.tables.classes_file import read_class_names
from stimuli_pipeline.datasets.tables.details import Details
from stimuli_pipeline.datasets.tables.table import Table
from stimuli_pipeline.datasets.tables.texts_file import list_texts
from stimuli_pipeline.errors import PipelineError, counted, first_few
from stimuli_pipeline.job import Job
from stimuli_pipeline.notes import Notes
from stimuli_pipeline.processes import ProcessGroup
from stimuli_pipeline.sampling.authors import (
    AuthorsStimulus,
    read_authors_stimuli,
    read_representatives,
)
from stimuli_pipeline.scoring.saved.columns import find_class_names
from stimuli_pipeline.scoring.saved.reading import ARRAY_SUFFIXES, ScoreTable, read_scores
from stimuli_pipeline.scoring.saved.scorer import SavedScorer, logits_by_item
from stimuli_pipeline.scoring.scorer import Logits, Scorer
from stimuli_pipeline.settings import StimuliSettings


@dataclass(frozen=True)
class Inputs:
    """A run's inputs. `examples` are the label pictures, and `given` the authors' stimuli."""

    classes: Classes
    scorer: Scorer
    details: Details
    items: Sequence[Item]
    second: list[CheckedPhoto]
    examples: list[CheckedPhoto]
    representatives: list[CheckedPhoto]
    given: dict[CheckedPhoto, AuthorsStimulus]
    duplicates: DuplicateGroups


def read_inputs(
    job: Job, settings: StimuliSettings, processes: ProcessGroup, notes: Notes
) -> Inputs:
    """Read every input, with the checks that take no time first."""
    listing, details = _listing(job, notes), Details()
    if not listing.source and (job.columns.keys() & {"label", "group"}):
        raise PipelineError("--columns names the columns of a labels file. Give it with --labels.")
    reading = listing, job.columns, notes, settings.factors, bool(job.probabilities)
    table = read_scores(job.scores, *reading) if job.scores else None
    if job.classes:
        written = (text for entry in listing.entries for text in entry.labels)
        classes = named_classes(read_class_names(job.classes, notes, written), job.tree)
    else:
        classes = Classes(find_class_names(table, listing) if table else None, job.tree)
    if (settings.match_top_k or 0) >= len(classes):
        raise PipelineError(
            f"Top-{settings.match_top_k} of {len(classes)} classes is always right. Lower "
            "stimuli.match_top_k."
        )
    items, rows = _labelled(listing, table, classes, details, job, notes)
    main, shifted = _photos_among(items), []
    if job.second_folder:
        listing = list_photos(job.second_folder, None, job.columns, notes)
        if job.second_logits:
            table = read_scores(job.second_logits, listing, *reading[1:])
        more, second_rows = _labelled(listing, table, classes, details, job, notes)
        shifted, rows = _photos_among(more), rows | second_rows
    details.settle(notes)
    pictures = open_dataset(job.label_pictures, classes, None, notes) if job.label_pictures else []
    main, shifted, pictures = _on_one_scale([main, shifted, pictures], processes, notes)
    chosen, shown = job.authors_stimuli, job.authors_representatives
    stimuli = read_authors_stimuli(chosen, main, settings) if chosen else []
    representatives = read_representatives(shown, main) if shown else []

    photos = check_photos(main, "Checking photos", notes, processes, upright=not chosen)
    second = check_photos(shifted, "Checking second folder", notes, processes)
    examples = check_photos(pictures, "Checking label pictures", notes, processes)
    scorer = (
        SavedScorer(rows, classes) if rows else _model(job, settings, classes, processes, notes)
    )
    named = {photo.name: photo for photo in photos}
    checked: list[Item] = [*photos, *(item for item in items if isinstance(item, Text))]
    return Inputs(
        classes,
        scorer,
        details,
        checked,
        second,
        examples,
        [replace(named[name], label=label) for name, label in representatives if name in named],
        {named[stimulus.photo]: stimulus for stimulus in stimuli if stimulus.photo in named},
        DuplicateGroups([*checked, *second, *examples]),
    )


def _listing(job: Job, notes: Notes) -> Listing:
    """List the items. The file of scores labels them if it can, and nothing else does."""
    role, scores = "id" if job.texts else "file", _as_table(job.scores)

    def labels_in(path: Path | None) -> Path | None:
        table = path and Table(path, job.columns, role)
        named = job.columns.get("label")
        place = table and (table.first_of(named) if named else table.column("label"))
        return None if place is None else path

    if job.texts:
        labels = job.labels or labels_in(job.texts) or labels_in(scores)
        return list_texts(job.texts, labels, job.columns, notes)
    assert job.images
    labels = job.labels or (labels_in(scores) if job.columns.get("label") else None)
    listing = list_photos(job.images, labels, job.columns, notes)
    is_labelled = any(e.labels or imagenet.photo_number(e.name) for e in listing.entries)
    if not (listing.source or is_labelled) and labels_in(scores):
        return list_photos(job.images, scores, job.columns, notes)
    return listing


def _as_table(path: Path | None) -> Path | None:
    """Return a file of labels or scores, unless it holds arrays or is one of ImageNet's own."""
    is_other = path and (path.suffix.lower() in ARRAY_SUFFIXES or imagenet.is_source(path))
    return None if is_other else path


def _photos_among(items: Sequence[Photo | Text]) -> list[Photo]:
    return [item for item in items if isinstance(item, Photo)]


def _labelled(
    listing: Listing,
    table: ScoreTable | None,
    classes: Classes,
    details: Details,
    job: Job,
    notes: Notes,
) -> tuple[Sequence[Photo | Text], dict[Key, Logits]]:
    """Return a listing's items with their classes, and their logits if those are saved."""
    items: Sequence[Photo | Text] = (label_texts if job.texts else label_photos)(
        listing, classes, notes
    )
    rows = logits_by_item(table, items, classes, bool(job.probabilities), notes) if table else {}
    items = [item for item in items if item.key in rows or not table]
    present = len({item.label for item in items})
    share = "all" if present == len(classes) else f"{present:,} of the"
    names = f": {first_few(classes.names)}" if classes.are_own else " of ImageNet"
    place = f'the {"file" if job.texts else "folder"} "{listing.folder.absolute().name}"'
    notes.add(
        f"Read {counted(len(items), notes.noun)} from {place}, in {share} {len(classes):,} "
        f"classes{names}."
    )
    paths = map(_as_table, (listing.source, job.texts, table.path if table else None))
    tables = [Table(path, job.columns, listing.role) for path in dict.fromkeys(paths) if path]
    if (named := job.columns.get("note")) and all(t.first_of(named) is None for t in tables):
        raise PipelineError(f'--columns note= names "{named}", but no file has that column.')
    details.read(tables, listing, items, job.settings.factors, classes, notes)
    return items, rows


def _on_one_scale(
    folders: list[list[Photo]], processes: ProcessGroup, notes: Notes
) -> list[list[Photo]]:
    """Give all the deep pictures one scale, so that a value is the same grey in each."""
    paths = [photo.path for photos in folders for photo in photos]
    with ThreadPoolExecutor(processes.cores) as pool:
        found = processes.merged(list(pool.map(_extent, processes.share(paths))))
    if not (extents := dict(filter(None, found))):
        return folders
    low, high = scale = scale_for(list(extents.values()))
    notes.add(f"In all pictures of more than 8 bits, {low:g} is black and {high:g} is white.")
    return [[replace(p, scale=scale) if p.path in extents else p for p in ps] for ps in folders]


def _extent(path: Path) -> tuple[Path, list[float]] | None:
    # The check of the photos names the broken ones, whatever each decoder raises.
    with suppress(Exception), path.open("rb") as file:
        is_jpeg = file.peek().startswith(b"\xff\xd8")
        if not is_jpeg and (values := deep_values(file.read())) is not None:
            return path, extent(values)
    return None


def _model(
    job: Job, settings: StimuliSettings, classes: Classes, processes: ProcessGroup, notes: Notes
) -> Scorer:
    from stimuli_pipeline.scoring.model_scorer import ModelScorer
    from stimuli_pipeline.scoring.models.devices import find_device
    from stimuli_pipeline.scoring.models.loading import PAPER_MODEL, load_classifier

    device, name = find_device(job.device, processes.local_rank), job.model or PAPER_MODEL
    at_test_size = job.input_size == "test"
    classifier = load_classifier(name, job.weights, device, classes, at_test_size, notes)
    return ModelScorer(classifier, settings, job.out, job.speed, processes, notes.say)
