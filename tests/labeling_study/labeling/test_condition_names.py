"""A condition's name keeps its capitals, and other settings may name it in any letter case."""

import pytest

from labeling_study.studies.export.folder import export_study
from labeling_study.studies.tasks import task_of
from study_analysis.analyze import analyze
from study_analysis.reporting import report
from tests.labeling_study.visitor import from_prolific, preview

NAMES = ["RAPS", "None", "Top 1 (90%)"]
DESIGN = """
[trials]
clean = 0
corrupted = 3
practice = 0
[[conditions]]
name = "RAPS"
display = "set"
[[conditions]]
name = "None"
display = "none"
[[conditions]]
name = "Top 1 (90%)"
display = "top_k"
k = 1
[[questionnaires]]
name = "about"
conditions = ["raps"]
questions = [{ name = "trust", text = "I trust it.", kind = "scale", required = false }]
[analysis]
reference = "none"
conditions = [{ name = "top 1 (90%)", title = "One label" }]
contrasts = [{ name = "H1", condition = "raps" }, { name = "H2", condition = "TOP 1 (90%)" }]
"""


def test_a_questionnaire_is_asked_in_the_condition_that_it_names_in_small_letters(make_study):
    study = make_study(DESIGN)
    pages = {name: task_of(study).pages(preview(study, name).record) for name in NAMES}
    assert [name for name in NAMES if pages[name][-1].name == "about"] == ["RAPS"]


@pytest.mark.slow
@pytest.mark.parametrize("design", ["between", "within"])
def test_the_plan_finds_its_conditions_in_the_export(make_study, design, tmp_path, monkeypatch):
    study = make_study(f'[study]\ndesign = "{design}"\n{DESIGN}')
    for number in range(6):
        from_prolific(study, f"id{number}").go_to("complete")
    export_study(study, tmp_path / "export", ["real"])
    monkeypatch.setattr(report, "figure_files", lambda name, *_: {f"{name}.png": b""})
    results = analyze(tmp_path / "export", tmp_path / "out", quick=True)
    assert set(NAMES) <= set(results.overall["condition"])
    planned = results.tables["planned_contrasts"]
    assert planned[["condition", "reference"]].values.tolist() == [
        ["RAPS", "None"],
        ["Top 1 (90%)", "None"],
    ]
    assert planned["estimate"].notna().all()


def test_the_paper_s_conditions_are_recognised_with_capitals(make_study):
    study = make_study('[[conditions]]\nname = "RAPS"\ndisplay = "set"')
    said = [line for line in task_of(study).differences(study) if "condition" in line]
    assert said == ["These conditions of the paper are left out: baseline, top1, top10."]
