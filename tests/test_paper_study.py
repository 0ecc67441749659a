"""The README's commands, on 1,000 real photos: from a folder to response CSVs."""

import json
from collections import Counter, defaultdict

import pytest
import timm
import torch
from PIL import Image

from stimuli_pipeline.bundle import Bundle
from stimuli_pipeline.sampling.calibration import SHIPPED_FOLDER, Calibration
from tests.host import Host, read_csv

MODEL = "resnet18.a1_in1k"

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def lab(shared_data, tmp_path_factory):
    lab = Host(tmp_path_factory.mktemp("lab"))
    photos, examples = shared_data / "photos", shared_data / "label-pictures"
    lab.run(
        "build_stimuli",
        "--images",
        photos,
        "--label-pictures",
        examples,
        "--model",
        MODEL,
        "--out",
        "run",
    )
    return lab


def test_there_are_80_stimuli_in_the_paper_s_design(lab):
    rows = read_csv(lab.folder / "run" / "stimuli.csv")
    strata = Counter((row["corruption"], row["difficulty"], row["size"]) for row in rows)
    assert len(strata) == 24
    assert all(n == (10 if corruption == "none" else 2) for (corruption, *_), n in strata.items())
    bundle = Bundle(lab.folder / "run" / "bundle")
    practice = bundle.candidates[bundle.manifest.practice[0]]
    assert len({practice.source, *(row["source"] for row in rows)}) == 81
    assert len(bundle.manifest.label_pictures) == 1000

    losses = {d: [float(r["loss"]) for r in rows if r["difficulty"] == d] for d in ("easy", "hard")}
    assert max(losses["easy"]) < min(losses["hard"])
    sizes = defaultdict(list)
    for row in rows:
        sizes[row["corruption"], row["difficulty"], row["size"]].append(int(row["set_size"]))
    assert all(max(sizes[c, d, "small"]) < min(sizes[c, d, "large"]) for c, d, _ in strata)


def test_scoring_a_bundle_s_picture_again_gives_its_prediction(lab):
    bundle = Bundle(lab.folder / "run" / "bundle")
    model = timm.create_model(MODEL, pretrained=True).eval()
    preprocess = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    for stimulus in bundle.stimuli:
        with Image.open(bundle.folder / stimulus.picture) as picture, torch.no_grad():
            scores = model(preprocess(picture)[None])[0].softmax(0)
        held = bundle.prediction(stimulus)
        assert scores[held.ranking].tolist() == pytest.approx(held.scores, rel=1e-3)
        assert -scores[stimulus.true_label].log().item() == pytest.approx(
            stimulus.advice_of().loss, abs=1e-3
        )


def test_the_report_has_the_paper_s_tables_and_a_contact_sheet(lab):
    report = (lab.folder / "run" / "report.html").read_text()
    assert all(f"Table {number}." in report for number in (1, 2, 3, "S1", "S2"))
    assert "Figure S1." in report
    assert report.count("<img") == 81
    assert "widened" in report


def test_the_shipped_calibration_is_what_this_run_makes(lab):
    made, shipped = (
        Calibration.model_validate_json(path.read_bytes())
        for path in (lab.folder / "run" / "calibration.json", SHIPPED_FOLDER / f"{MODEL}.json")
    )
    assert (made.identity, made.photos) == (shipped.identity, shipped.photos)
    assert made.sets[0].parameters == pytest.approx(shipped.sets[0].parameters, rel=1e-3)
    assert made.thresholds.loss == pytest.approx(shipped.thresholds.loss, abs=0.02)
    for corruption, sizes in shipped.thresholds.sizes.items():
        assert made.thresholds.sizes[corruption] == pytest.approx(sizes, abs=1)


def test_forty_simulated_participants_give_640_responses_in_the_paper_s_mix(lab):
    assert "/s/paper/" in lab.run("load_study", "run/bundle", "--slug", "paper")
    lab.run("simulate", "paper", "--participants", 40)
    lab.run("export", "paper", "--out", "real")
    lab.run("export", "paper", "--out", "all", "--include-simulated")
    assert read_csv(lab.folder / "real" / "responses.csv") == []
    assert (
        json.loads((lab.folder / "all" / "study.json").read_text())["provenance"]["model"] == MODEL
    )

    rows = read_csv(lab.folder / "all" / "responses.csv")
    conditions = Counter(row["condition"] for row in rows)
    assert conditions == dict.fromkeys(["baseline", "top1", "top10", "raps"], 160)
    cells = defaultdict(list)
    for row in rows:
        cells[row["participant"], row["difficulty"], row["size"]].append(row["corruption"])
    assert len(cells) == 40 * 4
    assert all(len(set(seen)) == len(seen) == 4 and "none" in seen for seen in cells.values())
    uses = Counter((row["condition"], row["stimulus"], row["shift"]) for row in rows)
    assert {(shift, n) for (*_, shift), n in uses.items()} == {("in", 1), ("out", 3)}
