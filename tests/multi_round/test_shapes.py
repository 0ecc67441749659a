import io
import random
from itertools import product

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from multi_round.agents import Proposal, Round
from multi_round.shapes.counter import PixelCounter, count_distribution
from multi_round.shapes.pictures import ai_view, picture
from multi_round.shapes.scenes import SIGHTS, random_scene

TOTALS = {"easy": range(3, 16), "medium": range(16, 31), "hard": range(31, 51)}


def pixels(png):
    return np.asarray(Image.open(io.BytesIO(png)))


@pytest.mark.parametrize(("bucket", "difficulty"), list(product((1, 2, 3), TOTALS)))
def test_every_shape_stands_alone_in_the_picture(bucket, difficulty):
    for seed in range(4):
        scene = random_scene(random.Random(seed), bucket, difficulty)
        assert scene == random_scene(random.Random(seed), bucket, difficulty)
        assert len({shape.kind for shape in scene.shapes}) == bucket
        assert len(scene.shapes) in TOTALS[difficulty]
        assert scene.count >= 1
        inked = (pixels(picture(scene)) < 255).any(axis=-1)
        assert ndimage.label(inked, np.ones((3, 3)))[1] == len(scene.shapes)


def test_the_ai_gets_a_salt_and_pepper_copy_and_the_kind_to_count():
    scene = random_scene(random.Random(0), 3, "hard")
    view, clean = ai_view(scene, 0.6, seed=0), pixels(picture(scene))
    noisy = pixels(view.picture)
    black, white = ((noisy == level).all(axis=-1) for level in (0, 255))
    assert black.mean() == pytest.approx(0.3, abs=0.01)
    assert (noisy == clean)[~(black | white)].all()
    assert view.facts == (scene.target,)
    assert not any(character.isdigit() for character in view.question + view.text)


def test_the_counter_is_useful_imperfect_and_better_with_less_noise():
    def hits(noise):
        for seed, (bucket, difficulty) in enumerate(list(product((1, 2, 3), TOTALS)) * 5):
            scene = random_scene(random.Random(seed), bucket, difficulty)
            chances = count_distribution(ai_view(scene, noise, seed).picture, scene.target)
            yield abs(1 + chances.argmax() - scene.count) <= 1

    assert 0.45 < np.mean([*hits(SIGHTS["whole"].noise)]) < 0.85 < np.mean([*hits(0.8)])


@pytest.mark.parametrize(("bucket", "person"), [(1, 0.44), (2, 0.64), (3, 0.77)])
def test_seeing_part_it_is_about_as_able_as_a_person_in_every_bucket(bucket, person):
    """`person` is how often someone who is off by 15% of the count has it in a range of three."""
    (noise, share), rng, hits = SIGHTS["part"], random.Random(bucket), []
    for seed, difficulty in product(range(10), TOTALS):
        scene = random_scene(rng, bucket, difficulty)
        chances = count_distribution(ai_view(scene, noise, seed).picture, scene.target, share)
        hits.append(abs(1 + chances.argmax() - scene.count) <= 1)
    assert np.mean(hits) == pytest.approx(person, abs=0.2)


def test_its_second_reply_moves_towards_the_human_s_guesses():
    view = ai_view(random_scene(random.Random(1), 3, "hard"), 0.99, seed=0)

    def mean(low=None):
        guess = Proposal(frozenset(range(low or 1, (low or 1) + 3)))
        advice = PixelCounter().advise(
            view, [Round(guess, frozenset())] if low else [], low and guess
        )
        return sum(count * chance for count, chance in advice.probabilities.items())

    assert mean(round(mean()) - 5) < mean() < mean(round(mean()) + 5)
