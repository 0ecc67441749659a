"""Read and check responses.csv, and work out each answer's scores."""

import json
import re
from typing import Any

import numpy as np
import pandas as pd

from spreadsheets import plain_heading
from study_analysis.errors import AnalysisError
from study_analysis.labeling.design import Design
from study_analysis.labeling.factors import PHASE, choose_factors, column_of, in_order
from study_analysis.reading import columns
from study_analysis.reading.description import Description
from study_analysis.reading.people import COHORT
from study_analysis.reading.trials import Trials

MAX_CONDITIONS = 16
# The weight of advice is undefined where the advice is closer than this to the first answer.
MIN_DISTANCE = 0.001
_LABEL = columns.integer(0, 10**7)


def _labels(cell: str) -> tuple[object, ...]:
    return tuple(_LABEL.parse(label) for label in re.findall(r"[^\s,\[\]]+", cell))


def _probabilities(cell: str) -> tuple[float, ...]:
    shares = json.loads(cell)
    is_list = isinstance(shares, list) and all(type(p) in (int, float) and p >= 0 for p in shares)
    if not (is_list and 0.97 < sum(shares) < 1.03):
        raise ValueError
    return tuple(shares)


_SHARES = columns.Field("a list that adds up to 1, such as [0.2, 0.8]", _probabilities)
_FLAGS = "display_had_truth", "chosen_from_display", "advice_shown", "abstained", "accepted"
FIELDS = {
    "participant": columns.PSEUDONYM,
    "condition": columns.TEXT,
    "correct": columns.BOOLEAN,
    "trial": columns.integer(0, 100_000).optional,
    "cohort": COHORT,
    "scored": columns.BOOLEAN.optional,
    "true_label": _LABEL.optional,
    "true_name": columns.TEXT.optional,
    "shown_labels": columns.Field("a list such as [3, 14]", _labels).nullable,
    "path_length": columns.integer(0, 200).nullable,
    "response_ms": columns.decimal(0, 10**12).nullable,
    "response_seconds": columns.decimal(0, 10**9).nullable,
    "look": columns.NAME.nullable,
    "stimulus": columns.STIMULUS.optional,
    "found_by": columns.NAME.optional,
    **dict.fromkeys(["chosen_name", "phase", "adviser"], columns.TEXT.nullable),
    **dict.fromkeys(["chosen_label", "first_label", "top1_label"], _LABEL.nullable),
    **dict.fromkeys(["set_size", "display_size"], _LABEL.nullable),
    **dict.fromkeys(["alpha", "top1_score"], columns.decimal(0, 1).nullable),
    **dict.fromkeys(["confidence", "first_confidence"], columns.decimal(0, 100).nullable),
    **dict.fromkeys(["probabilities", "first_probabilities"], _SHARES.nullable),
    **dict.fromkeys([*_FLAGS, "first_correct", "timed_out"], columns.BOOLEAN.nullable),
}


def read_responses(trials: Trials, description: Description, design: Design) -> tuple[Any, ...]:
    """Return the scored trials, their factors, and the names of the conditions' factors."""
    sheet, is_ours, crossed = trials.open(FIELDS), bool(description.slug), trials.crossed
    factors = choose_factors(sheet, description, design.stimuli.sampling == "strata", trials.by)
    # A stored study's factor keeps its name, even if one of our columns has since taken it.
    taken = {plain_heading(name) for name in description.factors}
    ours = {f"trial_{name}" if plain_heading(name) in taken else name: name for name in FIELDS}
    fields = factors.fields | dict.fromkeys(crossed, columns.TEXT_OR_EMPTY)
    responses = trials.read(sheet, fields | {new: FIELDS[n] for new, n in ours.items()}, is_ours)
    for name in fields.keys() & set(responses):
        values = responses[name] if name in ours else responses.pop(name)
        responses[column_of(name)] = factors.categories(name, values)
    if empty := [n for n in (*factors.wanted, *crossed) if column_of(n) not in responses]:
        raise AnalysisError(f'{sheet.name} has no values of "{empty[0]}". Name another factor.')
    responses = responses.rename(columns=ours)
    if "scored" in responses:
        responses = responses[responses["scored"] == 1].copy()
    known = [condition.name for condition in design.conditions]
    responses["condition"] = in_order(responses["condition"], known)
    if description.settings.get("conditions"):
        problem = "the condition {condition} is not in study.json."
        columns.refuse_rows(responses, ~responses["condition"].isin(known), problem)
    if responses["condition"].nunique() > MAX_CONDITIONS:
        raise AnalysisError(f"{sheet.name} is over the limit of {MAX_CONDITIONS} conditions.")
    _check_responses(responses)
    responses["lost_look"] = "look" in responses and responses["look"].isin(["hidden", "lost"])
    responses["is_compared"] = _is_compared(responses, design)
    if PHASE in responses and responses[PHASE].nunique() > 1 and PHASE not in taken:
        names = [phase.name for phase in design.phases] or [*responses[PHASE].dropna().unique()]
        factors = factors.with_phases(names)
        responses[column_of(PHASE)] = factors.categories(PHASE, responses[PHASE])
    _score_time(responses, is_ours)
    _score_advice(responses, design)
    if "probabilities" in responses and "true_label" in responses:
        if "true_name" in responses and not is_ours and sheet.column("true_name") is None:
            raise AnalysisError(
                f"{sheet.name} names its labels, so the order of its probabilities is unknown. "
                "Give each label as its place in those lists, from 0."
            )
        _score_probabilities(responses, design)
    if not crossed:
        # study.json sorts the conditions' factors. The table has them in the researcher's order.
        named = dict.fromkeys(name for c in design.conditions for name in c.factors)
        crossed = sorted(named, key=lambda name: sheet.column(name) or 0)
        for name in crossed:
            levels = {c.name: c.factors[name] for c in design.conditions if name in c.factors}
            own = responses["condition"].map(levels)
            responses[column_of(name)] = in_order(own, [*dict.fromkeys(levels.values())])
    return responses, factors, crossed


def _score_time(responses: pd.DataFrame, is_ours: bool) -> None:
    if "response_seconds" in responses:
        responses["response_ms"] = 1000 * responses.pop("response_seconds")
    elif "response_ms" in responses and not is_ours and responses["response_ms"].median() < 50:
        raise AnalysisError(
            f"In {responses.attrs['path']}, most answers take under 50 ms. If the times are "
            "seconds, name their column with --columns response_seconds=HEADING"
        )
    if "response_ms" in responses:
        responses["log_seconds"] = np.log(responses["response_ms"].clip(lower=1) / 1000)


def _is_compared(responses: pd.DataFrame, design: Design) -> "pd.Series[bool]":
    """Tell which responses are in a phase with advice or, if no phase has any, mark them all."""
    is_advised = pd.Series(False, responses.index)
    if PHASE in responses and design.phases:
        is_advised = responses[PHASE].isin([phase.name for phase in design.phases if phase.advice])
    elif {PHASE, "advice_shown"} <= set(responses):
        is_advised = responses.groupby(PHASE, dropna=False)["advice_shown"].transform("max") == 1
    return is_advised if is_advised.any() else ~is_advised


def _score_advice(responses: pd.DataFrame, design: Design) -> None:
    """Add whether the adviser's top label is true, and empty what does not apply to a trial."""
    if (is_right := _ai_correct(responses, design)) is not None:
        responses["ai_correct"] = is_right
        if "abstained" not in responses and "top1_label" in responses:
            has_adviser = is_right.groupby(responses["condition"].cat.codes).transform("count") > 0
            responses["abstained"] = is_right.isna().astype(float).where(has_adviser)
    if "advice_shown" in responses:
        for name in {"display_had_truth", "chosen_from_display"} & set(responses):
            responses[name] = responses[name].where(responses["advice_shown"] != 0)
    if "display_size" in responses:
        # A reply's size depends on the person's own proposal, and a package leaves it out.
        dialogues = [c.name for c in design.conditions if c.display == "dialogue"]
        is_reply = responses["condition"].isin(dialogues)
        responses["display_size"] = responses["display_size"].mask(is_reply)
    if "accepted" in responses and "path_length" in responses:
        del responses["path_length"]


def _ai_correct(responses: pd.DataFrame, design: Design) -> "pd.Series[float] | None":
    """Return whether the adviser's top label is the true one. It is missing after an abstention."""
    has_labels = {"top1_label", "true_label"} <= set(responses)
    if has_labels:
        top = responses["top1_label"]
        is_right = (top == responses["true_label"]).astype(float).where(top.notna())
    elif "display_had_truth" in responses:
        # An export of version 0.1 tells only where the top label was shown alone.
        alone = [condition.name for condition in design.conditions if condition.k == 1]
        is_right = responses["display_had_truth"].where(responses["condition"].isin(alone))
    else:
        return None
    if "stimulus" in responses and "abstained" not in responses:
        # A condition that names no top label has that of the others, if they agree on it.
        known = is_right.groupby(responses["stimulus"])
        if not (known.nunique() > 1).any():
            is_unnamed = is_right.groupby(responses["condition"].cat.codes).transform("count") == 0
            is_right = is_right.mask(is_unnamed, known.transform("first"))
    return is_right if has_labels or is_right.notna().all() else None


def _score_probabilities(responses: pd.DataFrame, design: Design) -> None:
    """Add the Brier scores, and the weight of advice where the advice was seen."""

    def given_to(label: str, name: str) -> "pd.Series[float]":
        both = responses[[name, label]].dropna()
        problem = f"{label} is {{{label}:g}}, but {name} has no such place. Count labels from 0."
        columns.refuse_rows(both, both[label] >= both[name].map(len), problem)
        found = [shares[int(place)] for shares, place in both.itertuples(index=False)]
        return pd.Series(found, both.index, float).reindex(responses.index)

    for start in ("", "first_"):
        if (name := f"{start}probabilities") in responses:
            squares = responses[name].map(lambda p: sum(x * x for x in p), na_action="ignore")
            responses[f"{start}brier"] = (squares + 1) / 2 - given_to("true_label", name)
    if {"first_probabilities", "top1_label"} <= set(responses):
        before = given_to("top1_label", "first_probabilities")
        conditions = [design.condition(name) for name in responses["condition"].unique()]
        is_told = responses["condition"].isin([c.name for c in conditions if c.shows_scores])
        scores = responses.get("top1_score", pd.Series(1.0, responses.index))
        distance = scores.where(is_told).fillna(1) - before
        is_seen = ~responses["condition"].isin([c.name for c in conditions if c.display == "none"])
        is_seen &= responses.get("advice_shown", 1) != 0
        moved = (given_to("top1_label", "probabilities") - before).where(is_seen)
        is_defined = distance.abs().round(9) >= MIN_DISTANCE
        responses["weight_of_advice"] = (moved / distance.where(is_defined)).clip(0, 1)
        responses["has_no_weight"] = moved.notna() & ~is_defined


def _check_responses(responses: pd.DataFrame) -> None:
    if "trial" in responses:
        key = [name for name in ("participant", PHASE, "trial") if name in responses]
        columns.refuse_repeats(responses, key)
    if "accepted" in responses:
        # A rejection names no label, so it can be right without being the true one.
        return
    is_correct = responses["correct"] == 1
    if "path_length" in responses:
        paths = responses["path_length"]
        problem = "correct is {correct}, which does not fit a path_length of {path_length:g}."
        columns.refuse_rows(responses, (is_correct != (paths == 0)) & paths.notna(), problem)
    if {"true_label", "chosen_label"} <= set(responses):
        is_wrong = is_correct != (responses["true_label"] == responses["chosen_label"])
        problem = "correct is {correct}, which does not fit its chosen_label and true_label."
        columns.refuse_rows(responses, is_wrong, problem)
