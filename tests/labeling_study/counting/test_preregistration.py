import re

from labeling_study.studies.design.protocol import protocol_hash
from tests.commands import refusal, run


def test_a_counting_study_can_be_preregistered(make_counting, researcher, tmp_path):
    study = make_counting(more='[quality]\nleast_response_ms = 700\nexclude = ["same_guess"]')
    run("preregister", study, "--out", out := tmp_path / "plan.md")
    text = out.read_text("utf-8")
    assert re.findall(r"^## (\d)\.", text, re.MULTILINE) == list("12345678")
    for words in ("There are 3 conditions", "- Truths lost:", "- same_guess:", "under 700 ms"):
        assert words in text
    assert protocol_hash(study) in text
    assert "download the preregistration" in researcher.get(f"/console/s/{study}/analysis/").text
    assert researcher.get(f"/console/s/{study}/analysis/plan.md").getvalue().decode() == text
    said = refusal("preregister", study, "--out", tmp_path / "more.md", "--difference", "10%")
    assert "Leave out --difference" in said
