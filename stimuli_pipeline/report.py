"""`report.html`: the paper's Tables 1 to 3 for this run, and a contact sheet."""

import base64
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from stimuli_pipeline.bundle import CELLS, CLEAN, Bundle, Candidate
from stimuli_pipeline.candidates import Draw
from stimuli_pipeline.held_out import HeldOut
from stimuli_pipeline.outcomes import Outcomes
from stimuli_pipeline.photos import read_photo

# The bands of the paper's Table 1, and 61 to 100, which it omits.
SIZE_BANDS = ((1, 1), (2, 15), (16, 30), (31, 45), (46, 60), (61, 100), (101, 1000))
THUMBNAIL_SIDE = 240
Row = Sequence[object]


@dataclass(frozen=True)
class Table:
    """The first `keys` columns name a row, and the others hold its numbers."""

    title: str
    caption: str
    headings: Sequence[str]
    rows: list[Row]
    keys: int = 1


def write_report(bundle: Bundle, held_out: HeldOut, draws: list[Draw], path: Path) -> None:
    environment = Environment(
        loader=PackageLoader("stimuli_pipeline"), autoescape=True, undefined=StrictUndefined
    )
    sheet = {", ".join(key): group for key, group in _groups(bundle)}
    sheet["practice"] = [bundle.candidates[bundle.manifest.practice]]
    html = environment.get_template("report.html").render(
        bundle=bundle,
        manifest=bundle.manifest,
        calibration=held_out.calibration,
        clean=held_out.outcomes[CLEAN],
        tables=[
            _coverage_by_size(held_out.outcomes[CLEAN]),
            _median_sizes(held_out),
            _stimuli_by_cell(bundle),
            _accuracy_by_shift(held_out),
            _pools(bundle, draws),
        ],
        sheet=sheet,
        thumbnail=lambda candidate: _thumbnail(bundle.folder / candidate.picture),
    )
    path.write_text(html, encoding="utf-8")


def _mean(values: Any, digits: int = 3) -> str:
    return f"{np.mean(values):.{digits}f}" if len(values) else "–"


def _median(values: Any) -> str:
    return f"{np.median(values):g}" if len(values) else "–"


def _coverage_by_size(clean: Outcomes) -> Table:
    bands = {
        str(low) if low == high else f"{low} to {high:,}": (
            (low <= clean.set_size) & (clean.set_size <= high)
        )
        for low, high in SIZE_BANDS
    }
    return Table(
        "Table 1. Coverage by set size",
        "Clean held-out photos. A shown set always holds the top label; an exact set may be empty.",
        ("Size", "Count", "Coverage, shown", "Coverage, exact"),
        [
            (
                name,
                f"{rows.sum():,}",
                _mean(clean.covered[rows]),
                _mean(clean.covered_exactly[rows]),
            )
            for name, rows in (bands | {"All": clean.set_size > 0}).items()
        ],
    )


def _median_sizes(held_out: HeldOut) -> Table:
    thresholds = held_out.calibration.thresholds
    rows: list[Row] = []
    for corruption, outcomes in held_out.outcomes.items():
        easy = outcomes.loss <= thresholds.loss
        groups = outcomes.set_size[easy], outcomes.set_size[~easy]
        limits = thresholds.sizes[corruption]
        rows.append(
            (
                corruption,
                *(_median(sizes) for sizes in groups),
                *(_median(sizes[sizes > 1]) for sizes in groups),
                f"{limits['easy']:g} / {limits['hard']:g}",
            )
        )
    return Table(
        "Table 2. Median set size by difficulty",
        f"Held-out photos. Easy is a loss of at most {thresholds.loss:.3f}.",
        (
            "Corruption",
            "Easy",
            "Hard",
            "Easy, without size 1",
            "Hard, without size 1",
            "Small is at most (easy / hard)",
        ),
        rows,
    )


def _groups(bundle: Bundle) -> Iterator[tuple[tuple[str, ...], list[Candidate]]]:
    for shift, cell in product(("in", "out"), CELLS):
        if group := [s for s in bundle.stimuli if (s.shift, s.stratum.cell) == (shift, cell)]:
            yield (shift, *cell), group


def _stimuli_by_cell(bundle: Bundle) -> Table:
    return Table(
        "Table 3. The stimuli",
        "Shift is in for clean photos and out for corrupted ones.",
        ("Shift", "Difficulty", "Size", "Count", "Top-1", "Top-10", "Coverage", "Mean set size"),
        [
            (
                *key,
                len(group),
                _mean([s.true_rank == 1 for s in group], 2),
                _mean([s.true_rank <= 10 for s in group], 2),
                _mean([s.set_covers for s in group], 2),
                _mean([s.set_size for s in group], 1),
            )
            for key, group in _groups(bundle)
        ],
        keys=3,
    )


def _accuracy_by_shift(held_out: HeldOut) -> Table:
    return Table(
        "Accuracy by corruption",
        "All held-out photos. No coverage is guaranteed under a corruption.",
        ("Corruption", "Top-1", "Top-10", "Coverage, shown", "Coverage, exact", "Mean set size"),
        [
            (
                corruption,
                _mean(outcomes.true_rank == 1),
                _mean(outcomes.true_rank <= 10),
                _mean(outcomes.covered),
                _mean(outcomes.covered_exactly),
                _mean(outcomes.set_size, 1),
            )
            for corruption, outcomes in held_out.outcomes.items()
        ],
    )


def _pools(bundle: Bundle, draws: list[Draw]) -> Table:
    return Table(
        "Strata",
        "A pool spans the 45th to the 55th percentile of set size, or more where photos are few.",
        ("Stratum", "Pictures", "Percentiles", "Pool", "Candidates", "Stimuli"),
        [
            (
                draw.stratum,
                f"{draw.population:,}",
                "{} to {}".format(*draw.band),
                f"{len(draw.pool):,}",
                sum(c.stratum == draw.stratum for c in bundle.manifest.candidates),
                sum(s.stratum == draw.stratum for s in bundle.stimuli),
            )
            for draw in draws
        ],
    )


def _thumbnail(path: Path) -> str:
    jpeg = io.BytesIO()
    read_photo(path, THUMBNAIL_SIDE).save(jpeg, "JPEG", quality=85)
    return "data:image/jpeg;base64," + base64.b64encode(jpeg.getvalue()).decode()
