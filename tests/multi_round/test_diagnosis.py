import json
import random
import subprocess
import threading
import time
import zipfile

import pandas as pd
import pytest
from matplotlib.figure import Figure

from multi_round import Calibrator
from multi_round.agents import Round
from multi_round.diagnosis.cases import as_problem
from multi_round.diagnosis.ddxplus import read_ddxplus
from multi_round.diagnosis.experiment import Experiment, Plan
from multi_round.diagnosis.statistical import StatisticalHuman
from multi_round.errors import CollaborationError
from tests.commands import refusal, run
from tests.study_analysis.reading import as_version_0_1_wrote_it, text_of

HEADER = "AGE,DIFFERENTIAL_DIAGNOSIS,SEX,PATHOLOGY,EVIDENCES,INITIAL_EVIDENCE\n"
ILLS = ["Croup", "Flu", "Gout"]


def patients(seed, count=60):
    rng, rows = random.Random(seed), []
    for _ in range(count):
        ill = rng.randrange(3)
        found = [f"E_{n}" for n in range(9) if rng.random() < (0.8 if n % 3 == ill else 0.2)]
        listed = [*found, "E_9_@_V_1"]
        differential = f"[['{ILLS[ill]}', 0.987]]"
        rows.append(f'{rng.randrange(90)},"{differential}",F,{ILLS[ill]},"{listed}",{listed[0]}\n')
    return HEADER + "".join(rows)


@pytest.fixture
def ddxplus(tmp_path, monkeypatch):
    """Make a tiny dataset. Reports on it skip the slow rendering of their figures."""
    monkeypatch.setattr(Figure, "savefig", lambda *_, **__: None)
    (folder := tmp_path / "ddxplus").mkdir()
    evidences = {
        f"E_{n}": {"question_en": f"Sign {n}?", "is_antecedent": n == 4} for n in range(10)
    }
    evidences["E_9"]["value_meaning"] = {"V_1": {"en": "sharp"}}
    (folder / "release_evidences.json").write_text(json.dumps(evidences))
    (folder / "release_conditions.json").write_text(json.dumps({ill: {} for ill in ILLS}))
    (folder / "patients.csv").write_text(patients(0))
    return folder


def test_the_published_zips_are_read_and_the_training_file_kept_apart(ddxplus, tmp_path):
    (ddxplus / "patients.csv").unlink()
    for part, text in {
        "train": patients(1),
        "test": patients(2, 7) + patients(1, 3)[len(HEADER) :],
    }.items():
        with zipfile.ZipFile(
            ddxplus / f"release_{part}_patients.zip", "w", zipfile.ZIP_DEFLATED
        ) as file:
            file.writestr(f"release_{part}_patients", text)
    with zipfile.ZipFile(whole := tmp_path / "download.zip", "w") as file:
        for path in ddxplus.iterdir():
            file.write(path, f"DDXPlus/{path.name}")
    data = read_ddxplus(ddxplus, 0)
    assert (len(data.training), len(data.patients)) == (60, 7)
    assert read_ddxplus(whole, 0) == data


def test_a_file_saved_by_a_spreadsheet_gives_the_same_patients(ddxplus):
    clean, file = read_ddxplus(ddxplus, 0), ddxplus / "patients.csv"
    table = pd.read_csv(file)[::-1].rename(columns=str.title)
    file.write_text("\ufeffPatients;;\n\n" + table.to_csv(sep=";", index=False).lower())
    assert read_ddxplus(ddxplus, 0) == clean


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("30,,F,Ague,['E_1'],E_1", "line 62: 'ague' is in neither"),
        ("old,,F,Flu,['E_1'],E_1", "line 62: AGE must be"),
        ("30,\"[,F,Flu,['E_1'],E_1\n30,,F,Flu,['E_1'],E_1", "line 62: a quote is not closed"),
        ("30,,F,Flu,E_1,E_1", "line 62: EVIDENCES must be a list"),
    ],
)
def test_a_bad_row_is_named(ddxplus, row, message):
    (ddxplus / "patients.csv").write_text(patients(0) + row)
    with pytest.raises(CollaborationError, match=message):
        read_ddxplus(ddxplus, 0)


def test_the_sides_see_different_things_and_neither_the_diagnosis(ddxplus):
    data = read_ddxplus(ddxplus, 0)
    assert len(data.patients) == 30
    for patient in data.patients:
        problem = as_problem(data, patient, "D1", 2, None, 0)
        human, ai = problem.human_view, problem.ai_view
        assert sorted([*human.facts[2:], *ai.facts]) == sorted(patient.evidences)
        few = as_problem(data, patient, "D1", 2, 2, 0).ai_view.facts
        assert set(few) <= set(ai.facts)
        assert len(few) == min(2, len(ai.facts))
        assert f"female patient, aged {patient.age}" in human.text
        assert "aged" not in ai.text
        assert "E_4" not in human.facts
        assert not any(word in human.text + ai.text for word in (*ILLS, "0.987"))


def test_a_human_who_is_never_swayed_never_changes_their_set(ddxplus, tmp_path):
    def changes(sway):
        (experiment := Experiment(ddxplus, Plan([0.3], [0.1], sway=sway), tmp_path)).run()
        (stream,) = experiment.streams
        return sum(
            talk.final_set != talk.rounds[0].proposal.labels for talk in stream.conversations
        )

    assert changes(0) == 0 < changes(1)


def test_the_human_takes_a_set_as_evidence_only_if_it_singles_something_out(ddxplus):
    data = read_ddxplus(ddxplus, 0)
    problems = [as_problem(data, patient, "D1", 2, 2, 0) for patient in data.training]
    human, view = StatisticalHuman(problems, sway=1), problems[0].human_view
    first = human.propose(view, [], 1)
    for silent in (frozenset(), frozenset(ILLS)):
        assert human.propose(view, [Round(first, silent)], 1).labels == first.labels
    other = frozenset([min(set(ILLS) - first.labels)])
    assert human.propose(view, [Round(first, other)], 1).labels == other


def test_a_folder_takes_more_patients_but_not_another_experiment(ddxplus):
    out = ddxplus.with_name("run")
    command = ["collaborate", "--ddxplus", ddxplus, "--out", out, "--complementarity=0.3"]
    run(*command, "--harm=0.1", "--patients=5")
    assert "another study" in refusal(*command, "--harm=0.2", "--patients=5")
    assert "another study" in refusal(*command, "--harm=0.1", "--patients=5", "--seed=1")
    assert "another study" in refusal(*command, "--harm=0.1", "--ai-findings=all")
    assert "another study" in refusal(*command, "--harm=0.1", "--no-log-scale")
    assert "9 dialogues" in run(*command, "--harm=0.1", "--patients=9")
    assert "The data were exported on" in text_of(out)


def test_two_thresholds_stand_beside_two_baselines_with_one(ddxplus):
    out = ddxplus.with_name("run")
    run("collaborate", "--ddxplus", ddxplus, "--out", out, "--harm=0.1", "--complementarity=0.3")
    rows, text = pd.read_csv(out / "dialogues.csv"), text_of(out)
    for name in ("same_guarantees", "same_coverage"):
        sizes, covers = rows[f"{name}_set_size"], rows[f"{name}_set_covers"]
        # From a threshold of 0 the first set is empty, and each miss then raises the threshold.
        assert sizes[0] == covers[0] == 0 < covers.mean()
        assert (sizes >= covers).all()
        assert f"One, with the {name.replace('_', ' ')} | {sizes.mean():.2f}" in text


def test_an_experiment_from_version_0_1_is_kept_whole(ddxplus):
    out = ddxplus.with_name("run")
    command = ["collaborate", "--ddxplus", ddxplus, "--out", out, "--complementarity=0.3"]
    run(*command, "--harm=0.1", "--patients=5")
    as_version_0_1_wrote_it(out)
    before = {file.name: file.read_bytes() for file in out.glob("[!.]*")}
    run(*command, "--harm=0.2", "--patients=5")
    assert {file.name: file.read_bytes() for file in (out / "earlier").iterdir()} == before


def test_a_run_in_which_every_dialogue_failed_does_not_claim_its_folder(ddxplus, model_server):
    command = ["collaborate", "--ddxplus", ddxplus, "--out", ddxplus.with_name("run")]
    command += ["--harm=0.1", "--complementarity=0.3", "--patients=1"]
    model_server.usually = "Hard to say."
    assert "Every dialogue failed" in refusal(*command, "--ai=x", "--ai-url", model_server.url)
    assert "1 dialogues" in run(*command)


@pytest.mark.slow
def test_on_ddxplus_every_stream_is_within_its_bound_helps_and_replays(tmp_path, shared_data):
    run("collaborate", "--ddxplus", shared_data / "ddxplus", "--out", out := tmp_path / "run")
    dialogues = pd.read_csv(out / "dialogues.csv")
    assert dialogues["condition"].value_counts().tolist() == [1000] * 5
    for _, rows in dialogues.groupby("condition"):
        targets = rows[["harm_target", "complementarity_target"]].iloc[0]
        rates = rows[["harm_error", "complementarity_error"]].mean()
        assert (rates.to_numpy() <= targets.to_numpy() + 1.1 / 100).all()
        assert (rows["set_size"] > 1).any()
        assert rows["set_size"].mean() < 3
        assert rows["complementarity_fired"].mean() > targets["complementarity_target"]
        alone = rows[["first_had_truth", "ai_alone_had_truth"]].mean().max()
        assert rows["final_had_truth"].mean() >= alone + 0.05
        assert rows["rounds"].max() <= 6
        *before, last = rows.to_dict("records")
        replayed = Calibrator("x", *targets).replay(before).thresholds
        used = last["harm_threshold"], last["complementarity_threshold"]
        assert replayed == pytest.approx(used)
    text = text_of(out)
    for words in ("naive Bayes fitted on 1,000 other", "with the same guarantees", "AI alone"):
        assert words in text
    assert "the better of the two alone? Yes, in every stream." in text


@pytest.mark.slow
def test_a_killed_run_resumes_without_paying_twice_and_records_failures(
    host, ddxplus, model_server
):
    models = [
        f"--{side}{end}"
        for side in ("human", "ai")
        for end in ("=small", f"-url={model_server.url}")
    ]
    out = ddxplus.with_name("run")
    command = ["collaborate", f"--ddxplus={ddxplus}", f"--out={out}", "--patients=6", *models]
    command += ["--harm=0.1", "--complementarity=0.3"]
    # The second patient's first proposal is prose three times, and a later call hangs.
    model_server.script = [
        *[None] * 7,
        *["Hard to say."] * 3,
        None,
        429,
        None,
        hang := threading.Event(),
    ]
    with subprocess.Popen(
        [*host.program, *command], cwd=host.folder, env=host.environment
    ) as child:
        while model_server.script and child.poll() is None:
            time.sleep(0.05)
        child.kill()
    hang.set()
    answered = [r for n, r in enumerate(model_server.requests[:-1]) if n != 11]
    model_server.requests.clear()

    assert "cap of 15 calls" in refusal(*command, "--max-calls=15")
    assert "The run stopped early" in text_of(out)
    assert "5 dialogues, 1 failed" in run(*command)
    assert answered
    assert model_server.requests
    assert [request for request in model_server.requests if request in answered] == []
    assert pd.read_csv(out / "failures.csv")["dialogue"].tolist() == ["D0002"]
    assert set(pd.read_csv(out / "rounds.csv")["human_message"]) == {"'=1+1 <b>"}
    text = text_of(out)
    assert "played by small at 127.0.0.1" in text
    assert "Croup | Flu | =1+1 <b> | (empty) | Hm." in text
