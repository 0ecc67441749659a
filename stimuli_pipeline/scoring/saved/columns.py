"""Tell which columns of saved scores belong to which class, and which to none."""

import re
from collections import defaultdict

import numpy as np

from stimuli_pipeline.datasets.classes import IMAGENET_CLASSES, Classes, canonical
from stimuli_pipeline.datasets.items import Listing
from stimuli_pipeline.errors import PipelineError, counted, first_few
from stimuli_pipeline.notes import Notes
from stimuli_pipeline.scoring.saved.reading import ScoreTable

_SCORE = r"(?:y[ _.]?)?(?:p|probs?|proba|probability|logits?|scores?|output|pred|prediction)"
_DECORATED = re.compile(rf"(?:{_SCORE}|label|class)[ _.:(-]+(.+?)\)?|(.+?)[ _.-]+{_SCORE}", re.I)
HEAD_COLUMNS = "Head each class's scores with its name, or index from 0."
GIVE_CLASSES = "Give --classes a file with the model's classes, one to a line in its order."


def find_class_names(table: ScoreTable, listing: Listing) -> list[str] | None:
    """Return the headings that some item has as its label, or None for ImageNet's classes."""
    if (headings := table.headings) is None:
        return None
    numeric, fractional = _numeric_columns(table)
    if len(numeric) >= IMAGENET_CLASSES == len(_by_class(headings, numeric, Classes())):
        return None
    written = {canonical(text) for entry in listing.entries for text in entry.labels}
    if not written:
        return None
    named = {
        column: forms[0]
        for column in numeric
        if (forms := [form for form in _forms(headings[column]) if canonical(form) in written])
    }
    unknown = [headings[column] for column in fractional if column not in named]
    labels = {canonical(text): text for entry in listing.entries for text in entry.labels[:1]}
    if not named and labels.keys() == set(map(str, range(max(2, len(unknown))))):
        # The labels are class indices, and there is a column for each, or one output for both.
        if not table.has_class_order:
            raise PipelineError(
                f"The labels are class indices, and {table.path} lists the classes by score, so "
                f"their order is not known. {GIVE_CLASSES}"
            )
        if unknown[1:] and any(re.fullmatch(_SCORE, name, re.I) for name in unknown):
            raise PipelineError(
                f"In {table.path}, {first_few(unknown)} are not the names of classes. Delete the "
                "columns of fractions that are not scores, or head each class's with its index."
            )
        return unknown if len(unknown) > 1 else ["0", "1"]
    if named and unknown and _complete_the_sum(table, list(named), fractional):
        named = {c: named.get(c) or _forms(headings[c])[-1] for c in sorted({*named, *fractional})}
    elif unknown or not named:
        is_indexed = any(text.isdecimal() for text in (*labels, *(_forms(h)[-1] for h in unknown)))
        raise PipelineError(
            f"In {table.path}, no item's label names the column {first_few(unknown or headings)}. "
            "Such a column is never taken for a class. "
            + (GIVE_CLASSES if named or is_indexed else HEAD_COLUMNS)
        )
    names = list({canonical(name): name for name in named.values()}.values())
    return sorted(labels.values()) if len(names) == 1 else names


def _complete_the_sum(table: ScoreTable, named: list[int], fractional: list[int]) -> bool:
    """Tell whether the rows add up to 1 only with the columns that no label names."""
    with_all = table.values[:, sorted({*named, *fractional})].sum(axis=1)
    without = table.values[:, named].sum(axis=1)
    return (
        len(named) > 1
        and np.allclose(with_all, 1, 0, 0.01)
        and not np.allclose(without, 1, 0, 1e-4)
    )


def class_columns(table: ScoreTable, classes: Classes, notes: Notes) -> list[int | None]:
    """Return each class's column. With one output for two classes, one of them has none."""
    if (headings := table.headings) is None:
        if (count := table.values.shape[1]) == len(classes) or (count, len(classes)) == (1, 2):
            return [None, 0] if count == 1 else list(range(count))
        raise PipelineError(
            f"{table.path} has {count:,} scores for each item, and there are {len(classes):,} "
            f"classes. {GIVE_CLASSES}"
        )
    _, fractional = _numeric_columns(table)
    found = {}
    for label, columns in _by_class(headings, list(range(len(headings))), classes).items():
        # Beside a class's scores there may be its true labels, as 0 and 1.
        found[label], *others = [c for c in columns if c in fractional] or columns
        if others:
            raise PipelineError(
                f'In {table.path}, both "{headings[found[label]]}" and "{headings[others[0]]}" '
                "could hold one class's scores. Delete one of the two columns."
            )
    if len(classes) == 2 and len(fractional) == 1 and len(found) < 2:
        is_plain = re.fullmatch(f"{_SCORE}|target", headings[fractional[0]], re.I)
        found = {1: fractional[0]} if is_plain else found
    is_one_output = len(classes) == 2 and [*found.values()] == fractional
    if len(found) < len(classes) and not (is_one_output and found):
        lacking = [name for label, name in enumerate(classes.names) if label not in found]
        raise PipelineError(
            f"{table.path} has no column headed {first_few(lacking)}. Its headings are "
            f"{first_few(headings, 20)}. {HEAD_COLUMNS}"
        )
    if skipped := [name for column, name in enumerate(headings) if column not in found.values()]:
        columns_of = f"{counted(len(skipped), 'column')} of {table.path.name}"
        notes.add(f"Skipped {columns_of}, as no class's scores: {first_few(skipped, 10)}.")
    return [found.get(label) for label in range(len(classes))]


def _numeric_columns(table: ScoreTable) -> tuple[list[int], list[int]]:
    """Return the columns that hold mostly numbers, and those of them that hold fractions."""
    is_numeric = np.isnan(table.values).mean(axis=0) < 0.5
    has_fractions = (np.nan_to_num(table.values) % 1 != 0).any(axis=0)
    return np.flatnonzero(is_numeric).tolist(), np.flatnonzero(is_numeric & has_fractions).tolist()


def _forms(heading: str) -> list[str]:
    """List a heading, and the class's name in one such as "prob_cat" or "cat_logit"."""
    decorated = _DECORATED.fullmatch(heading)
    return [heading, decorated[1] or decorated[2]] if decorated else [heading]


def _by_class(headings: list[str], columns: list[int], classes: Classes) -> dict[int, list[int]]:
    by_class: dict[int, list[int]] = defaultdict(list)
    for column in columns:
        choices = next(filter(None, map(classes.choices, _forms(headings[column]))), [])
        # ImageNet has two cranes. In its own order, each follows the class before it.
        in_turn = [label for label in choices if column - 1 in by_class.get(label - 1, ())]
        if len(choices := in_turn or choices) == 1:
            by_class[choices[0]].append(column)
    return by_class
