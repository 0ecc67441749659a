"""`report.html`: the paper's tables and figure for this run, and a contact sheet."""

import base64
import io
from collections.abc import Sequence
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from stimuli_pipeline.bundle import CLEAN, Bundle, table3
from stimuli_pipeline.datasets.decoding import read_photo
from stimuli_pipeline.report import beside_authors, tables
from stimuli_pipeline.report.figure import loss_histogram
from stimuli_pipeline.sampling.authors import AuthorsStimulus
from stimuli_pipeline.sampling.held_out import HeldOut
from stimuli_pipeline.sampling.pools import Sample

THUMBNAIL_SIDE = 240


def write_report(
    bundle: Bundle,
    held_out: HeldOut,
    samples: list[Sample],
    given: Sequence[AuthorsStimulus],
    path: Path,
) -> None:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined
    )
    sheet = {", ".join(key): group for key, group in table3.by_cell(bundle.stimuli)}
    sheet["practice"] = [bundle.candidates[name] for name in bundle.manifest.practice]
    clean = held_out.outcomes[CLEAN]
    html = environment.get_template("report.html").render(
        bundle=bundle,
        manifest=bundle.manifest,
        calibration=held_out.calibration,
        exact=tables.with_interval(clean.covered_exactly),
        shown=tables.with_interval(clean.covered),
        main_tables=[
            tables.coverage_by_size(clean),
            tables.median_sizes(held_out),
            tables.stimuli_by_cell(bundle),
            *(beside_authors.tables(bundle, held_out, given) if given else []),
            tables.accuracy_by_shift(held_out),
            *([tables.survey(held_out)] if held_out.survey else []),
        ],
        figure=loss_histogram(clean, held_out.calibration.thresholds.loss),
        further_tables=[
            tables.sampling_correction(samples),
            tables.coverage_by_shift_and_size(held_out),
            *([tables.methods(held_out)] if len(held_out.calibration.sets) > 1 else []),
            tables.strata(bundle, samples),
        ],
        sheet=sheet,
        thumbnail=lambda candidate: _thumbnail(bundle.folder / candidate.picture),
    )
    path.write_text(html, encoding="utf-8")


def _thumbnail(path: Path) -> str:
    jpeg = io.BytesIO()
    read_photo(path, THUMBNAIL_SIDE).save(jpeg, "JPEG", quality=85)
    return "data:image/jpeg;base64," + base64.b64encode(jpeg.getvalue()).decode()
