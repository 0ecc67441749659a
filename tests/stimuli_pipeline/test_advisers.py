import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from stimuli_pipeline.build import build_stimuli
from stimuli_pipeline.bundle import Bundle, unpack_bundle
from stimuli_pipeline.errors import PipelineError
from stimuli_pipeline.job import Job, Source
from stimuli_pipeline.settings import StimuliSettings
from tests.commands import refusal, run
from tests.stimuli_pipeline.colours import write_model, write_photos
from tests.stimuli_pipeline.lab import NAMES, Lab, smooth_picture, write_csv

DATA = Path(__file__).parents[3] / "shared" / "data"
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="The published data are not here.")


class Study:
    """Made-up items, two models and an expert, each a data frame that a test may change."""

    def __init__(self, folder, count=240):
        self.folder, self.run = folder, folder / "run"
        ids, truths = [f"r{n}" for n in range(count)][::-1], np.arange(count) % 5
        labels = np.array(NAMES)[truths]
        self.items = pd.DataFrame({"id": ids, "text": [f"Case {i}." for i in ids], "label": labels})
        self.items = self.items.assign(Age=truths + 0.5, site=np.where(truths, "south", "north"))
        self.strong, self.weak = (self._scores(ids, truths, margin) for margin in (3, 1.5))
        advice = np.where(np.arange(count) % 4 == 1, np.array(NAMES)[truths - 1], labels)
        self.expert = pd.DataFrame({"id": ids, "advice": advice, "confidence": 0.8})
        self.expert.loc[::4, "advice"] = ""

    @staticmethod
    def _scores(ids, truths, margin):
        noise = np.random.default_rng(int(margin)).normal(0, 1.5, (len(ids), 5))
        weights = np.exp(noise + margin * np.eye(5)[truths])
        return pd.DataFrame(weights / weights.sum(1, keepdims=True), columns=NAMES).assign(id=ids)

    def _command(self, settings, advisers, kind):
        for name in ("items", "strong", "weak", "expert"):
            getattr(self, name).to_csv(self.folder / f"{name}.csv", index=False)
        config = self.folder / "study.toml"
        config.write_text('[stimuli]\nsampling = "all"\n' + settings.replace("; ", "\n"))
        command = ["build_stimuli", kind, self.folder / "items.csv", "--config", config]
        for name in advisers.split():
            option = "--advice" if name == "expert" else "--probabilities"
            command += [option, f"{name}={self.folder / name}.csv"]
        return [*command, "--out", self.run]

    def build(self, settings="", advisers="expert strong weak", kind="--texts"):
        self.said = run(*self._command(settings, advisers, kind))
        self.report = (self.run / "report.html").read_text()
        return Bundle(self.run / "bundle")

    def refusal(self, settings="", advisers="expert strong weak", kind="--texts"):
        return refusal(*self._command(settings, advisers, kind))


@pytest.fixture
def study(tmp_path):
    return Study(tmp_path)


def test_each_adviser_gives_what_it_would_give_alone(study, tmp_path):
    def given(bundle, name):
        kind = bundle.manifest.adviser(name).set_kinds[0]
        each = {
            s.item: (bundle.prediction(s, name), bundle.set_labels(s, kind, name))
            for s in bundle.stimuli
        }
        return each, bundle.manifest.adviser(name)

    bundle = unpack_bundle(study.build("match_top_k = 2").folder, tmp_path / "copy")
    assert list(bundle.manifest.advisers) == ["strong", "weak", "expert"]
    assert 'Adviser "weak": The model\'s top-1 accuracy' in study.said
    assert "Coverage by set size: weak" in study.report
    for name in ("strong", "weak"):
        assert given(bundle, name) == given(study.build("match_top_k = 2", name), name)


def test_an_adviser_at_chance_is_named_unless_its_labels_are_given(study):
    study.expert["advice"] = "ant"
    assert study.build(advisers="strong expert").manifest.adviser("expert").top_k_accuracy[0] < 0.3
    study.weak["id"] = np.roll(study.weak["id"], 1)
    assert study.refusal().startswith('Adviser "weak": ')


def test_given_labels_can_be_the_only_adviser(study):
    study.expert = study.expert.astype(object)
    study.expert.loc[2, ["advice", "confidence"]] = ["Dog | CAT", "35%"]
    bundle = study.build(advisers="expert")
    adviser, by_id = bundle.manifest.adviser(), {c.item: c for c in bundle.manifest.candidates}
    assert [leaf.name for leaf in bundle.tree.leaves] == NAMES
    assert (adviser.has_scores, adviser.set_kinds, adviser.answered) == (False, [], 0.75)
    assert adviser.top_k_accuracy[:2] == pytest.approx([119 / 180, 120 / 180])
    advice = [by_id[name].advice_of() for name in study.items["id"][:3]]
    found = [(each.labels, each.confidence, each.true_rank) for each in advice]
    assert found == [([], None, None), ([0], 0.8, None), ([3, 2], 0.35, 2)]
    assert [by_id[name].row for name in study.items["id"]] == list(range(240))


@pytest.mark.parametrize(
    ("column", "cell", "cause"),
    [
        ("advice", "cow", 'line 3: the "advice" of "r238" has "cow"'),
        ("advice", "1", 'has "1", which is not one class'),
        ("confidence", "80", "from 0 to 1"),
        ("id", "r0", "has no row for some texts"),
    ],
)
def test_advice_that_would_be_a_guess_is_refused(study, column, cell, cause):
    study.expert = study.expert.astype(object)
    study.expert.loc[1, column] = cell
    assert cause in study.refusal(advisers="expert")


def test_two_advisers_need_two_names_and_an_existing_file_is_a_path(study, monkeypatch):
    study.build(advisers="strong")
    monkeypatch.chdir(study.folder)
    Path("weak.csv").rename("lr=3.csv")
    usual = ["build_stimuli", "--texts", "items.csv", "--config", "study.toml", "--out", "run"]
    for option in ("--logits", "--probabilities"):
        both = ["--probabilities", "strong.csv", option, "lr=3.csv"]
        assert "given to two advisers" in refusal(*usual, *both)
    run(*usual, "--logits", "lr=3.csv", "--probabilities", "b=strong.csv")
    assert list(Bundle(study.run / "bundle").manifest.advisers) == ["main", "b"]


def test_a_researcher_s_own_split_is_kept(study):
    study.items["Part"] = ["Test"] * 40 + ["calibration"] * 200
    manifest = study.build('split = "part"').manifest
    assert {c.item for c in manifest.candidates} == {*study.items["id"][:40]}
    assert manifest.adviser("weak").provenance["calibration"]["calibrated_on"] == 200
    study.items.loc[5, "Part"] = "train"
    assert 'line 7: the "Part" of "r234" is "train"' in study.refusal('split = "part"')


def test_rows_that_look_alike_are_all_kept_and_show_only_their_fields(study):
    study.items = study.items.merge(
        study.strong.drop(columns="id"), left_index=True, right_index=True
    )
    study.strong = study.items
    bundle = study.build('fields = ["site", "age"]; calibration_share = 0', "strong", "--table")
    assert len(bundle.candidates) == 240
    first = next(c for c in bundle.manifest.candidates if c.row == 0)
    assert [b.model_dump() for b in first.blocks] == [
        {"kind": "fields", "files": [], "rows": [("site", "north"), ("age", "0.5")]}
    ]
    assert "needs stimuli.fields" in study.refusal(kind="--table")
    assert "would show the answer" in study.refusal('fields = ["age", "label"]', kind="--table")


@pytest.mark.parametrize("method", ["lac", "raps", "saps"])
def test_scores_and_sets_keep_to_an_item_s_options(study, method):
    options = [[NAMES[(n + 2) % 5], NAMES[n % 5], NAMES[(n + 1) % 5]] for n in range(240)]
    study.items["choices"] = list(map("|".join, options))
    study.items["text"] = [f"Which is it, on day {n // 5}?" for n in range(240)]
    study.weak.loc[0, "dog"] = None
    settings = f'options = "choices"; method = "{method}"; other_alphas = [0.02]'
    bundle = study.build(settings, "strong weak")
    assert len(bundle.candidates) == 120
    for c in bundle.stimuli:
        assert [NAMES[label] for label in c.options] == options[c.row]
        own = study.weak.loc[c.row, options[c.row]].to_numpy(float)
        scores = np.array(bundle.prediction(c, "weak").by_label)
        assert scores[c.options] == pytest.approx(own / own.sum(), abs=1e-5)
        for kind in bundle.manifest.adviser("weak").set_kinds:
            assert {*bundle.set_labels(c, kind, "weak")} <= {*c.options}
    assert "is not among that item's options" in study.refusal(settings)
    study.items.loc[0, "choices"] = "bee|cat"
    assert 'must hold its label, "ant"' in study.refusal(settings)


def test_the_report_s_figures_are_for_the_trials_as_they_are_dealt(study):
    """The expert is wrong on just the fifth of the items that are from the north."""
    study.expert["advice"] = study.items["label"].replace("ant", "bee")
    rest = '; [trials]; practice = 0; [[conditions]]; name = "alone"; display = "none"'
    row = ">expert.csv</td><td>1.000</td><td>{}</td><td>0.800<"
    study.build('factors = ["site"]' + rest, "expert")
    assert row.format("0.500") in study.report
    bundle = study.build('record = ["site"]' + rest, "expert")
    assert row.format("0.800") in study.report
    assert (bundle.manifest.factors, bundle.manifest.recorded) == ({}, {"site": ["north", "south"]})
    assert ",site," in (study.run / "stimuli.csv").read_text()
    assert "used for something else" in study.refusal('record = ["condition"]')


def test_explanations_belong_to_the_file_that_has_them(study):
    study.items["text"] = " " + study.items["text"]
    study.items["words"] = "[[1, 5]]"
    study.strong["label"] = study.items.pop("label")
    for name in ("strong", "weak"):
        getattr(study, name)[["note", "Why"]] = [f"{name} note", f"One\n{name}"]
    study.weak["weights"] = json.dumps({"age": 0.4, "site": -0.1})
    kinds = '[stimuli.explanations]; why = "text"; words = "highlights"; weights = "bars"'
    stimulus = study.build(kinds).stimuli[0]
    said = {
        n: {k: b.words for k, b in stimulus.explanations_of(n).items()} for n in stimulus.advice
    }
    assert said == {
        "strong": {"words": "Case", "note": "strong note", "why": "One\nstrong"},
        "weak": {"words": "Case", "note": "weak note", "why": "One\nweak", "weights": ""},
        "expert": {"words": "Case"},
    }
    assert stimulus.text == f" Case {stimulus.item}."
    assert "".join(words for words, _ in stimulus.explanations["words"].parts) == stimulus.text
    assert "no file has that column" in study.refusal('explanations = { how = "text" }')
    assert "is drawn on a picture" in study.refusal('explanations = { why = "overlay" }')
    assert 'line 2: the "Why" of "r239" must be JSON' in study.refusal('explanations.why = "bars"')


def test_a_table_s_pictures_come_only_from_its_folder(tmp_path):
    (inside := tmp_path / "inside").mkdir()
    lab = Lab(inside, 10)
    lab.config.write_text('[stimuli.explanations]\nmap = "overlay"\nlike = "pictures"')
    smooth_picture(1).save(tmp_path / "secret.png")
    Image.new("RGBA", (2000, 1000), (255, 0, 0, 60)).save(inside / "map.png")
    (inside / "link.png").symlink_to(tmp_path / "secret.png")
    (inside / "script.png").write_text("<svg onload=alert(1)>")

    def advice(path):
        rows = [
            [f, label, "map.png", f"photos\\ant/0.png|{path}"]
            for f, label in zip(lab.files, lab.labels, strict=True)
        ]
        return "--advice", write_csv(inside / "a.csv", ["file", "advice", "map", "like"], rows)

    for path in ("../secret.png", tmp_path / "secret.png", "link.png", "photos", "a" * 300):
        assert "is not a file inside" in lab.refusal(*advice(path))
    assert "script.png can't be read as a picture" in lab.refusal(*advice("script.png"))
    lab.build(*advice("photos/bee/1.png"))
    bundle = unpack_bundle(lab.run, tmp_path / "copy")
    blocks = bundle.stimuli[0].explanations_of()
    assert len([*bundle.folder.glob("explanations/*")]) == 3
    with Image.open(bundle.folder / blocks["map"].files[0]) as overlay:
        assert (overlay.size, overlay.getpixel((9, 9))) == ((640, 320), (255, 0, 0, 60))
    with Image.open(bundle.folder / blocks["like"].files[1]) as second:
        assert second.tobytes() == smooth_picture(1).tobytes()


def test_a_second_model_scores_the_picture_that_the_first_one_shifted(tmp_path, no_workers):
    write_model(tmp_path)
    photos, models = (
        write_photos(tmp_path / "p", 20, 0),
        [Source("model", f"{tmp_path}/model.py", name) for name in "ab"],
    )
    settings = StimuliSettings(sampling="all", calibration_share=0, corruptions=["snow"])
    job = Job(photos, tmp_path / "run", settings, models, classes=tmp_path / "classes.txt")
    bundle = build_stimuli(job)
    assert {s.factors["corruption"] for s in bundle.stimuli} == {"none", "snow"}
    assert all(bundle.prediction(s, "a") == bundle.prediction(s, "b") for s in bundle.stimuli)
    with pytest.raises(PipelineError, match="against one model"):
        build_stimuli(replace(job, settings=StimuliSettings(corruptions=["pgd"])))


def test_only_the_main_adviser_makes_the_strata(tmp_path):
    lab = Lab(tmp_path)
    lab.build("--logits", lab.scores)
    alone = lab.stimuli()
    flatter = lab.write_scores(NAMES, lab.logits.round() / 2 + 0.1)
    lab.build("--logits", f"first={lab.scores}", "--logits", f"second={flatter}")
    assert lab.stimuli() == alone


def test_data_frames_stand_in_for_files(study):
    from_files = study.build('fields = ["age"]', kind="--table")
    frames = {Path(name): getattr(study, name) for name in ("items", "strong", "weak", "expert")}
    job = Job(
        None,
        study.folder / "other",
        StimuliSettings(sampling="all", fields=["age"]),
        table=Path("items"),
        sources=[
            Source("advice", Path("expert"), "expert"),
            *(Source("probabilities", Path(name), name) for name in ("strong", "weak")),
        ],
        classes=NAMES,
        frames=frames,
    )
    assert build_stimuli(job).manifest.candidates == from_files.manifest.candidates


@needs_data
def test_the_published_questions_and_answers_build_as_they_are(tmp_path):
    folder, config = DATA / "zhang-2023", tmp_path / "study.toml"
    config.write_text('[stimuli]\nsampling = "all"\nexplanations = { why = "text" }')
    files = ["--texts", folder / "questions.csv", "--advice", f"model={folder / 'advice.csv'}"]
    run("build_stimuli", *files, "--config", config, "--out", tmp_path / "run")
    manifest = Bundle(tmp_path / "run" / "bundle").manifest
    advice = [candidate.advice["model"] for candidate in manifest.candidates]
    assert (len(advice), sum(not each.labels for each in advice)) == (685, 6)
    assert np.mean([each.true_rank == 1 for each in advice]) == pytest.approx(0.64, abs=0.005)
    assert all(c.explanations_of("model")["why"].text for c in manifest.candidates)


@needs_data
def test_the_published_census_records_build_as_they_are(tmp_path):
    census, config = DATA / "haiid-2022" / "census.csv", tmp_path / "study.toml"
    config.write_text('[stimuli]\nfields = ["age", "education", "marital-status"]')
    records = pd.read_csv(census)
    advice = write_csv(tmp_path / "a.csv", ["id", "advice"], records[["id", "label"]].to_numpy())
    run(
        "build_stimuli",
        "--table",
        census,
        "--advice",
        advice,
        "--config",
        config,
        "--out",
        tmp_path / "run",
    )
    bundle = Bundle(tmp_path / "run" / "bundle")
    first = min(bundle.manifest.candidates, key=lambda candidate: candidate.row)
    assert (len(bundle.candidates), len(bundle.tree)) == (32, 2)
    assert first.text == "age: 48\neducation: HSgrad\nmarital-status: Married"
