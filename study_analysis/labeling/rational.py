"""The rational benchmark of Guo, Wu, Hartline and Hullman (2024), cross-validated.

Where the first answer and the AI's top label differ, a rational person takes the one that is more
often right, given what a participant could see. To rely on the AI is to take its label there.
"""

from typing import Any

import numpy as np
import pandas as pd

from study_analysis.labeling.design import Condition

NEEDED = ("first_correct", "ai_correct", "top1_label")
FOLDS, RIDGE, SCORE_BANDS, MAX_LABELS, MIN_DISAGREEMENTS = 10, 5.0, 5, 30, 20


def obstacle(answers: pd.DataFrame, condition: Condition) -> str:
    """Return the reason why a condition has no benchmark, if there is one."""
    if condition.display == "dialogue":
        return "a reply in a dialogue need not hold the AI’s top label"
    if condition.order != "confidence" and not condition.scores and condition.k != 1:
        return "its display did not tell which label was the AI’s first"
    if (answers["first_label"] != answers["top1_label"]).sum() < MIN_DISAGREEMENTS:
        return f"under {MIN_DISAGREEMENTS} first answers differed from the AI’s top label"
    return ""


def benchmark(answers: pd.DataFrame, condition: Condition, seed: int) -> tuple[Any, list[str]]:
    """Return the answers with more columns, and the names of the signals that the rule used.

    Each way of deciding in `reliance` gets a column of scores, and one of whether it `_takes` the
    AI's label. The `lost_by_` columns are what people lost by choosing neither label, if anything.
    """
    rows, differs = answers.copy(), (answers["first_label"] != answers["top1_label"]).to_numpy()
    seen, first = signals(answers[differs], condition), answers["first_correct"]
    for way, relied in reliance(answers[differs], seen, seed).items():
        rows.loc[differs, f"{way}_takes"] = relied
        rows[way] = first + rows[f"{way}_takes"].fillna(0) * (answers["ai_correct"] - first)
    for name, where in {"lost_by_leaving": ~differs, "lost_by_third": differs}.items():
        if (lost := (rows["actual"] - rows["correct"]) * where).any():
            rows[name] = lost
    return rows, [*seen.columns]


def signals(answers: pd.DataFrame, condition: Condition) -> pd.DataFrame:
    """Return what participants could see, as categories. The columns' names are for a reader."""
    found = {}
    if "first_confidence" in answers:
        found["their own confidence"] = in_bands(answers["first_confidence"])
    if "top1_score" in answers and condition.shows_scores:
        found["the AI’s score"] = in_bands(answers["top1_score"])
    if "display_size" in answers:
        found["the number of labels shown"] = in_bands(answers["display_size"])
    if "shown_labels" in answers:
        pairs = zip(answers["first_label"], answers["shown_labels"], strict=True)
        is_shown = [isinstance(shown, tuple) and first in shown for first, shown in pairs]
        found["whether their own label was shown"] = pd.Series(is_shown, dtype=float)
    if answers[["first_label", "top1_label"]].nunique().max() <= MAX_LABELS:
        found["their own label"] = answers["first_label"]
        found["the AI’s label"] = answers["top1_label"]
    table = pd.DataFrame({name: values.to_numpy() for name, values in found.items()})
    return table.loc[:, table.nunique() > 1].reindex(range(len(answers))).astype(str)


def in_bands(values: "pd.Series[float]") -> "pd.Series[float]":
    """Return the values or, if there are many, the lowest value in the fifth that each is in."""
    if values.nunique() <= 2 * SCORE_BANDS + 1:
        return values
    return values.groupby(np.ceil(SCORE_BANDS * values.rank(pct=True).to_numpy())).transform("min")


def reliance(answers: pd.DataFrame, seen: pd.DataFrame, seed: int) -> dict[str, Any]:
    """Return how far each way of deciding takes the AI's label, from 0 to 1, in each disagreement.

    `actual` is what people did, and `rational` takes the label if it is expected to gain.
    `constrained` takes it as often as people did, where it is expected to gain most. A stimulus's
    expected gain is learned from other stimuli, or else the rule could learn its true label.
    """
    gain = (answers["ai_correct"] - answers["first_correct"]).to_numpy(float)
    actual = np.asarray(answers["chosen_label"] == answers["top1_label"], np.float64)
    indicators = [pd.get_dummies(seen[name]).to_numpy(float) for name in seen]
    x = np.column_stack([np.ones(len(gain)), *indicators])
    units = pd.factorize(answers.get("stimulus", answers.index))[0]
    folds = np.random.default_rng(seed).permutation(units.max() + 1)[units] % FOLDS
    rational, constrained = np.zeros((2, len(gain)))
    for fold in np.unique(folds):
        test, known = folds == fold, x[folds != fold]
        penalty = RIDGE * np.eye(x.shape[1])
        weights = np.linalg.solve(known.T @ known + penalty, known.T @ gain[folds != fold])
        expected = (x @ weights).round(9)
        rational[test] = expected[test] > 0
        ranked = np.sort(-expected[~test])
        better, or_equal = (ranked.searchsorted(-expected[test], s) for s in ("left", "right"))
        # Cases that tie at the threshold share what is left of the quota.
        left = actual.mean() * len(ranked) - better
        constrained[test] = np.clip(left / np.maximum(or_equal - better, 1), 0, 1)
    return {"actual": actual, "rational": rational, "constrained": constrained}
