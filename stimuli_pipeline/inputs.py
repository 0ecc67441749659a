"""Read and check everything that a job names, before the long run."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import chain
from pathlib import Path

from stimuli_pipeline.datasets import imagenet
from stimuli_pipeline.datasets.calibration_split.duplicates import DuplicateGroups
from stimuli_pipeline.datasets.classes import Classes, canonical, named_classes
from stimuli_pipeline.datasets.deep_pictures import deep_values, extent, scale_for
from stimuli_pipeline.datasets.items import Item, Key, Listing, Text
from stimuli_pipeline.datasets.labels import (
    label_photos,
    label_texts,
    leave_out_training_folders,
    open_dataset,
)
from stimuli_pipeline.datasets.layouts import list_photos
from stimuli_pipeline.datasets.photos import CheckedPhoto, Photo, check_photos, checking_photos
from stimuli_pipeline.datasets.tables.classes_file import read_class_names
from stimuli_pipeline.datasets.tables.details import Details
from stimuli_pipeline.datasets.tables.table import Opener, Table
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
from stimuli_pipeline.scoring.accuracy import check_copies, note_numbers
from stimuli_pipeline.scoring.saved.columns import class_columns, find_class_names
from stimuli_pipeline.scoring.saved.reading import ARRAY_SUFFIXES, Scores, read_arrays, read_scores
from stimuli_pipeline.scoring.saved.scorer import SavedScorer, logits_by_item, rows_by_name
from stimuli_pipeline.scoring.scorer import Logits, Scorer
from stimuli_pipeline.settings import StimuliSettings
from user_errors import named, phrase


@dataclass(frozen=True)
class Inputs:
    """A run's inputs. `examples` are the label pictures, and `given` the authors' stimuli.

    `numbered_headings` are the columns of scores, if their order gave the labels' numbers a class.
    """

    classes: Classes
    scorer: Scorer
    details: Details
    items: Sequence[Item]
    second: list[CheckedPhoto]
    examples: list[CheckedPhoto]
    representatives: list[CheckedPhoto]
    given: dict[CheckedPhoto, AuthorsStimulus]
    duplicates: DuplicateGroups
    numbered_headings: list[str]


def read_inputs(
    job: Job, settings: StimuliSettings, processes: ProcessGroup, notes: Notes
) -> Inputs:
    """Read every input, with the checks that take no time first."""
    open_table = cache(partial(Table, columns=job.columns, role="id" if job.texts else "file"))
    listing, details = _listing(job, open_table, notes), Details()
    if not listing.source and (job.columns.keys() & {"label", "group"}):
        raise PipelineError(
            phrase(
                "--columns names the columns of a labels file. Give it with --labels.",
                page="Choose the column of the labels under {--columns label=}.",
            )
        )
    scores = _scores(job.scores, job, open_table)
    classes, numbered_headings = _classes(job, listing, scores, notes)
    if (settings.match_top_k or 0) >= len(classes):
        raise PipelineError(
            f"Top-{settings.match_top_k} of {len(classes)} classes is always right.",
            phrase("Lower {stimuli.match_top_k}."),
        )
    items, rows = _labelled(listing, scores, classes, details, job, open_table, notes)
    main, shifted = _photos_among(items), []
    if job.second_folder:
        listing = list_photos(job.second_folder, None, open_table, notes)
        scores = _scores(job.second_logits, job, open_table)
        more, second_rows = _labelled(listing, scores, classes, details, job, open_table, notes)
        shifted, rows = _photos_among(more), rows | second_rows
    details.settle(notes)
    pictures = open_dataset(job.label_pictures, classes, None, notes) if job.label_pictures else []
    main, shifted, pictures = _on_one_scale([main, shifted, pictures], processes, notes)
    chosen, shown = job.authors_stimuli, job.authors_representatives
    stimuli = read_authors_stimuli(chosen, main, settings) if chosen else []
    representatives = read_representatives(shown, main) if shown else []

    with checking_photos(main, "Checking photos", notes, processes, not chosen) as finish_checking:
        # Loading a model takes seconds on one core, while the others check the photos.
        scorer = (
            SavedScorer(rows, classes) if rows else _model(job, settings, classes, processes, notes)
        )
        photos = finish_checking()
    second = check_photos(shifted, "Checking second folder", notes, processes)
    examples = check_photos(pictures, "Checking label pictures", notes, processes)
    named = {photo.name: photo for photo in photos}
    checked: list[Item] = [*photos, *(item for item in items if isinstance(item, Text))]
    for folder in (checked, second) if rows else ():
        check_copies(folder, rows, notes)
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
        numbered_headings,
    )


def _listing(job: Job, open_table: Opener, notes: Notes) -> Listing:
    """List the items. The file of scores labels them if it can, and nothing else does."""
    scores, named = _as_table(job.scores), job.columns.get("label")

    def labels_in(path: Path | None) -> Path | None:
        table = path and open_table(path)
        place = table and (table.column(named) if named else table.find("label"))
        return None if place is None else path

    if job.texts:
        labels = job.labels or labels_in(job.texts) or labels_in(scores)
        return list_texts(
            open_table(job.texts), open_table(labels or job.texts), notes, job.decode_html
        )
    assert job.images
    labels = job.labels or (labels_in(scores) if named else None)
    listing = list_photos(job.images, labels, open_table, notes)
    is_labelled = any(e.labels or imagenet.photo_number(e.name) for e in listing.entries)
    if not (listing.source or is_labelled) and labels_in(scores):
        return list_photos(job.images, scores, open_table, notes)
    return listing


def _scores(path: Path | None, job: Job, open_table: Opener) -> Scores | None:
    if not path:
        return None
    if not _as_table(path):
        return read_arrays(path, "id" if job.texts else "file")
    return read_scores(open_table(path), job.settings.factors, bool(job.probabilities))


def _classes(
    job: Job, listing: Listing, scores: Scores | None, notes: Notes
) -> tuple[Classes, list[str]]:
    """Return the classes, and the scores' headings if those gave the labels' numbers a class."""
    # Of a photo's folders, the label is one that a heading has, and if possible no number.
    headings = " ".join(map(canonical, scores.headings if scores else ()))
    written = dict.fromkeys(entry.labels for entry in listing.entries if entry.labels)
    labels = [
        min(some, key=lambda t: (canonical(t) not in headings, t.isdecimal())) for some in written
    ]
    names = scores and not job.classes and find_class_names(scores, labels)
    names = read_class_names(job.classes, notes, chain(*written)) if job.classes else names or None
    classes = named_classes(names, job.tree, labels)
    if not (note_numbers(labels, classes, notes) and scores and not job.classes):
        return classes, []
    return classes, [scores.headings[c] for c in class_columns(scores, classes) if c is not None]


def _as_table(path: Path | None) -> Path | None:
    """Return a file of labels or scores, unless it holds arrays or is one of ImageNet's own."""
    is_other = path and (path.suffix.lower() in ARRAY_SUFFIXES or imagenet.is_source(path))
    return None if is_other else path


def _photos_among(items: Sequence[Photo | Text]) -> list[Photo]:
    return [item for item in items if isinstance(item, Photo)]


def _labelled(
    listing: Listing,
    scores: Scores | None,
    classes: Classes,
    details: Details,
    job: Job,
    open_table: Opener,
    notes: Notes,
) -> tuple[Sequence[Photo | Text], dict[Key, Logits]]:
    """Return a listing's items with their classes, and their logits if those are saved."""
    if job.images:
        leave_out_training_folders(listing, classes, notes)
    places, rows = rows_by_name(scores.table, listing, notes) if scores else {}, {}
    label = label_texts if job.texts else label_photos
    items: Sequence[Photo | Text] = label(listing, classes, notes)
    if scores:
        rows = logits_by_item(scores, places, items, classes, bool(job.probabilities), notes)
        items = [item for item in items if item.key in rows]
    present = len({item.label for item in items})
    share = "all" if present == len(classes) else f"{present:,} of the"
    names = f": {first_few(classes.names)}" if classes.are_own else " of ImageNet"
    place = f'the {"file" if job.texts else "folder"} "{listing.folder.absolute().name}"'
    notes.add(
        f"Read {counted(len(items), notes.noun)} from {place}, in {share} {len(classes):,} "
        f"classes{names}."
    )
    paths = map(_as_table, (listing.source, job.texts, scores.table.path if scores else None))
    tables = [open_table(path) for path in dict.fromkeys(paths) if path]
    for role in ("note", "split"):
        if (name := job.columns.get(role)) and all(t.column(name) is None for t in tables):
            problem = '{option} names "{name}", but no file has that column.'
            raise PipelineError(phrase(problem, option=named(f"--columns {role}="), name=name))
    details.read(tables, listing, items, job.settings.factors, classes, notes)
    return items, rows


def _on_one_scale(
    folders: list[list[Photo]], processes: ProcessGroup, notes: Notes
) -> list[list[Photo]]:
    """Give all the deep pictures one scale, so that a value is the same grey in each."""
    paths, cores = processes.share([p.path for photos in folders for p in photos]), processes.cores
    with ThreadPoolExecutor(cores) as pool:
        parts = pool.map(lambda start: [*map(_extent, paths[start::cores])], range(cores))
    if not (extents := dict(filter(None, processes.merged([*chain(*parts)])))):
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
