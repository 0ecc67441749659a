"""Match the columns of saved scores to the classes, and give each item its logits."""

import re
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from stimuli_pipeline.datasets.classes import IMAGENET_CLASSES, Classes, canonical
from stimuli_pipeline.datasets.items import Key
from stimuli_pipeline.datasets.listing import Listing
from stimuli_pipeline.datasets.tables.details import Details
from stimuli_pipeline.errors import PipelineError, first_few
from stimuli_pipeline.scoring.saved.reading import Scores
from stimuli_pipeline.scoring.score_kinds import MIN_PROBABILITY, as_logits, both_classes
from stimuli_pipeline.scoring.scorer import Logits
from user_errors import phrase

_SCORE = r"(?:y[ _.]?)?(?:p|probs?|proba|probability|logits?|scores?|output|pred|prediction)"
_AFTER_MARKS = r"[ _.:(-]+?(-\d+|[^ _.:(-].*?)\)?"
_DECORATED = re.compile(rf"(?i)\.?(?:{_SCORE}|label|class){_AFTER_MARKS}|(.+?)[ _.-]+{_SCORE}")


def find_class_names(scores: Scores, written: Iterable[str]) -> list[str] | None:
    """Return the classes that the headings and the items' labels name, or None for ImageNet's."""
    headings, labels = scores.headings, {canonical(text): text for text in written if text}
    is_wide = len(headings) >= IMAGENET_CLASSES
    if not labels or (is_wide and len(_by_class(scores, Classes())) == IMAGENET_CLASSES):
        return None
    numeric = np.flatnonzero(~np.isnan(scores.values).all(axis=0)).tolist()
    # `named` has the label that heads a column, for the columns that one does.
    named = {c: f for c in numeric for f in _forms(headings[c])[::-1] if canonical(f) in labels}
    counted = [] if scores.candidates else scores.completing([*named])
    columns = sorted({*named, *scores.candidates, *counted})
    names = [named.get(column) or _forms(headings[column])[-1] for column in columns]
    if (len(columns), len(labels)) == (1, 2):
        return sorted(labels.values())
    # A column that no label names is a class if the rows add up only with it.
    completes = counted or (scores.adds_up(columns, 0.01) and not scores.adds_up([*named], 1e-4))
    are_given, has_labels = scores.order == "classes", labels.keys() <= {*map(canonical, names)}
    if len(named) == len(columns) > 0 or (has_labels and (completes or are_given)):
        return list({canonical(name): name for name in names}.values())
    # Labels may number the columns from 0 or from 1.
    are_numbers = any(labels.keys() == {*map(str, range(n, n + len(columns)))} for n in (0, 1))
    are_classes = are_given or not (named or any(re.fullmatch(_SCORE, name) for name in names))
    if are_numbers and are_classes and scores.order != "none":
        return sorted(labels, key=int) if all(map(str.isdecimal, names)) else names
    unnamed = first_few([headings[column] for column in columns if column not in named] or headings)
    problem = (
        f"has the columns {unnamed}, which none of the labels {first_few(labels.values())} names."
    )
    remedy = phrase("If they are classes, give {--classes} the model's classes, in its order.")
    if 0 < len(columns) < len(labels) and len(named) < 2:
        remedy = f"Give each item one row, with a score for each class. There are {len(labels):,}."
    raise scores.refusal(problem, len(labels), remedy)


def class_columns(scores: Scores, classes: Classes) -> list[int | None]:
    """Return each class's column. With one output for two classes, one of them has none."""
    headings, candidates, found = scores.headings, scores.candidates, _by_class(scores, classes)
    if scores.order == "classes" and len(headings) == len(classes):
        return [*candidates]
    if len(classes) == 2 and len(candidates) == 1 and len(found) < 2:
        is_first = found.get(0) == candidates and headings != ["0"]
        return [candidates[0], None] if is_first else [None, candidates[0]]
    if scores.order == "classes":
        problem = f"has {len(headings):,} scores in a row, for {len(classes):,} classes."
    elif lacking := [name for label, name in enumerate(classes.names) if label not in found]:
        problem = f"has no column headed {first_few(lacking)}."
    elif twice := next((columns for columns in found.values() if columns[1:]), None):
        problem = f'has both "{headings[twice[0]]}" and "{headings[twice[1]]}" for one class.'
    else:
        return [found[label][0] for label in range(len(classes))]
    raise scores.refusal(f"{problem} Each class needs one score.", len(classes))


def logits_by_item(
    scores: Scores, listing: Listing, classes: Classes, details: Details, are_probabilities: bool
) -> dict[Key, Logits]:
    """Return each item's logits by its key. Only an item's options need scores."""
    table, columns, notes = scores.table, class_columns(scores, classes), listing.notes
    present = [column for column in columns if column is not None]
    if unused := [scores.headings[c] for c in sorted({*scores.candidates} - {*present})]:
        notes.add(f"These columns of {table.path.name} are not used: {first_few(unused, 10)}.")
    rows = [row for row, name in listing.rows[table].items() if name in listing.items]
    items = [listing.items[listing.rows[table][row]] for row in rows]
    values = scores.values[np.ix_(rows, present)]
    # The logarithm of a probability of 0.
    values[values == -np.inf] = np.log(MIN_PROBABILITY)
    if details.options and None not in columns:
        values = np.where(np.isnan(values), details.within_options(items, values, 0), values)
    if not (are_finite := np.isfinite(values)).all():
        at, column = np.argwhere(~are_finite)[0]
        heading = scores.headings[present[column]]
        cell = table.texts(table.column(heading))[rows[at]][:40]
        raise PipelineError(
            f'{table.path}, line {table.lines[rows[at]]}: "{cell}" under "{heading}" is no finite '
            "number with the file's decimal mark. A Hugging Face pipeline needs top_k=None."
        )
    firsts: dict[Key, int] = {}
    for at, item in enumerate(items):
        if (first := firsts.setdefault(item.key, at)) != at and (values[first] != values[at]).any():
            raise PipelineError(
                f'{table.path} has two different rows for "{item.name}". Give each {notes.noun} '
                "one row, with a column for each class. Average any folds first."
            )
    if None in columns:
        name = classes.names[positive := 1 - columns.index(None)]
        notes.add(f'{table.path.name} has one output, which is read as the score of "{name}".')
        values = both_classes(values, are_probabilities, table.path)[:, :: 1 if positive else -1]
    logits = as_logits(values, are_probabilities, items, table.path, notes)
    return {key: logits[at] for key, at in firsts.items()}


def _forms(heading: str) -> list[str]:
    """List a heading, and the class's name in one such as "prob_cat" or "cat_logit"."""
    decorated = _DECORATED.fullmatch(heading)
    return [heading, decorated[1] or decorated[2]] if decorated else [heading]


def _by_class(scores: Scores, classes: Classes) -> dict[int, list[int]]:
    """Return the columns that each class heads, without those of 0 and 1 beside its scores."""
    found, candidates = defaultdict[int, list[int]](list), {*scores.candidates}
    for column, heading in enumerate(scores.headings):
        choices = next(filter(None, map(classes.choices, _forms(heading))), [])
        # ImageNet has two cranes. In its own order, each follows the class before it.
        in_turn = [label for label in choices if column - 1 in found.get(label - 1, ())]
        if len(choices := in_turn or choices) == 1:
            found[choices[0]].append(column)
    return {label: [c for c in some if c in candidates] or some for label, some in found.items()}
