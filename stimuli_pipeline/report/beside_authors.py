"""This run's figures for the authors' stimuli, beside the figures that they published."""

from collections.abc import Sequence

from stimuli_pipeline.bundle import Bundle, Candidate, table3
from stimuli_pipeline.report.table import Table, mean
from stimuli_pipeline.sampling.authors import AuthorsStimulus
from stimuli_pipeline.sampling.strata import Thresholds


def tables(bundle: Bundle, thresholds: Thresholds, given: Sequence[AuthorsStimulus]) -> list[Table]:
    theirs = {stimulus.photo: stimulus for stimulus in given}

    def figures(group: list[Candidate]) -> list[str]:
        pairs = [(ours, theirs[ours.item]) for ours in group]
        columns = zip(
            *(
                (
                    (a.advice_of().loss, b.loss),
                    (a.advice_of().is_right_within(1), b.top1),
                    (a.advice_of().is_right_within(10), b.top10),
                    (a.set_covers, b.covers),
                    (a.set_size, b.set_size),
                )
                for a, b in pairs
            ),
            strict=True,
        )
        return [
            " / ".join(f"{float(mean(side, 2)):g}" for side in zip(*column, strict=True))
            for column in columns
        ]

    def cell_here(stimulus: Candidate) -> str:
        difficulty = "easy" if (stimulus.advice_of().loss or 0) <= thresholds.loss else "hard"
        small = (stimulus.set_size or 0) <= thresholds.sizes[stimulus.factors["corruption"]][
            difficulty
        ]
        return f"{difficulty}, {'small' if small else 'large'}"

    headings = ("Loss", "Top-1", "Top-10", "Coverage", "Set size")
    return [
        Table(
            "Ours beside the authors', by cell",
            "Means, as ours / theirs. The last column counts the stimuli that this run's own "
            "thresholds would put in the same cell.",
            ("Shift", "Difficulty", "Size", *headings, "Same cell"),
            [
                (*key, *figures(group), sum(cell_here(s) == ", ".join(key[1:]) for s in group))
                for key, group in table3.by_cell(bundle.stimuli)
            ],
            keys=3,
        ),
        Table(
            "Ours beside the authors', by stimulus",
            "As ours / theirs.",
            ("Stimulus", "Label", "Cell here", *headings),
            [
                (s.id, bundle.tree.leaf(s.true_label).name, cell_here(s), *figures([s]))
                for s in bundle.stimuli
            ],
            keys=3,
        ),
    ]
