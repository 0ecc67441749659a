"""The targets that a labeling dialogue gets for a bundle, and how they do on other draws.

python -m benchmarks.chosen_targets BUNDLE ...

The targets are chosen with each of six seeds. Then 60 simulated first participants, drawn from
another seed, each play 16 dialogues from the tuned thresholds, and 960 more are played in a row.
"""

import os
import sys
import tempfile
import time
from itertools import product
from pathlib import Path
from random import Random
from statistics import fmean

import django

from multi_round import Calibrator

DIALOGUES, TRIALS = 960, 16
# The rule for choosing was settled on with the seeds before these.
SEEDS = range(6, 12)


def measure(bundle: Path, slug: str, seed: int) -> None:
    from labeling_study.labeling.design.loading import make_study, store_bundle
    from labeling_study.labeling.design.settings import StudyFile
    from labeling_study.labeling.trials.dialogues import conditions_of

    conditions = [{"name": "talk", "display": "dialogue"}]
    design = StudyFile.model_validate({"study": {"seed": seed}, "conditions": conditions})
    stored, began = store_bundle(bundle), time.process_time()
    talk = conditions_of(make_study(stored, slug, design))["talk"]
    policy, seconds, rng = talk.policy, time.process_time() - began, Random(f"fresh {seed}")
    print(f"{bundle}: ε = {policy.harm}, δ = {policy.complementarity}, in {seconds:.1f} CPU s")
    for name, length in {"first participants": TRIALS, "one stream": DIALOGUES}.items():
        sizes, errors, helped = [], [], []
        for place in range(DIALOGUES):
            if place % length == 0:
                targets = policy.harm, policy.complementarity
                stream = Calibrator(policy.labels, *targets, start=talk.start)
                stream.policy = policy
            truth = talk.simulate(dialogue := stream.begin(), rng)
            errors.append(dialogue.finish(truth)[:2])
            sizes += map(len, dialogue.ai_sets)
            if truth not in dialogue.human_sets[0]:
                helped.append(truth in dialogue.ai_sets[0])
        harm, missed = map(fmean, zip(*errors, strict=True))
        print(
            f"  {name}: {fmean(sizes):.1f} labels a reply ({max(sizes)} at most), rates {harm:.3f} "
            f"and {missed:.3f}, the truth for {fmean(helped):.0%} of wrong first proposals"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["DJANGO_SETTINGS_MODULE"] = "labeling_study.settings"
        os.environ["LABELING_STUDY_HOME"] = scratch
        django.setup()
        from labeling_study.hosting.data_folder import prepare_data_folder

        prepare_data_folder()
        for number, (path, seed) in enumerate(product(sys.argv[1:], SEEDS)):
            measure(Path(path), f"study{number}", seed)
