"""Read and check everything that a job names, before the long run."""

from dataclasses import dataclass, replace
from pathlib import Path

from stimuli_pipeline.datasets import Photo, open_dataset
from stimuli_pipeline.datasets.classes import Classes, read_class_names
from stimuli_pipeline.datasets.duplicates import DuplicateGroups
from stimuli_pipeline.datasets.photos import CheckedPhoto, check_photos
from stimuli_pipeline.job import Job
from stimuli_pipeline.processes import ProcessGroup
from stimuli_pipeline.sampling.authors import (
    AuthorsStimulus,
    read_authors_stimuli,
    read_representatives,
)
from stimuli_pipeline.scoring.model_scorer import ModelScorer
from stimuli_pipeline.scoring.models import PAPER_MODEL, find_device, load_classifier
from stimuli_pipeline.scoring.saved_scores import SavedScorer, read_logits_file
from stimuli_pipeline.scoring.scorer import Scorer
from stimuli_pipeline.settings import StimuliSettings


@dataclass(frozen=True)
class Inputs:
    """`examples` are the photos of --label-pictures, and `given` the authors' stimuli."""

    classes: Classes
    scorer: Scorer
    photos: list[CheckedPhoto]
    second: list[CheckedPhoto]
    examples: list[CheckedPhoto]
    representatives: list[CheckedPhoto]
    given: dict[CheckedPhoto, AuthorsStimulus]
    duplicates: DuplicateGroups


def read_inputs(job: Job, settings: StimuliSettings, processes: ProcessGroup) -> Inputs:
    """The checks that take no time come first."""
    saved = read_logits_file(job.logits) if job.logits else None
    saved_second = read_logits_file(job.second_logits) if job.second_logits else None
    names = saved.own_class_names() if saved else None
    classes = Classes(read_class_names(job.classes) if job.classes else names, job.tree)

    def listed(folder: Path | None) -> list[Photo]:
        return open_dataset(folder, classes) if folder else []

    lists = {
        "photos": (main := open_dataset(job.images, classes, job.labels)),
        "second folder": listed(job.second_folder),
        "label pictures": listed(job.label_pictures),
    }
    given, pictures = job.authors_stimuli, job.authors_representatives
    stimuli = read_authors_stimuli(given, main, settings) if given else []
    representatives = read_representatives(pictures, main) if pictures else []
    device = find_device(job.device, processes.local_rank)
    photos, second, examples = (
        check_photos(each, f"Checking {title}", processes) for title, each in lists.items()
    )

    scorer: Scorer
    if saved:
        rows = saved.by_photo(photos, classes)
        rows |= saved_second.by_photo(second, classes) if saved_second else {}
        scorer = SavedScorer(rows, classes)
    else:
        classifier = load_classifier(job.model or PAPER_MODEL, job.weights, device, classes)
        scorer = ModelScorer(classifier, settings, job.out, job.speed, processes)
    named = {photo.name: photo for photo in photos}
    return Inputs(
        classes,
        scorer,
        photos,
        second,
        examples,
        [replace(named[name], label=label) for name, label in representatives],
        {named[stimulus.photo]: stimulus for stimulus in stimuli},
        DuplicateGroups([*photos, *second, *examples]),
    )
