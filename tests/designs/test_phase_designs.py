"""Studies after published designs that need phases, mixed conditions or questions on each trial.

Each goes from made-up files through the commands to an export, with settings alone.
"""

import csv
import json
import random
from collections import Counter
from pathlib import Path
from statistics import fmean

import pytest
from PIL import Image

from tests.commands import run
from tests.host import read_csv

COMMON = """
[study]
comprehension = false
[trials]
answer = "buttons"
[stimuli]
sampling = "all"
calibration_share = 0
least_accuracy = 0
"""


@pytest.fixture(autouse=True)
def _in_own_folder(transactional_db, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, rows):
    with Path(name).open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)


def picture(path):
    Image.frombytes("RGB", (48, 48), random.Random(str(path)).randbytes(48 * 48 * 3)).save(path)
    return path


def photos(folder, classes, count):
    (folder / "photos").mkdir()
    items = [{"file": f"{n}.png", "label": classes[n % len(classes)]} for n in range(count)]
    for item in items:
        picture(folder / "photos" / item["file"])
    write("items.csv", items)
    return items


def write_scores(name, items, classes, is_right):
    """Write a model that is sure of the true label where `is_right(row)`, or else of the next."""
    key, rows = next(iter(items[0])), []
    for row, item in enumerate(items):
        top = classes[(classes.index(item["label"]) + (not is_right(row))) % len(classes)]
        scores = {c: 0.7 if c == top else 0.3 / (len(classes) - 1) for c in classes}
        rows.append({key: item[key], **scores})
    write(name, rows)


def run_study(folder, config, people, *inputs):
    (folder / "study.toml").write_text(config)
    run("build_stimuli", *inputs, "--config", "study.toml", "--out", "run")
    run("load_study", "run/bundle", "--slug", "study", "--config", "study.toml", "--draft")
    run("simulate", "study", "--participants", people)
    run("export", "study", "--include-simulated", "--out", "export")
    return {path.stem: read_csv(path) for path in (folder / "export").glob("*.csv")}


def table(name, /, **settings):
    return f"[[{name}]]\n" + "".join(f"{k} = {json.dumps(v)}\n" for k, v in settings.items())


PHOTOS = ("--images", "photos", "--labels", "items.csv")


def test_three_models_with_phases_in_which_the_ai_is_on_and_off(tmp_path):
    """After Tejeda et al. (2022)."""
    classes = [f"kind{number}" for number in range(16)]
    items, config, models = photos(tmp_path, classes, 32), COMMON, []
    for name, every in {"weak": 2, "fair": 4, "strong": 8}.items():
        write_scores(f"{name}.csv", items, classes, lambda row, every=every: row % every)
        models += ["--probabilities", f"{name}={name}.csv"]
        shown = {"adviser": name, "display": "top_k", "k": 3, "first_answer": name == "fair"}
        config += table("conditions", name=name, **shown)
    for name in ("on1", "off", "on2"):
        config += table("phases", name=name, count=2, advice=name != "off", feedback=True)
    rows = run_study(tmp_path, config, 3, *PHOTOS, *models)["responses"]
    assert len({(row["participant"], row["stimulus"]) for row in rows}) == len(rows) == 18
    assert {row["adviser"] for row in rows} == {"weak", "fair", "strong"}
    for row in rows:
        is_on = row["phase"] != "off"
        assert (row["advice_shown"], row["display_size"]) == (("1", "3") if is_on else ("0", "0"))
        assert bool(row["first_label"]) == (is_on and row["condition"] == "fair")


def test_everyone_gets_four_messages_mixed_and_gives_a_graded_yes_or_no(tmp_path):
    """After Bondi et al. (2022). The grade is the answer's confidence."""
    items = photos(tmp_path, ["empty", "animal"], 9)
    advice = [{"file": i["file"], "advice": i["label"], "defers": "It defers."} for i in items]
    write("model.csv", advice)
    config = COMMON.replace("[study]", '[study]\ndesign = "interleaved"')
    config = config.replace("[trials]", "[trials]\nconfidence = true")
    config += 'explanations = { defers = "text" }\n'
    messages = {"nothing": ("none", []), "label": ("given", [])}
    messages |= {"defers": ("none", ["defers"]), "both": ("given", ["defers"])}
    for name, (display, explanations) in messages.items():
        config += table("conditions", name=name, display=display, explanations=explanations)
    rows = run_study(tmp_path, config, 4, *PHOTOS, "--advice", "model=model.csv")["responses"]
    assert [*Counter((r["participant"], r["condition"]) for r in rows).values()] == [2] * 16
    assert [*Counter((r["stimulus"], r["condition"]) for r in rows).values()] == [1] * 32
    assert {r["condition"] for r in rows if r["advice_shown"] == "0"} == {"nothing"}
    assert {row["confidence"] for row in rows} <= set("12345")


def test_four_explanations_with_their_own_tutorials_and_ratings_on_each_trial(tmp_path):
    """After Kim et al. (2022)."""
    classes = ["finch", "wren", "tern", "swift"]
    items = photos(tmp_path, classes, 8)
    kinds = {"cam": "overlay", "bags": "overlay", "parts": "pictures", "tree": "pictures"}
    for name in kinds:
        picture(tmp_path / f"{name}.png")
    write("items.csv", [item | {name: f"{name}.png" for name in kinds} for item in items])
    write_scores("model.csv", items, classes, lambda row: row % 4)
    config = COMMON.replace("[trials]", "[trials]\ncount = 3") + "[stimuli.explanations]\n"
    config += "".join(f'{name} = "{kind}"\n' for name, kind in kinds.items())
    for name in kinds:
        (tmp_path / f"{name}.md").write_text(f"How to read it: ![An example]({name}.png)")
        own = {"explanations": [name], "instructions": f"{name}.md"}
        config += table("conditions", name=name, display="top_k", k=1, **own)
    config += table("questionnaires", name="rating", when="trial")
    config += 'questions = [{ name = "clear", text = "This is clear.", kind = "scale" }]'
    files = run_study(tmp_path, config, 4, *PHOTOS, "--probabilities", "model.csv")
    trials = [(row["participant"], row["trial"]) for row in files["responses"]]
    assert [(row["participant"], row["trial"]) for row in files["questionnaires"]] == trials
    assert Counter(row["condition"] for row in files["responses"]) == dict.fromkeys(kinds, 3)


def test_two_phases_with_fixed_rows_and_advisers_that_differ(tmp_path):
    """After Lu and Yin (2021)."""
    classes = ["no", "yes"]
    items = [
        {"id": f"d{20 - n}", "label": classes[n % 2], "age": 20 + n, "part": 2 - n % 3 % 2}
        for n in range(12)
    ]
    write("dates.csv", items)
    config, advisers = COMMON.replace("[trials]", "[trials]\npractice = 0"), []
    config += 'fields = ["age"]\nrecord = ["part"]\n'
    for name, every in {"low": 2, "high": 6}.items():
        write_scores(f"{name}.csv", items, classes, lambda row, every=every: row % every)
        advisers += ["--probabilities", f"{name}={name}.csv"]
        own = {"adviser": name, "display": "top_k", "k": 1, "first_answer": True}
        config += table("conditions", name=name, **own)
    for part in (1, 2):
        config += table("phases", name=f"part{part}", count=3, order="fixed")
        config += f"where = {{ part = {part} }}\n"
    config += table("questionnaires", name="trust", when="part1")
    config += 'questions = [{ name = "trust", text = "I trust it.", kind = "scale" }]'
    files = run_study(tmp_path, config, 2, "--table", "dates.csv", *advisers)
    fixed = [(f"d{20 - n}", "part1", "1") for n in (1, 4, 7)]
    fixed += [(f"d{20 - n}", "part2", "2") for n in (0, 2, 3)]
    assert [(r["source"], r["phase"], r["part"]) for r in files["responses"]] == 2 * fixed
    assert all(row["first_label"] for row in files["responses"])
    done = [e["page"] for e in files["events"] if e["kind"] == "page_done"]
    assert done[3:6] == ["trials-1", "trust", "ready-2"]


@pytest.mark.parametrize(("setting", "share", "told"), [("factors", 0.5, 50), ("record", 0.2, 80)])
def test_people_are_told_what_they_meet_whether_a_column_is_balanced_or_recorded(
    tmp_path, setting, share, told
):
    """The model is wrong on just the hard fifth of the items."""
    classes = ["no", "yes"]
    items = [
        {"id": n, "label": classes[n % 2], "text": f"Text {n}", "hard": "no" if n % 5 else "yes"}
        for n in range(20)
    ]
    write("texts.csv", items)
    write_scores("model.csv", items, classes, lambda row: row % 5)
    config = COMMON.replace("[trials]", "[trials]\ncount = 4\npractice = 0")
    config += f'{setting} = ["hard"]\n'
    config += table("conditions", name="top", display="top_k", k=1, tell_accuracy=True)
    inputs = ("--texts", "texts.csv", "--probabilities", "model.csv")
    rows = run_study(tmp_path, config, 5, *inputs)["responses"]
    assert fmean(row["hard"] == "yes" for row in rows) == share
    assert fmean(row["display_had_truth"] == "1" for row in rows) == told / 100
    assert f"label {told}% of the time" in (tmp_path / "export" / "study.json").read_text()
    assert f"{told / 100:.3f}" in (tmp_path / "run" / "report.html").read_text()
