"""Check that the labels and the scores belong together, and show how they were read."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence

import networkx as nx
import numpy as np
from numpy.typing import NDArray

from stimuli_pipeline.bundle import Block
from stimuli_pipeline.datasets.classes import Classes, canonical
from stimuli_pipeline.datasets.items import Item, Key, labels_of
from stimuli_pipeline.errors import PipelineError, counted, name_the_scores
from stimuli_pipeline.notes import Notes
from stimuli_pipeline.scoring.score_kinds import MIN_PROBABILITY
from stimuli_pipeline.scoring.scorer import Logits
from user_errors import phrase

ITEMS_SHOWN = 3
# With this many items, agreement must also lie two standard errors above chance.
ENOUGH_TO_TEST = 30
MAX_CONFUSIONS = 300
# How far two probabilities of one class may differ, for two copies of an item.
COPY_TOLERANCE = 0.05
Labels = NDArray[np.int64]


def check_accuracy(
    sample: Sequence[Item],
    logits: Logits,
    blocks_of: Callable[[Item], list[Block]],
    classes: Classes,
    numbered_headings: Sequence[str],
    least_accuracy: float,
    notes: Notes,
) -> None:
    """Show a few items and the top-1 accuracy. Stop if the scores do not fit the labels."""
    labels, answers, names = labels_of(sample), logits.argmax(axis=1), classes.names
    right, items = int((answers == labels).sum()), counted(len(sample), notes.noun)
    notes.add(f"The model's top-1 accuracy is {right / len(sample):.1%}, on {items}.")
    for item, answer in zip(sample[:ITEMS_SHOWN], answers, strict=False):
        words = " ".join(word for block in blocks_of(item) for word in block.words.split())
        start = words and f" (“{words[:60]}{'…' * (len(words) > 60)}”)"
        notes.add(
            f'For example, "{item.name}"{start} has the label "{names[item.label]}", and the '
            f'model answers "{names[answer]}".'
        )
    chance = _chance(labels, answers, len(classes))
    if (are_options := logits > -np.inf).sum() < logits.size:
        chance = max(chance, (1 / are_options.sum(axis=1)).mean())
    error = math.sqrt(chance * (1 - chance) / len(sample)) * (len(sample) >= ENOUGH_TO_TEST)
    is_chance = right / len(sample) < chance + max(least_accuracy * (1 - chance), 2 * error)
    if least_accuracy and ((order := _better_order(labels, answers, len(classes))) or is_chance):
        near = f": accuracy is near chance, or below it, as guessing gets {chance:.0%}" * is_chance
        cause = _about_order(order, labels, answers, names, numbered_headings)
        raise PipelineError(
            f"The model is right on {right} of {items}{near}.",
            *cause,
            phrase("\nIf the model really is this weak, set {stimuli.least_accuracy} = 0."),
        )
    if right == len(sample) >= ENOUGH_TO_TEST:
        notes.add("The model is never wrong. Check that the labels are not its own predictions.")
    if zeros := np.isclose(logits[np.arange(len(labels)), labels], math.log(MIN_PROBABILITY)).sum():
        notes.add(
            f"The true label of {counted(int(zeros), notes.noun)} has a probability of 0, so only "
            "a set of nearly all labels holds it. If the scores were rounded, save more decimals."
        )


def _chance(labels: Labels, answers: Labels, count: int) -> float:
    """Return the agreement that the frequencies of labels and answers give, as in Cohen's κ."""
    if (labels == labels[0]).all():
        return 1 / count
    shares = [np.bincount(values, minlength=count) / len(values) for values in (labels, answers)]
    return float(shares[0] @ shares[1])


def _better_order(labels: Labels, answers: Labels, count: int) -> list[int]:
    """Return the output that fits each label, if that matching is clearly better than today's."""
    pairs = Counter(zip(labels.tolist(), answers.tolist(), strict=True))
    graph: nx.Graph[int] = nx.Graph()
    for (label, answer), n in pairs.most_common():
        is_common = n > min(pairs[label, label], pairs[answer, answer])
        if is_common and len(graph.edges) < MAX_CONFUSIONS:
            edges = (label, answer), (label, label), (answer, answer)
            graph.add_weighted_edges_from((a, count + b, pairs[a, b]) for a, b in edges)
    best = {min(edge): max(edge) - count for edge in nx.max_weight_matching(graph)}
    # A label whose own output went to another takes one that was set free.
    best |= zip(sorted({*best.values()} - {*best}), sorted({*best} - {*best.values()}), strict=True)
    order = list(range(count))
    for cycle in nx.connected_components(nx.Graph(list(best.items()))):
        gained, lost = sum(pairs[c, best[c]] for c in cycle), sum(pairs[c, c] for c in cycle)
        # Hoeffding's bound at 1%, shared among all the cycles of this length.
        if gained - lost > math.sqrt(2 * (gained + lost) * (len(cycle) * math.log(count) + 4.6)):
            order = [best[label] if label in cycle else own for label, own in enumerate(order)]
    return [] if order == sorted(order) else order


def _about_order(
    order: list[int], labels: Labels, answers: Labels, names: list[str], headings: Sequence[str]
) -> list[str]:
    advice = phrase(
        "Write the labels as names, and head each score with its class or correct {--classes}."
    )
    if (answers == answers[0]).all():
        always = f'The model always answers "{names[answers[0]]}".'
        return [always, "If each row's scores are sorted, save their labels beside them."]
    if not order:
        return ["The labels are probably off by one, or belong to other rows.", advice]
    moved = [f'"{names[own]}" for "{names[n]}"' for n, own in enumerate(order) if n != own]
    if len(headings) == len(order):
        advice = name_the_scores("To match them so", [headings[n] for n in order])
    right, more = (np.array(order)[labels] == answers).sum(), ", and so on" * (len(moved) > 6)
    return [f"It would be right on {right} with the score of {', '.join(moved[:6])}{more}.", advice]


def note_numbers(labels: Sequence[str], classes: Classes, notes: Notes) -> bool:
    """Say how labels that are numbers became names, and return whether there are any."""
    numbers = sorted({int(text) for text in map(canonical, labels) if text.isdecimal()})
    read = [f'{n} is "{classes.names[c]}"' for n in numbers for c in classes.choices(str(n))]
    if read:
        # Names such as "X1" or "V2" say no more to a participant than the numbers do.
        unnamed = [phrase("To show words in their place, give {--classes}.")]
        notes.add(
            f"Of the labels, {', '.join(read[:10])}{', and so on' * (len(read) > 10)}.",
            *unnamed * all(name[-1].isdecimal() for name in classes.names),
        )
    return bool(read)


def check_copies(items: Sequence[Item], logits: Mapping[Key, Logits], notes: Notes) -> None:
    """Stop if two copies of an item have clearly other scores, as those of two models would."""
    firsts: dict[str, Item] = {}
    for item in items:
        if (first := firsts.setdefault(item.checksum, item)) is not item:
            pair = np.array([logits[first.key], logits[item.key]])
            a, b = np.exp(pair - np.logaddexp.reduce(pair, axis=1, keepdims=True))
            if np.abs(a - b).max() > COPY_TOLERANCE:
                raise PipelineError(
                    f'"{first.name}" and "{item.name}" are the same {notes.noun}, with clearly '
                    "other scores. Keep the rows of one model, or delete one of the two."
                )
