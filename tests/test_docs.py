import re
import tomllib

import pytest

from docs.reference import PAGE, reference
from labeling_study.counting.settings import CountingFile
from labeling_study.labeling.design.settings import StudyFile
from tests.host import CHECKOUT

PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]


def test_the_reference_is_what_make_docs_writes():
    assert PAGE.read_text(encoding="utf-8") == reference()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_example_settings_are_valid(page):
    text = page.read_text(encoding="utf-8")
    links = re.findall(r"\]\((?!http)([^)#]+)", text)
    assert [link for link in links if not (page.parent / link).exists()] == []
    model = CountingFile if page.stem == "counting" else StudyFile
    for example in re.findall(r"```toml\n(.*?)```", text, re.DOTALL):
        assert model.model_validate(tomllib.loads(example)) != model()


def test_the_example_of_wrapping_a_model_runs_and_meets_its_targets():
    text = (CHECKOUT / "docs" / "collaboration.md").read_text(encoding="utf-8")
    (example,) = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    assert len(example.splitlines()) <= 20
    exec(example, names := {})
    assert names["calibrator"].error_rates() == pytest.approx((0.05, 0.2), abs=0.011)


def test_every_source_path_that_the_manual_names_exists():
    text = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    folders = "labeling_study|stimuli_pipeline|study_analysis|multi_round|wordnet_tree|static|tests"
    paths = re.findall(rf"`((?:{folders})/[\w./]*)`", text)
    assert len(paths) > 20
    assert [path for path in paths if not (CHECKOUT / path).exists()] == []
