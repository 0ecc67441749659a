"""What the command says about a lab's files, and that each remedy it gives works."""

import re
import shutil
import subprocess

import numpy as np
import pytest

from stimuli_pipeline.bundle import Bundle
from tests.stimuli_pipeline.lab import NAMES, Lab, offered, smooth_picture, write_csv


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path)


def softmax(logits):
    return np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)


def test_a_run_opens_with_what_it_read_and_left_out(lab):
    (lab.photos / "ant" / "phone.heic").write_bytes(b"")
    smooth_picture(0).point(lambda value: value // 16).save(lab.photos / lab.files[0])
    said = lab.build("--logits", lab.scores)
    accuracy = (lab.logits.argmax(axis=1) == np.arange(160) % 5)[1:].mean()
    for fact in (
        "1 file (1 .heic)",
        "are logits",
        'Read 160 photos from the folder "photos", in all 5 classes: "ant", "bee"',
        'Left out 1 photo as blank: "ant/0.png"',
        f"accuracy is {accuracy:.1%}",
    ):
        assert fact in said
    bundle = Bundle(lab.run / "bundle")
    assert all(f"- {note}" in said for note in bundle.manifest.notes)
    assert "as blank" in (lab.run / "report.html").read_text()
    assert {
        (stimulus.blocks[0].width, stimulus.blocks[0].height) for stimulus in bundle.stimuli
    } == {(32, 32)}


def test_scores_that_are_not_logits_give_the_logits_stimuli_by_the_option_offered(lab):
    lab.build("--logits", lab.scores)
    expected = lab.stimuli()
    shrunk = softmax(lab.logits) * np.linspace(0.2, 1, 160)[:, None]
    scores = lab.write_scores([*NAMES, "pred"], np.c_[shrunk, shrunk.argmax(axis=1)])
    assert "--probabilities in place of --logits" in lab.refusal("--logits", scores)
    assert "are probabilities" in lab.build("--probabilities", scores)
    assert lab.stimuli() == expected


def test_a_real_model_s_published_scores_give_small_sets(tmp_path, shared_data):
    scores = shared_data / "straitouri-2024" / "predictions.csv"
    lab = Lab(tmp_path, count=5)
    shutil.rmtree(lab.photos)
    lab.photos.mkdir()
    for number, row in enumerate(scores.read_text().splitlines()[1:]):
        smooth_picture(number, 8).save(lab.photos / f"{row.split(',')[1]}.png")
    options = ["--labels", scores, "--columns", "file=image_name", "label=category"]
    assert "between 0 and 1" in lab.refusal("--logits", scores, *options)
    assert "84.7%" in lab.build("--probabilities", scores, *options)
    bundle = Bundle(lab.run / "bundle")
    assert len(bundle.tree) == 16
    assert np.mean([candidate.set_size for candidate in bundle.manifest.candidates]) < 5


def test_a_temperature_at_either_limit_is_reported(lab):
    similarities = lab.write_scores(NAMES, lab.logits / 100)
    assert "multiply them" in lab.refusal("--logits", similarities)
    assert "limit" not in lab.build("--logits", lab.scores)
    assert "limit of 20" in lab.build("--logits", lab.write_scores(NAMES, lab.logits * 100))


def test_a_column_of_fractions_that_is_no_class_needs_a_classes_file(lab):
    lab.build("--logits", lab.scores)
    expected = lab.stimuli()
    scores = lab.write_scores([*NAMES, "confidence"], np.c_[lab.logits, lab.logits.max(axis=1)])
    assert re.search('"confidence".*--classes', lab.refusal("--logits", scores))
    (classes := lab.folder / "classes.txt").write_text("\n".join(NAMES))
    assert 'not used: "confidence"' in lab.build("--logits", scores, "--classes", classes)
    assert lab.stimuli() == expected


def test_a_dataset_s_own_headings_are_named_by_the_option_offered(lab):
    rows = [[f"L{n // 10}-{x}", n, x, "histo"] for n, x in enumerate(lab.labels)]
    labels = write_csv(lab.folder / "ham.csv", ["lesion_id", "image_id", "dx", "dx_type"], rows)
    options = ["--logits", lab.scores, "--labels", labels]
    message = lab.refusal(*options)
    assert '"lesion_id", "image_id", "dx", "dx_type"' in message
    said = lab.build(*options, *offered(message, "--columns"))
    assert "160 photos share a group" in said
    assert "share a group" not in lab.build(*options, "--columns", "label=dx", "group=")
    assert '"lesoin"' in lab.refusal(*options, "--columns", "label=dx", "group=lesoin")
    assert "--labels" in lab.refusal("--logits", lab.scores, "--columns", "group=lesion_id")


def test_each_kind_of_photo_that_can_t_be_used_is_left_out_by_the_option_offered(lab):
    for name in ("person.png", "unscored.png"):
        smooth_picture(len(name) + 500).save(lab.photos / name)
    extra = [["person.png", "person"], ["unscored.png", "cat"], ["gone.png", "cat"]]
    rows = [*zip(lab.files, lab.labels, strict=True), *extra]
    write_csv(lab.photos / "labels.csv", ["file", "label"], rows)
    options = ["--logits", lab.scores]
    for cause in ('"person" is not one of the model\'s classes', "unscored.png"):
        message = lab.refusal(*options)
        assert cause in message
        options += offered(message, "--leave-out")
    said = lab.build(*options)
    assert said.count("Left out 1 photo") == 3
    assert "Read 160 photos" in said


def test_training_photos_are_left_out_and_their_scores_too(tmp_path):
    lab = Lab(tmp_path, place="test/{label}/{number}.png")
    lab.build("--logits", lab.scores)
    expected = lab.stimuli()
    shutil.copytree(lab.photos / "test", lab.photos / "train")
    with lab.scores.open("a") as scores:
        scores.writelines(f"{file.replace('test', 'train')},9,0,0,0,0\n" for file in lab.files)
    assert 'of training photos: "train/' in lab.build("--logits", lab.scores)
    assert lab.stimuli() == expected
    lab.build("--logits", lab.scores, "--images", lab.photos / "test")
    assert lab.stimuli() == expected


def test_one_output_and_two_classes_build_with_the_settings_offered(tmp_path):
    lab = Lab(tmp_path, names=["benign", "malignant"])
    scores = lab.write_scores(["malignant"], np.diff(lab.logits))
    lab.config.write_text("")
    message = lab.refusal("--logits", scores)
    assert "large strata must be 0" in message
    lab.config.write_text("[stimuli]\n" + message.splitlines()[-1])
    lab.build("--logits", scores)
    one_output = lab.stimuli()
    lab.build("--logits", lab.scores)
    assert lab.stimuli() == one_output != []


def test_a_few_photos_with_saved_scores_build_by_the_remedies_offered(tmp_path):
    lab = Lab(tmp_path, count=45)
    message = lab.refusal("--logits", lab.scores)
    assert "--model" not in message
    design = f"[stimuli]\n{re.search(r'stimuli.(alpha = 0.[0-9]+)', message)[1]}\n"
    lab.config.write_text(design)
    lab.config.write_text(design + lab.refusal("--logits", lab.scores).splitlines()[-1])
    assert "Wrote" in lab.build("--logits", lab.scores)


@pytest.mark.parametrize("kind", ["tar", "gztar"])
def test_webdataset_shards_build_after_the_command_offered(tmp_path, kind):
    lab = Lab(tmp_path, place="{number}.png")
    for file, label in zip(lab.files, lab.labels, strict=True):
        (lab.photos / file).with_suffix(".cls").write_text(str(NAMES.index(label)))
    shard = shutil.make_archive(tmp_path / "my shards" / "validation-00", kind, lab.photos)
    (tmp_path / "my shards" / "train-00.tar").write_text("not needed")
    images = shard if kind == "gztar" else tmp_path / "my shards"
    message = lab.refusal("--logits", lab.scores, "--images", images)
    subprocess.run(message.split("\n\n")[1], shell=True, check=True)
    assert "Read 160 photos" in lab.build("--logits", lab.scores, *offered(message, "--images"))


def test_class_names_stay_text_in_a_spreadsheet(tmp_path):
    lab = Lab(tmp_path, names=["3-4", "=1+1"])
    lab.build("--logits", lab.scores)
    assert {name for _, name, *_ in lab.stimuli()} == {"'3-4", "'=1+1"}


def test_training_rows_are_left_out_once_by_any_usual_column_of_either_file(tmp_path):
    lab, marks = Lab(tmp_path, count=30, place="{number}.png"), [0] * 10 + [1] * 20
    lab.config.write_text('[stimuli]\nsampling = "all"\ncalibration_share = 0')
    assert "--labels" in lab.refusal("--logits", lab.scores)
    for headings, cells in (
        (["fold"], [["train"], ["test"]]),
        (["is_train"], [[1], [0]]),
        (["is_test"], [[False], [True]]),
        (["dataset", "phase"], [["vidir", "train"], ["vidir", "test"]]),
    ):
        rows = [
            [*row, *cells[mark]] for *row, mark in zip(lab.files, lab.labels, marks, strict=True)
        ]
        labels = write_csv(tmp_path / "labels.csv", ["file", "label", *headings], rows)
        said = lab.build("--logits", lab.scores, "--labels", labels)
        assert ("Read 20 photos" in said, said.count("Left out 10 photos")) == (True, 1)
    write_csv(labels, ["file", "label"], zip(lab.files, lab.labels, strict=True))
    scores = lab.write_scores([*NAMES, "split"], np.c_[lab.logits, np.where(marks, "val", "train")])
    assert "Read 20 photos" in lab.build("--logits", scores, "--labels", labels)


def test_a_flat_folder_needs_only_one_file_with_its_labels_and_scores(tmp_path):
    lab = Lab(tmp_path, count=60, place="{number}.png")
    lab.config.write_text('[stimuli]\nsampling = "random"')
    scores = lab.write_scores(["label", *NAMES], np.c_[lab.labels, lab.logits])
    assert "Wrote 29 stimuli" in lab.build("--logits", scores)


def test_two_classes_that_are_never_confused_are_not_taken_for_similarities(tmp_path):
    lab = Lab(tmp_path, count=60, names=["a", "b"])
    lab.config.write_text('[stimuli]\nsampling = "random"')
    margins = np.random.default_rng(0).uniform(0.1, 1.4, 60) * np.resize([1, -1], 60)
    said = lab.build("--logits", lab.write_scores(["a", "b"], np.c_[margins, -margins]))
    assert "next to no error" in said


def test_a_factor_is_read_from_the_labels_file_of_each_split(tmp_path):
    lab = Lab(tmp_path, count=20, names=["a", "b"], place="val_{label}/{number}.png")
    for label in "ab":
        rows = [[file[6:], label, f"site {label}"] for file in lab.files if f"_{label}/" in file]
        write_csv(lab.photos / f"val_{label}" / "metadata.csv", ["file", "label", "site"], rows)
    lab.config.write_text('[stimuli]\nsampling = "all"\ncalibration_share = 0\nrecord = ["site"]')
    lab.build("--logits", lab.scores)
    assert Bundle(lab.run / "bundle").manifest.recorded == {"site": ["site a", "site b"]}
