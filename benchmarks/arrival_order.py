"""How much anonymous data tell about who took part when, and whose score is rare.

    python -m benchmarks.arrival_order

People are simulated, and nobody drops out, which is the easiest case for whoever reads the data.
The reader has each person's condition and trials, in a random order. A recruiter's start times
would name everyone whose place in the order of arrival is found exactly.
"""

import json
import os
import random
from collections import Counter, defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import django
import numpy as np

from tests.bundles import make_bundle, make_candidate

STUDIES, SIZES = 20, (42, 202)
Person = tuple[int, tuple[int, ...]]


class Design:
    """Stimuli and conditions. Dealing keeps the use level within each of the stimuli's `groups`."""

    def __init__(self, stimuli: list[Any], settings: dict[str, Any], conditions: int) -> None:
        from labeling_study.labeling.design.settings import StudyFile
        from labeling_study.labeling.trials.dealing.phases import Dealer

        self.dealer = Dealer(stimuli, StudyFile.model_validate(settings))
        self.conditions, self.count = conditions, len(stimuli)
        names = np.array([f"{s.pool} {s.factors.get('shift')}" for s in stimuli])
        self.groups = [np.flatnonzero(names == name) for name in sorted(set(names))]

    def run(self, people: int, secret: str) -> list[Person]:
        """Assign and deal to people in turn, as a study with the seed 0 does."""
        usage, counts = np.zeros((self.conditions, self.count), int), Counter[int]()
        arrived: list[Person] = []
        for number in range(1, people + 1):
            arms = list(range(self.conditions))
            random.Random(json.dumps([0, secret, number, "arm"])).shuffle(arms)
            counts[arm := min(arms, key=counts.__getitem__)] += 1
            rng = random.Random(json.dumps([0, secret, number, "trials"]))
            dealt = self.dealer.deal([""], {"main": {"": usage[arm]}}, rng)["main"][""]
            usage[arm, places := [self.dealer.places[stimulus.id] for stimulus in dealt]] += 1
            arrived.append((arm, tuple(places)))
        return arrived

    def level_order(self, left: list[Person], usage: Any, failed: set[Any]) -> list[Person] | None:
        """Search for an order of one condition's people that keeps the use level throughout."""
        if not left or frozenset(left) in failed:
            return None if left else []
        for person in left:
            (used := usage.copy())[list(person[1])] += 1
            if all(np.ptp(used[group]) <= 1 for group in self.groups):
                rest = self.level_order([p for p in left if p is not person], used, failed)
                if rest is not None:
                    return [person, *rest]
        failed.add(frozenset(left))
        return None

    def guess_from_dealing(self, people: list[Person], rng: random.Random) -> list[Person]:
        """Order each condition's people by their stimuli, and let the conditions take turns."""
        by_arm, turns = defaultdict(list), {}
        for person in rng.sample(people, len(people)):
            by_arm[person[0]].append(person)
        for own in by_arm.values():
            order = self.level_order(own, np.zeros(self.count, int), set())
            turns |= {person: turn + rng.random() for turn, person in enumerate(order or own)}
        return sorted(people, key=turns.__getitem__)


def found(guess: list[Person], truth: list[Person]) -> float:
    return float(np.mean([ours == theirs for ours, theirs in zip(guess, truth, strict=True)]))


def main(folder: Path) -> None:
    def plain(stimuli: int, trials: int, conditions: int) -> Design:
        items = [make_candidate(f"s{number}", "all", factors={}) for number in range(stimuli)]
        settings = {"stimuli": {"sampling": "all"}, "trials": {"count": trials}}
        return Design(items, settings, conditions)

    designs = {
        "the paper's 16 of 80, 4 conditions": Design(make_bundle(folder).stimuli, {}, 4),
        "all of 30, 2 conditions": plain(30, 30, 2),
        "20 of 100, 2 conditions": plain(100, 20, 2),
        "16 of 50, 4 conditions": plain(50, 16, 4),
        "16 of 50, 2 conditions": plain(50, 16, 2),
    }
    print("Share of people whose place is found exactly:")
    for name, design in designs.items():
        for size in SIZES:
            replayed, shares = design.run(size, ""), []
            for study in range(STUDIES):
                truth = design.run(size, f"secret {study}")
                guess = design.guess_from_dealing(truth, random.Random(study))
                shares.append((found(replayed, truth), found(guess, truth)))
            with_secret, by_dealing = np.mean(shares, axis=0)
            print(
                f"  {name}, {size} people: by replay {found(replayed, design.run(size, '')):.0%} "
                f"from the seed alone, and {with_secret:.0%} with a secret; from the dealing "
                f"{by_dealing:.1%}; by chance {1 / size:.1%}"
            )
    print("Share of people whose score in 16 trials nobody else has:")
    draws = np.random.default_rng(0)
    for size in (*SIZES, 600):
        scores = draws.binomial(16, draws.beta(12, 8, (1000, size)))
        alone = np.mean([(np.bincount(study) == 1).sum() for study in scores])
        print(f"  {size} people: {alone / size:.1%}, or {alone:.1f} people")


if __name__ == "__main__":
    with TemporaryDirectory() as home:
        os.environ["LABELING_STUDY_HOME"] = home
        os.environ["DJANGO_SETTINGS_MODULE"] = "labeling_study.settings"
        django.setup()
        main(Path(home) / "bundle")
