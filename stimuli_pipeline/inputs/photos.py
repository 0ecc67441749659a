"""Read photos as a run's items, with a second folder, label pictures and the authors' choices."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path

from stimuli_pipeline.bundle import BundleWriter, Candidate
from stimuli_pipeline.datasets import imagenet
from stimuli_pipeline.datasets.calibration_split.duplicates import DuplicateGroups
from stimuli_pipeline.datasets.deep_pictures import deep_values, extent, scale_for
from stimuli_pipeline.datasets.items import Listing
from stimuli_pipeline.datasets.labels import (
    open_dataset,
)
from stimuli_pipeline.datasets.layouts import list_photos
from stimuli_pipeline.datasets.photos import CheckedPhoto, Photo, check_photos, checking_photos
from stimuli_pipeline.inputs.reading import Inputs
from stimuli_pipeline.notes import Notes
from stimuli_pipeline.processes import ProcessGroup
from stimuli_pipeline.sampling.advisers import ModelAdviser
from stimuli_pipeline.sampling.authors import (
    read_authors_stimuli,
    read_representatives,
)
from stimuli_pipeline.sampling.label_pictures import choose_label_pictures, write_label_pictures
from stimuli_pipeline.scoring.scorer import Png
from stimuli_pipeline.settings import MAP_METHODS
from user_errors import phrase


class Photos(Inputs):
    noun, role, shows = "photo", "file", "picture"

    def listing(self, labels: Path | None) -> Listing:
        job, notes = self.job, self.notes
        assert job.images
        file = job.labels or (labels if job.columns.get("label") else None)
        listing = list_photos(job.images, file, self.open_table, notes)
        is_labelled = any(e.labels or imagenet.photo_number(e.name) for e in listing.entries)
        if not (listing.source or is_labelled) and labels:
            return list_photos(job.images, labels, self.open_table, notes)
        return listing

    def check(self, items: Sequence[Photo]) -> None:
        job, processes, notes = self.job, self.processes, self.notes
        shifted, pictures = list[Photo](), list[Photo]()
        if job.second_folder:
            listing = list_photos(job.second_folder, None, self.open_table, notes)
            shifted += self.labelled(listing, job.by_adviser("second_logits"))
        self.details.settle(notes)
        if job.label_pictures:
            pictures = open_dataset(job.label_pictures, self.classes, None, notes)
        main, shifted, pictures = _on_one_scale([[*items], shifted, pictures], processes, notes)
        chosen, shown = job.authors_stimuli, job.authors_representatives
        stimuli = read_authors_stimuli(chosen, main, self.settings) if chosen else []
        representatives = read_representatives(shown, main) if shown else []

        with checking_photos(main, "Checking photos", notes, processes, not chosen) as finish:
            # Loading a model takes seconds on one core, while the others check the photos.
            for name, (option, model) in job.advisers.items():
                if option == "model":
                    with self.about(name):
                        self.advisers[name] = self._model(name, model)
            self.items = photos = finish()
        self.second = second = check_photos(shifted, "Checking second folder", notes, processes)
        self._examples = check_photos(pictures, "Checking label pictures", notes, processes)
        by_name = {photo.name: photo for photo in photos}
        self.representatives = [
            replace(by_name[n], label=label) for n, label in representatives if n in by_name
        ]
        self.given = {by_name[each.photo]: each for each in stimuli if each.photo in by_name}
        every = [*photos, *second, *self._examples]
        self.duplicates = DuplicateGroups(every, every)

    def pictures(self, items: Sequence[CheckedPhoto]) -> Iterator[Png]:
        with ThreadPoolExecutor(4) as pool:
            yield from pool.map(lambda photo: Png.of(photo.read()), items)

    def label_pictures(
        self,
        candidates: Sequence[Candidate],
        exemplars: Sequence[CheckedPhoto],
        writer: BundleWriter,
    ) -> list[list[str]]:
        in_use = {candidate.item_checksum for candidate in candidates}
        chosen = choose_label_pictures(
            [*self.representatives, *self._examples, *exemplars],
            [item for item in (*self.items, *self.second) if item.checksum in in_use],
            self.duplicates,
            len(self.classes),
        )
        if all(chosen):
            return write_label_pictures(chosen, writer)
        self.notes.add(
            f"No label pictures are shown: {sum(map(bool, chosen)):,} of {len(chosen):,} labels "
            "have a picture" + ", so having one would hint at the answer" * any(chosen) + ".",
            phrase("Give {--label-pictures} a photo of every label."),
        )
        return []

    def _model(self, adviser: str, name: str | None) -> ModelAdviser:
        from stimuli_pipeline.scoring.model_scorer import ModelScorer
        from stimuli_pipeline.scoring.models.devices import find_device
        from stimuli_pipeline.scoring.models.loading import PAPER_MODEL, load_classifier

        job, processes, notes = self.job, self.processes, self.notes
        device, weights = find_device(job.device, processes.local_rank), job.by_adviser("weights")
        classifier = load_classifier(
            name or PAPER_MODEL,
            weights.get(adviser),
            device,
            self.classes,
            job.input_size == "test",
            notes,
        )
        mappers = {}
        for method in self.settings.explain:
            from stimuli_pipeline.scoring.models.maps import Mapper

            mappers[method] = Mapper(classifier, MAP_METHODS[method])
        scorer = ModelScorer(classifier, self.settings, job.out, job.speed, processes, notes.say)
        return ModelAdviser(scorer, mappers, *self.shared(adviser))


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
