import numpy as np
import pytest

from stimuli_pipeline.bundle import CELLS, Stratum, select_stimuli
from stimuli_pipeline.conformal.outcomes import Outcomes
from stimuli_pipeline.errors import PipelineError
from stimuli_pipeline.sampling.strata import find_pool, find_thresholds
from tests.bundles import checksum_of, make_candidate, make_pool

SMALL, LARGE = "clean, easy, small", "clean, easy, large"
ONE_OF_EACH = [make_pool(SMALL, 1), make_pool(LARGE, 1)]


def outcomes(losses, sizes):
    return Outcomes(np.array(losses), np.array(sizes), None, None)


def test_medians_leave_out_sets_of_one_and_the_clean_loss_serves_every_shift():
    clean = outcomes([0.0, 0.0, 0.0, 0.2, 0.6, 1.0, 2.0, 3.0], [1, 1, 1, 2, 4, 9, 10, 30])
    snow = outcomes([0.1, 0.9, 1.1, 5.0, 6.0], [1, 7, 20, 40, 60])
    thresholds = find_thresholds({"none": clean, "snow": snow})
    assert thresholds.loss == pytest.approx(1.0, abs=2e-4)
    assert thresholds.sizes == {"none": {"easy": 4, "hard": 20}, "snow": {"easy": 7, "hard": 40}}
    members = [np.flatnonzero(thresholds.holds(Stratum("none", *cell), clean)) for cell in CELLS]
    assert [rows.tolist() for rows in members] == [[0, 1, 2, 3, 4], [5], [6], [7]]


def test_the_pool_has_the_size_one_pictures_of_the_paper_s_table_s2():
    sizes = np.repeat([1, 2, 8, 15], [539, 1022, 749, 1023])
    pool = find_pool(sizes, np.random.default_rng(0).random(len(sizes)), wanted=50)
    assert pool.span == (45, 55)
    assert np.unique(sizes[pool.rows], return_counts=True)[1].tolist() == [144, 749]


def test_the_band_widens_only_until_there_are_enough():
    sizes = np.arange(2, 103)
    assert find_pool(sizes, np.zeros(101), wanted=50).span == (25, 75)
    assert len(find_pool(sizes, np.zeros(101), wanted=500).rows) == 101


def test_a_photo_that_two_strata_want_goes_to_the_one_with_no_other():
    shared = checksum_of("shared")
    candidates = [
        make_candidate("panorama", SMALL, width=1000, height=200),
        make_candidate("first", SMALL, item_checksum=shared),
        make_candidate("second", SMALL),
        make_candidate("third", SMALL),
        make_candidate("only", LARGE, item_checksum=shared),
    ]
    stimuli, practice = select_stimuli(candidates, ONE_OF_EACH, 1, 2.0)
    assert ([s.id for s in stimuli], practice[0].id) == (["second", "only"], "third")


def test_a_stratum_that_can_t_fill_its_quota_says_how_many_photos_it_has():
    with pytest.raises(PipelineError, match="clean, easy, large: needs 1, and has 0 items"):
        select_stimuli(
            [make_candidate("a", SMALL), make_candidate("b", SMALL)], ONE_OF_EACH, 1, 2.0
        )
