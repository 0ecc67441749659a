"""Read and check everything that a job names, before the long run."""

from dataclasses import dataclass, replace
from pathlib import Path

from stimuli_pipeline.datasets.classes import Classes, named_classes
from stimuli_pipeline.datasets.classes_file import read_class_names
from stimuli_pipeline.datasets.duplicates import DuplicateGroups
from stimuli_pipeline.datasets.labels import label_photos, open_dataset
from stimuli_pipeline.datasets.layouts import Listing, list_photos
from stimuli_pipeline.datasets.photos import CheckedPhoto, Photo, check_photos
from stimuli_pipeline.datasets.tables import Table
from stimuli_pipeline.errors import PipelineError, counted, first_few
from stimuli_pipeline.job import Job
from stimuli_pipeline.notes import Notes
from stimuli_pipeline.processes import ProcessGroup
from stimuli_pipeline.sampling.authors import (
    AuthorsStimulus,
    read_authors_stimuli,
    read_representatives,
)
from stimuli_pipeline.scoring.model_scorer import ModelScorer
from stimuli_pipeline.scoring.models.loading import PAPER_MODEL, find_device, load_classifier
from stimuli_pipeline.scoring.saved.columns import find_class_names
from stimuli_pipeline.scoring.saved.reading import ScoreTable, read_scores
from stimuli_pipeline.scoring.saved.scorer import SavedScorer, logits_by_photo
from stimuli_pipeline.scoring.scorer import Logits, Scorer
from stimuli_pipeline.settings import StimuliSettings


@dataclass(frozen=True)
class Inputs:
    """A run's inputs. `examples` are the label pictures, and `given` the authors' stimuli."""

    classes: Classes
    scorer: Scorer
    photos: list[CheckedPhoto]
    second: list[CheckedPhoto]
    examples: list[CheckedPhoto]
    representatives: list[CheckedPhoto]
    given: dict[CheckedPhoto, AuthorsStimulus]
    duplicates: DuplicateGroups


def read_inputs(
    job: Job, settings: StimuliSettings, processes: ProcessGroup, notes: Notes
) -> Inputs:
    """Read every input, with the checks that take no time first."""
    listing = list_photos(job.images, _labels_file(job), job.columns, notes)
    if not listing.source and (job.columns.keys() - {"file"}):
        raise PipelineError("--columns names the columns of a labels file. Give it with --labels.")
    table = read_scores(job.scores, listing, job.columns, notes) if job.scores else None
    if job.classes:
        written = (text for entry in listing.entries for text in entry.labels)
        classes = named_classes(read_class_names(job.classes, notes, written), job.tree)
    else:
        classes = Classes(find_class_names(table, listing) if table else None, job.tree)
    main, rows = _labelled(listing, table, classes, job, notes)
    shifted: list[Photo] = []
    if job.second_folder:
        listing = list_photos(job.second_folder, None, job.columns, notes)
        if job.second_logits:
            table = read_scores(job.second_logits, listing, job.columns, notes)
        shifted, second_rows = _labelled(listing, table, classes, job, notes)
        rows |= second_rows
    pictures = open_dataset(job.label_pictures, classes, None, notes) if job.label_pictures else []
    chosen, shown = job.authors_stimuli, job.authors_representatives
    stimuli = read_authors_stimuli(chosen, main, settings) if chosen else []
    representatives = read_representatives(shown, main) if shown else []

    scorer = (
        SavedScorer(rows, classes) if rows else _model(job, settings, classes, processes, notes)
    )
    photos = check_photos(main, "Checking photos", notes, processes, upright=not chosen)
    second = check_photos(shifted, "Checking second folder", notes, processes)
    examples = check_photos(pictures, "Checking label pictures", notes, processes)
    named = {photo.name: photo for photo in photos}
    return Inputs(
        classes,
        scorer,
        photos,
        second,
        examples,
        [replace(named[name], label=label) for name, label in representatives if name in named],
        {named[stimulus.photo]: stimulus for stimulus in stimuli if stimulus.photo in named},
        DuplicateGroups([*photos, *second, *examples]),
    )


def _labels_file(job: Job) -> Path | None:
    """Return --labels, or the file of scores if the label column that --columns names is in it."""
    if job.labels or not (job.scores and job.columns.get("label")) or job.scores.suffix == ".npz":
        return job.labels
    is_there = Table(job.scores, job.columns).first_of(job.columns["label"]) is not None
    return job.scores if is_there else None


def _labelled(
    listing: Listing, table: ScoreTable | None, classes: Classes, job: Job, notes: Notes
) -> tuple[list[Photo], dict[Path, Logits]]:
    """Return a folder's photos with their classes, and their logits if those are saved."""
    photos, rows = label_photos(listing, classes, notes), {}
    if table:
        rows = logits_by_photo(table, photos, classes, bool(job.probabilities), notes)
        photos = [photo for photo in photos if photo.path in rows]
    present = len({photo.label for photo in photos})
    share = "all" if present == len(classes) else f"{present:,} of the"
    names = f": {first_few(classes.names)}" if classes.are_own else " of ImageNet"
    notes.add(
        f'Read {counted(len(photos), "photo")} from the folder "{listing.folder.absolute().name}", '
        f"in {share} {len(classes):,} classes{names}."
    )
    return photos, rows


def _model(
    job: Job, settings: StimuliSettings, classes: Classes, processes: ProcessGroup, notes: Notes
) -> Scorer:
    device, name = find_device(job.device, processes.local_rank), job.model or PAPER_MODEL
    at_test_size = job.input_size == "test"
    classifier = load_classifier(name, job.weights, device, classes, at_test_size, notes)
    return ModelScorer(classifier, settings, job.out, job.speed, processes)
