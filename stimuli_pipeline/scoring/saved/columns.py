"""Tell which columns of saved scores belong to which class, and which to none."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable

import numpy as np

from stimuli_pipeline.datasets.classes import IMAGENET_CLASSES, Classes, canonical
from stimuli_pipeline.errors import first_few
from stimuli_pipeline.scoring.saved.reading import Scores
from user_errors import phrase

_SCORE = r"(?:y[ _.]?)?(?:p|probs?|proba|probability|logits?|scores?|output|pred|prediction)"
_DECORATED = re.compile(rf"(?i)\.?(?:{_SCORE}|label|class)[ _.:(-]+(.+?)\)?|(.+?)[ _.-]+{_SCORE}")


def find_class_names(scores: Scores, written: Iterable[str]) -> list[str] | None:
    """Return the classes that the headings and the items' labels name, or None for ImageNet's."""
    headings, labels = scores.headings, {canonical(text): text for text in written if text}
    numeric = np.flatnonzero(~np.isnan(scores.values).all(axis=0)).tolist()
    is_wide = len(numeric) >= IMAGENET_CLASSES
    if not labels or (is_wide and len(_by_class(headings, numeric, Classes())) == IMAGENET_CLASSES):
        return None
    named = {c: f for c in numeric for f in _forms(headings[c])[::-1] if canonical(f) in labels}
    columns = sorted({*named, *scores.candidates})
    names = [named.get(column) or _forms(headings[column])[-1] for column in columns]
    has_every_label = labels.keys() <= {*map(canonical, names)}
    are_numbers = any(labels.keys() == {*map(str, range(n, n + len(labels)))} for n in (0, 1))
    if (len(columns), len(labels)) == (1, 2):
        return sorted(labels.values())
    # A column that no label names is a class if the rows add up to 1 only with it.
    completes = scores.adds_up(columns, 0.01) and not scores.adds_up([*named], 1e-4)
    if len(named) == len(columns) > 0 or (has_every_label and (completes or scores.are_in_order)):
        return list({canonical(name): name for name in names}.values())
    are_classes = scores.are_in_order or not (
        named or any(map(re.compile(_SCORE).fullmatch, names))
    )
    if are_numbers and len(labels) == len(columns) and are_classes and scores.has_order:
        return sorted(labels, key=int) if all(map(str.isdecimal, names)) else names
    if 0 < len(columns) < len(labels) and len(named) < 2:
        raise scores.refusal(
            f"has scores only under {first_few([headings[c] for c in columns])}, and there are "
            f"{len(labels):,} labels. Give each item one row, with a score for each class.",
            len(labels),
        )
    unnamed = [headings[column] for column in columns if column not in named] or headings
    raise scores.refusal(
        f"has the columns {first_few(unnamed)}, which none of the labels "
        f"{first_few(labels.values())} names.",
        [*named] if has_every_label else len(labels),
        phrase(
            "If they are classes, give {--classes} the model's classes, one to a line in its order."
        ),
    )


def class_columns(scores: Scores, classes: Classes) -> list[int | None]:
    """Return each class's column. With one output for two classes, one of them has none."""
    headings, candidates = scores.headings, scores.candidates
    if scores.are_in_order and len(headings) == len(classes):
        return [*candidates]
    # Beside a class's scores there may be its true labels, as 0 and 1.
    found = {
        label: [column for column in columns if column in candidates] or columns
        for label, columns in _by_class(headings, range(len(headings)), classes).items()
    }
    if len(classes) == 2 and len(candidates) == 1 and len(found) < 2:
        is_first = found.get(0) == candidates and headings != ["0"]
        return [candidates[0], None] if is_first else [None, candidates[0]]
    if scores.are_in_order:
        problem = (
            f"has {len(headings):,} scores for each item, and there are {len(classes):,} classes."
        )
    elif lacking := [name for label, name in enumerate(classes.names) if label not in found]:
        problem = f"has no column headed {first_few(lacking)}."
    elif twice := next((columns for columns in found.values() if columns[1:]), None):
        problem = f'has both "{headings[twice[0]]}" and "{headings[twice[1]]}" for one class.'
    else:
        return [found[label][0] for label in range(len(classes))]
    raise scores.refusal(f"{problem} Each class needs one score.", len(classes))


def _forms(heading: str) -> list[str]:
    """List a heading, and the class's name in one such as "prob_cat" or "cat_logit"."""
    decorated = _DECORATED.fullmatch(heading)
    return [heading, decorated[1] or decorated[2]] if decorated else [heading]


def _by_class(names: list[str], columns: Collection[int], classes: Classes) -> dict[int, list[int]]:
    by_class: dict[int, list[int]] = defaultdict(list)
    for column in columns:
        choices = next(filter(None, map(classes.choices, _forms(names[column]))), [])
        # ImageNet has two cranes. In its own order, each follows the class before it.
        in_turn = [label for label in choices if column - 1 in by_class.get(label - 1, ())]
        if len(choices := in_turn or choices) == 1:
            by_class[choices[0]].append(column)
    return by_class
