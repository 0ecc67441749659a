"""A study's plan, its preregistration, its replication package, and the console's quick report."""

import io
import json
import re
import shlex
import time
import zipfile

import pytest
from pydantic import ValidationError

from labeling_study.hosting import background
from labeling_study.studies.design.lifecycle import change_settings
from labeling_study.studies.design.preregistration import preregistration
from labeling_study.studies.design.protocol import protocol_hash, protocol_of
from labeling_study.studies.models import Participant, QuestionAnswer
from study_analysis.reporting import report
from tests.commands import refusal, run
from tests.host import read_csv
from tests.labeling_study.visitor import from_prolific

DESIGN = """
[trials]
clean = 1
corrupted = 0
practice = 0
[[conditions]]
name = "raps"
display = "set"
[[conditions]]
name = "alone"
display = "none"
[[questionnaires]]
name = "about"
questions = [
  { name = "trust", text = "I trust it.", kind = "scale", required = false },
  { name = "why", text = "Why?", kind = "text", required = false },
  { name = "code", text = "Your number?", kind = "number", required = false, personal = false },
  { name = "age", text = "Your age?", kind = "number", required = false },
  { name = "sex", text = "Your sex?", kind = "choice", options = ["m", "f"], required = false },
  { name = "guess", text = "Its accuracy?", kind = "number", required = false, personal = false },
]
"""
PLAN = """
[analysis]
contrasts = [
  { name = "H1", hypothesis = "Sets help & <b>.", condition = "RAPS" },
  { name = "H2", hypothesis = "Sets are trusted.", outcome = "about", condition = "raps" },
]
"""


@pytest.mark.parametrize(
    ("contrast", "said"),
    [
        ('condition = "sets"', '"sets", which is no condition. Name one of raps, alone'),
        ('condition = "alone"', "alone is compared with itself"),
        ('condition = "raps", outcome = "brier"', '"brier" is not measured in raps'),
        ('condition = "raps", outcome = "followed_wrong_advice"', "is not measured"),
        ('condition = "raps", reference = "first answer"', "raps has no first answer"),
    ],
)
def test_a_plan_that_could_not_be_carried_out_is_refused(make_study, contrast, said):
    with pytest.raises(ValidationError, match=said):
        make_study(f'{DESIGN}[analysis]\ncontrasts = [{{ name = "H1", {contrast} }}]')


IN_PHASES = """
phases = [
  { name = "warm", count = 1, scored = false },
  { name = "pre", count = 1, advice = false },
  { name = "help", count = 1 },
  { name = "post", count = 1, advice = false },
]
conditions = [
  { name = "ai", display = "top_k", k = 1, first_answer = true },
  { name = "alone", display = "none" },
]
[trials]
answer = "buttons"
practice = 0
[[questionnaires]]
name = "sure"
when = "trial"
phases = ["post"]
questions = [{ name = "a", text = "I am sure.", kind = "scale" }]
[[questionnaires]]
name = "trust"
conditions = ["AI"]
questions = [{ name = "b", text = "I trust it.", kind = "scale" }]
[analysis]
"""


@pytest.mark.parametrize(
    ("contrast", "said"),
    [
        ('phase = "warm"', '"warm" is no scored phase. The study has: pre, help, post'),
        ('phase = "post", reference_phase = "first"', '"first" is no scored phase'),
        ('reference_phase = "pre"', "name both, and no other reference"),
        ('phase = "pre", reference_phase = "Pre"', "name both, and no other reference"),
        ('phase = "post", reference_phase = "pre", reference = "alone"', "no other reference"),
        ('phase = "post", reference = "first answer"', r"ai \(post\) has no first answer"),
        ('outcome = "sure"', '"sure" is not measured in ai'),
        ('outcome = "trust"', '"trust" is not measured in alone'),
        (
            'outcome = "followed_wrong_advice", phase = "help", reference_phase = "pre"',
            r"is not measured in ai \(pre\)",
        ),
    ],
)
def test_a_plan_is_checked_against_the_phases_and_who_is_asked(
    load_design, text_bundle, contrast, said
):
    plan = f'contrasts = [{{ name = "H1", condition = "ai", {contrast} }}]'
    with pytest.raises(ValidationError, match=said):
        load_design(text_bundle, IN_PHASES + plan)


def test_the_preregistration_names_the_phases_of_a_contrast(load_design, text_bundle):
    plan = """contrasts = [
      { name = "H1", condition = "ai", outcome = "sure", phase = "Post" },
      { name = "H2", condition = "ai", phase = "post", reference_phase = "pre" },
    ]"""
    text = preregistration(load_design(text_bundle, IN_PHASES + plan))
    assert "H1 compares sure in ai with alone, in the phase post." in text
    assert "H2 compares accuracy in ai between the phases post and pre." in text
    assert "This is not the power for H1 or H2. TO DO" in text


def test_a_stored_plan_is_not_checked_again(make_study):
    stored = (study := make_study(DESIGN + PLAN)).settings
    stored["questionnaires"][0]["conditions"] = ["raps"]
    assert type(study.materials.design).from_stored(stored).analysis.contrasts[1].outcome == "about"


def test_the_plan_is_in_a_new_protocol_and_an_older_protocol_stays_as_it_was(make_study):
    protocol = json.loads(protocol_of(make_study(DESIGN + PLAN)))
    assert protocol["settings"]["analysis"]["contrasts"][0]["name"] == "H1"
    older = make_study(DESIGN)
    del older.settings["analysis"]
    older.save()
    before = protocol_hash(older)
    change_settings(older, older.materials.design)
    older.refresh_from_db()
    assert (protocol_hash(older), "analysis" in older.settings) == (before, False)


def test_the_preregistration_has_the_plan_and_the_power_that_power_gives(
    make_study, researcher, tmp_path
):
    study = make_study(f'{DESIGN}{PLAN}[quality]\nexclude = ["too_fast"]')
    run("preregister", study.slug, "--out", out := tmp_path / "plan.md")
    text = out.read_text("utf-8")
    assert re.findall(r"^## (\d)\.", text, re.MULTILINE) == list("12345678")
    for words in (
        "No, no data have been collected",
        "- H1: Sets help & <b>.",
        "H2 compares about in raps with alone",
        "at least 95% of the time",
        "- too_fast: ",
        "until 600 participants have finished",
        "a power of 80%",
        "test at 2.5%",
        "This is not the power for H2.",
        protocol_hash(study),
    ):
        assert words in text
    assert "TO DO" not in text
    assert researcher.get(f"/console/s/{study}/analysis/plan.md").getvalue().decode() == text
    assert "exists already" in refusal("preregister", study.slug, "--out", out)

    (config := tmp_path / "study.toml").write_text(DESIGN)
    said = run("power", "--config", config, "--difference", "10%", "--out", tmp_path / "power")
    people = re.search(r"To analyse: (\d+)", said)[1]
    study = make_study(f"{DESIGN}[study]\ntarget_size = {people}")
    from_prolific(study, "a")
    run("preregister", study.slug, "--out", out := tmp_path / "late.md", "--difference", "10%")
    for words in ("a power of 80% for a difference in accuracy of 10.0", "1 real participant has"):
        assert words in out.read_text("utf-8")


def test_the_preregistration_says_which_trials_count(make_study):
    design = DESIGN.replace("clean = 1", "clean = 2") + '[study]\ndesign = "within"\n'
    plan = '[analysis]\ncontrasts = [{ name = "H1", condition = "raps", reference = "AI alone" }]'
    text = preregistration(make_study(design + plan))
    assert "stimuli, divided among the conditions raps, alone." in text
    assert "in raps with AI alone, on the trials that the AI answers." in text
    assert "This is not the power for H1. TO DO: give the reason" in text


@pytest.mark.parametrize(
    ("answer", "more"),
    [
        ("buttons", "\n"),
        ("verify", " It is left out of the hit and false alarm rates."),
        ("probabilities", " It has no Brier score or weight of advice."),
    ],
)
def test_the_preregistration_says_what_a_timeout_counts_as(load_design, text_bundle, answer, more):
    design = f'[trials]\ncount = 2\npractice = 0\ntime_limit_seconds = 30\nanswer = "{answer}"\n'
    design += '[[conditions]]\nname = "top1"\ndisplay = "top_k"\nk = 1'
    text = preregistration(load_design(text_bundle, design))
    assert f"within the time limit counts as wrong.{more}" in text


def test_the_package_has_nothing_private_and_its_command_gives_the_same_tables(
    make_study, researcher, tmp_path, monkeypatch
):
    study = make_study(f"{DESIGN}{PLAN}[study]\nseed = 4242")
    assert "No real participant has finished" in refusal("package", study, "--out", tmp_path / "p")
    for number in range(4):
        person = from_prolific(study, f"90817{number}").go_to("complete").record
        given = {"trust": str(1 + number), "why": "Private words", "code": f"90817{number}"}
        given |= {"age": str(70 + number), "sex": "f", "guess": str(number)}
        for name, answer in given.items():
            QuestionAnswer.objects.filter(participant=person, question=name).update(answer=answer)
    Participant.objects.filter(pk=person.pk).update(exclusion_reason="Private reason")
    from_prolific(study, "gave-up").go_to("about")
    run("package", study, "--out", out := tmp_path / "package.zip")
    download = researcher.get(f"/console/s/{study}/analysis/package.zip").getvalue()
    with zipfile.ZipFile(out) as zipped:
        assert zipfile.ZipFile(io.BytesIO(download)).namelist() == zipped.namelist()
        zipped.extractall(folder := tmp_path / "empty")
        texts = [zipped.read(n).decode() for n in zipped.namelist() if not n.startswith("stimuli/")]
    assert not re.search(r"Private|90817|P000\d|\d\d:\d\d:\d\d|payments\.csv", "".join(texts))
    people, answers, asked = (
        read_csv(folder / f"data/{name}.csv")
        for name in ("participants", "responses", "questionnaires")
    )
    assert {row["question"] for row in asked} == {"trust", "guess"}
    assert [name for name in answers[0] if re.search("_ms|pixel|drawn", name)] == ["response_ms"]
    (left,) = [row for row in people if row["status"] == "unfinished"]
    assert [name for name in left if left[name]] == ["participant", "cohort", "condition", "status"]
    assert {row["participant"] for row in answers} == {
        row["participant"] for row in people if row != left
    }
    assert "seed = 4242" in (folder / "study.toml").read_text()
    items = json.loads((folder / "stimuli/items.json").read_bytes())
    assert len(items) == len(list(folder.glob("stimuli/**/*.png"))) == 81

    monkeypatch.setattr(report, "figure_files", lambda name, *_: {f"{name}.png": b""})
    monkeypatch.chdir(folder)
    run("export", study, "--out", tmp_path / "export")
    run("analyze", tmp_path / "export", "--out", tmp_path / "own", "--quick")
    command = re.search(r"labeling-study (analyze .*)", (folder / "README.md").read_text())[1]
    run(*shlex.split(command), "--quick")
    tables = {path.name: path.read_text() for path in folder.glob("results/*.csv")}
    assert {"planned_contrasts_no_hand_exclusions.csv", "questionnaire_scores.csv"} < tables.keys()
    for name, table in tables.items():
        own = (tmp_path / "own" / name).read_text().splitlines()
        assert table.splitlines() == [row for row in own if not re.match("about,(code|age),", row)]


def test_the_package_s_pseudonyms_and_rows_are_in_a_random_order(make_study, tmp_path):
    study = make_study(DESIGN)
    for number in range(14):
        person = from_prolific(study, f"id{number}")
        record = (person if number else person.go_to("complete")).record
        Participant.objects.filter(pk=record.pk).update(
            comprehension_attempts=number, finished_at=record.consented_at
        )
    orders = [tuple(range(14))]
    for name in "ab":
        run("package", study, "--out", out := tmp_path / f"{name}.zip")
        rows = read_csv(zipfile.Path(out, "data/participants.csv"))
        assert [row["participant"] for row in rows] == [f"PX{n:04d}" for n in range(1, 15)]
        orders.append(tuple(int(row["comprehension_attempts"]) for row in rows))
        finisher = rows[orders[-1].index(0)]["participant"]
        answers = read_csv(zipfile.Path(out, "data/responses.csv"))
        assert {row["participant"] for row in answers} == {finisher}
    assert len(set(orders)) == 3


def test_the_console_shows_a_quick_report_while_the_models_run(
    short_study, researcher, tmp_path, monkeypatch
):
    # A stand-in for Python writes its options as the report. Without --quick, it waits for a file.
    (program := tmp_path / "python").write_text(
        f'#!/bin/sh\ncase "$*" in *--quick*) ;; *) until [ -e {tmp_path}/go ]; do sleep 0.05; done'
        ';; esac\nmkdir -p results; echo "$*" > results/report.html'
    )
    program.chmod(0o700)
    monkeypatch.setattr(background.sys, "executable", str(program))
    from_prolific(short_study, "a").go_to("complete")
    researcher.post(page := f"/console/s/{short_study}/analysis/")
    try:
        while "Read the report" not in (text := researcher.get(page).text) and "running" in text:
            time.sleep(0.05)
        assert "It is running" in text
        assert b"--quick" in researcher.get(f"{page}report.html").getvalue()
    finally:
        (tmp_path / "go").touch()
    while "It is running" in researcher.get(page).text:
        time.sleep(0.05)
    assert b"--quick" not in researcher.get(f"{page}report.html").getvalue()
