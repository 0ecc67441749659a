"""`report.html`: this run's tables, those of the paper where they apply, and a contact sheet."""

import base64
import io
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from stimuli_pipeline.bundle import CLEAN, Bundle, table3
from stimuli_pipeline.conformal.arrays import Floats
from stimuli_pipeline.datasets.decoding import read_photo
from stimuli_pipeline.report import paper_tables
from stimuli_pipeline.report.held_out_tables import held_out_tables
from stimuli_pipeline.report.table import Table, with_interval
from stimuli_pipeline.report.trial_tables import Trials, trial_tables
from stimuli_pipeline.sampling.advice_source import AdviceSource
from stimuli_pipeline.sampling.authors import AuthorsStimulus

THUMBNAIL_SIDE, MAX_ON_CONTACT_SHEET, BINS = 240, 120, 60


def report_html(
    bundle: Bundle,
    advisers: Mapping[str, AdviceSource],
    samples: Sequence[Any],
    given: Mapping[Any, AuthorsStimulus],
    trials: Trials,
) -> str:
    manifest, main = bundle.manifest, next(iter(advisers.values()))
    asked = {1, manifest.settings.match_top_k, *trials.ks}
    ks = sorted(k for k in asked if k and k <= len(bundle.tree))
    title, headings, rows, keys = table3.summary(manifest, bundle.stimuli, ks)
    caption = "The main adviser, with each stimulus counted once."
    stimuli = Table(title, caption, [dict(zip(headings, r, strict=True)) for r in rows], keys)
    tables, histogram = [*trial_tables(bundle, trials), stimuli], None
    if main.settings.has_strata and main.calibration and (limits := main.calibration.thresholds):
        tables += [paper_tables.beside_authors(bundle, limits, given.values())] if given else []
        tables.append(paper_tables.median_sizes(main.outcomes, limits))
        tables.append(paper_tables.strata(bundle, samples))
        histogram = _histogram(main.outcomes[CLEAN].loss, limits.loss)
    step = math.ceil(len(bundle.stimuli) / MAX_ON_CONTACT_SHEET)
    practice = {("For practice",): [bundle.candidates[name] for name in manifest.practice]}
    loader = PackageLoader(__name__, "")
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    return environment.get_template("report.html").render(
        bundle=bundle,
        manifest=manifest,
        noun=f"{main.notes.noun}s",
        calibration=main.calibration,
        clean=main.outcomes.get(CLEAN),
        tables=tables,
        histogram=histogram,
        held_out={name: held_out_tables(a, ks) for name, a in advisers.items() if a.results},
        sheet=table3.groups(manifest, bundle.stimuli[::step]) | practice,
        is_sample=step > 1,
        with_interval=with_interval,
        thumbnail=_thumbnail,
    )


def _histogram(loss: Floats, threshold: float) -> dict[str, Any]:
    """Return the numbers of Figure S1. The last bar takes all higher losses."""
    losses = _ticks(max(float(np.quantile(loss, 0.995)), threshold, 0.1))
    bars, _ = np.histogram(np.clip(loss, 0, losses[-1]), BINS, (0, losses[-1]))
    lines = {"Median of all": np.median(loss), "Easy threshold": threshold}
    return {"bars": bars, "lines": lines, "losses": losses, "counts": _ticks(max(bars.max(), 6))}


def _ticks(most: float) -> list[float]:
    """Return round numbers from 0 to at least `most`."""
    unit = 10 ** math.floor(math.log10(most / 6))
    step = next(unit * times for times in (1, 2, 5, 10) if 6 * unit * times >= most)
    return [step * place for place in range(math.ceil(most / step) + 1)]


def _thumbnail(path: Path) -> str:
    read_photo(path, THUMBNAIL_SIDE).save(jpeg := io.BytesIO(), "JPEG", quality=85)
    return "data:image/jpeg;base64," + base64.b64encode(jpeg.getvalue()).decode()
