"""How often a planned contrast and an interaction are significant in studies with no effect.

    python -m benchmarks.false_positives

People and stimuli vary, and so does how much each condition helps each person and each stimulus.
"""

import numpy as np
from scipy.special import expit

from study_analysis.estimation.means import Mean, Part, joint_p

# Conditions, people, stimuli, trials for each person, and whether a person has every condition.
DESIGNS = {
    "between": (4, 80, 40, 20, False),
    "within": (4, 32, 48, 24, True),
    "many stimuli": (4, 80, 2000, 20, False),
    "few stimuli": (4, 160, 16, 16, False),
    "2 × 3": (6, 120, 40, 20, False),
}


def rejections(design: str, studies: int) -> dict[str, float]:
    conditions, people, stimuli, trials, is_within = DESIGNS[design]
    rng, (person, trial) = np.random.default_rng(0), np.indices((people, trials)).reshape(2, -1)
    condition = (person + trial * is_within) % conditions
    levels = np.eye(conditions // 2)
    interaction, found = np.kron([[-1, 1]], levels[1:] - levels[0]), []
    for _ in range(studies):
        stimulus = rng.random((people, stimuli)).argpartition(trials - 1)[:, :trials].ravel()
        logit = 0.6 + rng.normal(0, 0.5, people)[person] + rng.normal(0, 1, stimuli)[stimulus]
        logit += rng.normal(0, 0.4, (stimuli, conditions))[stimulus, condition]
        logit += rng.normal(0, 0.3, (people, conditions))[person, condition]
        correct = rng.binomial(1, expit(logit)).astype(float)
        means = [
            Mean([Part(1, correct[own], person[own], stimulus[own])])
            for own in (condition == place for place in range(conditions))
        ]
        found.append([(means[1] - means[0]).p, joint_p(means, interaction)])
    contrast, interacting = np.mean(np.less(found, 0.05), axis=0)
    return {"contrast": contrast, "interaction": interacting}


if __name__ == "__main__":
    for name in DESIGNS:
        print(name, *(f"{test} {share:.1%}" for test, share in rejections(name, 1000).items()))
