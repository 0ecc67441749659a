import re
import shlex
import tomllib
from pathlib import Path

import pytest

from docs.reference import PAGE, reference
from labeling_study.counting.settings import CountingFile
from labeling_study.labeling.design.settings import StudyFile
from tests.commands import run
from tests.host import CHECKOUT, read_csv

DOCS = CHECKOUT / "docs"
PAGES = [CHECKOUT / "README.md", *sorted(DOCS.rglob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / (path or page.name)
    if not anchor or not target.exists():
        return target.exists()
    headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
    return anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]


def test_the_reference_is_what_make_docs_writes():
    assert PAGE.read_text(encoding="utf-8") == reference()


@pytest.mark.parametrize("page", [*PAGES, CHECKOUT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere_and_example_settings_are_valid(page):
    links = re.findall(r"\]\((?!http)([^)]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not leads_somewhere(page, link)] == []
    model = CountingFile if "counting" in page.stem else StudyFile
    for example in blocks(page, "toml"):
        assert model.model_validate(tomllib.loads(example)) != model()


def test_the_tutorial_s_commands_lead_to_a_report(transactional_db, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script = "".join(blocks(DOCS / "tutorial.md", "sh")).replace("\\\n", "")
    for command in re.findall(r"^labeling-study (.*)", script, re.MULTILINE):
        run(*shlex.split(command))
    items, scores = blocks(DOCS / "tutorial.md", "csv")
    assert Path("reviews.csv").read_text().startswith(items)
    assert Path("strong.csv").read_text().startswith(scores)
    answers = read_csv(Path("export/responses.csv"))
    assert len({row["participant"] for row in answers}) == 24
    effects = {row["effect"] for row in read_csv(Path("results/effects.csv"))}
    assert effects == {"model", "explanation", "model:explanation"}
    assert "simulated" in Path("results/report.html").read_text(encoding="utf-8").lower()


def test_the_manual_without_the_reference_has_at_most_18_000_words():
    texts = [page.read_text(encoding="utf-8") for page in PAGES if page != PAGE]
    assert sum(len(text.split()) for text in texts) <= 18_000


def test_the_example_of_wrapping_a_model_runs_and_meets_its_targets():
    (example,) = blocks(DOCS / "how-to" / "calibrate-a-dialogue.md", "python")
    assert len(example.splitlines()) <= 20
    exec(example, names := {})
    assert names["calibrator"].error_rates() == pytest.approx((0.05, 0.2), abs=0.011)


def test_every_source_path_that_the_manual_names_exists():
    text = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    folders = "labeling_study|stimuli_pipeline|study_analysis|multi_round|wordnet_tree|static|tests"
    paths = re.findall(rf"`((?:{folders})/[\w./]*)`", text)
    assert len(paths) > 20
    assert [path for path in paths if not (CHECKOUT / path).exists()] == []
