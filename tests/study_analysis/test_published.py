"""The paper's real answers must give the paper's results."""

import re

import pandas as pd
import pytest

from study_analysis.analyze import analyze
from study_analysis.estimation import sampling
from tests.study_analysis.reading import text_of
from tests.study_analysis.simulated import CELL

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def results(shared_data, tmp_path_factory):
    # One accuracy is 0.0015 inside its bound, and one width 2.4%. With the usual 1,000 draws, the
    # Monte Carlo errors of the two are about 0.0005 and 2.5%. More draws halve them.
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sampling, "FIRST_DRAWS", 5000)
        analyze(shared_data / "zhang-2024", out := tmp_path_factory.mktemp("results"))
    return out


@pytest.mark.parametrize(
    ("outcome", "slack"), [("accuracy", 0.01), ("path_length_at_least_1", 0.15)]
)
def test_estimates_and_their_widths_are_the_published_ones(results, shared_data, outcome, slack):
    published = pd.read_csv(shared_data / "zhang-2024" / "published-estimates.csv")
    both = published[published["outcome"] == outcome].merge(
        pd.read_csv(results / "estimates.csv"), on=["outcome", *CELL], suffixes=("", "_ours")
    )
    assert len(both) == 12
    assert (both["estimate"] - both["estimate_ours"]).abs().max() < slack
    ours, theirs = both["high_ours"] - both["low_ours"], both["high"] - both["low"]
    # The paper rounds each end: an accuracy to three decimals, and a path to two.
    rounding = 0.001 if outcome == "accuracy" else 0.01
    assert ours.between(0.75 * (theirs - rounding), 1.25 * (theirs + rounding)).all()


def test_table_4_s_differences_are_the_paper_s(results):
    rows = re.findall(
        r"^(\w+) \| \d\.\d\d \| \d\.\d\d \| (\d\.\d\d) \[", text_of(results), re.MULTILINE
    )
    assert rows == [("top1", "0.86"), ("top10", "0.88"), ("raps", "0.98")]


def test_every_estimate_and_contrast_has_converged(results):
    for name, rows in {"estimates.csv": 3 * 32, "contrasts.csv": 3 * 6 * 9}.items():
        table = pd.read_csv(results / name)
        assert len(table) == rows
        assert table["r_hat"].max() < 1.01
        assert table["ess"].min() > 400


def test_the_report_says_what_is_true_of_the_folder(results):
    text = text_of(results)
    for words in ("the paper’s design is assumed", "no random sample", "9,584 answers from 599"):
        assert words in text
    for absent in ("Response time", "stimulus effects", "Willingness", "Reliance", "AI alone"):
        assert absent not in text


def test_another_group_s_study_gives_its_published_cells(shared_data, tmp_path):
    analyze(shared_data / "benz-2025", tmp_path, by=["start"])
    both = pd.read_csv(shared_data / "benz-2025" / "published-estimates.csv").merge(
        pd.read_csv(tmp_path / "estimates.csv"), on=["condition", "start"], suffixes=("", "_ours")
    )
    assert len(both) == 6
    assert (both["estimate"] - both["estimate_ours"]).abs().max() < 0.02
