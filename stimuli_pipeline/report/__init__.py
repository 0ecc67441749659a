"""`report.html`: this run's tables, those of the paper where they apply, and a contact sheet."""

import base64
import io
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from stimuli_pipeline.bundle import CLEAN, Bundle, Candidate, table3
from stimuli_pipeline.datasets.decoding import read_photo
from stimuli_pipeline.report import beside_authors, displays, paper_tables, tables
from stimuli_pipeline.report.figure import Histogram, loss_histogram
from stimuli_pipeline.report.table import Table, with_interval
from stimuli_pipeline.sampling.authors import AuthorsStimulus
from stimuli_pipeline.sampling.by_strata import StratumSample
from stimuli_pipeline.sampling.held_out import HeldOut
from stimuli_pipeline.sampling.samples import Sample

THUMBNAIL_SIDE = 240
MAX_ON_CONTACT_SHEET = 120


def report_html(
    bundle: Bundle,
    measured: Mapping[str, HeldOut],
    samples: Sequence[Sample],
    given: Sequence[AuthorsStimulus],
    conditions: displays.Conditions,
    noun: str,
) -> str:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined
    )
    held_out = next(iter(measured.values()))
    clean = held_out.outcomes.get(CLEAN)
    return environment.get_template("report.html").render(
        bundle=bundle,
        manifest=bundle.manifest,
        noun=f"{noun}s",
        calibration=held_out.calibration,
        exact=clean and with_interval(clean.covered_exactly),
        shown=clean and with_interval(clean.covered),
        parts=list(_parts(bundle, measured, samples, given, conditions)),
        sheet=_contact_sheet(bundle),
        most_on_sheet=MAX_ON_CONTACT_SHEET,
        thumbnail=lambda candidate: _thumbnail(bundle.folder / candidate.picture),
    )


def _parts(
    bundle: Bundle,
    measured: Mapping[str, HeldOut],
    samples: Sequence[Sample],
    given: Sequence[AuthorsStimulus],
    conditions: displays.Conditions,
) -> Iterator[Table | Histogram]:
    ks, strata = conditions.top_ks(bundle), [s for s in samples if isinstance(s, StratumSample)]
    main, names = next(iter(measured.values())), [leaf.name for leaf in bundle.tree.leaves]
    yield from displays.tables(bundle, conditions.deal(bundle))
    yield tables.stimuli(bundle, ks)
    if given:
        yield from beside_authors.tables(bundle, strata[0].thresholds, given)
    if strata:
        yield paper_tables.median_sizes(main, strata[0].thresholds)
        yield loss_histogram(main.outcomes[CLEAN], strata[0].thresholds.loss)
        yield paper_tables.sampling_correction(strata)
        yield paper_tables.strata(bundle, strata)
    for name, held_out in measured.items():
        for table in tables.on_held_out(held_out, names, ks) if held_out.ranks else ():
            yield replace(table, title=f"{table.title}: {name}") if len(measured) > 1 else table


def _contact_sheet(bundle: Bundle) -> dict[str, list[Candidate]]:
    """Return the stimuli by group, evenly thinned if they are many, and the practice items."""
    manifest, step = bundle.manifest, -(-len(bundle.stimuli) // MAX_ON_CONTACT_SHEET)
    sheet = {
        ", ".join(key): group for key, group in table3.groups(manifest, bundle.stimuli[::step])
    }
    practice = [bundle.candidates[name] for name in manifest.practice]
    return sheet | ({"For practice": practice} if practice else {})


def _thumbnail(path: Path) -> str:
    jpeg = io.BytesIO()
    read_photo(path, THUMBNAIL_SIDE).save(jpeg, "JPEG", quality=85)
    return "data:image/jpeg;base64," + base64.b64encode(jpeg.getvalue()).decode()
