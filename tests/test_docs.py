import re
import tomllib

import pytest

from docs.reference import PAGE, reference
from labeling_study.labeling.study_file import StudyFile
from tests.host import CHECKOUT

PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]


def test_the_reference_is_what_make_docs_writes():
    assert PAGE.read_text(encoding="utf-8") == reference()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_example_settings_are_valid(page):
    text = page.read_text(encoding="utf-8")
    links = re.findall(r"\]\((?!http)([^)#]+)", text)
    assert [link for link in links if not (page.parent / link).exists()] == []
    for example in re.findall(r"```toml\n(.*?)```", text, re.DOTALL):
        assert StudyFile.model_validate(tomllib.loads(example)) != StudyFile()
