"""Read photos as a run's items, with a second folder, label pictures and the authors' choices."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import chain
from pathlib import Path

from stimuli_pipeline.bundle import BundleWriter, Candidate
from stimuli_pipeline.datasets.calibration_split.duplicates import DuplicateGroups
from stimuli_pipeline.datasets.deep_pictures import deep_values, extent, scale_for
from stimuli_pipeline.datasets.layouts import PhotoListing, open_dataset
from stimuli_pipeline.datasets.photos import PHOTOS_PER_TASK, CheckedPhoto, Photo, check_photos
from stimuli_pipeline.inputs.reading import Inputs
from stimuli_pipeline.sampling.advisers import ModelAdviser
from stimuli_pipeline.sampling.authors import read_authors_stimuli, read_representatives
from stimuli_pipeline.sampling.label_pictures import choose_label_pictures, write_label_pictures
from stimuli_pipeline.scoring.scorer import Png
from stimuli_pipeline.settings import MAP_METHODS
from stimuli_pipeline.workers import garbage_kept, in_workers
from user_errors import phrase

# So few are checked in seconds, and a broken one is better named before a model is downloaded.
FEW_PHOTOS = 2000


class Photos(Inputs):
    def listing(self, labels: Path | None) -> PhotoListing:
        job, notes = self.job, self.notes
        assert job.images
        file = job.labels or (labels if job.columns.get("label") else None)
        listing = PhotoListing(job.images, file, self.open_table, notes)
        if labels and not (listing.labels_file or any(map(any, listing.entries.values()))):
            return PhotoListing(job.images, labels, self.open_table, notes)
        return listing

    def check(self, items: Sequence[Photo]) -> None:
        job, processes, notes = self.job, self.processes, self.notes
        shifted, pictures = list[Photo](), list[Photo]()
        if job.second_folder:
            listing = PhotoListing(job.second_folder, None, self.open_table, notes)
            shifted = self.labelled(listing, job.by_adviser("second_logits"))
        self.details.settle_levels()
        if job.label_pictures:
            pictures = open_dataset(job.label_pictures, self.classes, None, notes)
        main, shifted, pictures = self._on_one_scale(items, shifted, pictures)
        chosen, shown = job.authors_stimuli, job.authors_representatives
        stimuli = read_authors_stimuli(chosen, main, self.settings) if chosen else []
        representatives = read_representatives(shown, main) if shown else []
        # Loading a model takes seconds on one core, while the others check the photos.
        load_models = cache(lambda: [*map(self._load_model, sorted(job.advisers_from("model")))])
        meanwhile = load_models if len(main) > FEW_PHOTOS else None
        photos = check_photos(main, "Checking photos", notes, processes, not chosen, meanwhile)
        load_models()
        self.items = photos
        self.second = check_photos(shifted, "Checking second folder", notes, processes)
        self._examples = check_photos(pictures, "Checking label pictures", notes, processes)
        by_name = {photo.name: photo for photo in photos}
        self.representatives = [
            replace(by_name[n], label=label) for n, label in representatives if n in by_name
        ]
        self.given = {by_name[each.photo]: each for each in stimuli if each.photo in by_name}
        every = [*photos, *self.second, *self._examples]
        self.duplicates = DuplicateGroups(every, every)

    def pictures(self, items: Sequence[CheckedPhoto]) -> Iterator[Png]:
        with in_workers(lambda photo: Png.of(photo.read()), items) as pngs:
            yield from pngs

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

    # Looking for garbage among torch's new modules would take a quarter of their import's time.
    @garbage_kept()
    def _load_model(self, adviser: str) -> None:
        from stimuli_pipeline.scoring.model_scorer import ModelScorer
        from stimuli_pipeline.scoring.models.devices import find_device
        from stimuli_pipeline.scoring.models.loading import PAPER_MODEL, load_classifier

        job, processes, notes = self.job, self.processes, self.notes
        name, is_test = job.advisers[adviser].value or PAPER_MODEL, job.input_size == "test"
        device, mappers = find_device(job.device, processes.local_rank), {}
        weights = job.by_adviser("weights").get(adviser)
        with self.about(adviser):
            model = load_classifier(name, weights, device, self.classes, is_test, notes)
            for method in self.settings.explain:
                from stimuli_pipeline.scoring.models.maps import Mapper

                mappers[method] = Mapper(model, MAP_METHODS[method])
        scorer = ModelScorer(model, self.settings, job.out, job.speed, processes, notes.say)
        self.advisers[adviser] = ModelAdviser(scorer, mappers, *self.shared(adviser))

    def _on_one_scale(self, *folders: Sequence[Photo]) -> list[list[Photo]]:
        """Give all the deep pictures one scale, so that a value is the same grey in each."""
        paths = self.processes.share([photo.path for photos in folders for photo in photos])
        tasks = [paths[at : at + PHOTOS_PER_TASK] for at in range(0, len(paths), PHOTOS_PER_TASK)]
        with in_workers(lambda task: [*map(_extent, task)], tasks) as results:
            extents = dict(filter(None, self.processes.merged([*chain(*results)])))
        scale = scale_for([*extents.values()]) if extents else None
        if scale:
            note = "In all pictures of more than 8 bits, {:g} is black and {:g} is white."
            self.notes.add(note.format(*scale))
        return [[replace(p, scale=scale) if p.path in extents else p for p in ps] for ps in folders]


def _extent(path: Path) -> tuple[Path, list[float]] | None:
    # The check of the photos names the broken ones, whatever each decoder raises.
    with suppress(Exception), path.open("rb") as file:
        is_jpeg = file.peek().startswith(b"\xff\xd8")
        if not is_jpeg and (values := deep_values(file.read())) is not None:
            return path, extent(values)
    return None
