"""Labels and classes as datasets and labs ship them."""

import json

import pytest
from timm.data import ImageNetInfo
from torchvision.models import ResNet18_Weights

from spreadsheets import SheetError
from stimuli_pipeline.datasets import open_dataset
from stimuli_pipeline.datasets.classes import Classes, named_classes
from stimuli_pipeline.datasets.tables.classes_file import read_class_names
from stimuli_pipeline.errors import PipelineError
from stimuli_pipeline.notes import Notes

CLASSES = Classes(["mel", "nv"])


def read(folder, name, text):
    for photo in ("007.jpg", "007.json", "b.png", "c.png"):
        (folder / photo).touch()
    (folder / name).write_text(text)
    return open_dataset(folder, CLASSES)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("labels.csv", "image,MEL,NV,UNK\n007,1.0,0.0,0.0\nb,0.0,1.0,0.0\n"),
        ("labels.csv", "image,mel,nv\n007,True,False\nb,False,True\n"),
        ("metadata.csv", "file_name,label\n007.jpg,0\nb.png,1\n"),
        (
            "metadata.jsonl",
            '{"file_name": "007.jpg", "label": 0}\n\n{"label": 1, "file_name": "b"}',
        ),
        ("metadata.jsonl", '[{"file": "007", "label": 0},\n{"file": "b", "label": 1}]'),
        ("labels.csv", "image_id,label\n7,mel\nb,nv\n"),
        ("labels.csv", "path,label\n/scratch/me/007.jpg,mel\nC:\\scans\\b.png,nv\n"),
        ("labels.csv", "file,label\n007.dcm,mel\nb.jpg,nv\n"),
        ("labels.csv", '"","label"\n"007.jpg","mel"\n"b.png","nv"\n'),
        ("labels.csv", "image_id,image_path,label\nx,007.jpg,mel\ny,b.png,nv\n"),
        ("labels.csv", "file,label,split\n007,mel,test\nb,nv,val\nc,nv,TRAIN\n"),
        ("labels.csv", "file,label\ntest/007.jpg,mel\ntest/b.png,nv\ntrain/c.png,nv\n"),
    ],
)
def test_a_dataset_s_labels_file_is_read_as_it_ships(tmp_path, name, text):
    photos = read(tmp_path, name, text)
    assert {photo.name: photo.label for photo in photos} == {"007.jpg": 0, "b.png": 1}


def test_a_patient_s_photos_are_a_group_and_those_of_no_known_patient_are_not(tmp_path):
    text = "file,label,Patient ID\n007,mel,12\nb,nv,12.0\nc,nv,NA\n"
    assert [photo.group for photo in read(tmp_path, "labels.csv", text)] == ["12", "12", ""]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("labels.csv", "image,mel,nv\n007,1,0\nb,0,1\nc,1,1\n", 'line 4: "c.png".*more than'),
        ("labels.csv", "image,mel,nv\n007,1,0\nb,0,1\nc,-1,\n", 'line 4: "c.png" has no label'),
        ("labels.csv", "image,mel,nv\n007,1,1\nb,0,0\n", "only one label"),
        ("labels.csv", "id,label\nb,nv\n", '"id", "label".*--columns file=id'),
        ("labels.csv", 'file,label,notes\nb,nv,"dark\nc,nv,fine\n', "line 2, has a quote"),
        ("labels.csv", "file,label\nb,nv\nc,\n", 'line 3: "c.png" has no label'),
        ("labels.csv", "file,label,split\nb,nv,train\n", "not trained on"),
        ("metadata.jsonl", '{"file_name": "b", "label": 1}\n{"file', "line 2, is not one JSON"),
        ("metadata.csv", "file_name,target\nb,1\n", "--columns label=target"),
    ],
)
def test_a_labels_file_that_is_unclear_is_refused_with_the_cause(tmp_path, name, text, cause):
    with pytest.raises((PipelineError, SheetError), match=cause):
        read(tmp_path, name, text)


def test_other_lists_of_imagenet_s_names_are_known():
    classes, info = Classes(), ImageNetInfo()
    lemmas = [info.index_to_description(label) for label in range(1000)]
    kaggle = [f"{info.index_to_label_name(label)} {text}" for label, text in enumerate(lemmas)]
    for names in (ResNet18_Weights.DEFAULT.meta["categories"], lemmas, kaggle):
        assert [n for label, n in enumerate(names) if label not in classes.choices(n)] == []
        shared = {name.lower() for name in names if len(classes.choices(name)) > 1}
        assert shared <= {"crane", "cardigan", "maillot"}
        assert named_classes(names, None).checksum == classes.checksum


def test_some_of_imagenet_s_synset_ids_are_shown_in_words():
    classes = Classes(["n02099601", "n01443537"])
    assert classes.names == ["golden retriever", "goldfish"]
    assert classes.choices("n01443537") == classes.choices("goldfish") == [1]


def test_a_name_that_two_classes_share_is_offered_both(tmp_path):
    (tmp_path / "a.jpg").touch()
    (tmp_path / "labels.csv").write_text("file,label\na.jpg,crane\n")
    with pytest.raises(PipelineError, match=r'"crane \(bird\)" or "crane \(machine\)"'):
        open_dataset(tmp_path)
    (tmp_path / "labels.csv").write_text("file,label\na.jpg,crane (machine)\n")
    assert open_dataset(tmp_path)[0].label == 517


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("classes.txt", "tabby, cat\n\ndog\n"),
        ("classes.csv", '\ufeff"tabby, cat"\r\ndog\r\n'),
        ("classes.csv", 'Class;\n"tabby, cat";\ndog;\n;\n'),
        ("classes.csv", 'index,name\n1,dog\n0,"tabby, cat"\n'),
        ("classes.json", json.dumps(["tabby, cat", "dog"])),
        ("classes.json", json.dumps({"dog": 1, "tabby, cat": 0})),
        ("config.json", json.dumps({"layers": 2, "id2label": {"1": "dog", "0": "tabby, cat"}})),
    ],
)
def test_a_classes_file_reads_the_same_however_it_was_saved(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert read_class_names(tmp_path / name, Notes()) == ["tabby, cat", "dog"]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("classes.csv", 'cat\n"dog\nfox', '"dog has an open'),
        ("c.json", '{"1": "a", "2": "b"}', "from 0"),
    ],
)
def test_a_broken_classes_file_is_refused(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(PipelineError, match=cause):
        read_class_names(tmp_path / name, Notes())
