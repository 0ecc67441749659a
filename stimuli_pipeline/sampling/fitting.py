"""Fit every kind of set on the calibration items."""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction

import numpy as np

from stimuli_pipeline.bundle import CLEAN, StoredSettings
from stimuli_pipeline.conformal import fewest_rows
from stimuli_pipeline.conformal.arrays import Ints, shown_ranks
from stimuli_pipeline.conformal.fitter import Fitter
from stimuli_pipeline.conformal.outcomes import losses
from stimuli_pipeline.conformal.rows import TooFewRowsError
from stimuli_pipeline.conformal.temperature import COLDEST, HOTTEST
from stimuli_pipeline.datasets.calibration_split.split import Split
from stimuli_pipeline.datasets.items import Item, labels_of
from stimuli_pipeline.datasets.tables.details import Details
from stimuli_pipeline.errors import PipelineError, bullets, counted
from stimuli_pipeline.notes import Notes
from stimuli_pipeline.sampling.calibration import SavedSets, reuse_advice, set_method
from stimuli_pipeline.scoring.score_kinds import AS_PROBABILITIES
from stimuli_pipeline.scoring.scorer import Logits, Scorer
from stimuli_pipeline.seeds import seed_for
from user_errors import phrase

# Cosine similarities, as CLIP gives before its scale, are at most this far from 0.
MAX_SIMILARITY = 1


def fit_sets(
    split: Split,
    scorer: Scorer,
    settings: StoredSettings,
    details: Details,
    class_names: Sequence[str],
    notes: Notes,
) -> tuple[list[SavedSets], list[Item]]:
    """Return every kind of set, and the calibration items, lowest loss first."""
    items, sets = split.calibrating, list[SavedSets]()
    scorer.score(items, (CLEAN,), "Scoring calibration items")
    logits, labels = scorer.logits(items, CLEAN), labels_of(items)
    for method, coverage_for in dict.fromkeys(
        (k.method, k.coverage_for) for k in settings.set_kinds
    ):
        groups = details.levels_of(coverage_for, items)
        others = details.levels_of(coverage_for, [*split.held_out, *split.second])
        try:
            if lacking := sorted({*(others or ())} - {*(groups or ())}):
                raise TooFewRowsError(min(settings.alphas), "group", dict.fromkeys(lacking, 0))
            sets += _fitted(method, coverage_for, groups, logits, labels, settings, notes)
        except TooFewRowsError as error:
            raise _too_few(error, coverage_for, class_names, items, notes.noun) from None
    _check_temperature(sets[0].fitted.temperature, logits, notes)
    return sets, [items[row] for row in np.argsort(losses(logits, labels), kind="stable")]


def _fitted(
    method: str,
    coverage_for: str,
    groups: list[str] | None,
    logits: Logits,
    labels: Ints,
    settings: StoredSettings,
    notes: Notes,
) -> Iterator[SavedSets]:
    """Yield one method's sets at each α, the main one first."""
    seed, alphas = seed_for(settings.seed, "calibrate"), settings.alphas
    fitter = Fitter(
        set_method(method), logits, labels, seed, settings.tune_for, coverage_for, groups
    )
    name = method.upper() + (f" for each {coverage_for}" if coverage_for != "all" else "")
    if k := settings.match_top_k:
        yield SavedSets.of(method, matched := fitter.matching(k), coverage_for)
        alphas = tuple(alpha for alpha in settings.further_alphas if alpha != matched.alpha)
        shown = matched.predict(logits, fitter.u, groups=groups)
        notes.add(
            f"{name} is matched to top-{k} at α = {matched.alpha}. On the calibration "
            f"{notes.noun}s, the sets as shown cover {shown[range(len(labels)), labels].mean():.1%}"
            f", and top-{k} covers {(shown_ranks(logits, labels) <= k).mean():.1%}."
        )
    if alphas:
        yield from (SavedSets.of(method, fitted, coverage_for) for fitted in fitter.at(alphas))
        if not fitter.tunes_at(min(alphas)):
            notes.add(
                f"{name} has no temperature scaling, as α = {min(alphas)} needs all the "
                f"calibration {notes.noun}s to set its threshold."
            )


def _too_few(
    error: TooFewRowsError, part: str, class_names: Sequence[str], items: list[Item], noun: str
) -> PipelineError:
    """Return the refusal in the words of study.toml, with the classes' names."""
    names = {n: class_names[int(n)] if part == "class" else n for n in error.counts}
    fewest = min(error.counts.values())
    enough = phrase("Or set {stimuli.alpha} to {a} or more.", a=-(-1000 // (fewest + 1)) / 1000)
    ungroup = phrase(
        "{noun}s of one group stay on one side of the split{unless}.",
        noun=noun.title(),
        unless=phrase(", unless you add --columns group=", page=""),
    )
    needed = counted(fewest_rows(error.alpha, tuned=False), f"calibration {noun}")
    return PipelineError(
        f"Coverage for each {part} at alpha = {error.alpha} needs at least {needed} for each "
        f"{part}.",
        phrase("Use more {noun}s, or raise {stimuli.calibration_share}.", noun=noun),
        enough if fewest else "",
        phrase('Or set {stimuli.coverage_for} = "all".'),
        ungroup if part != "class" and any(item.group for item in items) else "",
        details=bullets([f'"{names[name]}" has {count}' for name, count in error.counts.items()]),
    )


def check_enough_items(split: Split, settings: StoredSettings, model: str, noun: str) -> None:
    """Stop unless the calibration items are enough for the smallest α."""
    is_tuned = any(set_method(kind.method).needs_tuning for kind in settings.set_kinds)
    alpha = min(settings.further_alphas or [0.5]) if settings.match_top_k else min(settings.alphas)
    share, calibrating = settings.calibration_share, len(split.calibrating)
    needed, items = fewest_rows(alpha, is_tuned), calibrating + len(split.held_out)
    if calibrating >= needed:
        return
    if settings.split:
        problem = "{stimuli.alpha} = {alpha} needs at least {needed} {noun}s to calibrate on."
        raise PipelineError(phrase(problem, alpha=alpha, needed=needed, noun=noun), "Mark more.")
    if (in_all := math.ceil(needed / Fraction(str(share)))) <= items:
        raise PipelineError(
            f"alpha = {alpha} needs at least {needed} {noun}s to calibrate on, but the {items} "
            f"{noun}s fall into {counted(split.group_count, 'group')} that can't be split, which "
            f"leaves {calibrating}. Use more groups, or smaller ones."
        )
    larger = [a for a in (0.05, 0.1, 0.2) if fewest_rows(a, is_tuned) <= calibrating]
    larger = larger[:1] if alpha == settings.alpha else []
    raise PipelineError(
        f"alpha = {alpha} needs at least {in_all} {noun}s, {needed} of them to calibrate on, and "
        f"there are {items}.",
        phrase(
            "Add {noun}s, or raise {stimuli.calibration_share} from {share}.",
            noun=noun,
            share=share,
        ),
        *(phrase("Or set {stimuli.alpha} = {other}.", other=other) for other in larger),
        phrase("{advice}", page="", advice=reuse_advice(model).strip()),
        phrase(
            'For a study without sets, write calibration_share = 0 and sampling = "all" under '
            "[stimuli].",
            page="For a study without sets, choose a design that has none.",
        ),
    )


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
