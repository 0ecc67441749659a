"""How many people in data without ids can be matched to the recruiter's records.

    python -m benchmarks.recognition

People are simulated in the paper's design, and nobody drops out, which is the easiest case for the
reader. The reader has each person's condition, trials and response times, in a random order. The
recruiter's records have their order of starting, their time taken and their bonus. The reader knows
how those arise, and makes the likeliest one-to-one match.
"""

import os
import random
from collections import Counter, defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import django
import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from scipy.stats import lognorm

from tests.bundles import make_bundle

# By number of people: how many dealings are simulated, and how many orders are tried for each.
SIZES = {40: (30, 30), 200: (6, 8)}
ANSWERS_PER_DEALING, CONDITIONS, TRIALS, CENTS = 5, 4, 16, 25
SEARCHES, STEPS_PER_SEARCH = 30, 600
# These are assumed, not fitted to people. The spreads are those of the logarithms.
SECONDS_PER_TRIAL, SECONDS_OUTSIDE_TRIALS = 25, 240
SPREAD_OF_PEOPLE, SPREAD_OF_TRIALS, SPREAD_OUTSIDE_TRIALS = 0.45, 0.6, 0.35
Array = NDArray[Any]
draws = np.random.default_rng(0)


def deal(stimuli: list[Any], people: int) -> tuple[Array, Array]:
    """Return people's conditions, and their stimuli as rows of 0 and 1, in the order of arrival."""
    from labeling_study.labeling.design.settings import StudyFile
    from labeling_study.labeling.trials.dealing.phases import Dealer

    dealer, rng = Dealer(stimuli, StudyFile()), random.Random(int(draws.integers(2**32)))
    arms = np.concatenate([draws.permutation(CONDITIONS) for _ in range(people // CONDITIONS)])
    hands = np.zeros((people, len(stimuli)), int)
    for person, arm in enumerate(arms):
        dealt = dealer.deal([""], {"main": {"": hands[arms == arm].sum(axis=0)}}, rng)["main"][""]
        hands[person, [dealer.places[stimulus.id] for stimulus in dealt]] = 1
    return arms, hands


def level_order(hands: Array) -> Any:
    """Search for a random order of hands, (people, groups, stimuli), that keeps the use level."""

    def extend(left: frozenset[int], used: Array, failed: set[frozenset[int]]) -> list[int] | None:
        if not left or left in failed or len(failed) > STEPS_PER_SEARCH:
            return None if left else []
        people = draws.permutation(sorted(left))
        for person in people[(np.ptp(used + hands[people], axis=2) <= 1).all(axis=1)]:
            if (rest := extend(left - {person}, used + hands[person], failed)) is not None:
                return [person, *rest]
        failed.add(left)
        return None

    everyone, unused = frozenset(range(len(hands))), np.zeros_like(hands[0])
    orders = (extend(everyone, unused, set()) for _ in range(SEARCHES))
    return next(filter(None, orders), draws.permutation(len(hands)))


def by_order(stimuli: list[Any], people: int, orders: int) -> Array:
    """Return how likely each row of the data is to have each place in the order of arrival."""
    arms, hands = deal(stimuli, people)
    groups = defaultdict(list)
    for place, stimulus in enumerate(stimuli):
        groups[tuple(map(stimulus.factors.get, ("difficulty", "size", "shift")))].append(place)
    # A little of each row is spread over all turns, as few of the possible orders are tried.
    turns = np.full((people, people // CONDITIONS), 0.05 * orders * CONDITIONS / people)
    for arm in [*range(CONDITIONS)] * orders:
        own = draws.permutation(np.flatnonzero(arms == arm))
        turns[own[level_order(hands[own][:, [*groups.values()]])], np.arange(len(own))] += 1
    return turns[:, np.arange(people) // CONDITIONS]


def by_time(people: int) -> Array:
    """Return how likely each row's sum of response times makes each record's time taken."""
    slowness = draws.normal(0, SPREAD_OF_PEOPLE, 10_000)
    trials = draws.lognormal(slowness, SPREAD_OF_TRIALS, (TRIALS, len(slowness)))
    inside = SECONDS_PER_TRIAL * trials.sum(axis=0)
    outside = SECONDS_OUTSIDE_TRIALS * draws.lognormal(slowness / 2, SPREAD_OUTSIDE_TRIALS)
    expected = np.polyval(np.polyfit(np.log(inside), np.log(outside), 1), np.log(inside))
    gaps = (inside + outside)[:people] - inside[:people, None]
    spread = np.std(np.log(outside) - expected)
    return np.asarray(lognorm.pdf(gaps, spread, scale=np.exp(expected[:people, None])))


def by_bonus(people: int) -> tuple[Array, Array]:
    """Return which rows fit which records' bonuses, with labels and with probabilities."""
    is_right = draws.random((people, TRIALS)) < draws.beta(12, 8, (people, 1))
    confidence = draws.uniform(0.5, 1, is_right.shape).round(2)
    labels = is_right.sum(axis=1)
    graded = (CENTS * (1 - (is_right - confidence) ** 2).sum(axis=1)).round()
    return labels[:, None] == labels, graded[:, None] == graded


def matched(likelihoods: Array) -> float:
    """Return the share of rows that the likeliest match gets right. Row n belongs to record n."""
    shuffled = draws.permutation(len(likelihoods))
    rows, records = linear_sum_assignment(-np.log(likelihoods[shuffled] + 1e-200))
    return float(np.mean(shuffled[rows] == records))


def main(folder: Path) -> None:
    stimuli = make_bundle(folder).stimuli
    for people, (dealings, orders) in SIZES.items():
        totals: Counter[str] = Counter()
        for order in [by_order(stimuli, people, orders) for _ in range(dealings)]:
            for _ in range(ANSWERS_PER_DEALING):
                (bonus, graded), time = by_bonus(people), by_time(people)
                clues = {
                    "chance": np.ones_like(order),
                    "the order of starting": order,
                    "the time taken": time,
                    "the bonus": bonus,
                    "the order and the time": order * time,
                    "the order and the bonus": order * bonus,
                    "all three": order * time * bonus,
                    "all three, with probabilities": order * time * graded,
                }
                shares = {f"matched by {name}": matched(clue) for name, clue in clues.items()}
                shares["alone with their bonus"] = np.mean(bonus.sum(axis=1) == 1)
                shares["the same, with probabilities"] = np.mean(graded.sum(axis=1) == 1)
                totals.update(shares)
        print(f"Of {people} people:")
        for name, total in totals.items():
            print(f"  {name}: {total / dealings / ANSWERS_PER_DEALING:.1%}", flush=True)


if __name__ == "__main__":
    with TemporaryDirectory() as home:
        os.environ["LABELING_STUDY_HOME"] = home
        os.environ["DJANGO_SETTINGS_MODULE"] = "labeling_study.settings"
        django.setup()
        main(Path(home) / "bundle")
