"""Answers that release 0.2.0 judged under a time limit keep their score and their pay."""

from tests.commands import run
from tests.host import read_csv

RELEASE = "0.2.0"


def test_a_stored_late_answer_stays_timed_out_and_is_not_judged_again(restored, old, tmp_path):
    run("export", "pictures", "--out", tmp_path / "new")
    folders = old / "exports" / "pictures", tmp_path / "new"
    for file, name in [
        ("responses", "correct"),
        ("responses", "timed_out"),
        ("participants", "bonus"),
    ]:
        was, now = ([row[name] for row in read_csv(at / f"{file}.csv")] for at in folders)
        assert now == was
    rows = read_csv(tmp_path / "new" / "responses.csv")
    assert [row["timed_out"] for row in rows].count("1") == 1
    assert {(row["arrived_late"], row["sent_by_limit"]) for row in rows} == {("", "")}
