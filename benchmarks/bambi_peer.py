"""The accuracy model in Bambi, with its default sampler. `analysis_speed` runs this.

It is given our advantages: an intercept and a slope for each cell, a standardised trial, and the
same priors. Bambi's participant effects are not correlated, which makes its model the easier one.
"""

import os
import sys

import arviz
import bambi
import pandas as pd

if __name__ == "__main__":
    answers = pd.read_csv(sys.argv[1])
    answers["cell"] = answers[["condition", "shift", "difficulty", "size"]].agg(" ".join, axis=1)
    answers["trial"] = (answers["trial"] - answers["trial"].mean()) / answers["trial"].std()
    by_participant = bambi.Prior("Normal", mu=0, sigma=bambi.Prior("HalfNormal", sigma=1))
    priors = {
        "cell": bambi.Prior("Normal", mu=0, sigma=1.5),
        "cell:trial": bambi.Prior("Normal", mu=0, sigma=0.5),
        "1|participant": by_participant,
        "trial|participant": by_participant,
    }
    start = sum(os.times()[:4])
    formula = "correct ~ 0 + cell + cell:trial + (trial|participant)"
    model = bambi.Model(formula, answers, family="bernoulli", priors=priors)
    # The chains run in this process, one after another, so that all their CPU time is counted.
    fit = model.fit(draws=1000, tune=400, chains=4, cores=1, random_seed=0, progressbar=False)
    seconds = sum(os.times()[:4]) - start
    print(float(arviz.ess(fit, var_names=["cell"])["cell"].min()), seconds)
