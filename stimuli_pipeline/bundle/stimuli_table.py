"""`stimuli.csv`: one row for each stimulus, in the run folder and in a study's export."""

import csv
import json
from collections.abc import Callable
from pathlib import Path

from spreadsheets import name_text, typed_text
from stimuli_pipeline.bundle.folder import Bundle
from stimuli_pipeline.bundle.manifest import Candidate

# A column's meaning, and how its value is found. None is an empty cell.
Column = tuple[str, Callable[[Candidate, Bundle], object]]


def _set_labels(candidate: Candidate, bundle: Bundle) -> str | None:
    kinds = bundle.manifest.adviser().set_kinds
    return json.dumps(bundle.set_labels(candidate, kinds[0])) if kinds else None


def _loss(candidate: Candidate, _: Bundle) -> str | None:
    return None if (loss := candidate.advice_of().loss) is None else f"{loss:.6f}"


def _top_score(candidate: Candidate, bundle: Bundle) -> float | None:
    advice = candidate.advice_of()
    return bundle.prediction(candidate).scores[0] if advice.prediction_file else advice.confidence


_BEFORE_FACTORS: dict[str, Column] = {
    "stimulus": ("The stimulus's id in the bundle.", lambda c, _: c.id),
    "source": ("The photo's file name, or the text's id.", lambda c, _: name_text(c.source)),
    "photo": ("The photo's path inside --images.", lambda c, _: c.picture and name_text(c.item)),
    "picture": ("The picture's path inside the bundle.", lambda c, _: c.picture),
    "true_label": ("The item's class index.", lambda c, _: c.true_label),
    "true_name": ("That label's name.", lambda c, b: name_text(b.tree.leaf(c.true_label).name)),
}
_AFTER_FACTORS: dict[str, Column] = {
    "loss": ("Cross-entropy, without temperature.", _loss),
    "top1_label": ("The model's first label.", lambda c, b: next(iter(b.ranking(c)), None)),
    "top1_score": ("Its softmax score.", _top_score),
    "true_rank": (
        "The true label's place in the ranking, from 1.",
        lambda c, _: c.advice_of().true_rank,
    ),
    "set_size": ("Labels in the prediction set. Empty without sets.", lambda c, _: c.set_size),
    "set_covers": (
        "1 if the set holds the true label.",
        lambda c, _: int(c.set_covers) if c.set_size else None,
    ),
    "set_labels": ("The set's class indices, best first, as a JSON list.", _set_labels),
}
_WORDS: dict[str, Column] = {
    "text": ("The item's text and fields, if it has any.", lambda c, _: typed_text(c.text)),
    "note": ("The item's note, if any item has one.", lambda c, _: typed_text(c.note)),
}
_PAPER_FACTORS = {
    "corruption": "none, or the corruption's name.",
    "shift": "in (clean) or out (corrupted).",
    "difficulty": "easy or hard.",
    "size": "small or large.",
}
COLUMNS = _BEFORE_FACTORS | _AFTER_FACTORS | _WORDS


def stimulus_columns(bundle: Bundle) -> dict[str, Column]:
    """Return the columns of this bundle's stimuli.csv, which has one for each factor."""

    def factor(name: str, levels: list[str]) -> Column:
        what = "A recorded column" if name in manifest.recorded else "A factor"
        meaning = f"{what}, with the levels {', '.join(levels)}."
        if name not in (*manifest.settings.factors, *manifest.recorded):
            meaning = _PAPER_FACTORS.get(name, meaning)
        return meaning, lambda c, _: name_text((c.factors | c.recorded)[name])

    manifest = bundle.manifest
    factors = {n: factor(n, levels) for n, levels in (manifest.factors | manifest.recorded).items()}
    words = {n: _WORDS[n] for n in _WORDS if any(getattr(c, n) for c in manifest.candidates)}
    return _BEFORE_FACTORS | factors | _AFTER_FACTORS | words


def write_stimuli_table(bundle: Bundle, path: Path) -> None:
    columns = stimulus_columns(bundle)
    rows = [
        [value(stimulus, bundle) for _, value in columns.values()] for stimulus in bundle.stimuli
    ]
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([[*columns], *rows])
