"""The paper's tables about its strata, and this run's figures beside those of its authors."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from stimuli_pipeline.bundle import Bundle
from stimuli_pipeline.conformal.outcomes import Outcomes
from stimuli_pipeline.report.table import Row, Table
from stimuli_pipeline.sampling.authors import AuthorsStimulus
from stimuli_pipeline.sampling.by_strata import StratumSample
from stimuli_pipeline.sampling.strata import Thresholds


def median_sizes(by_shift: Mapping[str, Outcomes], thresholds: Thresholds) -> Table:
    rows: list[Row] = []
    for shift, outcomes in by_shift.items():
        is_easy, sizes = outcomes.loss <= thresholds.loss, outcomes.set_size
        groups = {"Easy": sizes[is_easy], "Hard": sizes[~is_easy]}
        groups |= {f"{name}, without size 1": own[own > 1] for name, own in groups.items()}
        medians = {name: f"{np.median(own):g}" if len(own) else "–" for name, own in groups.items()}
        limits = "{easy:g} / {hard:g}".format_map(thresholds.sizes[shift])
        rows.append({"Corruption": shift, **medians, "Small is at most (easy / hard)": limits})
    caption = f"Held-out items. Easy is a loss of at most {thresholds.loss:.3f}."
    return Table("Table 2. Median set size by difficulty", caption, rows)


def strata(bundle: Bundle, samples: Sequence[StratumSample]) -> Table:
    rows: list[Row] = [
        {
            "Stratum": pool.name,
            "Size 1": f"{band.singles:,}",
            "Larger": f"{band.others:,}",
            "Ratio": f"{band.singles / band.others:.2f}" if band.others else "–",
            "Percentiles": "{} to {}".format(*band.span),
            "Larger, kept": f"{band.others_kept:,}",
            "Size 1, added": f"{pool.items - band.others_kept:,}",
            "Pool": f"{pool.items:,}",
            "Candidates": sum(c.pool == pool.name for c in bundle.manifest.candidates),
            "Stimuli": pool.quota,
        }
        for pool, band in ((sample.pool, sample.band) for sample in samples)
    ]
    return Table(
        "Table S2. The strata, with the sampling correction for sets of size 1",
        "A pool keeps the larger sets from the 45th to the 55th percentile of size, or more where "
        "items are few. Sets of size 1 are added in the same ratio as in the whole stratum.",
        rows,
    )


def beside_authors(
    bundle: Bundle, thresholds: Thresholds, given: Iterable[AuthorsStimulus]
) -> Table:
    """Compare our figures for the authors' stimuli with those that they published."""
    published, rows = {theirs.photo: theirs.figures for theirs in given}, list[Row]()
    for stimulus in bundle.stimuli:
        advice, size = stimulus.advice_of(), stimulus.set_size or 0
        difficulty = "easy" if (advice.loss or 0) <= thresholds.loss else "hard"
        is_small = size <= thresholds.sizes[stimulus.factors["corruption"]][difficulty]
        ours = {"Loss": advice.loss} | {f"Top-{k}": advice.is_right_within(k) for k in (1, 10)}
        ours |= {"Coverage": stimulus.set_covers, "Set size": size}
        pairs = zip(ours.items(), published[stimulus.item], strict=True)
        rows.append(
            {"Stimulus": stimulus.id, "Label": bundle.tree.leaf(stimulus.true_label).name}
            | {"Cell here": f"{difficulty}, {'small' if is_small else 'large'}"}
            | {
                name: f"{round(value or 0, 2):g} / {round(theirs, 2):g}"
                for (name, value), theirs in pairs
            }
        )
    caption = "As ours / theirs. The cell is the one that this run's own thresholds would give."
    return Table("Our figures beside the authors'", caption, rows, keys=3)
