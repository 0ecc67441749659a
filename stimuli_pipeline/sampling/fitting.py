"""Fit every kind of set on the calibration items."""

import math
from collections import Counter
from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from stimuli_pipeline.bundle import StoredSettings
from stimuli_pipeline.conformal.arrays import shown_ranks
from stimuli_pipeline.conformal.outcomes import losses
from stimuli_pipeline.conformal.set_method import Fitter, SetMethod
from stimuli_pipeline.conformal.temperature import COLDEST, HOTTEST
from stimuli_pipeline.conformal.thresholds import fewest_rows
from stimuli_pipeline.datasets.calibration_split.split import Split
from stimuli_pipeline.datasets.items import Item, labels_of
from stimuli_pipeline.errors import PipelineError, bullets, counted
from stimuli_pipeline.notes import Notes
from stimuli_pipeline.sampling.advice_source import AdviceSource
from stimuli_pipeline.sampling.calibration import SHIPPED_FOLDER, SavedSets, set_method
from stimuli_pipeline.scoring.score_kinds import AS_PROBABILITIES
from stimuli_pipeline.scoring.scorer import Logits
from stimuli_pipeline.seeds import seed_for
from user_errors import phrase

# Cosine similarities, as CLIP gives before its scale, are at most this far from 0.
MAX_SIMILARITY = 1
USE_MORE = phrase("Use more items, or raise {stimuli.calibration_share}.")


def fit_sets(adviser: AdviceSource, logits: Logits) -> tuple[list[SavedSets], list[Item]]:
    """Return every kind of set, and the calibration items, lowest loss first."""
    items, sets = adviser.split.calibrating, list[SavedSets]()
    for method, part in dict.fromkeys((m, part) for m, _, part in adviser.settings.set_kinds):
        sets += (SavedSets.of(method, f, part) for f in _fitted(adviser, logits, method, part))
    _check_temperature(sets[0].fitted.temperature, logits, adviser.notes)
    return sets, [items[row] for row in np.argsort(losses(logits, labels_of(items)), kind="stable")]


def _fitted(adviser: AdviceSource, logits: Logits, method: str, part: str) -> Iterator[SetMethod]:
    """Yield one method, with a threshold for each `part`, at each α. The main α is first."""
    items, settings, notes = adviser.split.calibrating, adviser.settings, adviser.notes
    labels, groups = labels_of(items), adviser.details.levels_of(part, items)
    if part != "all":
        _check_parts(adviser, part)
    seed, alphas = seed_for(settings.seed, "calibrate"), settings.alphas
    fitter = Fitter(set_method(method), logits, labels, seed, settings.tune_for, part, groups)
    name = method.upper() + f" for each {part}" * (part != "all")
    if k := settings.match_top_k:
        yield (matched := fitter.matching(k))
        alphas = tuple(alpha for alpha in settings.further_alphas if alpha != matched.alpha)
        shown = matched.predict(logits, fitter.u, groups=groups)
        notes.add(
            f"{name} is matched to top-{k} at α = {matched.alpha}. On the calibration "
            f"{notes.noun}s, the sets as shown cover {shown[range(len(labels)), labels].mean():.1%}"
            f", and top-{k} covers {(shown_ranks(logits, labels) <= k).mean():.1%}."
        )
    if alphas:
        yield from fitter.at(alphas)
        if not len(fitter.split(min(alphas))[0]):
            notes.add(
                f"{name} has no temperature scaling, as α = {min(alphas)} needs all the "
                f"calibration {notes.noun}s to set its threshold."
            )


def _check_parts(adviser: AdviceSource, part: str) -> None:
    """Stop unless each class, or each level of a factor, has enough items for its threshold."""
    split, names, alpha = adviser.split, adviser.classes.names, _least_alpha(adviser.settings)
    levels = adviser.details.levels_of(part, [*split.calibrating, *split.held_out, *split.second])
    own = adviser.details.levels_of(part, split.calibrating)
    own = own or [names[item.label] for item in split.calibrating]
    counts, needed = Counter(own), fewest_rows(alpha, tuned=False)
    if not (short := {name: counts[name] for name in levels or names if counts[name] < needed}):
        return
    larger = math.ceil(1000 / (min(short.values()) + 1)) / 1000
    is_grouped = part != "class" and any(item.group for item in split.calibrating)
    ungroup = "Each group stays on one side of the split, unless you add {--columns group=}."
    raise PipelineError(
        f"Coverage for each {part} at alpha = {alpha} needs at least "
        f"{counted(needed, f'calibration {adviser.notes.noun}')} of each.",
        USE_MORE,
        phrase("Or set {stimuli.alpha} to {alpha} or more.", alpha=larger) if larger < 1 else "",
        phrase('Or set {stimuli.coverage_for} = "all".'),
        phrase(ungroup, page="Each group stays on one side of the split.") if is_grouped else "",
        details=bullets([f'"{name}" has {count}' for name, count in short.items()]),
    )


def check_enough_items(split: Split, settings: StoredSettings, model: str, noun: str) -> None:
    """Stop unless the calibration items are enough for the smallest α."""
    is_tuned = any(set_method(kind.method).needs_tuning for kind in settings.set_kinds)
    alpha, calibrating = _least_alpha(settings), len(split.calibrating)
    if calibrating >= (needed := fewest_rows(alpha, is_tuned)):
        return
    items = calibrating + len(split.held_out)
    problem = f"alpha = {alpha} needs at least {needed} {noun}s to calibrate on"
    if settings.split:
        raise PipelineError(f"{problem}.", phrase("Mark more in {stimuli.split}."))
    if (in_all := math.ceil(needed / Fraction(str(settings.calibration_share)))) <= items:
        raise PipelineError(
            f"{problem}, but the {items} {noun}s fall into {counted(split.group_count, 'group')} "
            f"that can't be split, which leaves {calibrating}. Use more groups, or smaller ones."
        )
    usual = (0.05, 0.1, 0.2) if alpha == settings.alpha else ()
    larger = [a for a in usual if fewest_rows(a, is_tuned) <= calibrating]
    is_shipped = (SHIPPED_FOLDER / f"{model}.json").is_file()
    raise PipelineError(
        f"alpha = {alpha} needs at least {in_all} {noun}s, {needed} of them to calibrate on, and "
        f"there are {items}.",
        USE_MORE,
        *(phrase("Or set {stimuli.alpha} = {a}.", a=a) for a in larger[:1]),
        phrase("Or reuse a calibration: --calibration shipped.", page="") if is_shipped else "",
        phrase(
            'For a study without sets, write calibration_share = 0 and sampling = "all" under '
            "[stimuli].",
            page="For a study without sets, choose a design that has none.",
        ),
    )


def _least_alpha(settings: StoredSettings) -> float:
    """Return the α that needs the most items. A match with top-k makes do with those for 0.5."""
    return min((*settings.further_alphas, 0.5)) if settings.match_top_k else min(settings.alphas)


def _check_temperature(temperature: float, logits: Logits, notes: Notes) -> None:
    """Stop or warn if the temperature ended at a limit, where the scores may not be logits."""
    limit = f"The temperature stopped at its limit of {temperature:g}"
    if temperature == COLDEST and np.abs(logits).max() <= MAX_SIMILARITY:
        raise PipelineError(
            f"{limit}: the scores are too even to be logits, and participants would be shown "
            "wrong confidences. If they are similarities, as CLIP's are, multiply them by the "
            "model's scale, often 100.",
            phrase("If they are probabilities, {how}.", how=AS_PROBABILITIES),
        )
    if temperature == COLDEST:
        notes.add(f"{limit}: the model made next to no error on the {notes.noun}s that tune it.")
    if temperature == HOTTEST:
        notes.add(
            f"{limit}: the scores are far surer than the model is right. The sets still cover, but "
            "may be large, and any scores on show mislead. Check that these are the model's logits."
        )
