from dataclasses import replace

import numpy as np
import pytest

from spreadsheets import SheetError
from stimuli_pipeline.datasets import Photo
from stimuli_pipeline.datasets.classes import Classes
from stimuli_pipeline.errors import PipelineError
from stimuli_pipeline.job import Job
from stimuli_pipeline.scoring.saved_scores import read_logits_file
from stimuli_pipeline.settings import StimuliSettings


def rows_of(path):
    photos = [Photo(name, 0, name, "") for name in ("x/a.jpg", "b.jpg")]
    rows = read_logits_file(path).by_photo(photos, Classes(["cat", "dog"]))
    return np.array([rows["x/a.jpg"], rows["b.jpg"]])


@pytest.mark.parametrize(
    "text",
    [
        "file,cat,dog\nx/a.jpg,1.5,-2\nb.jpg,0,3\n",
        "\ufeffMy model;;\r\nDog;File;Cat\r\n3;B.JPG;0\r\n;;\r\n-2;x\\a.jpg;1,5\r\n",
        ",file,label,0,1\n0,a.jpg,cat,1.5,-2e0\n1,b.jpg,dog,0,3\n2,other.jpg,dog,0,3\n",
    ],
)
def test_a_logits_file_reads_the_same_however_it_was_saved(tmp_path, text):
    (tmp_path / "logits.csv").write_text(text)
    assert rows_of(tmp_path / "logits.csv").tolist() == [[1.5, -2], [0, 3]]


def test_probabilities_are_not_taken_for_logits(tmp_path):
    probabilities = np.array([[0.9, 0.1], [0, 1]])
    np.savez(tmp_path / "p.npz", files=["x/a.jpg", "b.jpg"], logits=probabilities)
    assert np.exp(rows_of(tmp_path / "p.npz")) == pytest.approx(probabilities)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("file,cat,dog\na.jpg,1,2\n", "no row for these photos(?s:.*)b.jpg"),
        ("file,cat,dog\na.jpg,1,two\n", 'line 2: "two" under "dog"'),
        ("file,cat,dog\na.jpg,1,nan\n", "not all finite"),
        ("file,cat,dog\na.jpg,1,5,2,5\n", "more cells than the header"),
        ("file,cat,bird\na.jpg,1,2\n", 'no column headed "dog"'),
        ("file,cat,dog\na.jpg,1,2\na.jpg,1,3\n", "two different rows"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, cause):
    (tmp_path / "logits.csv").write_text(text)
    with pytest.raises((PipelineError, SheetError), match=cause):
        rows_of(tmp_path / "logits.csv")


def test_options_that_do_not_go_together_are_refused(tmp_path):
    job, snow = Job(tmp_path, tmp_path, logits=tmp_path), StimuliSettings(corruptions=["snow"])
    assert job.checked_settings().corruptions == ()
    for changes, cause in (
        ({"model": "resnet18"}, "not both"),
        ({"settings": snow}, r"corruptions = \[\]"),
        ({"second_folder": tmp_path}, "--second-logits"),
        ({"logits": None, "second_folder": tmp_path, "settings": snow}, "go together"),
    ):
        with pytest.raises(PipelineError, match=cause):
            replace(job, **changes).checked_settings()
