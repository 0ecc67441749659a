"""Read texts as a run's items."""

from collections.abc import Sequence
from pathlib import Path

from stimuli_pipeline.datasets.calibration_split.duplicates import DuplicateGroups
from stimuli_pipeline.datasets.items import Listing, Text
from stimuli_pipeline.datasets.tables.texts_file import list_texts
from stimuli_pipeline.inputs.reading import Inputs
from stimuli_pipeline.scoring.saved.scorer import SavedScorer


class Texts(Inputs):
    noun, role = "text", "id"

    def listing(self, scores: Path | None) -> Listing:
        job, open_table = self.job, self.open_table
        labels = job.labels or self.with_labels(job.texts) or self.with_labels(scores) or job.texts
        return list_texts(open_table(job.texts), open_table(labels), self.notes, job.decode_html)

    def check(self, items: Sequence[Text]) -> None:
        self.details.settle(self.notes)
        self.items, self.duplicates = items, DuplicateGroups(items)
        self.scorer = SavedScorer(self.rows, self.classes)
