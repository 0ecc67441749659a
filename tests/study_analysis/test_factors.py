"""Which factors a study has, and which of them the models cross."""

import pytest

from study_analysis.errors import AnalysisError
from study_analysis.labeling.factors import PAPER
from tests.study_analysis.reading import read
from tests.study_analysis.simulated import simulate, simulate_design, write

SITES = {"site": ["leg", "NA", "arm"]}
OWN = simulate_design(0, each=5, factors=SITES, stimuli=8, trials=4)[0]
RANDOM = {"stimuli": {"sampling": "random"}}


def test_study_json_names_the_factors_and_orders_their_levels(tmp_path):
    answers = OWN.assign(site=OWN["site"].str.upper())
    export = read(write(tmp_path, answers, factors=SITES, settings=RANDOM))
    assert export.strata.to_dict("list") == SITES
    with pytest.raises(AnalysisError, match='line 2: site is "ear"'):
        read(write(tmp_path, OWN.assign(site="ear")))


def test_a_column_is_a_factor_only_if_it_is_named(tmp_path):
    assert read(write(tmp_path, OWN)).crossed == []
    assert list(read(tmp_path, by=["Site"]).strata["site"]) == ["arm", "leg", "NA"]


def test_a_measured_column_may_be_a_factor_and_stays_a_measure(tmp_path):
    export = read(write(tmp_path, OWN), by=["display_had_truth"])
    assert list(export.strata["display_had_truth"]) == ["0", "1", "(empty)"]
    assert export.answers["display_had_truth"].sum() == OWN["display_had_truth"].sum()


def test_the_paper_s_design_keeps_its_three_factors_however_few_the_answers(tmp_path):
    answers = simulate(0, each=1)[0].assign(corruption="snow")
    export = read(write(tmp_path, answers, factors={"corruption": ["snow"]} | PAPER))
    assert (export.crossed, export.has_paper_cells) == (list(PAPER), True)
    by_size = read(tmp_path, by=["size"])
    assert (by_size.crossed, by_size.is_stratified) == (["size"], True)


def test_a_factor_with_one_level_did_not_vary(tmp_path):
    answers = simulate(0, each=2)[0].query("shift == 'in'")
    assert read(write(tmp_path, answers)).varied == ["difficulty", "size"]


def test_a_factor_whose_cells_the_answers_cannot_fill_is_pooled(tmp_path):
    answers = OWN.assign(photographer=OWN["stimulus"])
    factors = {"photographer": sorted(set(OWN["stimulus"]))} | SITES
    assert read(write(tmp_path, answers, factors=factors, settings=RANDOM)).crossed == ["site"]
    assert read(tmp_path, by=["photographer"]).crossed == ["photographer"]


def test_too_many_cells_and_a_name_of_the_results_are_refused(tmp_path):
    answers = simulate_design(0)[0].assign(row=range(480), low=1)
    with pytest.raises(AnalysisError, match="480 cells, and the limit is 256"):
        read(write(tmp_path, answers), by=["row"])
    with pytest.raises(AnalysisError, match='"low" can\'t be a factor'):
        read(tmp_path, by=["low"])
