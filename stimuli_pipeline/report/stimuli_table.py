"""`stimuli.csv`: one row for each stimulus."""

import csv
from collections.abc import Callable
from pathlib import Path

from spreadsheets import name_text
from stimuli_pipeline.bundle import Bundle, Candidate

COLUMNS: dict[str, tuple[str, Callable[[Candidate, Bundle], object]]] = {
    "stimulus": ("The stimulus's id in the bundle.", lambda c, _: c.id),
    "source": ("The photo's file name.", lambda c, _: name_text(c.source)),
    "photo": ("The photo's path inside --images.", lambda c, _: name_text(c.photo)),
    "picture": ("The picture's path inside the bundle.", lambda c, _: c.picture),
    "true_label": ("The photo's class index.", lambda c, _: c.true_label),
    "true_name": ("That label's name.", lambda c, b: name_text(b.tree.leaf(c.true_label).name)),
    "corruption": ("none, or the corruption's name.", lambda c, _: c.corruption),
    "shift": ("in (clean) or out (corrupted).", lambda c, _: c.shift),
    "difficulty": ("easy or hard.", lambda c, _: c.difficulty),
    "size": ("small or large.", lambda c, _: c.size),
    "loss": ("Cross-entropy, without temperature.", lambda c, _: f"{c.loss:.6f}"),
    "top1_label": ("The model's first label.", lambda c, b: b.prediction(c).ranking[0]),
    "top1_score": ("Its softmax score.", lambda c, b: b.prediction(c).scores[0]),
    "true_rank": ("The true label's place in the ranking, from 1.", lambda c, _: c.true_rank),
    "set_size": ("Labels in the prediction set.", lambda c, _: c.set_size),
    "set_covers": ("1 if the set holds the true label.", lambda c, _: int(c.set_covers)),
}


def write_stimuli_table(bundle: Bundle, path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(COLUMNS)
        for stimulus in bundle.stimuli:
            writer.writerow(value(stimulus, bundle) for _, value in COLUMNS.values())
