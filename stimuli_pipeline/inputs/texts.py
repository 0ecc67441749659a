"""Read texts, or the rows of a table, as a run's items."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from stimuli_pipeline.bundle import BLOCKS
from stimuli_pipeline.datasets.calibration_split.duplicates import DuplicateGroups
from stimuli_pipeline.datasets.items import Listing, Text
from stimuli_pipeline.datasets.tables.table import Table
from stimuli_pipeline.datasets.tables.texts_file import list_rows, list_texts
from stimuli_pipeline.errors import PipelineError
from stimuli_pipeline.inputs.reading import Inputs
from user_errors import phrase


class Rows(Inputs):
    noun, role, shows = "record", "id", "fields"

    def listing(self, labels: Path | None) -> Listing:
        return list_rows(*self._tables(self.job.table, labels), self.notes)

    def check(self, items: Sequence[Text]) -> None:
        details = self.details
        details.settle(self.notes)
        if details.fields or details.options:
            items = [replace(item, beside=details.beside(item)) for item in items]
        self.items, self.duplicates = items, DuplicateGroups(items, photos=())

    def _tables(self, own: Path | None, labels: Path | None) -> tuple[Table, Table]:
        """Return the items' table, and the one that labels them."""
        labels = self.job.labels or self.with_labels(own) or labels or own
        return self.open_table(own), self.open_table(labels)


class Texts(Rows):
    noun, shows = "text", "text"

    def listing(self, labels: Path | None) -> Listing:
        kinds, decode_html = self.settings.explanations.values(), self.job.decode_html
        if decode_html and any(BLOCKS[kind].lies_on for kind in kinds):
            raise PipelineError(phrase("{--decode-html} would move the highlights. Leave it out."))
        return list_texts(*self._tables(self.job.texts, labels), self.notes, decode_html)
