import pytest

from stimuli_pipeline.datasets.file_names import match_files
from tests.stimuli_pipeline.datasets.test_layouts import folder_with, labels_and_notes


@pytest.mark.parametrize(
    ("training", "held_out"),
    [
        ("train_aug", "test"),
        ("TrainAugmented_v2", "other clinic"),
        ("train_balanced", "valid"),
        ("imagesTr", "imagesTs"),
        ("data/train_smote", "data/test"),
        ("boston_training", "test_leeds"),
    ],
)
def test_a_training_folder_is_left_out_whatever_else_its_name_says(tmp_path, training, held_out):
    folder = folder_with(tmp_path, f"{training}/cat/a.png", f"{held_out}/train/b.png")
    for labels in (None, "file,label\na.png,cat\nb.png,train\n"):
        found, notes = labels_and_notes(folder_with(folder, labels=labels))
        assert found == {f"{held_out}/train/b.png": 1}
        assert "training photos" in notes


@pytest.mark.parametrize(
    "names",
    [
        ["bus", "train", "training_shoe"],
        ["train", "test_tube"],
        ["training_shoe", "train_station", "test"],
    ],
)
@pytest.mark.parametrize("above", ["", "val/"])
def test_a_class_s_folder_is_no_training_folder(tmp_path, names, above):
    folder = folder_with(tmp_path, *(f"{above}{name}/a.png" for name in names))
    assert sorted(labels_and_notes(folder, names)[0].values()) == list(range(len(names)))


def test_a_kind_of_train_inside_a_class_s_folder_is_kept(tmp_path):
    folder = folder_with(tmp_path, "vehicle/freight_train/a.png", "vehicle/bus/a.png")
    assert len(labels_and_notes(folder, ["vehicle", "animal"])[0]) == 2


def test_a_row_of_another_split_names_no_photo_here(tmp_path):
    rows = ["train_aug/1.png", "imagesTr/1.png", "val/1.png", "test/1.png"]
    assert match_files(rows, ["1.png"], tmp_path / "test_resized") == [[], [], [], ["1.png"]]


def test_a_row_that_names_a_dicom_file_means_the_picture_converted_from_it(tmp_path):
    files = ["a.dcm", "a.png", "b.dcm"]
    assert match_files(["a.dcm", "b.dcm"], files, tmp_path) == [["a.png"], ["b.dcm"]]
