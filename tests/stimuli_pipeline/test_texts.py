"""Texts as items, and saved predictions on the base install."""

import re
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest

from stimuli_pipeline.bundle import Bundle
from tests.commands import refusal, run
from tests.host import CHECKOUT
from tests.stimuli_pipeline.lab import NAMES, smooth_picture, write_csv

AS_THEY_ARE = 'sampling = "all"; calibration_share = 0; [trials]; practice = 0'
# Runs the command as if none of the extras were installed.
BASE_INSTALL = """
import sys
sys.modules |= dict.fromkeys(
    "torch torchvision timm scipy nltk pandas matplotlib imagecorruptions foolbox jax".split()
)
from labeling_study.cli import main
main()
"""


def on_the_base_install(folder, settings, *options):
    (folder / "study.toml").write_text("[stimuli]\n" + settings.replace("; ", "\n"))
    usual = ["build_stimuli", "--config", folder / "study.toml", "--out", folder / "run"]
    command = [sys.executable, "-c", BASE_INSTALL, *usual, *options]
    return subprocess.run(command, cwd=CHECKOUT, text=True, capture_output=True)


def test_the_published_reviews_become_a_bundle_as_they_are(tmp_path, shared_data):
    file = shared_data / "bansal-2021" / "reviews.csv"
    done = on_the_base_install(tmp_path, AS_THEY_ARE, "--texts", file, "--probabilities", file)
    assert done.returncode == 0, done.stderr
    bundle = Bundle(tmp_path / "run" / "bundle")
    assert Counter(stimulus.advice_of().true_rank for stimulus in bundle.stimuli) == {1: 42, 2: 8}
    first = next(stimulus for stimulus in bundle.stimuli if stimulus.source == "913546")
    assert first.text.startswith("Wow cool, what's")
    assert bundle.prediction(first).scores == [0.9834, 0.0166]


def test_the_published_scores_give_nested_sets_at_120_alphas_with_no_torch(tmp_path, shared_data):
    file, photos = shared_data / "straitouri-2024" / "predictions.csv", tmp_path / "photos"
    photos.mkdir()
    for number, row in enumerate(file.read_text().splitlines()[1:]):
        smooth_picture(number, 8).save(photos / f"{row.split(',')[1]}.png")
    settings = 'sampling = "all"; method = "lac"; calibration_share = 0.1; alpha_grid = 120; '
    options = ["--probabilities", file, "--columns", "file=image_name", "label=category"]
    done = on_the_base_install(
        tmp_path, settings + "[trials]; practice = 0", "--images", photos, *options
    )
    assert done.returncode == 0, done.stderr
    bundle = Bundle(tmp_path / "run" / "bundle")
    alphas = [kind.alpha for kind in bundle.manifest.adviser().set_kinds]
    assert sorted(alphas) == pytest.approx(np.arange(1, 121) / 121, abs=1e-4)
    sizes = np.array([stimulus.advice_of().sets for stimulus in bundle.stimuli])[
        :, np.argsort(alphas)
    ]
    assert sizes.shape == (1080, 120)
    assert (np.diff(sizes) <= 0).all()
    assert 2 < sizes[:, 0].mean() < 16


def test_a_model_asks_for_the_extra(tmp_path):
    assert '"pipeline" extra' in on_the_base_install(tmp_path, "", "--images", tmp_path).stderr


def test_three_files_with_their_own_headings_give_what_one_does(reviews, tmp_path):
    for row in reviews.rows:
        row["note"] = f"<b>Because</b> of {row['id']}"
    expected = reviews.build(f'factors = ["site"]; {AS_THEY_ARE}').manifest.candidates
    assert all(c.note == f"<b>Because</b> of {c.source}" for c in expected)
    assert "&lt;b&gt;Because" in reviews.report

    def part(name, headings, columns):
        rows = ([row[column] for column in columns] for row in reversed(reviews.rows))
        return write_csv(tmp_path / name, headings, rows)

    run(
        *("build_stimuli", "--config", reviews.config, "--out", tmp_path / "three"),
        *("--texts", part("a.csv", ["Key", "Body"], ["id", "text"])),
        *("--labels", part("b.csv", ["key", "Site", "truth"], ["id", "site", "label"])),
        *("--probabilities", part("c.csv", ["key", "why", *NAMES], ["id", "note", *NAMES])),
        *("--columns", "id=key", "text=body", "label=truth", "note=why"),
    )
    found = Bundle(tmp_path / "three" / "bundle").manifest.candidates
    assert [c.model_copy(update={"row": len(reviews.rows) - 1 - c.row}) for c in found] == expected


def test_identical_texts_count_once_and_training_rows_not_at_all(reviews):
    reviews.rows = [row | {"split": "test"} for row in reviews.rows[:20]]
    reviews.rows[5] = reviews.rows[0] | {"id": "r/5"}
    reviews.rows[5]["text"] = reviews.rows[0]["text"].replace(" ", "  ")
    reviews.rows[2] = reviews.rows[1] | {"id": "r/2", "label": reviews.rows[2]["label"]}
    reviews.rows[9]["split"] = "train"
    kept = {stimulus.source for stimulus in reviews.build(AS_THEY_ARE).stimuli}
    assert {row["id"] for row in reviews.rows} - kept == {"r/5", "r/1", "r/2", "r/9"}
    assert "3 texts as exact copies" in reviews.said


def test_a_class_that_no_text_has_is_still_a_class(reviews):
    reviews.rows = [row for row in reviews.rows[:40] if row["label"] != "cat"]
    assert [leaf.name for leaf in reviews.build(AS_THEY_ARE).tree.leaves] == NAMES


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"text": " "}, "line 5 has no text"),
        ({"id": "r/0"}, 'line 5: the id "r/0" has another text'),
        ({"text": "x" * 20_001}, "line 5 is over the limit"),
        ({"label": "fox"}, 'these texts, add --leave-out(?s:.*)line 5: "fox"'),
        ({"ant": "?"}, 'line 5: "\\?" under "ant"'),
    ],
)
def test_a_faulty_row_is_named(reviews, change, cause):
    reviews.rows[3] |= change
    assert re.search(cause, reviews.refusal(AS_THEY_ARE))


def test_texts_need_scores_and_do_not_go_with_photos(reviews):
    assert "not two" in reviews.refusal(AS_THEY_ARE, "--images", reviews.run)
    assert "same file" in refusal("build_stimuli", "--texts", reviews.file, "--out", reviews.run)
