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


def covered(table, cells, outcome):
    """Whether each cell's interval holds its true value."""
    rows = table[(table["outcome"] == outcome) & table["reference"].isna()].merge(cells, on=CELL)
    return rows[outcome].between(rows["low"], rows["high"])
