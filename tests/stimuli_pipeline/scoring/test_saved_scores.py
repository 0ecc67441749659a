import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax
from torchvision.models import ResNet18_Weights

from spreadsheets import SheetError
from stimuli_pipeline.datasets.classes import Classes
from stimuli_pipeline.errors import PipelineError
from stimuli_pipeline.inputs import read_inputs
from stimuli_pipeline.job import Job, Source
from stimuli_pipeline.notes import Notes
from stimuli_pipeline.processes import SINGLE_PROCESS
from stimuli_pipeline.settings import StimuliSettings
from tests.stimuli_pipeline.lab import smooth_picture, write_csv

PETS = ["cat", "dog"]


@pytest.fixture
def read(tmp_path):
    """Read scores of x/a.jpg and b.jpg, and return the classes' names and the logits."""

    def read(text, name="scores.csv", names=PETS, labels=PETS, are_probabilities=False):
        if text:
            (tmp_path / name).write_text(text)
        if names:
            (tmp_path / "classes.txt").write_text("\n".join(names))
        (tmp_path / "x").mkdir(exist_ok=True)
        for seed, photo in enumerate(("x/a.jpg", "b.jpg")):
            smooth_picture(seed, 8).save(tmp_path / photo)
        write_csv(tmp_path / "labels.csv", ["file", "label"], zip("ab", labels, strict=True))
        source = Source("probabilities" if are_probabilities else "logits", tmp_path / name)
        job = Job(tmp_path, tmp_path, classes=names and tmp_path / "classes.txt", sources=[source])
        inputs = read_inputs(job, job.checked_settings(), SINGLE_PROCESS, Notes())
        return inputs.classes.names, inputs.advisers["main"].logits(inputs.items[::-1], "none")

    return read


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffMy model;;\r\nDog;File;Cat\r\n3;B.JPG;0\r\n;;\r\n-2;x\\a.jpg;1,5\r\n",
        ",file,label,0,1\n0,a.jpg,cat,1.5,-2e0\n1,b.jpg,dog,0,3\n2,other.jpg,dog,0,3\n",
        "path,LABEL_0,LABEL_1\n/data/x/a.jpg,1.5,-2\n/data/b.jpg,0,3\n",
        'file,logits\na.jpg,"[1.5, -2]"\nb.jpg,[0. 3.]\n',
    ],
)
def test_a_scores_file_reads_the_same_however_it_was_saved(read, text):
    assert read(text)[1].tolist() == [[1.5, -2], [0, 3]]


@pytest.mark.parametrize(
    "text",
    [
        "file,cat,dog\nx/a.jpg,1.5,-2.5\nb.jpg,0,3\n",
        "Unnamed: 0,file,cat,dog,pred,correct,guess\n0,a,1.5,-2.5,0,True,cat\n1,b,0,3,1,True,dog\n",
        '"","cat","dog"\n"a.jpg",1.5,-2.5\n"b.jpg",0,3\n',
        "file,cat,dog,logit_cat,dog_logit\na,1,0,1.5,-2.5\nb,0,1,0,3\n",
        "file,cat,dog\na,1.5,-2.5\nb,0,3\nMean,,n/a\n",
    ],
)
def test_only_columns_that_labels_name_become_classes(read, text):
    names, logits = read(text, names=None)
    assert (names, logits.tolist()) == (PETS, [[1.5, -2.5], [0, 3]])


def test_labels_may_be_the_indices_of_the_columns_unless_there_is_a_column_too_many(read):
    text = "file,cat,dog,{}\na,1.5,-2.5,{}\nb,0,3,1\n"
    assert read(text.format("pred", 0), names=None, labels="01")[0] == PETS
    with pytest.raises(SheetError, match=r'"confidence".*--classes.*scores=cat,dog\n'):
        read(text.format("confidence", 0.5), names=None, labels="01")


def test_torchvision_s_names_as_headings_are_imagenet_s_classes(read):
    header = ",".join(["file", *ResNet18_Weights.DEFAULT.meta["categories"], "pred"])
    row = ",".join(map(str, np.arange(1001) - 0.5))
    names, logits = read(f"{header}\na,{row}\nb,{row}\n", names=None, labels=["boxer", "tench"])
    assert (names, logits[0].tolist()) == (Classes().names, (np.arange(1000) - 0.5).tolist())


def scored_labels(file, cat, dog):
    scores = [{"label": "dog", "score": dog}, {"label": "cat", "score": cat}]
    scores.sort(key=lambda each: -float(each["score"]))
    return json.dumps({"file": file, "predictions": scores}) + "\n"


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("file,cat,dog\na,.8,.2\nb,0,1\nTotal,.8,1.2\n", {}),
        ("file,cat,dog\na,80,20\nb,0,100\n", {}),
        ("file,cat,dog\na,80%,20%\nb,0%,100%\n", {}),
        ("file,cat,dog\na,-0.2231436,-1.609438\nb,-inf,0\n", {}),
        ("file,cat,dog\na,.4,.1\nb,0,.9\n", {"are_probabilities": True}),
        ("file,cat,dog\na,8,2\nb,0,5\n", {"are_probabilities": True}),
        ("file,dog\na,-1.386294\nb,60\n", {}),
        ("file,cat\na,1.386294\nb,-60\n", {"names": None}),
        ("file,y_true,y_prob\na,0,.2\nb,1,1\n", {}),
        ("image_name,target\na,.2\nb,1\n", {}),
        ("file,prob,logit\na,.2,-1.386294\nb,1,60\n", {"names": None, "labels": "01"}),
        (
            "file,logit_cat,logit_dog,prob_cat,prob_dog\na,.5,1.5,.8,.2\nb,.5,1.5,0,1\n",
            {"are_probabilities": True},
        ),
        (
            '{"file": "a", "p": ["0.8", "2e-1"]}\n{"file": "b", "p": ["0", "1"]}',
            {"name": "s.jsonl"},
        ),
        (scored_labels("a", "0.8", "0.2") + scored_labels("b", "0", "1"), {"name": "s.jsonl"}),
        ('file,probs\na,"(0.8, 0.2)"\nb,"(0, 1)"\n', {}),
        ("file,score\na,.2\nb,1\n", {"names": None, "labels": "01"}),
        ("file,p_cat\na,80.000001\nb,.00001\n", {"are_probabilities": True}),
        (scored_labels("a", 0.8, 0.2) + scored_labels("b", 0, 1), {"name": "scores.jsonl"}),
    ],
)
def test_every_kind_of_score_gives_the_same_probabilities(read, text, options):
    probabilities = softmax(read(text, **options)[1], axis=1)
    assert probabilities == pytest.approx(np.array([[0.8, 0.2], [0, 1]]), abs=1e-5)


@pytest.mark.parametrize(
    "arrays",
    [
        {"logits": [[0.9, 0.1], [0, 1]]},
        {"probs": [0.1, 1]},
        {"scores": [[0.1, 0.9], [1, 0]], "classes": ["dog", "cat"]},
    ],
)
def test_arrays_are_read_as_a_table_is(read, tmp_path, arrays):
    np.savez(tmp_path / "p.npz", files=["x/a.jpg", "b.jpg"], **arrays)
    assert np.exp(read("", "p.npz")[1]) == pytest.approx(np.array([[0.9, 0.1], [0, 1]]))


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        (scored_labels("a", 0.8, 0.2) + scored_labels("b", 0.1, 0.9), {"name": "s.jsonl"}, "order"),
        ("file,threshold,prob\na,.42,.2\nb,.42,.9\n", {}, "none of the labels"),
        ("file,x,y\na,.8,.2\nb,.1,.9\n", {"labels": PETS}, "--classes.*scores=x,y"),
        (
            "file cat dog\na .8 .2\n",
            {},
            "Found:\n  file cat dog\n  a .8 .2\nWanted:\n  file . label",
        ),
        (
            scored_labels("a", 0.8, 0.2) + '{"file": "b", "p": [{"label": "dog", "score": 0.9}]}',
            {"labels": PETS, "names": PETS, "name": "s.jsonl"},
            "top_k=None",
        ),
    ],
)
def test_scores_whose_classes_are_in_doubt_are_refused(read, text, options, cause):
    with pytest.raises((PipelineError, SheetError), match=cause):
        read(text, **{"names": None, "labels": "01"} | options)


def test_logits_stay_logits_when_none_is_negative(read):
    assert read("file,cat,dog\na,41.5,38\nb,40,43\n")[1].tolist() == [[41.5, 38], [40, 43]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("file,cat,dog\na.jpg,1,2\n", "no row for some photos(?s:.*)b.jpg"),
        ("file,cat,dog\n", "has no rows"),
        ("file,cat,dog\nz.jpg,1,2\n", "no row that names a photo"),
        ("file,cat,dog\na.jpg,1,two\nb,0,3\n", 'line 2: "two" under "dog"'),
        ("file,cat,dog\na.jpg,1,nan\nb,0,3\n", 'line 2: "nan" under "dog"'),
        ("file,cat,dog\na.jpg,1,5,2,5\n", "more cells than the header"),
        ("file,cat,bird\na.jpg,1.5,2.5\nb,0,3\n", 'no column headed "dog"'),
        ("file,cat,dog\na.jpg,1,2\na.jpg,1,3\nb,0,3\n", "two different rows"),
        ("file,p_cat,logit_cat,dog\na,.5,1.5,2\nb,.5,0,3\n", 'both "p_cat" and "logit_cat"'),
        ("file,cat,dog\na,.9,.8\nb,.1,.3\n", "between 0 and 1.*--probabilities"),
        ("file,cat,dog\na,90.5,0.2\nb,0.1,30\n", "--probabilities"),
        ("file,cat,dog\na,7,2\nb,0,5\n", "counts.*--probabilities"),
        ("file,cat,dog\na,7.5,2.5\nb,1.5,8.5\n", "add up to 10.*--probabilities"),
        ("file,pred,score\na,cat,.8\nb,dog,.9\n", "not one class's"),
    ],
)
def test_a_mistake_is_named(read, text, cause):
    with pytest.raises((PipelineError, SheetError), match=cause):
        read(text)


def test_logits_are_not_taken_for_probabilities(read):
    with pytest.raises(PipelineError, match=r"negative.*--logits"):
        read("file,cat,dog\na,1.5,-2\nb,0,3\n", are_probabilities=True)


def test_options_that_do_not_go_together_are_refused(tmp_path):
    logits = Source("logits", tmp_path)
    job, snow = Job(tmp_path, tmp_path, sources=[logits]), StimuliSettings(corruptions=["snow"])
    assert job.checked_settings().corruptions == ()
    for changes, cause in (
        ({"sources": [logits, Source("probabilities", tmp_path)]}, "not both"),
        ({"sources": [logits, Source("model", "resnet18")]}, "not both"),
        ({"settings": snow}, r"corruptions = \[\]"),
        ({"second_folder": tmp_path}, "--second-logits"),
        ({"sources": [], "second_folder": tmp_path, "settings": snow}, "go together"),
    ):
        with pytest.raises(PipelineError, match=cause):
            replace(job, **changes).checked_settings()
