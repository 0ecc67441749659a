import re

from labeling_study.studies.design.protocol import protocol_hash
from multi_round.columns import comparisons
from tests.commands import refusal, run


def test_a_counting_study_can_be_preregistered(make_counting, researcher, tmp_path):
    study = make_counting(more='[quality]\nleast_response_ms = 700\nexclude = ["same_guess"]')
    run("preregister", study, "--out", out := tmp_path / "plan.md")
    text = out.read_text("utf-8")
    assert re.findall(r"^## (\d)\.", text, re.MULTILINE) == list("12345678")
    for words in ("There are 3 conditions", "- Truths lost:", "- same_guess:", "under 700 ms"):
        assert words in text
    for words in (
        "- In B, the AI's error rates meet its targets, up to the guarantee's bound: 0.3 for harm",
        "- Truths lost: does B, whose target for harm is 0.3, differ from A, whose target is 0.05?",
        "- Truths gained: does C, whose target for complementarity is 0.2, differ from A,",
        "until 50 participants have finished. That is about 17 in each arm",
    ):
        assert words in text
    assert re.findall(r"TO DO: (\w+ \w+ \w+)", text) == ["say which way", "give the reason"]
    assert protocol_hash(study) in text
    assert "download the preregistration" in researcher.get(f"/console/s/{study}/analysis/").text
    assert researcher.get(f"/console/s/{study}/analysis/plan.md").getvalue().decode() == text
    said = refusal("preregister", study, "--out", tmp_path / "more.md", "--difference", "10%")
    assert "Leave out --difference" in said


def test_the_pairs_of_arms_do_not_depend_on_the_arms_order():
    grid = {"A": (0.1, 0.1), "B": (0.3, 0.1), "C": (0.1, 0.2), "D": (0.3, 0.2)}
    arms = {name: {"harm": h, "complementarity": c} for name, (h, c) in reversed(grid.items())}
    assert [*comparisons(arms)] == [("harm", "B", "A"), ("complementarity", "C", "A")]
