"""Exports of simulated studies whose true effects are known."""

import json
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import expit

STRATA = list(product(("in", "out"), ("easy", "hard"), ("small", "large")))
CELL = ["condition", "shift", "difficulty", "size"]
SHAPE = 5


def simulate(seed, each=20, conditions=("baseline", "raps"), within=False, picture_sd=0):
    """The answers, and each cell's true accuracy and path for the typical person and trial."""
    rng = np.random.default_rng(seed)
    cells = pd.DataFrame([(c, *stratum) for c in conditions for stratum in STRATA], columns=CELL)
    cells["logit"], cells["slope"] = rng.normal([[0.4], [0]], [[1], [0.03]], (2, len(cells)))
    cells["log_mean"] = rng.normal(1.9, 0.25, len(cells))
    mix = [stratum for stratum in STRATA for _ in range(1 if stratum[0] == "in" else 3)]
    rows = []
    for person in range(each * len(conditions)):
        skill, learning = rng.normal(0, [0.5, 0.03])
        for trial, place in enumerate(rng.permutation(len(mix)), start=1):
            block = (trial - 1) * len(conditions) // len(mix) if within else 0
            condition = conditions[(person + block) % len(conditions)]
            picture = "-".join([*mix[place], str(rng.integers(10))])
            own = skill + learning * (trial - 8.5)
            rows.append((f"SIM{person + 1:04d}", condition, *mix[place], trial, picture, own))
    answers = pd.DataFrame(rows, columns=["participant", *CELL, "trial", "stimulus", "own"])
    of = answers.merge(cells, how="left", on=CELL)
    pictures = pd.factorize(answers["stimulus"])[0]
    fixed = of["logit"] + of["slope"] * (of["trial"] - 8.5)
    fixed += rng.normal(0, picture_sd, pictures.max() + 1)[pictures]
    answers["correct"] = rng.binomial(1, expit(fixed + answers.pop("own")))
    # The path model's own data: these paths are sampled independently of `correct`.
    mean = np.exp(of["log_mean"] + rng.normal(0, 0.15, person + 1).repeat(len(mix)))
    counts = rng.negative_binomial(SHAPE, SHAPE / (SHAPE + mean))
    answers["model_path"] = counts * rng.binomial(1, expit(-fixed))
    answers["path_length"] = np.maximum(1, counts) * (1 - answers["correct"])
    cells["accuracy"] = expit(cells["logit"])
    cells["path_length"] = expit(-cells["logit"]) * np.exp(cells["log_mean"])
    return answers, cells


def people_of(answers, **columns):
    arms = answers.groupby("participant")["condition"].agg(lambda c: "+".join(c.unique()))
    return arms.reset_index().assign(**{"cohort": "simulated", "status": "finished"} | columns)


def write(folder, answers, people=None, **description):
    folder.mkdir(parents=True, exist_ok=True)
    answers.to_csv(folder / "responses.csv", index=False)
    if people is not None:
        people.to_csv(folder / "participants.csv", index=False)
    if description:
        (folder / "study.json").write_text(json.dumps(description))
    return folder


def simulate_design(
    seed, each=20, conditions=("baseline", "top1"), factors=None, stimuli=24, trials=12, **options
):
    """The answers of any design in which people and stimuli vary, and each cell's true values.

    `stimuli` and `trials` are for each stratum. A cell's `accuracy` is for a typical person and
    stimulus, and its `mean` is over all of them. `within` gives everyone all conditions.
    """
    rng, factors, classes = np.random.default_rng(seed), factors or {}, 4
    person_sd, stimulus_sd, help_sd = 0.5, 1, 0.4
    strata = list(product(*factors.values()))
    cells = pd.DataFrame([(c, *s) for c in conditions for s in strata])
    cells.columns = ["condition", *factors]
    cells["logit"] = rng.normal(0.6, 0.8, len(cells))
    cells["accuracy"], cells["log_seconds"] = expit(cells["logit"]), 2 - 0.1 * cells["logit"]
    points, weights = np.polynomial.hermite_e.hermegauss(40)
    spread = np.linalg.norm([person_sd, stimulus_sd, help_sd]) * points
    cells["mean"] = expit(cells[["logit"]].to_numpy() + spread) @ weights / weights.sum()

    rows, decks = [], {}
    for person in range(each * len(conditions)):
        dealt = []
        for stratum in range(len(strata)):
            deck = decks.setdefault((person % len(conditions), stratum), [])
            if len(deck) < trials:
                deck += [n for n in rng.permutation(stimuli) if n not in deck]
            dealt += [stratum * stimuli + deck.pop(0) for _ in range(trials)]
        for place, stimulus in enumerate(rng.permutation(dealt)):
            block = place * len(conditions) // len(dealt) if options.get("within") else 0
            rows.append((person, (person + block) % len(conditions), stimulus, place + 1))
    person, condition, stimulus, trial = np.array(rows).T
    cell, count = condition * len(strata) + stimulus // stimuli, stimuli * len(strata)
    ease = rng.normal(0, stimulus_sd, count)
    effects = rng.normal(0, person_sd, person.max() + 1)[person] + ease[stimulus]
    effects += rng.normal(0, help_sd, (count, len(conditions)))[stimulus, condition]
    answers = cells.iloc[cell][["condition", *factors]].reset_index(drop=True)
    answers["participant"] = [f"SIM{n + 1:04d}" for n in person]
    answers["trial"], answers["stimulus"] = trial, [f"s{n}" for n in stimulus]
    answers["correct"] = rng.binomial(1, expit(cells["logit"].to_numpy()[cell] + effects))
    log_seconds = rng.normal(cells["log_seconds"].to_numpy()[cell] - 0.3 * effects, 0.4)
    answers["response_ms"] = (1000 * np.exp(log_seconds)).round().astype(int)

    def label(truth, is_right):
        return np.where(is_right, truth, (truth + rng.integers(1, classes, len(truth))) % classes)

    truth = np.arange(count) % classes
    answers["true_label"] = truth[stimulus]
    answers["top1_label"] = label(truth, rng.random(count) < expit(1.2 + ease))[stimulus]
    answers["chosen_label"] = label(truth[stimulus], answers["correct"])
    answers["confidence"] = (2 + answers["correct"] + rng.integers(-1, 3, len(rows))).clip(1, 5)
    is_helped, top = answers["condition"] != "baseline", answers["top1_label"]
    for name, column in {"display_had_truth": "true", "chosen_from_display": "chosen"}.items():
        answers[name] = (top == answers[f"{column}_label"]).astype(int).where(is_helped)
    return answers, cells


def with_truth(export, table, cells):
    """Return a fit's estimates beside their cells' true values."""
    estimates = table[table["reference"].isna()].join(export.strata.astype(str), on="stratum")
    return estimates.merge(cells, on=["condition", *export.crossed])
