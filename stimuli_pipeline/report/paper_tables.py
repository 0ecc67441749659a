"""The paper's tables about its strata, and this run's figures beside those of its authors."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from stimuli_pipeline.bundle import Bundle, Candidate, table3
from stimuli_pipeline.conformal.outcomes import Outcomes
from stimuli_pipeline.report.table import Row, Table, mean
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
    bundle: Bundle, thresholds: Thresholds, given: Mapping[str, AuthorsStimulus]
) -> Iterator[Table]:
    """Yield two tables about the authors' stimuli, which are `given` by their photos' names."""

    def our_figures(stimulus: Candidate) -> tuple[float | None, ...]:
        advice = stimulus.advice_of()
        top_k = advice.is_right_within(1), advice.is_right_within(10)
        return advice.loss, *top_k, stimulus.set_covers, stimulus.set_size

    def figures(group: list[Candidate]) -> Row:
        ours = zip(*map(our_figures, group), strict=True)
        theirs = zip(*(given[stimulus.item].figures for stimulus in group), strict=True)
        columns = zip(
            ("Loss", "Top-1", "Top-10", "Coverage", "Set size"), ours, theirs, strict=True
        )
        return {name: f"{float(mean(a, 2)):g} / {float(mean(b, 2)):g}" for name, a, b in columns}

    def cell_here(stimulus: Candidate) -> str:
        difficulty = "easy" if (stimulus.advice_of().loss or 0) <= thresholds.loss else "hard"
        limit = thresholds.sizes[stimulus.factors["corruption"]][difficulty]
        return f"{difficulty}, {'small' if (stimulus.set_size or 0) <= limit else 'large'}"

    rows = [
        {"Shift": shift, "Cell": ", ".join(cell), **figures(group)}
        | {"Same cell": sum(cell_here(stimulus) == ", ".join(cell) for stimulus in group)}
        for (shift, *cell), group in table3.groups(bundle.manifest, bundle.stimuli).items()
    ]
    caption = "Means, as ours / theirs. The last column counts those in the same cell in this run."
    yield Table("Ours beside the authors', by cell", caption, rows, keys=2)
    rows = [
        {"Stimulus": s.id, "Label": bundle.tree.leaf(s.true_label).name, "Cell here": cell_here(s)}
        | figures([s])
        for s in bundle.stimuli
    ]
    yield Table("Ours beside the authors', by stimulus", "As ours / theirs.", rows, keys=3)
