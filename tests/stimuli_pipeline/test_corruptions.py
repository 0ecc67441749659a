from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from stimuli_pipeline.corruptions import CORRUPTIONS, PAPER_CORRUPTIONS, SHIFTS, corrupt
from stimuli_pipeline.corruptions.batches import Batch
from stimuli_pipeline.corruptions.blur import _glass_moves, _glass_sources
from stimuli_pipeline.datasets.decoding import read_photo
from stimuli_pipeline.errors import PipelineError

SEVERITIES = range(1, 6)


@pytest.fixture(scope="module")
def reference():
    return pytest.importorskip(
        "imagecorruptions", reason="OpenCV needs libGL", exc_type=ImportError
    )


@pytest.fixture(scope="module")
def photo(demo_photos):
    # The width of 160 is one at which the reference's zoom darkens the last column.
    return np.array(read_photo(demo_photos / "imagenet_00_243.jpg").resize((160, 121)))


def difference(ours, theirs):
    return np.abs(ours.astype(int) - theirs)


@pytest.mark.parametrize("severity", SEVERITIES)
@pytest.mark.parametrize("name", ["defocus_blur", "zoom_blur"])
def test_blurs_are_within_one_grey_level_of_the_reference(reference, photo, name, severity):
    theirs = reference.corrupt(photo, severity, name)
    assert difference(corrupt(photo, name, severity), theirs).max() <= 1


@pytest.mark.parametrize("severity", SEVERITIES)
@pytest.mark.parametrize("name", ["snow", "frost", "glass_blur"])
def test_random_corruptions_match_the_reference_s_statistics(reference, photo, name, severity):
    def statistics(picture):
        grain = difference(picture[:, 1:], picture[:, :-1]).mean()
        return [picture.mean(), picture.std(), difference(picture, photo).mean(), grain]

    np.random.seed(0)
    draws = range(60 if name == "frost" else 20)
    seeded = [{"seed": seed} if name == "glass_blur" else {} for seed in draws]
    theirs = np.array([statistics(reference.corrupt(photo, severity, name, **s)) for s in seeded])
    ours = np.array([statistics(corrupt(photo, name, severity, seed)) for seed in draws])
    error = np.sqrt((ours.var(axis=0) + theirs.var(axis=0)) / len(draws))
    assert (np.abs(ours.mean(axis=0) - theirs.mean(axis=0)) <= 4 * error + 0.02).all()


def blank_batch(height, width, seeds):
    return Batch(
        torch.empty(len(seeds), 3, height, width), np.array([(height, width)] * len(seeds)), seeds
    )


def test_glass_hands_on_pixels_as_a_walk_in_place_does():
    height, width, reach = 17, 23, 3
    down, right = _glass_moves(batch := blank_batch(height, width, [1]), reach)
    assert set(down.unique().tolist()) == set(right.unique().tolist()) == {*range(-reach, reach)}
    walked = np.arange(height * width).reshape(height, width)
    for row in range(height - reach, reach, -1):
        for column in range(width - reach, reach, -1):
            source = row + down[0, row, column], column + right[0, row, column]
            walked[row, column] = walked[source]
    assert np.array_equal(_glass_sources(batch, down, right), walked.ravel())


def test_random_bits_are_even_and_independent():
    batch = blank_batch(200, 300, [0, 1])
    first, second = batch.random_bits().numpy(), batch.random_bits().numpy()
    corners = first[:, 1:, 1:] ^ first[:, :-1, 1:] ^ first[:, 1:, :-1] ^ first[:, :-1, :-1]
    neighbours = first[:, 1:] ^ first[:, :-1], first[..., 1:] ^ first[..., :-1], corners
    for words in (first, first ^ second, first[0] ^ first[1], first ^ (first << 16), *neighbours):
        shares = np.unpackbits(words.reshape(-1, 1).view(np.uint8), axis=1).mean(axis=0)
        assert np.abs(shares - 0.5).max() < 4.5 * 0.5 / np.sqrt(words.size)


@pytest.mark.parametrize("severity", [1, 4, 5])
@pytest.mark.parametrize("name", PAPER_CORRUPTIONS)
def test_padding_and_other_pictures_change_nothing_but_rounding(photo, name, severity):
    sizes = [(121, 160), (33, 47), (100, 7), (1, 1)]
    generator = torch.Generator().manual_seed(0)
    padded = torch.randint(256, (4, 3, 128, 192), generator=generator, dtype=torch.uint8)
    for row, (height, width) in enumerate(sizes):
        padded[row, :, :height, :width] = torch.from_numpy(photo[:height, :width]).permute(2, 0, 1)
    together = SHIFTS[name].apply(padded, severity, range(4), sizes).permute(0, 2, 3, 1).numpy()
    for seed, (height, width) in enumerate(sizes):
        alone = corrupt(photo[:height, :width], name, severity, seed)
        gaps = difference(together[seed, :height, :width], alone)
        assert gaps.max() <= 1
        assert gaps.mean() < 0.005


@pytest.mark.parametrize("shape", [(33, 47), (32, 4000), (375, 31), (8, 1024), (1, 1)])
@pytest.mark.parametrize("name", CORRUPTIONS)
def test_every_corruption_keeps_any_shape(reference, name, shape):
    # Fog is made in a square of the longer side, and the pipeline shrinks photos to 1,024.
    shape = tuple(min(side, 1024) for side in shape) if name == "fog" else shape
    pixels = np.random.default_rng(0).integers(256, size=(*shape, 3), dtype=np.uint8)
    result = corrupt(pixels, name)
    assert (result.shape, result.dtype) == (pixels.shape, np.uint8)


@pytest.mark.parametrize("name", ["snow", "frost", "glass_blur", "impulse_noise", "fog"])
def test_only_the_seed_decides_the_draws(reference, photo, name):
    first, threads = corrupt(photo, name, seed=3), torch.get_num_threads()
    np.random.seed(99)
    torch.set_num_threads(1)
    again = corrupt(photo, name, seed=3)
    torch.set_num_threads(threads)
    assert np.array_equal(first, again)
    assert not np.array_equal(first, corrupt(photo, name, seed=4))


@pytest.mark.parametrize("name", ["brightness", "contrast", "pixelate", "jpeg_compression"])
def test_the_other_corruptions_are_the_reference_s(reference, photo, name):
    assert np.array_equal(corrupt(photo, name, 3), reference.corrupt(photo, 3, name))
    assert set(CORRUPTIONS) == set(reference.get_corruption_names())


def test_the_reference_leaves_the_global_generator_as_it_was(reference, photo):
    np.random.seed(1)
    corrupt(photo, "shot_noise")
    assert np.random.random() == np.random.RandomState(1).random()


@pytest.mark.parametrize("name", PAPER_CORRUPTIONS)
def test_a_tensor_is_corrupted_on_its_own_device(photo, name):
    assert np.array_equal(corrupt(torch.from_numpy(photo), name).numpy(), corrupt(photo, name))
    # The meta device holds no values, and refuses to be mixed with the CPU as CUDA does.
    batch = torch.empty(2, 3, 90, 70, dtype=torch.uint8, device="meta")
    result = SHIFTS[name].apply(batch, 5, [0, 1])
    assert (result.device.type, result.shape) == ("meta", batch.shape)


def test_mistakes_are_named(photo):
    with pytest.raises(PipelineError, match="Choose from defocus_blur, snow"):
        corrupt(photo, "sleet")
    with pytest.raises(PipelineError, match="from 1 to 5"):
        corrupt(photo, "snow", severity=0)
    with pytest.raises(PipelineError, match="uint8"):
        corrupt(photo / 255, "snow")
    with pytest.raises(PipelineError, match="a list with a seed for each"):
        corrupt(photo[None], "snow", 5, 0)


@pytest.mark.parametrize("name", [*PAPER_CORRUPTIONS, "fog"])
def test_a_batch_is_corrupted_as_its_pictures_are_each_by_its_own_seed(reference, name):
    # These are corrupted three at a time, and then two.
    batch = np.random.default_rng(0).integers(0, 256, (5, 121, 160, 3), dtype=np.uint8)
    alone = [corrupt(picture, name, 3, seed) for seed, picture in enumerate(batch)]
    assert np.array_equal(corrupt(batch, name, 3, range(5)), alone)
    assert np.array_equal(
        corrupt(torch.tensor(batch).flip(0), name, 3, np.r_[4:-1:-1]), alone[::-1]
    )


@pytest.mark.parametrize("name", ["fgsm", "pgd"])
def test_a_batch_is_attacked_as_its_pictures_are_each_on_its_own_label(name):
    generator, labels = torch.Generator().manual_seed(0), [2, 0, 3]
    weights = torch.randn(3 * 8 * 8, 4, generator=generator, dtype=torch.float64) / 2000
    model = SimpleNamespace(differentiable_logits=lambda x: x.flatten(1).double() @ weights)
    batch = torch.randint(20, 230, (3, 3, 8, 8), generator=generator, dtype=torch.uint8)
    attack = partial(SHIFTS[name].apply, severity=5, classifier=model)
    together = attack(batch, seeds=[0, 1, 2], labels=labels)
    for row, label in enumerate(labels):
        assert torch.equal(attack(batch[[row]], seeds=[row], labels=[label])[0], together[row])
    before, after = (model.differentiable_logits(x).softmax(1) for x in (batch, together))
    assert (after < before)[range(3), labels].all()
