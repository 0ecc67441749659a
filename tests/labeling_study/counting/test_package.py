import zipfile

import pytest

from study_analysis.analyze import analyze
from study_analysis.reporting import report
from tests.commands import run
from tests.host import read_csv
from tests.labeling_study.counting.counter import Counter


@pytest.mark.slow
def test_dialogues_get_the_new_pseudonyms_and_give_the_same_intervals(
    make_counting, tmp_path, monkeypatch
):
    study = make_counting("count = 1\npractice = 0")
    for number in range(7):
        (person := Counter(study)).go_to("trials")
        person.play(low=48 if number % 2 else None)
        person.go_to("complete")
    (person := Counter(study)).go_to("trials")
    person.play()
    study.participants.filter(number=8).update(finished_at=None)
    run("export", study, "--out", tmp_path / "export")
    run("package", study, "--out", tmp_path / "package.zip")
    with zipfile.ZipFile(tmp_path / "package.zip") as zipped:
        zipped.extractall(tmp_path)
    people = read_csv(tmp_path / "data/participants.csv")
    assert [row["participant"] for row in people] == [f"PX{n:04d}" for n in range(1, 9)]
    finishers = [f"{row['participant']}T01" for row in people if row["status"] == "finished"]
    assert len(finishers) == 7
    for name in ("dialogues", "rounds"):
        names = [row["dialogue"] for row in read_csv(tmp_path / f"data/{name}.csv")]
        # The stream keeps the update of the one who did not finish, but not who made it.
        assert [*dict.fromkeys(names)] == [""] * (name == "dialogues") + finishers
    assert not [name for name in read_csv(tmp_path / "data/rounds.csv")[0] if "_ms" in name]
    monkeypatch.setattr(report, "figure_files", lambda name, *_: {f"{name}.png": b""})
    own, public = (analyze(tmp_path / n, tmp_path / f"{n}-results") for n in ("export", "data"))
    assert own.tables
    assert all(table.equals(public.tables[name]) for name, table in own.tables.items())
